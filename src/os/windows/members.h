// The living processes of a tree. For tree_windows.c alone.
#pragma once

#include "os/shared_pages.h"
#include "os/windows/native.h"

// An open handle keeps the id from being reused, and answers even after the exit.
struct member {
    DWORD pid;
    HANDLE handle;
    double old_high_water_bytes; // from before we watched it
};

struct members {
    ARRAY_OF(struct member);
    struct sharing sharing;
};

const struct member *members_find(const struct members *members, DWORD pid);
// Does nothing if it is known, gone or closed to us.
void members_add(struct members *members, DWORD pid);
void members_add_job(struct members *members, HANDLE job);
// By their parents' ids, for a tree that has no job of ours.
void members_add_descendants(struct members *members);
struct os_tree_usage members_usage(const struct member *member);
// Sums the totals of the living into `living`, and moves those of the dead into `departed`.
void members_read(struct members *members, struct os_tree_usage *living,
                  struct os_tree_usage *departed);
void members_free(struct members *members);
