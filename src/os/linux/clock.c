#include "os/clock.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/parse/proc.h"
#include "base/units.h"
#include "os/file.h"

static int64_t read_clock(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

int64_t os_now_ns(void) {
    return read_clock(CLOCK_BOOTTIME);
}

int64_t os_wall_ns(void) {
    return read_clock(CLOCK_REALTIME);
}

int64_t os_thread_cpu_ns(void) {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

// Since Linux 6.12 a thread with a shorter time slice preempts the others; older kernels ignore it.
void os_thread_wake_promptly(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } request = {.size = sizeof request, .policy = SCHED_OTHER, .slice_ns = 100 * US};

    errno = 0;
    request.nice = getpriority(PRIO_PROCESS, 0);

    // SCHED_FLAG_RESET_ON_FORK spares the thread's children, but would also cost them a raised
    // priority.
    request.flags = request.nice >= 0;
    if (errno == 0 && (sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &request, 0);
}

struct os_self_usage os_self_usage(void) {
    // ru_maxrss would include whatever our parent held when it forked us.
    char status[8192];
    os_read_small_file("/proc/self/status", status, sizeof status);
    return (struct os_self_usage){seconds_of(read_clock(CLOCK_PROCESS_CPUTIME_ID)),
                                  field_number(status, "VmHWM:") * KIB};
}
