// Users' regular expressions: POSIX extended, plus \d.
#pragma once

#include "base/error.h"

struct pattern;

struct pattern *pattern_compile(const char *expression, struct error *error);
// Text that every match holds. It may be empty.
const char *pattern_literal(const struct pattern *pattern);
bool pattern_matches(const struct pattern *pattern, const char *string);
// The first group of the first match, or all of the match. NULL without one; the caller frees it.
char *pattern_capture(const struct pattern *pattern, const char *string);
void pattern_free(struct pattern *pattern);
