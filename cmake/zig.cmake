# What the toolchains that use Zig's clang and linker share. zig must be on the PATH.
# Zig carries each system's headers and the names in its C library, so it needs no sysroot.
set(CMAKE_C_COMPILER zig cc -target ${zig_target} -g0 -fno-sanitize=undefined)
set(CMAKE_C_ARCHIVE_CREATE "zig ar qc <TARGET> <OBJECTS>")
set(CMAKE_C_ARCHIVE_FINISH "zig ranlib <TARGET>")
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-pie -s")
set(CMAKE_MODULE_LINKER_FLAGS_INIT -s)
