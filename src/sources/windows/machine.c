// Facts about a Windows PC, and what Windows does not tell. It has no channels.
#include <string.h>

#include "base/units.h"
#include "os/windows/hardware.h"
#include "sources/source.h"

// Unnamed, a card that does the work would leave a J/token of the CPU alone. A GPU within the
// processor has little memory of its own.
static void note_gpu(void *context, const char *name, const char *hardware_id,
                     double memory_bytes) {
    struct discovery *discovery = context;
    bool is_nvidia = strstr(hardware_id, "VEN_10DE");
    if (is_nvidia ? !json_object_get(discovery->devices, "gpu0") : memory_bytes > GIB)
        discovery_add_absence(discovery, COMPONENT_GPU, name,
                              "on Windows a graphics card is read only through NVIDIA's library",
                              is_nvidia ? "install NVIDIA's driver"
                                        : "measure at the wall with --meter, or if it is part of "
                                          "the processor, say so with --scope package-0");
}

static void discover(struct discovery *discovery) {
    discovery_describe(discovery, "machine", "system", "Windows"); // libuv says MINGW32_NT
    discovery_describe(discovery, "machine", "board", scratch_keep(os_board_name()));
    discovery_describe(discovery, "machine", "governors", scratch_keep(os_power_plan()));
    discovery_describe(discovery, "machine", "power_source", os_power_source());

    if (!*discovery->options.sysroot)
        os_list_gpus(note_gpu, discovery);

    discovery_add_absence(discovery, COMPONENT_NONE, "disk reads, major faults and mapped memory",
                          "Windows does not count them apart from a process's other reads, faults "
                          "and shared memory",
                          "watch Resource Monitor");
    discovery_add_absence(discovery, COMPONENT_NONE, CHANNEL_SYSTEM_CACHED,
                          "Windows' figure leaves out files that a process has mapped",
                          "watch Sysinternals' RAMMap");
    discovery_add_absence(discovery, COMPONENT_NONE, "system.swap_used_bytes",
                          "infermeter does not read Windows' paging file",
                          "watch Resource Monitor");

    if (discovery->options.penguinburner_socket)
        error_set(&discovery->refusal, "--penguinburner: PenguinBurner does not run on Windows");
    const char *powermetrics = discovery->options.powermetrics_path;
    if (powermetrics && !string_equal(powermetrics, "none"))
        error_set(&discovery->refusal, "--powermetrics: powermetrics does not run on Windows");
}

const struct source source_machine_windows = {"windows", SOURCE_DEVICE, discover};
