// The whole of time, cut at every edge: the idle before the command, each span, and the time after.
#pragma once

#include "recording/timeline.h"

enum { NO_LEVEL = -1, MOST_LEVELS = 12 };

// It lasts until the next one starts.
struct piece {
    int64_t from_ns;
    uint16_t phase;
    uint16_t group; // pieces that are expected to draw about the same power
    int8_t level;   // where the model keeps that power, if the group repeats; or NO_LEVEL
    bool is_sliver; // the moment between one span's end mark and the next one's begin
    bool is_first;  // of its group
};

struct pieces {
    ARRAY_OF(struct piece);
    size_t phases, groups, levels;
};

void pieces_start(struct pieces *pieces, size_t phases);
// In any order. Together they must cover the command. `is_gap` is for time between marked spans.
void pieces_add(struct pieces *pieces, size_t phase, struct window window, bool is_gap);
void pieces_finish(struct pieces *pieces, struct window command);

// The index of the piece that holds `t_ns`.
size_t pieces_seek(const struct pieces *pieces, int64_t t_ns);
struct window piece_window(const struct pieces *pieces, size_t index);
