// Gives the source of performance counters the real ones.
#include <uv.h>

#include "sources/pdh.h"

// As Windows measured it at boot.
static double nominal_mhz(void) {
    uv_cpu_info_t *cpus;
    int count;
    if (uv_cpu_info(&cpus, &count) != 0)
        return 0;
    double mhz = count > 0 ? cpus[0].speed : 0;
    uv_free_cpu_info(cpus, count);
    return mhz;
}

static void discover(struct discovery *discovery) {
    if (!*discovery->options.sysroot)
        pdh_discover(discovery, &OS_PDH, nominal_mhz());
}

const struct source source_pdh = {"pdh", SOURCE_DEVICE, discover};
