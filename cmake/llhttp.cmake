# Debian 12 has llhttp only as C sources, which serve every cross build too. Where the system has
# neither these nor the library, set llhttp_SOURCES to the folder src of one of llhttp's releases.
find_path(llhttp_SOURCES llhttp.c PATHS /usr/share/llhttp NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
if(llhttp_SOURCES)
  find_path(llhttp_INCLUDE llhttp.h PATHS ${llhttp_SOURCES}/../include PATH_SUFFIXES llhttp
            NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  add_library(llhttp STATIC ${llhttp_SOURCES}/llhttp.c ${llhttp_SOURCES}/api.c
                            ${llhttp_SOURCES}/http.c)
  target_include_directories(llhttp SYSTEM PUBLIC ${llhttp_INCLUDE})
  set_target_properties(llhttp PROPERTIES COMPILE_OPTIONS -w EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(core PUBLIC llhttp)
else()
  find_dependency(llhttp llhttp.h)
endif()
