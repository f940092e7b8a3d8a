// What only Linux has: containers and their networks, and a view of the pages that processes share.
#include "os/network.h"
#include "os/shared_pages.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter)

struct os_container os_process_container(int pid, const char *sysroot) {
    return (struct os_container){0};
}

// The list of sockets has their holders already.
void os_sockets_find_holders(const struct os_processes *processes, struct os_sockets *sockets) {
}

bool os_network_has_address(int network, const struct os_address *address) {
    return false;
}

bool os_network_has_process(int network, int pid) {
    return network == OS_OUR_NETWORK;
}

enum page_count sharing_count_pages(const struct sharers *sharers, bool counts_anon,
                                    double repeated_bytes[PART_COUNT]) {
    return PAGES_HIDDEN;
}

// NOLINTEND(misc-unused-parameters, readability-non-const-parameter)
