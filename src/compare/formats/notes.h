// What a comparison says in words. All of it is plain text, for the formats to escape.
#pragma once

#include "compare/comparison.h"
#include "draw/notes.h"

// The commands, the runs, the machine and the energy scope.
struct notes compare_setup(const struct comparison *comparison);
// How to read the tables.
struct notes compare_legend(const struct comparison *comparison);
// The runs that were left out, and the warnings of the others.
struct notes compare_warnings(const struct comparison *comparison);
// How an arm did against its baseline, and what is unfair about that.
struct notes compare_findings(const struct comparison *comparison, size_t arm);
struct notes compare_gate_notes(const struct comparison *comparison);

// The caller frees these four.
char *compare_command(const struct comparison *comparison, const struct arm *arm);
char *compare_table_title(const struct comparison *comparison, enum metric_id metric);
char *compare_title(const struct comparison *comparison);
// "threads=2 against threads=1", or a baseline's name.
char *compare_pair_title(const struct comparison *comparison, size_t arm);
