// A buffered file that any thread may append to.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct appender;

struct appender_state {
    int status; // the first failure; nothing is written after it, so no line is torn but the last
    uint64_t bytes, records;
};

// Takes over the descriptor. If it masks keys, what may start one waits for the bytes that follow.
struct appender *appender_create(int fd, bool masks_keys);
// Adds one record, such as a line, in one piece.
void appender_add(struct appender *appender, const char *bytes, size_t length);
struct appender_state appender_flush(struct appender *appender, bool is_last);
void appender_free(struct appender *appender);
