// Facts about a Mac, and what macOS does not tell. It has no channels.
#include "os/system.h"
#include "sources/source.h"

static void discover(struct discovery *discovery) {
    discovery_describe(discovery, "machine", "board", scratch_keep(os_sysctl_text("hw.model")));
    discovery_describe(discovery, "machine", "system_version",
                       scratch_keep(os_sysctl_text("kern.osproductversion")));

    discovery_add_absence(discovery, COMPONENT_NONE, "file-backed memory and cached reads",
                          "macOS does not count them for a process",
                          "watch the model's residency with --model instead");
}

const struct source source_machine_macos = {"machine", SOURCE_DEVICE, discover};
