#include "os/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/parse/proc.h"
#include "base/units.h"
#include "os/file.h"

struct os_system {
    int stat_fd, meminfo_fd;
};

struct os_system *os_system_open(int *status) {
    struct os_system *system = alloc_zeroed(1, sizeof *system);
    *system = (struct os_system){os_open_read("/proc/stat"), os_open_read("/proc/meminfo")};
    *status = system->stat_fd < 0 && system->meminfo_fd < 0 ? system->stat_fd : 0;
    if (*status == 0)
        return system;
    free(system);
    return NULL;
}

static void read_cpu(int fd, struct os_system_load *load) {
    enum { USER, NICE, SYSTEM, IDLE, IO_WAIT, IRQ, SOFT_IRQ, FIELDS };
    char text[256];
    load->cpu_busy_s = load->cpu_idle_s = NAN;
    if (!os_read_text(fd, text, sizeof text) || !string_starts(text, "cpu "))
        return;
    double seconds[FIELDS], ticks_per_s = (double)sysconf(_SC_CLK_TCK);
    char *at = text + strlen("cpu ");
    for (int i = 0; i < FIELDS; i++)
        seconds[i] = (double)strtoll(at, &at, 10) / ticks_per_s;
    load->cpu_busy_s =
        seconds[USER] + seconds[NICE] + seconds[SYSTEM] + seconds[IRQ] + seconds[SOFT_IRQ];
    load->cpu_idle_s = seconds[IDLE] + seconds[IO_WAIT];
}

void os_system_read(struct os_system *system, struct os_system_load *load) {
    read_cpu(system->stat_fd, load);
    char text[1024];
    os_read_text(system->meminfo_fd, text, sizeof text);
    load->available_bytes = field_number(text, "MemAvailable:") * KIB;
    load->cached_bytes = field_number(text, "Cached:") * KIB;
    load->swap_used_bytes =
        (field_number(text, "SwapTotal:") - field_number(text, "SwapFree:")) * KIB;
}

void os_system_close(struct os_system *system) {
    os_close(system->stat_fd);
    os_close(system->meminfo_fd);
    free(system);
}

// Not uv_cpu_info, which reads the clock of every CPU and takes seconds on a large server.
char *os_cpu_name(void) {
    char text[1024];
    int fd = os_open_read("/proc/cpuinfo");
    os_read_text(fd, text, sizeof text);
    os_close(fd);
    const char *name = field_text(text, "model name");
    name = name ? name + strspn(name, ": \t") : NULL;
    return name ? string_slice(name, strcspn(name, "\n")) : NULL;
}

int os_cpu_count(void) {
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

const char OS_CURL_LIBRARY[] = "libcurl.so.4";
const char *const OS_WHY_NO_CLOCK_LOCK = NULL;

char *os_boot_id(void) {
    struct text id = {0};
    os_read_file("/proc/sys/kernel/random/boot_id", 64, &id);
    return string_trim(id.data);
}
