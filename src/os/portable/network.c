#include "os/network.h"

#include <string.h>
#include <uv.h>

#include "base/text.h"

static const uint8_t IPV4_PREFIX[12] = {[10] = 0xff, 0xff}, ZEROS[16] = {0};

struct os_address os_address_of_ipv4(const void *four_bytes, int port) {
    struct os_address address = {.port = port};
    memcpy(address.bytes, IPV4_PREFIX, sizeof IPV4_PREFIX);
    memcpy(address.bytes + sizeof IPV4_PREFIX, four_bytes, 4);
    return address;
}

struct os_address os_address_of_ipv6(const void *sixteen_bytes, int port) {
    struct os_address address = {.port = port};
    memcpy(address.bytes, sixteen_bytes, sizeof address.bytes);
    return address;
}

static struct os_address address_of(const void *socket_address, int port) {
    const struct sockaddr_in *ipv4 = socket_address;
    const struct sockaddr_in6 *ipv6 = socket_address;
    return ipv4->sin_family == AF_INET ? os_address_of_ipv4(&ipv4->sin_addr, port)
                                       : os_address_of_ipv6(&ipv6->sin6_addr, port);
}

void os_address_resolve(const char *host, int port, struct os_addresses *addresses) {
    // Clients take these names for both loopback addresses, whatever the hosts file says.
    if (string_equal(host, "localhost") || string_ends(host, ".localhost")) {
        ARRAY_PUSH(addresses, os_address_of_ipv4((uint8_t[]){127, 0, 0, 1}, port));
        ARRAY_PUSH(addresses, (struct os_address){{[15] = 1}, port});
        return;
    }

    uv_loop_t loop;
    uv_getaddrinfo_t request;
    if (uv_loop_init(&loop) != 0)
        return;

    if (uv_getaddrinfo(&loop, &request, NULL, host, NULL,
                       &(struct addrinfo){.ai_socktype = SOCK_STREAM}) == 0) {
        for (const struct addrinfo *info = request.addrinfo; info; info = info->ai_next)
            ARRAY_PUSH(addresses, address_of(info->ai_addr, port));
        uv_freeaddrinfo(request.addrinfo);
    }
    uv_loop_close(&loop);
}

bool os_address_same_host(const struct os_address *a, const struct os_address *b) {
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

bool os_address_equal(const struct os_address *a, const struct os_address *b) {
    return a->port == b->port && os_address_same_host(a, b);
}

bool os_address_is_ipv4(const struct os_address *address) {
    return memcmp(address->bytes, IPV4_PREFIX, sizeof IPV4_PREFIX) == 0;
}

bool os_address_is_wildcard(const struct os_address *address) {
    size_t first = os_address_is_ipv4(address) ? sizeof IPV4_PREFIX : 0;
    return memcmp(address->bytes + first, ZEROS, sizeof ZEROS - first) == 0;
}

bool os_address_is_loopback(const struct os_address *address) {
    if (os_address_is_ipv4(address))
        return address->bytes[12] == 127;
    return memcmp(address->bytes, ZEROS, 15) == 0 && address->bytes[15] == 1;
}

bool os_address_is_ours(const struct os_address *address) {
    uv_interface_address_t *interfaces;
    int count;
    if (uv_interface_addresses(&interfaces, &count) != 0)
        return false;

    bool is_ours = false;
    for (int i = 0; i < count; i++) {
        const struct os_address own = address_of(&interfaces[i].address, 0);
        is_ours |= os_address_same_host(address, &own);
    }
    uv_free_interface_addresses(interfaces, count);
    return is_ours;
}

int os_free_loopback_port(void) {
    uv_loop_t loop;
    int status = uv_loop_init(&loop);
    if (status < 0)
        return status;

    uv_tcp_t probe;
    struct sockaddr_in address;
    uv_tcp_init(&loop, &probe);
    uv_ip4_addr("127.0.0.1", 0, &address);
    status = uv_tcp_bind(&probe, (struct sockaddr *)&address, 0);
    if (status == 0)
        status = uv_tcp_getsockname(&probe, (struct sockaddr *)&address, &(int){sizeof address});

    uv_close((uv_handle_t *)&probe, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return status < 0 ? status : ntohs(address.sin_port);
}
