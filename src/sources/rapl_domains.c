#include "sources/rapl_domains.h"

#include "base/units.h"

const char *rapl_device(const char *domain, const char *socket) {
    return *socket ? scratch_format("%s-%s", domain, socket) : domain;
}

void rapl_describe(struct channel *channel, const char *domain, const char *socket) {
    channel->kind = CHANNEL_COUNTER;
    channel->update_ns = MS;
    channel_make_rail(channel);

    channel->component = COMPONENT_CPU;
    if (string_equal(domain, "dram")) { // listed under the package, but additional to it
        channel->component = COMPONENT_DRAM;
    } else if (string_equal(domain, "psys")) {
        channel->component = COMPONENT_SYSTEM;
    } else if (!string_equal(domain, "package")) {
        channel->within = string_copy(rapl_device("package", socket));
        channel->may_rest = channel->on_request = true;
    }
}
