#include "analysis/energy/pieces.h"

#include <stdlib.h>

#include "base/units.h"

// After the phases' own groups come these, and then one for the slivers that follow each phase.
enum { GROUP_BEFORE, GROUP_AFTER, GROUP_PAUSES, FIRST_SLIVERS };

// The moments from one phase's end marks to the next begin are alike. Longer pauses need not be.
static const int64_t SLIVER_NS = 20 * MS;
static const size_t FEWEST_REPEATS = 3;

static void add(struct pieces *pieces, int64_t from_ns, size_t phase, size_t group) {
    ARRAY_PUSH(pieces, (struct piece){from_ns, (uint16_t)phase, (uint16_t)group, NO_LEVEL});
}

void pieces_start(struct pieces *pieces, size_t phases) {
    *pieces = (struct pieces){.phases = phases, .groups = 2 * phases + FIRST_SLIVERS};
    add(pieces, -2 * LONGEST_NS, phases, phases + GROUP_BEFORE);
}

void pieces_add(struct pieces *pieces, size_t phase, struct window window, bool is_gap) {
    if (window.to_ns > window.from_ns)
        add(pieces, window.from_ns, phase, is_gap ? pieces->phases + GROUP_PAUSES : phase);
}

static int compare_starts(const void *a, const void *b) {
    int64_t a_ns = ((const struct piece *)a)->from_ns, b_ns = ((const struct piece *)b)->from_ns;
    return (a_ns > b_ns) - (a_ns < b_ns);
}

// A group holds a level from its first piece to its last, so a benchmark's cases can take turns.
static void assign_levels(struct pieces *pieces) {
    struct tenancy {
        size_t count, last;
        int8_t level;
    } *groups = alloc_zeroed(pieces->groups, sizeof *groups);

    for (size_t i = 0; i < pieces->count; i++) {
        struct tenancy *group = &groups[pieces->items[i].group];
        pieces->items[i].is_first = group->count++ == 0;
        group->last = i;
    }
    groups[pieces->phases + GROUP_PAUSES].count = 0;

    size_t held_until[MOST_LEVELS] = {0};
    for (size_t i = 0; i < pieces->count; i++) {
        struct piece *piece = &pieces->items[i];
        struct tenancy *group = &groups[piece->group];
        if (piece->is_first) {
            size_t level = 0;
            while (level < MOST_LEVELS && held_until[level] > i)
                level++;
            group->level = NO_LEVEL;
            if (group->count >= FEWEST_REPEATS && level < MOST_LEVELS) {
                group->level = (int8_t)level;
                held_until[level] = group->last;
                pieces->levels += level == pieces->levels;
            }
        }
        piece->level = group->level;
    }
    free(groups);
}

void pieces_finish(struct pieces *pieces, struct window command) {
    qsort(pieces->items, pieces->count, sizeof *pieces->items, compare_starts);
    add(pieces, command.to_ns, pieces->phases, pieces->phases + GROUP_AFTER);
    for (struct piece *piece = pieces->items + 2; piece < ARRAY_LAST(pieces); piece++) {
        piece->is_sliver = piece->group == pieces->phases + GROUP_PAUSES &&
                           piece[1].from_ns - piece->from_ns < SLIVER_NS;
        if (piece->is_sliver)
            piece->group = (uint16_t)(pieces->phases + FIRST_SLIVERS + piece[-1].phase);
    }
    assign_levels(pieces);
}

size_t pieces_seek(const struct pieces *pieces, int64_t t_ns) {
    size_t low = 0, high = pieces->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (pieces->items[middle].from_ns <= t_ns)
            low = middle;
        else
            high = middle;
    }
    return low;
}

struct window piece_window(const struct pieces *pieces, size_t index) {
    return (struct window){pieces->items[index].from_ns, index + 1 < pieces->count
                                                             ? pieces->items[index + 1].from_ns
                                                             : 2 * LONGEST_NS};
}
