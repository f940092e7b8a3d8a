// What `infermeter sensors --test` found.
#pragma once

#include "analysis/energy/self_test.h"
#include "draw/style.h"

void self_test_text(const struct self_test *test, struct style style, struct text *out);
void self_test_json(const struct self_test *test, struct text *out);
