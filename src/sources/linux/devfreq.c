// Clocks of the GPU, NPU and memory controller on ARM boards.
#include "sources/sysfs.h"

#include "devices/names.h"

// Not Rockchip's `load` file: for the NPU it reads 100% even at rest.
static void discover(struct discovery *discovery) {
    static const char *const files[][2] = {
        {"cur_freq", "clock_mhz"}, {"max_freq", "max_clock_mhz"}, {"min_freq", "min_clock_mhz"}};
    struct strings folders = {0};
    sysfs_list(sysfs_root(discovery, "/sys/class/devfreq").text, "", &folders);
    struct probe *probe = sysfs_add_probe(discovery, "devfreq");
    for (size_t i = 0; i < folders.count; i++) {
        const char *device = path_basename(folders.items[i]);
        for (size_t j = 0; j < (discovery->options.watches_limits ? COUNT_OF(files) : 1); j++)
            sysfs_add(discovery, probe,
                      (struct sysfs_channel){sysfs_path(folders.items[i], "%s", files[j][0]).text,
                                             device, files[j][1], 1e-6,
                                             component_of_platform_device(device)},
                      NULL);
    }
    if (!discovery_found_any(discovery))
        discovery_add_absence(discovery, COMPONENT_NONE, "device clocks",
                              "/sys/class/devfreq lists no device",
                              "none needed on a PC; on an ARM board, use its vendor's kernel");
    strings_free(&folders);
}

const struct source source_devfreq = {"devfreq", SOURCE_DEVICE, discover};
