#include "os/clock.h"

#include <sys/resource.h>
#include <time.h>

#include "base/units.h"

// Unlike Linux's clock of that name, this one counts through sleep.
int64_t os_now_ns(void) {
    return (int64_t)clock_gettime_nsec_np(CLOCK_MONOTONIC_RAW);
}

int64_t os_wall_ns(void) {
    return (int64_t)clock_gettime_nsec_np(CLOCK_REALTIME);
}

int64_t os_thread_cpu_ns(void) {
    return (int64_t)clock_gettime_nsec_np(CLOCK_THREAD_CPUTIME_ID);
}

// The only lever here, the quality of service, would also take a performance core from the model.
void os_thread_wake_promptly(void) {
}

struct os_self_usage os_self_usage(void) {
    struct rusage used = {0};
    getrusage(RUSAGE_SELF, &used);
    return (struct os_self_usage){
        seconds_of((int64_t)clock_gettime_nsec_np(CLOCK_PROCESS_CPUTIME_ID)),
        (double)used.ru_maxrss}; // in bytes here
}
