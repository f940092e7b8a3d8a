#include "os/system.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/parse/proc.h"
#include "base/units.h"
#include "os/file.h"

static int stat_fd = -1, meminfo_fd = -1;

int os_system_open(void) {
    if (stat_fd < 0 && meminfo_fd < 0) {
        stat_fd = os_open_read("/proc/stat");
        meminfo_fd = os_open_read("/proc/meminfo");
    }
    return meminfo_fd < 0 && stat_fd < 0 ? stat_fd : 0;
}

static void read_cpu(struct os_system_load *load) {
    enum { USER, NICE, SYSTEM, IDLE, IO_WAIT, IRQ, SOFT_IRQ, FIELDS };
    char text[256];
    if (!os_read_text(stat_fd, text, sizeof text) || !string_starts(text, "cpu "))
        return;

    double seconds[FIELDS], ticks_per_s = (double)sysconf(_SC_CLK_TCK);
    char *at = text + strlen("cpu ");
    for (int i = 0; i < FIELDS; i++)
        seconds[i] = (double)strtoll(at, &at, 10) / ticks_per_s;

    load->cpu_busy_s =
        seconds[USER] + seconds[NICE] + seconds[SYSTEM] + seconds[IRQ] + seconds[SOFT_IRQ];
    load->cpu_idle_s = seconds[IDLE] + seconds[IO_WAIT];
}

void os_system_read(struct os_system_load *load) {
    read_cpu(load);

    char text[1024];
    os_read_text(meminfo_fd, text, sizeof text);
    load->available_bytes = field_number(text, "MemAvailable:") * KIB;
    load->cached_bytes = field_number(text, "Cached:") * KIB;
    load->swap_used_bytes =
        (field_number(text, "SwapTotal:") - field_number(text, "SwapFree:")) * KIB;
}

// Not uv_cpu_info, which reads the clock of every CPU and takes seconds on a large server.
char *os_cpu_name(void) {
    char text[1024];
    os_read_small_file("/proc/cpuinfo", text, sizeof text);
    const char *name = field_text(text, "model name");
    if (!name)
        return NULL;

    name += strspn(name, ": \t");
    return string_slice(name, strcspn(name, "\n"));
}

const char OS_CURL_LIBRARY[] = "libcurl.so.4";
const char *const OS_RSVG_LIBRARIES[] = {"librsvg-2.so.2", NULL};
const char OS_RSVG_ADVICE[] = "a PNG needs librsvg: sudo apt install librsvg2-2";
const char *const OS_WHY_NO_CLOCK_LOCK = NULL;

char *os_boot_id(void) {
    struct text id = {0};
    os_read_file("/proc/sys/kernel/random/boot_id", 64, &id);
    return string_trim(id.data);
}
