// Our stdout and stderr while the command runs, and the status line that shares them.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "recording/line.h"

struct console;

struct console *console_create(bool wants_status);
bool console_has_status(const struct console *console);
// Blocks for as long as the reader does, without holding up a stream that goes elsewhere.
int console_write(struct console *console, enum stream_id stream, const char *bytes, size_t length);

void console_set_phase(struct console *console, const char *phase);
// Draws the phase and `figures`, if that can be done without disturbing anything.
void console_draw_status(struct console *console, const char *figures);
// Clears the status line, and keeps it away while `is_paused`.
void console_pause_status(struct console *console, bool is_paused);
void console_free(struct console *console);
