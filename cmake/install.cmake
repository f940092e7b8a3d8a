install(TARGETS infermeter DESTINATION bin)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/infermeter)
install(DIRECTORY docs examples DESTINATION share/doc/infermeter USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)
install(FILES packaging/grafana-dashboard.json DESTINATION share/infermeter)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Not where udev would find it: see docs/how-to/measure-energy.md.
  install(FILES packaging/60-infermeter-rapl.rules DESTINATION share/infermeter)
  install(FILES packaging/infermeter-watch.service DESTINATION share/infermeter)
endif()

# The program prints these itself, so a cross build has none.
function(install_generated kind path)
  get_filename_component(folder ${path} DIRECTORY)
  get_filename_component(name ${path} NAME)
  add_custom_command(TARGET infermeter POST_BUILD COMMAND infermeter generate ${kind} -o ${kind}.txt)
  install(FILES ${CMAKE_BINARY_DIR}/${kind}.txt DESTINATION ${folder} RENAME ${name})
endfunction()

if(UNIX AND NOT CMAKE_CROSSCOMPILING AND NOT SANITIZE)
  install_generated(man share/man/man1/infermeter.1)
  install_generated(bash share/bash-completion/completions/infermeter)
  install_generated(zsh share/zsh/site-functions/_infermeter)
  install_generated(fish share/fish/vendor_completions.d/infermeter.fish)
endif()
