#include "recording/watch/history.h"

#include <stdlib.h>
#include <string.h>

enum { MINUTE_MS = 60000, DROPPED_AT_ONCE = 64 };

static void keep(struct history *history, enum tier tier, const struct tally *tally) {
    struct tallies *rows = &history->tiers[tier];
    size_t kept = tier == TIER_SECONDS ? KEPT_SECONDS : KEPT_MINUTES;
    if (rows->count && ARRAY_LAST(rows)->number >= tally->number) // it was saved just before a kill
        return;

    if (tier != TIER_DAYS && rows->count == kept + DROPPED_AT_ONCE) {
        memmove(rows->items, rows->items + DROPPED_AT_ONCE, kept * sizeof *tally);
        rows->count = kept;
    }
    ARRAY_PUSH(rows, *tally);
}

void history_add(struct history *history, const struct tally *tally) {
    const struct tally *last = &history->latest;
    bool is_first = last->number == 0;
    if (!is_first && last->day != tally->day)
        keep(history, TIER_DAYS, last);
    if (!is_first && last->unix_ms / MINUTE_MS != tally->unix_ms / MINUTE_MS)
        keep(history, TIER_MINUTES, last);

    // A row that adds no time starts a stretch of watching. With it, the gap before stays in sight.
    if (is_first || tally->totals[TALLY_WATCHED_MS] == last->totals[TALLY_WATCHED_MS]) {
        if (!is_first)
            keep(history, TIER_MINUTES, last);
        keep(history, TIER_MINUTES, tally);
    }

    keep(history, TIER_SECONDS, tally);
    history->latest = *tally;
}

bool history_restore(struct history *history, enum tier tier, const struct tally *tally) {
    const struct tallies *rows = &history->tiers[tier];
    if (rows->count && !tally_follows(tally, ARRAY_LAST(rows)))
        return false;

    keep(history, tier, tally);
    if (tally->number > history->latest.number)
        history->latest = *tally;
    return true;
}

void history_free(struct history *history) {
    json_decref(history->run);
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        free(history->tiers[tier].items);
}
