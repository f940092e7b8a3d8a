#include "os/system.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "os/windows/native.h"

struct os_system {
    bool counts_every_cpu; // past 64 CPUs the times are of one group of them
};

struct os_system *os_system_open(int *status) {
    struct os_system *system = alloc_zeroed(1, sizeof *system);
    system->counts_every_cpu = GetActiveProcessorGroupCount() == 1;
    *status = 0;
    return system;
}

void os_system_read(struct os_system *system, struct os_system_load *load) {
    *load = (struct os_system_load){NAN, NAN, NAN, NAN, NAN};
    FILETIME idle, kernel, user;
    if (system->counts_every_cpu && GetSystemTimes(&idle, &kernel, &user)) {
        load->cpu_idle_s = seconds_of(native_ns(idle)); // which the kernel's time includes
        load->cpu_busy_s = seconds_of(native_ns(kernel) - native_ns(idle) + native_ns(user));
    }
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    if (GlobalMemoryStatusEx(&memory))
        load->available_bytes = (double)memory.ullAvailPhys;
}

void os_system_close(struct os_system *system) {
    free(system);
}

char *os_cpu_name(void) {
    return native_setting(L"HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\0",
                          L"ProcessorNameString");
}

int os_cpu_count(void) {
    return (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

const char OS_CURL_LIBRARY[] = "libcurl-4.dll";
