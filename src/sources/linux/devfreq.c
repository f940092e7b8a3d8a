// Clocks of the GPU, NPU and memory controller on ARM boards.
#include "sources/sysfs.h"

#include "devices/names.h"

// Not Rockchip's `load` file: for the NPU it reads 100% even at rest.
static void discover(struct discovery *discovery) {
    static const char *const files[][2] = {
        {"cur_freq", "clock_mhz"}, {"max_freq", "max_clock_mhz"}, {"min_freq", "min_clock_mhz"}};
    size_t file_count = discovery->options.watches_limits ? COUNT_OF(files) : 1;

    struct probe *probe = sysfs_add_probe(discovery, "devfreq");
    for (char **folder = sysfs_find(discovery, "/sys/class/devfreq", ""); *folder; folder++) {
        const char *device = path_basename(*folder);
        for (size_t i = 0; i < file_count; i++)
            sysfs_add(probe, sysfs_path(*folder, "%s", files[i][0]), device, files[i][1], 1e-6,
                      component_of_platform_device(device));
    }

    if (!discovery_found_any(discovery))
        discovery_add_absence(discovery, COMPONENT_NONE, "device clocks",
                              "/sys/class/devfreq lists no device",
                              "none needed on a PC; on an ARM board, use its vendor's kernel");
}

const struct source source_devfreq = {"devfreq", SOURCE_DEVICE, discover};
