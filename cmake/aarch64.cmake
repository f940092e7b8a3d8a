# For Linux on 64-bit ARM, with glibc 2.17 or later.
set(CMAKE_SYSTEM_NAME Linux)
set(zig_target aarch64-linux-gnu.2.17)
include(${CMAKE_CURRENT_LIST_DIR}/zig.cmake)
