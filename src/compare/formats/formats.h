// The formats that a comparison can be written in.
#pragma once

#include "compare/comparison.h"
#include "draw/style.h"

void compare_text(const struct comparison *comparison, struct style style, struct text *out);
void compare_json(const struct comparison *comparison, struct style style, struct text *out);
void compare_markdown(const struct comparison *comparison, struct style style, struct text *out);
void compare_csv(const struct comparison *comparison, struct style style, struct text *out);
void compare_html(const struct comparison *comparison, struct style style, struct text *out);
