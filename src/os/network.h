// Network addresses. An IPv4 one is kept in its IPv6 form, ::ffff:a.b.c.d.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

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

// These ignore the port.
bool os_address_same_host(const struct os_address *a, const struct os_address *b);
bool os_address_is_ipv4(const struct os_address *address);
bool os_address_is_wildcard(const struct os_address *address);
bool os_address_is_loopback(const struct os_address *address);
// Whether one of our own network's interfaces has it.
bool os_address_is_ours(const struct os_address *address);
