// What the recorder needs to know about a line of output as it arrives.
#pragma once

#include <stdbool.h>

#include "base/text.h"

enum stream_id { STREAM_STDOUT, STREAM_STDERR, STREAM_COUNT };

struct line_verdict {
    bool is_edge;   // a phase may start or end here: read the counters now
    bool is_needed; // keep it in the events, however much the command prints
    bool is_hidden; // we asked for it, so the user does not see it
    bool names_phase;
    char phase[64]; // for the status line
};

struct line_rules {
    // Called from both streams' threads, with escape sequences removed.
    void (*judge)(const void *context, enum stream_id stream, const char *line,
                  struct line_verdict *verdict);
    // The same for the user's patterns, which may be slow. NULL without any.
    void (*match)(const void *context, const char *line, struct line_verdict *verdict);
    const void *context;
    struct strings hidden_prefixes; // only lines that start with one of these can be hidden
    struct strings keywords;        // `judge` has no interest in a line without any of these
    struct strings literals;        // nor has `match`; one may be empty
};
