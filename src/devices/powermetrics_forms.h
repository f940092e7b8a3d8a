// What the readers of powermetrics' two forms share.
#pragma once

#include "devices/powermetrics.h"

// Each takes one piece, which it may edit, and returns true if that made a block whole. A piece of
// text is a line. A piece of a plist is a tag without its '>', after the text that precedes it.
bool powermetrics_take_line(struct powermetrics_parser *parser, char *line,
                            struct powermetrics_block *whole);
bool powermetrics_take_tag(struct powermetrics_parser *parser, char *piece,
                           struct powermetrics_block *whole);

void powermetrics_open_block(struct powermetrics_parser *parser);
// False when none was open, or it does not count.
bool powermetrics_close_block(struct powermetrics_parser *parser, struct powermetrics_block *whole);
// The first value in a block stands: the GPU's section repeats its power, a little differently.
void powermetrics_put(struct powermetrics_parser *parser, enum powermetrics_quantity quantity,
                      double value);
void powermetrics_put_cluster(struct powermetrics_parser *parser, const char *name, double mhz);
void powermetrics_put_pressure(struct powermetrics_parser *parser, const char *level);
