// The output of macOS's powermetrics, as text or as plist, fed in pieces of any size. It allocates
// nothing, and a line that is missing or unknown costs only itself.
#pragma once

#include "recording/channel.h"

enum { POWERMETRICS_MOST_CLUSTERS = 16 };

enum powermetrics_quantity {
    POWERMETRICS_CPU_W,
    POWERMETRICS_GPU_W,
    POWERMETRICS_ANE_W,
    POWERMETRICS_DRAM_W,
    POWERMETRICS_INTEL_PACKAGE_W,
    POWERMETRICS_INTEL_CLOCK_MHZ,
    POWERMETRICS_GPU_CLOCK_MHZ,
    POWERMETRICS_GPU_LOAD_PCT,
    POWERMETRICS_PRESSURE,    // 0 nominal, 1 moderate, 2 heavy, 4 trapping, 8 sleeping
    POWERMETRICS_CLUSTER_MHZ, // of the first cluster; the others follow
    POWERMETRICS_QUANTITIES = POWERMETRICS_CLUSTER_MHZ + POWERMETRICS_MOST_CLUSTERS,
};

// The means over one interval. NaN where the block does not say.
struct powermetrics_block {
    int64_t elapsed_ns;
    int64_t end_unix_ns; // in whole seconds, or 0 if unknown
    int64_t arrival_ns;  // the parser's `now_ns` when the block began
    size_t line;         // where it began
    double values[POWERMETRICS_QUANTITIES];
};

// Zeroed, it is ready.
struct powermetrics_parser {
    int64_t now_ns; // the caller's to set

    bool has_seen[POWERMETRICS_QUANTITIES];
    char clusters[POWERMETRICS_MOST_CLUSTERS][24]; // "E-Cluster", in the order of their clocks
    size_t summaries;                              // blocks left out, since they repeat the others
    size_t damaged_line; // of the first block that was left out for want of its length, or 0

    // The rest is the parser's own.
    struct powermetrics_block block;
    bool is_in_block, is_summary;
    size_t line_ends, length;
    char piece[256], previous_byte;
    struct {
        bool is_open;
        size_t depth;
        char keys[4][24], cluster[24];
        double cluster_mhz, own_gpu_mj, energy_mj[POWERMETRICS_INTEL_PACKAGE_W + 1];
    } plist;
};

// Moves `*bytes` on until a block is whole, and then returns true. A text block is whole only once
// the next has begun, because no line is always its last.
bool powermetrics_next(struct powermetrics_parser *parser, const char **bytes, const char *end,
                       struct powermetrics_block *block);
// At the end of the output: gives the blocks that are left, one a call.
bool powermetrics_finish(struct powermetrics_parser *parser, struct powermetrics_block *block);
bool powermetrics_has_power(const struct powermetrics_block *block);
// Whether this line shows that a file is such output.
bool powermetrics_recognises(const char *line);

// The quantities as channels, for the live source and for logs.

struct powermetrics_columns {
    enum powermetrics_quantity quantities[POWERMETRICS_QUANTITIES];
    size_t count;
};

// Adds a channel, and its column, for each quantity that the parser has seen.
void powermetrics_add_channels(const struct powermetrics_parser *parser, const char *origin,
                               struct channels *channels, struct powermetrics_columns *columns);
// Without a block, every value is NaN: the row ends time about which nothing is known.
void powermetrics_fill_row(const struct powermetrics_columns *columns,
                           const struct powermetrics_block *block, double *values);
