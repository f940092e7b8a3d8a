// Facts about a Mac, and what macOS does not tell. It has no channels.
#include <stdlib.h>

#include "os/macos/sysctl.h"
#include "sources/source.h"

static void describe(struct discovery *discovery, const char *key, const char *name) {
    char *value = os_sysctl_text(name);
    discovery_describe(discovery, "machine", key, value);
    free(value);
}

static void discover(struct discovery *discovery) {
    describe(discovery, "board", "hw.model");
    describe(discovery, "system_version", "kern.osproductversion");
    discovery_add_absence(discovery, COMPONENT_NONE, "temperatures and fans",
                          "macOS has no public interface to them",
                          "watch its thermal pressure instead");
    discovery_add_absence(discovery, COMPONENT_NONE, "file-backed memory and cached reads",
                          "macOS does not count them for a process",
                          "watch the model's residency with --model instead");
}

const struct source source_machine_macos = {"machine", SOURCE_DEVICE, discover};
