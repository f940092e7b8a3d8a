#include "os/clock.h"

#include <math.h>

#include "base/units.h"
#include "os/windows/native.h"

#include <psapi.h>

// The performance counter, which counts through sleep.
int64_t os_now_ns(void) {
    return (int64_t)uv_hrtime();
}

int64_t os_wall_ns(void) {
    uv_timeval64_t now = {0};
    uv_gettimeofday(&now);
    return now.tv_sec * SECOND + now.tv_usec * US;
}

// A thread's time moves in ticks of 16 ms, which would make a cheap read seem costly. This only
// paces the probes, so cycles at a usual clock will do.
int64_t os_thread_cpu_ns(void) {
    enum { CYCLES_PER_NS = 3 };
    ULONG64 cycles = 0;
    QueryThreadCycleTime(GetCurrentThread(), &cycles);
    return (int64_t)(cycles / CYCLES_PER_NS);
}

// Otherwise it would wait out the time slice of an engine that keeps every core busy.
void os_thread_wake_promptly(void) {
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_HIGHEST);
}

struct os_self_usage os_self_usage(void) {
    PROCESS_MEMORY_COUNTERS memory;
    bool is_known = GetProcessMemoryInfo(GetCurrentProcess(), &memory, sizeof memory);
    return (struct os_self_usage){native_cpu_s(GetCurrentProcess()),
                                  is_known ? (double)memory.PeakWorkingSetSize : NAN};
}
