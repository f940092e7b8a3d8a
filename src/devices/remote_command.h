// Commands that only ask for the work, which a server, a container or another machine then does.
#pragma once

#include "base/text.h"

enum { OLLAMA_PORT = 11434 };

enum client_kind {
    CLIENT_NONE,      // the command does its own work
    CLIENT_SERVER,    // it asks the server at `host` and `port`
    CLIENT_CONTAINER, // it starts a container, or a process in one
    CLIENT_REMOTE,    // the work is on another machine
    CLIENT_OTHER,     // nothing says where the work is
};

struct client {
    enum client_kind kind;
    const char *name; // of the program or option that leads there; never the user's own text
    char host[256];
    int port;
};

// How many leading arguments may name the real program, which can stand behind `env` and the like.
size_t command_program_places(const struct strings *command);

// For a command as the user gave it. `environment` holds NAME=value.
struct client client_of_command(const struct strings *command, const struct strings *environment);
// For one process among those of a script, where `ollama list` or a health check is not the work.
struct client client_of_process(const struct strings *arguments, const struct strings *environment);
// The same for the words of `sh -c SCRIPT`, when the processes can no longer be seen.
struct client client_of_script(const struct strings *command);
// Its kind is CLIENT_OTHER if the URL names no host and port.
struct client client_of_url(const char *url, const char *name);
// Whether only a client prints this line.
bool client_prints(const char *line);
