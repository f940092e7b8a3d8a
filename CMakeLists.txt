cmake_minimum_required(VERSION 3.16)
project(infermeter VERSION 0.1.0 LANGUAGES C)

option(WARNINGS_AS_ERRORS "Fail on any compiler warning" OFF)
set(SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set_property(GLOBAL PROPERTY RULE_MESSAGES OFF) # each would start another cmake

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla
                    -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
                    # Fused multiply-add would make a summary differ between processors.
                    -ffp-contract=off)
# An enum's constant is an int in C.
add_compile_options($<$<C_COMPILER_ID:Clang,AppleClang>:-Wno-enum-float-conversion>)
if(WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_definitions($<$<PLATFORM_ID:Windows>:_POSIX_THREAD_SAFE_FUNCTIONS=200112L>) # gmtime_r

find_package(Threads REQUIRED)
function(find_dependency name header)
  find_path(${name}_INCLUDE ${header})
  find_library(${name}_LIBRARY ${name})
  if(NOT ${name}_INCLUDE OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "lib${name} and its headers are missing. `make deps` installs them.")
  endif()
  target_include_directories(core SYSTEM PUBLIC ${${name}_INCLUDE})
  target_link_libraries(core PUBLIC ${${name}_LIBRARY})
endfunction()

# A folder named linux, macos, windows, posix or not_linux is built only for such a system.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(other_systems "macos|windows|not_linux")
elseif(CMAKE_SYSTEM_NAME STREQUAL "Darwin")
  set(other_systems "linux|windows")
elseif(CMAKE_SYSTEM_NAME STREQUAL "Windows")
  set(other_systems "linux|macos|posix")
else()
  message(FATAL_ERROR "infermeter is for Linux, macOS and Windows.")
endif()
file(GLOB_RECURSE core_files RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS src/*.c)
list(FILTER core_files EXCLUDE REGEX "^src/cli/main\\.c$|/(${other_systems})/")

add_library(core STATIC ${core_files})
target_include_directories(core PUBLIC src)
target_compile_definitions(core PUBLIC INFERMETER_VERSION="${PROJECT_VERSION}")
target_link_libraries(core PUBLIC Threads::Threads m)
find_dependency(uv uv.h)
find_dependency(jansson jansson.h)
find_dependency(csv csv.h)
include(cmake/llhttp.cmake)
# Loaded only by the soak of a server, so not linked.
find_path(curl_INCLUDE curl/curl.h)
if(NOT curl_INCLUDE)
  message(FATAL_ERROR "libcurl's headers are missing. `make deps` installs them.")
endif()
target_include_directories(core SYSTEM PRIVATE ${curl_INCLUDE})
if(SANITIZE)
  target_compile_options(core PUBLIC -fsanitize=${SANITIZE} -fno-sanitize-recover=all
                                     -fno-omit-frame-pointer)
  target_link_options(core PUBLIC -fsanitize=${SANITIZE})
endif()

# The pages' style sheets and scripts: NAME.inc holds the characters of NAME, for an array in C.
file(GLOB_RECURSE assets CONFIGURE_DEPENDS src/*.css src/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})
foreach(asset ${assets})
  get_filename_component(name ${asset} NAME)
  file(READ ${asset} bytes HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," characters "${bytes}00")
  file(GENERATE OUTPUT assets/${name}.inc CONTENT "${characters}\n")
endforeach()
target_include_directories(core PRIVATE ${CMAKE_BINARY_DIR}/assets)

add_executable(infermeter src/cli/main.c)
target_link_libraries(infermeter PRIVATE core)

if(WIN32)
  include(cmake/windows-parts.cmake)
else()
  add_executable(standin-engine examples/standin_engine.c)
  target_include_directories(standin-engine SYSTEM PRIVATE ${jansson_INCLUDE})
  target_link_libraries(standin-engine PRIVATE m Threads::Threads ${jansson_LIBRARY})
endif()

include(cmake/install.cmake)
add_subdirectory(tests EXCLUDE_FROM_ALL)
