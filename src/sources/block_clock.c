#include "sources/block_clock.h"

#include "base/units.h"

// The lengths are rounded, so the chain may stretch by 1 part in this many to keep up.
enum { STRETCH = 5000 };
static const int64_t LATE_NS = SECOND;

bool block_clock_advance(struct block_clock *clock, int64_t length_ns, int64_t arrival_ns) {
    int64_t chained_ns = clock->end_ns + length_ns + length_ns / STRETCH;
    // Blocks that waited for us come in a burst and catch up. After a sleep they keep their pace,
    // and stay late.
    bool keeps_pace = arrival_ns - clock->arrival_ns > length_ns / 2;
    clock->late_blocks =
        keeps_pace && arrival_ns - chained_ns > LATE_NS ? clock->late_blocks + 1 : 0;
    clock->arrival_ns = arrival_ns;

    bool has_lost_time = clock->late_blocks >= 2;
    if (clock->end_ns == 0 || has_lost_time)
        *clock = (struct block_clock){arrival_ns, arrival_ns};
    else
        clock->end_ns = max_ns(clock->end_ns + 1, min_ns(chained_ns, arrival_ns));
    return has_lost_time;
}
