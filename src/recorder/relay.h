// Carries one of the command's outputs to its log and to ours. Each has a thread, so a slow reader
// of stdout never delays a mark on stderr.
#pragma once

#include "recorder/line_log.h"

struct relay;

struct relay *relay_start(const struct line_sinks *sinks, enum stream_id stream,
                          struct appender *log, int64_t origin_ns, struct error *error);
int relay_child_fd(const struct relay *relay);
// Call once the command has its end, or will never start.
void relay_hand_over(struct relay *relay);
bool relay_resize(struct relay *relay);

// The command has exited: deliver what it wrote, but do not wait for a daemon that it left behind.
void relay_drain(struct relay *relay);
bool relay_wait(struct relay *relay, int64_t timeout_ns);
// Returns the error that stopped output from being passed on, or 0. A relay that has not finished
// is cut off from its sinks and left to its blocked write.
int relay_free(struct relay *relay);
