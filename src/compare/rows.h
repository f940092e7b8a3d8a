// The figures of all runs, sorted into a row for each phase and metric.
#pragma once

#include "compare/comparison.h"

// Sets `all_rows`, with each arm's median and spread. Needs the arms' scopes.
void rows_collect(struct comparison *comparison);
// Sets `rows` to those that `only` asks for. Fails on a word that picks none.
bool rows_choose(struct comparison *comparison, struct error *error);
