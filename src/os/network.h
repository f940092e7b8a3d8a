// Network addresses. An IPv4 one is kept in its IPv6 form, ::ffff:a.b.c.d.
#pragma once

#include "os/processes.h"

struct os_address {
    uint8_t bytes[16];
    int port;
};

struct os_addresses {
    ARRAY_OF(struct os_address);
};

struct os_address os_address_of_ipv4(const void *four_bytes, int port);
struct os_address os_address_of_ipv6(const void *sixteen_bytes, int port);
// Adds the addresses of a host name or number. It may wait for the name service.
void os_address_resolve(const char *host, int port, struct os_addresses *addresses);

bool os_address_equal(const struct os_address *a, const struct os_address *b);
// These ignore the port.
bool os_address_same_host(const struct os_address *a, const struct os_address *b);
bool os_address_is_ipv4(const struct os_address *address);
bool os_address_is_wildcard(const struct os_address *address);
bool os_address_is_loopback(const struct os_address *address);
// Whether one of our own network's interfaces has it.
bool os_address_is_ours(const struct os_address *address);
// A port of 127.0.0.1 that nothing uses at this moment, or a negative code.
int os_free_loopback_port(void);

// The machine's TCP sockets, as the kernel lists them, and on Linux also the connections to Unix
// sockets, which a proxy may use. Nothing here connects to any.

// On Linux each container can have a network of its own. Any other is named by one of its pids.
enum { OS_OUR_NETWORK = 0 };

struct os_socket {
    struct os_address local, peer;
    bool is_listening; // else it is connected
    int network;
    int user; // who made it, or -1
    int pid;  // who holds it, or 0. A socket that several hold is listed for each
    uint64_t inode;
    uint64_t accepted_inode; // for the calling end of a Unix connection: its other end
};

struct os_sockets {
    ARRAY_OF(struct os_socket);
};

// Adds those of our network, and of the networks that these processes are in.
void os_sockets_list(const struct os_processes *processes, struct os_sockets *sockets);
// On Linux their holders are unknown until this, which is the slower half.
void os_sockets_find_holders(const struct os_processes *processes, struct os_sockets *sockets);
// For a network that is not ours. Only IPv4 addresses are known.
bool os_network_has_address(int network, const struct os_address *address);
bool os_network_has_process(int network, int pid);
