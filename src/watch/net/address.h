// Hosts and ports as people, URLs and Host headers write them.
#pragma once

#include <uv.h>

#include "base/error.h"
#include "os/network.h"

enum { NO_PORT = -1 };

struct authority {
    char host[256]; // in lower case, and without brackets; it may be empty
    int port;
};

// HOST, HOST:PORT, :PORT, or the same with [IPV6] for the host.
bool authority_parse(const char *text, size_t length, struct authority *authority);
// False for a name.
bool authority_as_number(const struct authority *authority, struct os_address *address);

// Where to listen: PORT or :PORT on loopback, or HOST:PORT.
bool address_to_listen_on(const char *text, struct authority *given, struct os_address *address,
                          struct error *error);
// Where the server of an http URL may be. The caller frees the list.
bool address_of_server(const char *url, struct os_addresses *addresses, struct error *error);
struct sockaddr_storage address_for_socket(const struct os_address *address);
