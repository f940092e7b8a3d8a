// The phase table for people: its rows, its columns, and the marks on figures in doubt.
#pragma once

#include "analysis/checks/caveats.h"
#include "base/units.h"

// Their codes, with spaces between.
struct shown caveats_of(const struct summary *summary, const struct phase *phase, bool is_energy);

enum column {
    COLUMN_TIME,
    COLUMN_TOKENS,
    COLUMN_SPEED,
    COLUMN_SPREAD,
    COLUMN_J_PER_TOKEN,
    COLUMN_ENERGY,
    COLUMN_ERROR,
    COLUMN_POWER,
    COLUMN_TEMPERATURE,
    COLUMN_MEMORY,
    COLUMN_READ,
    COLUMN_GPU_MEMORY,
    COLUMN_READ_PER_TOKEN,
    COLUMN_COUNT,
};

// Both are empty for an unknown figure.
struct cell {
    const char *mark;
    struct shown figure;
};

const char *column_heading(enum column column);
bool column_is_used(const struct summary *summary, enum column column);
// The phases, then the total, then NULL. A lone `other` would only repeat the total.
const struct phase *table_row(const struct summary *summary, size_t row);
struct cell table_cell(const struct summary *summary, const struct phase *phase,
                       enum column column);
// Whether any row has a figure with this mark.
bool table_has_caveat(const struct summary *summary, enum warning_kind caveat);
