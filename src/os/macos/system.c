#include "os/system.h"

#include <mach/mach.h>
#include <math.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include "base/text.h"

const char OS_CURL_LIBRARY[] = "/usr/lib/libcurl.4.dylib";
const char *const OS_RSVG_LIBRARIES[] = {"/opt/homebrew/lib/librsvg-2.2.dylib",
                                         "/usr/local/lib/librsvg-2.2.dylib", NULL};
const char OS_RSVG_ADVICE[] = "a PNG needs librsvg: brew install librsvg";
const char *const OS_WHY_NO_CLOCK_LOCK = "macOS has no way to set a clock";

static struct {
    host_t host;
    uint32_t last_ticks[CPU_STATE_MAX]; // they wrap
    double ticks[CPU_STATE_MAX];
} machine;

int os_system_open(void) {
    machine.host = mach_host_self();
    return 0;
}

// Not from host_statistics, which repeats old answers to a program that asks often.
static void read_cpu(struct os_system_load *load) {
    natural_t cpus;
    processor_info_array_t info;
    mach_msg_type_number_t length;
    if (host_processor_info(machine.host, PROCESSOR_CPU_LOAD_INFO, &cpus, &info, &length) !=
        KERN_SUCCESS)
        return;

    for (unsigned state = 0; state < CPU_STATE_MAX; state++) {
        uint32_t ticks = 0;
        for (natural_t cpu = 0; cpu < cpus; cpu++)
            ticks += (uint32_t)info[cpu * CPU_STATE_MAX + state];
        machine.ticks[state] += ticks - machine.last_ticks[state];
        machine.last_ticks[state] = ticks;
    }

    vm_deallocate(mach_task_self(), (vm_address_t)info, length * sizeof *info);
    const double *ticks = machine.ticks, ticks_per_s = (double)sysconf(_SC_CLK_TCK);
    load->cpu_busy_s =
        (ticks[CPU_STATE_USER] + ticks[CPU_STATE_NICE] + ticks[CPU_STATE_SYSTEM]) / ticks_per_s;
    load->cpu_idle_s = ticks[CPU_STATE_IDLE] / ticks_per_s;
}

void os_system_read(struct os_system_load *load) {
    read_cpu(load);

    vm_statistics64_data_t pages = {0};
    mach_msg_type_number_t length = HOST_VM_INFO64_COUNT;
    bool has_pages = host_statistics64(machine.host, HOST_VM_INFO64, (host_info64_t)&pages,
                                       &length) == KERN_SUCCESS;
    double page_bytes = has_pages ? (double)vm_kernel_page_size : NAN;

    load->cached_bytes = pages.external_page_count * page_bytes;
    // Pages that were read ahead count both as free and as a file's.
    load->available_bytes = ((double)pages.free_count - pages.speculative_count +
                             pages.external_page_count + pages.purgeable_count) *
                            page_bytes;

    struct xsw_usage swap;
    if (sysctlbyname("vm.swapusage", &swap, &(size_t){sizeof swap}, NULL, 0) == 0)
        load->swap_used_bytes = (double)swap.xsu_used;
}

char *os_sysctl_text(const char *name) {
    char text[256] = "";
    return sysctlbyname(name, text, &(size_t){sizeof text - 1}, NULL, 0) == 0 ? string_copy(text)
                                                                              : NULL;
}

char *os_cpu_name(void) {
    return os_sysctl_text("machdep.cpu.brand_string");
}

char *os_boot_id(void) {
    char *id = os_sysctl_text("kern.bootsessionuuid");
    return id ? id : string_copy("");
}
