// The load and the processor of a Windows PC, and its names and advice.
#include "os/system.h"
#include "base/units.h"
#include "os/windows/native.h"

int os_system_open(void) {
    return 0;
}

void os_system_read(struct os_system_load *load) {
    // Past 64 CPUs the times are of one group of them.
    FILETIME idle, kernel, user;
    if (GetActiveProcessorGroupCount() == 1 && GetSystemTimes(&idle, &kernel, &user)) {
        load->cpu_idle_s = seconds_of(native_ns(idle)); // which the kernel's time includes
        load->cpu_busy_s = seconds_of(native_ns(kernel) - native_ns(idle) + native_ns(user));
    }

    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    if (GlobalMemoryStatusEx(&memory))
        load->available_bytes = (double)memory.ullAvailPhys;
}

char *os_cpu_name(void) {
    return native_setting(L"HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\0",
                          L"ProcessorNameString");
}

int os_cpu_count(void) {
    return (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

const char OS_CURL_LIBRARY[] = "libcurl-4.dll";
const char *const OS_RSVG_LIBRARIES[] = {"librsvg-2-2.dll", "libcairo-2.dll",
                                         "libgobject-2.0-0.dll", NULL};
const char OS_RSVG_ADVICE[] = "a PNG needs librsvg: put MSYS2's librsvg-2-2.dll in PATH";

const char OS_SEPARATORS[] = "/\\";
const char OS_NVML_LIBRARY[] = "nvml.dll";
const char OS_NVML_ADVICE[] = "get nvidia-smi to work, by installing NVIDIA's driver again";
const char OS_CURL_ADVICE[] = "as libcurl-4.dll, beside infermeter.exe or in PATH";
const char OS_PATH_ADVICE[] = "write .\\ before a program in this folder, and cmd /c before one of "
                              "the shell's own commands";
