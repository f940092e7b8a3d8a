# The static libraries of scripts/cross-libs, from the sources in SOURCES. Only libuv keeps its own
# CMake files: the others have none, or take longer to probe the system than to compile.
cmake_minimum_required(VERSION 3.16)
project(libraries C)

add_subdirectory(${SOURCES}/libuv1 libuv EXCLUDE_FROM_ALL)
set_target_properties(uv_a PROPERTIES OUTPUT_NAME uv EXCLUDE_FROM_ALL OFF)

# These headers of Debian's are the same for every system.
file(GLOB curl_headers /usr/include/*/curl)
file(COPY ${curl_headers} /usr/include/jansson_config.h
     ${SOURCES}/libuv1/include/ ${SOURCES}/jansson/src/jansson.h ${SOURCES}/libcsv/csv.h
     ${SOURCES}/cmocka/include/cmocka.h DESTINATION ${CMAKE_INSTALL_PREFIX}/include)
include_directories(${CMAKE_INSTALL_PREFIX}/include)

file(GLOB jansson_files ${SOURCES}/jansson/src/*.c)
add_library(jansson STATIC ${jansson_files})
file(TOUCH ${PROJECT_BINARY_DIR}/jansson_private_config.h)
target_include_directories(jansson PRIVATE ${PROJECT_BINARY_DIR})
target_compile_definitions(jansson PRIVATE HAVE_STDINT_H HAVE_UNISTD_H HAVE_FCNTL_H HAVE_SYS_STAT_H
                           HAVE_ATOMIC_BUILTINS USE_URANDOM USE_WINDOWS_CRYPTOAPI)

add_library(csv STATIC ${SOURCES}/libcsv/libcsv.c)

add_library(cmocka STATIC ${SOURCES}/cmocka/src/cmocka.c)
target_include_directories(cmocka PRIVATE ${SOURCES}/cmocka/include)
target_compile_definitions(cmocka PRIVATE HAVE_INTTYPES_H HAVE_SIGNAL_H HAVE_STRINGS_H)

install(TARGETS uv_a jansson csv cmocka DESTINATION lib)

if(WIN32)
  # As PCRE2's NON-AUTOTOOLS-BUILD describes.
  set(pcre2 ${SOURCES}/pcre2/src)
  configure_file(${pcre2}/config.h.generic config.h COPYONLY)
  configure_file(${pcre2}/pcre2_chartables.c.dist pcre2_chartables.c COPYONLY)
  configure_file(${pcre2}/pcre2.h.generic ${CMAKE_INSTALL_PREFIX}/include/pcre2.h COPYONLY)
  file(GLOB pcre2_files ${pcre2}/pcre2_*.c)
  list(FILTER pcre2_files EXCLUDE REGEX
       "_(dftables|fuzzsupport|printint|ucptables|jit_m.*|jit_test|dfa_match|convert|substitute)\\.c$")
  add_library(pcre2-8 STATIC ${pcre2_files} pcre2_chartables.c)
  add_library(pcre2-posix STATIC ${pcre2}/pcre2posix.c)
  target_include_directories(pcre2-8 PUBLIC ${pcre2} ${PROJECT_BINARY_DIR})
  target_compile_definitions(pcre2-8 PUBLIC HAVE_CONFIG_H HAVE_MEMMOVE SUPPORT_UNICODE
                             PCRE2_CODE_UNIT_WIDTH=8)
  target_link_libraries(pcre2-posix pcre2-8)
  install(TARGETS pcre2-8 pcre2-posix DESTINATION lib)
  install(FILES ${pcre2}/pcre2posix.h DESTINATION include)
endif()
