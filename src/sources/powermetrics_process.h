// A running powermetrics: the only part of a run that needs root.
#pragma once

#include "devices/powermetrics.h"
#include "os/helper.h"

struct powermetrics_process {
    int64_t interval_ns;
    struct os_helper program;
    struct powermetrics_parser parser;
    char errors[1024]; // the start of its stderr, and sudo's

    char received[1 << 14];
    const char *unparsed, *end;
    struct text unsaved; // its output, until the caller clears this; at most the last MiB
};

// Returns once the first block has come. Unless we are root it goes through sudo, which may ask
// for a password, but only on a terminal. Stop it whatever this returns.
bool powermetrics_start(struct powermetrics_process *running, const char *path, int64_t interval_ns,
                        struct powermetrics_block *first, struct error *error);
// Waits briefly for the next block.
bool powermetrics_read(struct powermetrics_process *running, struct powermetrics_block *block);
// Needs no sudo, and touches no other powermetrics.
void powermetrics_stop(struct powermetrics_process *running);
// Its stderr, fit to show. The caller frees it.
char *powermetrics_complaint(const struct powermetrics_process *running);
