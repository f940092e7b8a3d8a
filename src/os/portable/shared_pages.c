#include "os/shared_pages.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "os/clock.h"

// Counting gets 1% of a core, after a first 100 ms for the start, when sizes change most.
enum { BUDGET_FACTOR = 100, SMALLEST_PAGE_BYTES = 4096 };
static const int64_t ADVANCE_NS = 100 * MS * BUDGET_FACTOR;

// A doubt below both of these is not worth a count.
static const double SMALL_DOUBT_BYTES = 2 * MIB, SMALL_DOUBT_FRACTION = 0.005;

void sharing_add(struct sharing *sharing, struct sharer sharer, const struct os_tree_usage *own,
                 struct os_tree_usage *sum) {
    os_tree_add_memory(sum, own);

    // Where the system does not tell the parts, all that is not known to be private may be shared.
    sharer.bytes[PART_ANON] = fmax(0, own->rss_anon_bytes);
    sharer.bytes[PART_SHMEM] = fmax(0, own->rss_shared_bytes);
    sharer.bytes[PART_FILE] =
        fmax(0, own->rss_bytes - sharer.bytes[PART_ANON] - sharer.bytes[PART_SHMEM]);
    ARRAY_PUSH(&sharing->now, sharer);
}

// Together they hold at least what the largest does.
static double most_repeated_bytes(const struct sharers *sharers, enum memory_part part) {
    double sum = 0, largest = 0, of_forks = 0;
    for (size_t i = 0; i < sharers->count; i++) {
        double bytes = sharers->items[i].bytes[part];
        sum += bytes;
        largest = fmax(largest, bytes);
        of_forks += sharers->items[i].is_fork ? bytes : 0;
    }
    return part == PART_ANON ? fmin(sum - largest, of_forks) : sum - largest;
}

// The search starts at `likely`, since most members keep their place from one reading to the next.
static const struct sharer *find_sharer(const struct sharers *sharers, const struct sharer *like,
                                        size_t likely) {
    for (size_t i = 0; i < sharers->count; i++) {
        const struct sharer *sharer = &sharers->items[(likely + i) % sharers->count];
        if (sharer->pid == like->pid && sharer->is_fork == like->is_fork)
            return sharer;
    }
    return NULL;
}

static void note_changes(const struct sharing *sharing, enum memory_part part,
                         struct repeated *repeated) {
    for (size_t i = 0; i < sharing->now.count; i++) {
        const struct sharer *now = &sharing->now.items[i];
        const struct sharer *then = find_sharer(&sharing->before, now, i);
        double growth = now->bytes[part] - (then ? then->bytes[part] : 0);

        // Only a fork makes anonymous pages shared, and a write makes one private without growth.
        if (part != PART_ANON || (!then && now->is_fork))
            repeated->rise_bytes += fmax(0, growth);
        if (part == PART_ANON && then)
            repeated->fall_bytes +=
                fmax(0, (now->faults - then->faults) * SMALLEST_PAGE_BYTES - fmax(0, growth));
        repeated->fall_bytes += fmax(0, -growth);
    }

    for (size_t i = 0; i < sharing->before.count; i++)
        if (!find_sharer(&sharing->now, &sharing->before.items[i], i))
            repeated->fall_bytes += sharing->before.items[i].bytes[part];
}

// Sets the most that can be repeated in each part, and returns how much less it may be in all.
static double estimate(const struct sharing *sharing, double repeated_bytes[PART_COUNT]) {
    double doubt_bytes = 0;
    for (enum memory_part part = 0; part < PART_COUNT; part++) {
        const struct repeated *known = &sharing->parts[part];
        double least_bytes = fmax(0, known->counted_bytes - known->fall_bytes);
        repeated_bytes[part] = fmin(most_repeated_bytes(&sharing->now, part),
                                    known->counted_bytes + known->rise_bytes);
        doubt_bytes += fmax(0, repeated_bytes[part] - least_bytes);
    }
    return doubt_bytes;
}

static void count_if_affordable(struct sharing *sharing) {
    int64_t now_ns = os_now_ns(), cpu_ns = os_thread_cpu_ns();
    if (sharing->spent_until_ns > now_ns + ADVANCE_NS)
        return;

    double repeated_bytes[PART_COUNT] = {most_repeated_bytes(&sharing->now, PART_ANON)};
    enum page_count outcome =
        sharing_count_pages(&sharing->now, repeated_bytes[PART_ANON] > MIB, repeated_bytes);
    sharing->is_hidden = outcome == PAGES_HIDDEN;
    sharing->spent_until_ns =
        max_ns(sharing->spent_until_ns, now_ns) + (os_thread_cpu_ns() - cpu_ns) * BUDGET_FACTOR;
    for (enum memory_part part = 0; part < PART_COUNT && outcome == PAGES_COUNTED; part++)
        sharing->parts[part] = (struct repeated){repeated_bytes[part]};
}

void sharing_subtract(struct sharing *sharing, struct os_tree_usage *sum) {
    for (enum memory_part part = 0; part < PART_COUNT; part++)
        note_changes(sharing, part, &sharing->parts[part]);

    double repeated_bytes[PART_COUNT];
    double doubt_bytes = estimate(sharing, repeated_bytes);
    if (doubt_bytes > fmax(SMALL_DOUBT_BYTES, SMALL_DOUBT_FRACTION * sum->rss_bytes)) {
        count_if_affordable(sharing);
        doubt_bytes = estimate(sharing, repeated_bytes);
    }

    struct sharers spare = sharing->before;
    sharing->before = sharing->now;
    sharing->now = spare;
    sharing->now.count = 0;

    sum->rss_doubt_bytes = sharing->is_hidden ? doubt_bytes : 0;
    sum->rss_anon_bytes -= repeated_bytes[PART_ANON];
    sum->rss_file_bytes -= repeated_bytes[PART_FILE];
    sum->rss_shared_bytes -= repeated_bytes[PART_SHMEM];
    for (enum memory_part part = 0; part < PART_COUNT; part++)
        sum->rss_bytes -= repeated_bytes[part];
    if (sum->count == 0)
        sum->rss_bytes = sum->rss_anon_bytes = sum->rss_file_bytes = sum->rss_shared_bytes = NAN;
}

void sharing_free(struct sharing *sharing) {
    free(sharing->now.items);
    free(sharing->before.items);
}
