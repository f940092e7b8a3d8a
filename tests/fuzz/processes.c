// What is read of other programs: their lines in /proc, their command lines and their addresses.
#include <string.h>

#include "base/parse/proc.h"
#include "devices/remote_command.h"
#include "fuzz.h"
#include "subject/known_servers.h"

static void read_lines(const char *text) {
    struct proc_stat stat;
    struct proc_socket socket;
    struct proc_mapping mapping;
    char id[65];
    REQUIRE(!proc_parse_stat(text, &stat) || strlen(stat.name) < sizeof stat.name);
    REQUIRE(!proc_parse_socket(text, &socket) || socket.local_port <= 65535);
    REQUIRE(!proc_parse_mapping(text, &mapping) || mapping.path <= text + strlen(text));
    REQUIRE(!proc_parse_container(text, id) || (strlen(id) == 64 && strstr(text, id)));
}

static void require_sound(struct client client) {
    REQUIRE(client.kind == CLIENT_NONE || client.name);
    REQUIRE(client.kind != CLIENT_SERVER ||
            (client.host[0] && client.port > 0 && client.port <= 65535));
}

void fuzz(const char *bytes, size_t size) {
    (void)size;
    read_lines(bytes);

    struct strings words = {0};
    strings_add_split(&words, bytes, "\n");
    require_sound(client_of_url(bytes, "--url"));
    require_sound(client_of_command(&words, &words));
    require_sound(client_of_process(&words, &words));
    require_sound(client_of_script(&words));
    listener_of(bytes, &words);
    strings_free(&words);
}
