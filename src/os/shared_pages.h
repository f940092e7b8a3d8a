// Makes the pages that the members of a tree share count once. For the trees of os/ alone.
//
// Counting them walks page tables, which is slow for a large model. So the members' own sizes
// first give a limit on what they could share, and a count is made only if that limit matters and
// the sizes have changed. Between counts all growth is taken as shared, so a figure is never high.
#pragma once

#include <stdint.h>

#include "os/tree.h"

enum memory_part { PART_ANON, PART_FILE, PART_SHMEM, PART_COUNT };

struct sharer {
    int pid, parent;
    bool is_fork; // it has not started a program since, so it can share anonymous pages
    double faults;
    double bytes[PART_COUNT];
};

struct sharers {
    ARRAY_OF(struct sharer);
};

// What the sum over the members has too much.
struct repeated {
    double counted_bytes;
    double rise_bytes, fall_bytes; // the most by which it can have changed since
};

struct sharing {
    struct sharers now, before;
    struct repeated parts[PART_COUNT];
    bool is_hidden;
    int64_t spent_until_ns; // the moment by which all counts so far are within the budget
};

// For each living member. Adds its memory to `sum`, and takes the sizes for `sharer` from `own`.
void sharing_add(struct sharing *sharing, struct sharer sharer, const struct os_tree_usage *own,
                 struct os_tree_usage *sum);
// After the last of them.
void sharing_subtract(struct sharing *sharing, struct os_tree_usage *sum);
void sharing_free(struct sharing *sharing);

enum page_count { PAGES_COUNTED, PAGES_MOVED, PAGES_HIDDEN };

// Each system's own. Leaves anonymous pages alone unless `counts_anon`.
enum page_count sharing_count_pages(const struct sharers *sharers, bool counts_anon,
                                    double repeated_bytes[PART_COUNT]);
