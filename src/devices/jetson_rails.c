#include "devices/jetson_rails.h"

#include <string.h>

static enum component component_of(const char *rail) {
    if (string_among(rail, (const char *const[]){"vdd-in", "pom-5v-in", "vin", NULL}))
        return COMPONENT_BOARD;
    if (strstr(rail, "cpu"))
        return COMPONENT_CPU;
    if (strstr(rail, "gpu"))
        return COMPONENT_GPU;
    return strstr(rail, "ddr") || strstr(rail, "vddq") ? COMPONENT_DRAM : COMPONENT_NONE;
}

// The module's input holds all the others. An AGX has none, and its rails are summed.
void jetson_describe_rails(struct channels *channels) {
    const char *input = NULL;
    for (size_t i = 0; i < channels->count; i++) {
        struct channel *channel = &channels->items[i];
        if (!channel->rail)
            continue;
        channel->component = component_of(channel->rail);
        channel->may_rest =
            channel->component != COMPONENT_BOARD && channel->component != COMPONENT_CPU;
        input = channel->component == COMPONENT_BOARD ? channel->rail : input;
    }
    for (size_t i = 0; i < channels->count; i++) {
        struct channel *channel = &channels->items[i];
        if (string_equal(channel->rail, "vddq-vdd2-1v8ao"))
            channel->within = string_copy("vin-sys-5v0");
        else if (channel->rail && channel->rail != input)
            channel->within = string_copy(input);
    }
}
