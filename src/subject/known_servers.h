// What a program that listens on a port is known to be, by its name.
#pragma once

#include "base/text.h"

enum listener_role {
    LISTENER_UNKNOWN,
    LISTENER_ENGINE,    // it, or a child of it, holds the model
    LISTENER_PROXY,     // it passes connections on
    LISTENER_PUBLISHER, // it passes them into a container, perhaps without a socket
    LISTENER_MACHINE,   // it passes them into a virtual machine
    LISTENER_TUNNEL,    // it passes them to another machine
};

struct listener {
    enum listener_role role;
    const char *name; // from our own list, or NULL
};

struct listener listener_of(const char *process_name, const struct strings *arguments);
