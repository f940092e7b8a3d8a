# For Linux on ARMv7 with NEON, with glibc 2.17 or later.
set(CMAKE_SYSTEM_NAME Linux)
set(zig_target arm-linux-gnueabihf.2.17)
include(${CMAKE_CURRENT_LIST_DIR}/zig.cmake)
