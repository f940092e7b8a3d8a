// Files of NAME=value lines, as a shell or a .env file has them.
#pragma once

#include "base/text.h"

// Adds NAME=value to `pairs`, or nothing for a blank line or a comment. It takes `export`, quotes
// and a trailing comment. Outside single quotes, $NAME and ${NAME} come from `pairs`, then from
// `environment`.
bool env_file_parse_line(const char *line, const struct strings *environment, struct strings *pairs,
                         struct error *error);
