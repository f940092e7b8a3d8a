// Decides what becomes of each line of one stream: an event, a phase edge, shown or hidden.
#pragma once

#include "base/keywords.h"
#include "recorder/console.h"
#include "recorder/line_filter.h"
#include "recorder/line_queue.h"
#include "recorder/sampler.h"
#include "recording/line.h"
#include "recording/writer.h"

// A line that waited longer than this is flagged.
#define LATE_NS INT64_C(100000000)

// What both streams' lines go to.
struct line_sinks {
    const struct line_rules *rules;
    struct writer *writer;
    struct sampler *sampler;
    struct console *console;
    bool is_only_logged[STREAM_COUNT];
};

struct line_log {
    struct line_sinks sinks;
    enum stream_id stream;
    struct line_filter filter;
    struct strings hidden_prefixes;
    struct keywords keywords;
    struct text plain;
    int64_t t_ns;
    int64_t edge_ns;    // of the last line that asked for a reading
    int64_t matched_ns; // when the unfinished line first matched a pattern, or 0
    bool is_late;
    double budget_bytes; // for lines that nothing needs
    uint64_t skipped_bytes, needed_bytes, needed_lines;
    bool is_over_limit; // so no later line becomes an event

    // The user's patterns must not keep the command waiting. So with them, this log only hides
    // lines and tells the marks' edges, and a second one makes the events on the queue's thread.
    struct line_queue *queue;
    struct line_log *matcher;
    bool matches, can_skim;
};

// False if its thread cannot be started. Free it either way.
bool line_log_init(struct line_log *log, const struct line_sinks *sinks, enum stream_id stream);
// What is to be shown collects in log->filter.shown. `is_late` when the bytes were kept waiting.
void line_log_feed(struct line_log *log, int64_t t_ns, bool is_late, const char *bytes,
                   size_t length);
void line_log_finish(struct line_log *log);
// Waits for the patterns to catch up, and takes no more. Finishing and freeing do this too.
void line_log_stop_matching(struct line_log *log);
void line_log_free(struct line_log *log);
