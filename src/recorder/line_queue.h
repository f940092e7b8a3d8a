// Hands a stream's bytes to a thread of their own, so that slow work on them delays nobody.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct line_queue;

// `bytes` is NULL, once, where the thread had fallen too far behind. Nothing comes after that.
typedef void line_queue_work(void *context, int64_t t_ns, bool is_late, const char *bytes,
                             size_t length);

// NULL if there can be no more threads.
struct line_queue *line_queue_start(line_queue_work *work, void *context);
// Takes a copy, and never waits for the work.
void line_queue_add(struct line_queue *queue, int64_t t_ns, bool is_late, const char *bytes,
                    size_t length);
// Waits for the work on all that was added, and frees the queue.
void line_queue_finish(struct line_queue *queue);
