#include "os/linux/perf.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <uv.h>

int os_perf_open(uint32_t pmu_type, uint64_t config, int cpu) {
    // The energy PMU refuses every exclude_* bit and any sampling.
    struct perf_event_attr request = {.type = pmu_type, .size = sizeof request, .config = config};
    long fd = syscall(SYS_perf_event_open, &request, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    return fd >= 0 ? (int)fd : uv_translate_sys_error(errno);
}

bool os_perf_read(int fd, uint64_t *count) {
    return read(fd, count, sizeof *count) == sizeof *count;
}
