// A buffered file that any thread may append to.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct appender;

struct appender_state {
    int status; // the first failure; nothing is written after it, so no line is torn but the last
    uint64_t bytes, records;
};

// Takes over the descriptor.
struct appender *appender_create(int fd);
// For a log, before anything is added. What may be the start of a key then waits for its rest.
void appender_mask_keys(struct appender *appender);
// Adds one record, such as a line, in one piece.
void appender_add(struct appender *appender, const char *bytes, size_t length);
struct appender_state appender_flush(struct appender *appender);
// The last flush.
struct appender_state appender_finish(struct appender *appender);
void appender_free(struct appender *appender);
