// Parses hosts and ports, and resolves them.
#include "watch/net/address.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

enum { HTTP_PORT = 80, HIGHEST_PORT = 65535 };

bool authority_parse(const char *text, size_t length, struct authority *authority) {
    *authority = (struct authority){.port = NO_PORT};
    char *host = authority->host;
    if (length >= sizeof authority->host)
        return false;
    memcpy(host, text, length);
    string_lower(host);

    char *colon = strrchr(host, ':');
    if (colon && !strchr(colon, ']')) {
        double port;
        if (!parse_count(colon + 1, &port) || port > HIGHEST_PORT)
            return false;
        authority->port = (int)port;
        *colon = '\0';
    }

    if (*host != '[' || !string_ends(host, "]"))
        return !host[strspn(host, "abcdefghijklmnopqrstuvwxyz" DIGITS ".-_")];

    size_t inner_length = strlen(host) - 2;
    memmove(host, host + 1, inner_length);
    host[inner_length] = '\0';
    return authority_as_number(authority, &(struct os_address){0});
}

bool authority_as_number(const struct authority *authority, struct os_address *address) {
    uint8_t bytes[16];
    if (uv_inet_pton(AF_INET, authority->host, bytes) == 0)
        *address = os_address_of_ipv4(bytes, authority->port);
    else if (uv_inet_pton(AF_INET6, authority->host, bytes) == 0)
        *address = os_address_of_ipv6(bytes, authority->port);
    else
        return false;
    return true;
}

static bool resolve(const struct authority *authority, struct os_addresses *addresses,
                    struct error *error) {
    os_address_resolve(*authority->host ? authority->host : "localhost", authority->port,
                       addresses);
    return addresses->count > 0 || FAIL(error, "the host '%s' is unknown", authority->host);
}

bool address_to_listen_on(const char *text, struct authority *given, struct os_address *address,
                          struct error *error) {
    char *whole = string_format("%s%s", text[strspn(text, DIGITS)] ? "" : ":", text);
    bool is_valid = authority_parse(whole, strlen(whole), given) && given->port > 0;
    free(whole);
    if (!is_valid)
        return FAIL(error, "give a port, or a host and a port, such as 9464 or 0.0.0.0:9464");

    struct os_addresses found = {0};
    if (!resolve(given, &found, error))
        return false;
    *address = found.items[0];
    free(found.items);
    return true;
}

bool address_of_server(const char *url, struct os_addresses *addresses, struct error *error) {
    const char *start = strstr(url, "://") ? string_after(url, "http://") : url;
    if (!start)
        return FAIL(error, "only a server with an http:// address can be relayed, because "
                           "encrypted replies cannot be counted");

    const char *end = start + strcspn(start, "/?"), *at = memchr(start, '@', (size_t)(end - start));
    const char *host = at ? at + 1 : start;
    struct authority server;
    if (!authority_parse(host, (size_t)(end - host), &server))
        return FAIL(error, "the server's address has no valid host and port");

    if (server.port == NO_PORT)
        server.port = HTTP_PORT;
    return resolve(&server, addresses, error);
}

struct sockaddr_storage address_for_socket(const struct os_address *address) {
    struct sockaddr_storage storage = {0};
    uint16_t port = htons((uint16_t)address->port);
    if (os_address_is_ipv4(address)) {
        struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = port};
        memcpy(&ipv4.sin_addr, address->bytes + 12, sizeof ipv4.sin_addr);
        memcpy(&storage, &ipv4, sizeof ipv4);
    } else {
        struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = port};
        memcpy(&ipv6.sin6_addr, address->bytes, sizeof ipv6.sin6_addr);
        memcpy(&storage, &ipv6, sizeof ipv6);
    }
    return storage;
}
