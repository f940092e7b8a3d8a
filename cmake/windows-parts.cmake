# What the program needs on Windows besides its other libraries.
enable_language(RC)
target_sources(infermeter PRIVATE src/os/windows/infermeter.rc)
target_compile_definitions(core PUBLIC _WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOGDI)
find_dependency(pcre2-posix pcre2posix.h)
find_dependency(pcre2-8 pcre2.h)
target_link_libraries(core PUBLIC pdh powrprof setupapi uuid
                                  iphlpapi psapi userenv ws2_32) # for a static libuv
# MinGW's isnan and its kin convert to float in a branch that is not taken.
target_compile_options(core PUBLIC -Wno-float-conversion)
