// What powermetrics' quantities are as channels. For its live source and for its logs.
#pragma once

#include "devices/powermetrics.h"
#include "recording/channel.h"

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
