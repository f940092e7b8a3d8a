// A watch's recording in memory: its recent rows, and the last row of each minute and of each day.
#pragma once

#include "base/json.h"
#include "recording/watch/tally.h"

// In the order in which they are saved, so that a row is never kept without the coarser rows that
// came before it.
enum tier { TIER_DAYS, TIER_MINUTES, TIER_SECONDS, TIER_COUNT };

// How many of its latest rows are in memory. The files hold more.
enum { KEPT_SECONDS = 600 + 1, KEPT_MINUTES = 24 * 60 + 1 };

struct tallies {
    ARRAY_OF(struct tally); // by rising number
};

struct history {
    json_t *run;
    struct tallies tiers[TIER_COUNT];
    struct tally latest; // zeroed before the first
};

void history_add(struct history *history, const struct tally *tally);
// Adds a row that was read from the tier's file. False if it cannot follow the one before.
bool history_restore(struct history *history, enum tier tier, const struct tally *tally);
void history_free(struct history *history);
