#include "report/cells.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

struct shown caveats_of(const struct summary *summary, const struct phase *phase, bool is_energy) {
    struct shown codes = {""};
    for (enum warning_kind caveat = 0; caveat < CAVEAT_COUNT; caveat++) {
        size_t used = strlen(codes.text);
        if ((is_energy || !caveat_is_of_energy(caveat)) && caveat_applies(summary, phase, caveat))
            snprintf(codes.text + used, sizeof codes.text - used, "%s%s", used ? " " : "",
                     WARNINGS[caveat].code);
    }
    return codes;
}

const char *column_heading(enum column column) {
    static const char *const headings[COLUMN_COUNT] = {
        "time",  "tokens", "tokens/s", "",          "J/token",    "energy",   "",
        "watts", "°C",     "memory",   "disk read", "GPU memory", "MiB/token"};
    return headings[column];
}

const struct phase *table_row(const struct summary *summary, size_t row) {
    size_t count = summary->phases.count;
    count -= count == 1 && summary->phases.items[0].role == ROLE_OTHER;
    return row < count ? &summary->phases.items[row] : row == count ? &summary->total : NULL;
}

static struct shown show_whole(double value) {
    struct shown shown = {""};
    if (fabs(value) < 1e18)
        snprintf(shown.text, sizeof shown.text, "%.0f", value);
    return shown;
}

static struct shown show_margin(double margin, double of) {
    struct shown shown = {""};
    double pct = 100 * margin / of;
    if (fabs(pct) < 1e9)
        snprintf(shown.text, sizeof shown.text, pct < 0.95 ? "±%.1f%%" : "±%.0f%%", pct);
    return shown;
}

// Without a reading inside a very short command, the kernel's own peak is all there is.
static double memory_bytes(const struct summary *summary, const struct phase *phase) {
    const struct figures *figures = &phase->figures;
    return phase == &summary->total ? fmax(figures->peak_rss_bytes, figures->rss_high_water_bytes)
                                    : figures->peak_rss_bytes;
}

static struct shown show_figure(const struct summary *summary, const struct phase *phase,
                                enum column column) {
    const struct figures *figures = &phase->figures;
    switch (column) {
    case COLUMN_TIME:
        return show_seconds(figures->duration_s);
    case COLUMN_TOKENS:
        return show_whole(figures->tokens);
    case COLUMN_SPEED:
        return show_number(figures->tokens_per_s);
    case COLUMN_SPREAD:
        return show_margin(figures->tokens_per_s_stddev, figures->tokens_per_s);
    case COLUMN_J_PER_TOKEN:
        return show_number(figures->j_per_token);
    case COLUMN_ENERGY:
        return show_joules(figures->energy_j);
    case COLUMN_ERROR:
        return show_margin(figures->energy_error_j, figures->energy_j);
    case COLUMN_POWER:
        return show_number(figures->power_w);
    case COLUMN_TEMPERATURE:
        return show_whole(figures->peak_temperature_c);
    case COLUMN_MEMORY:
        return show_bytes(memory_bytes(summary, phase));
    case COLUMN_READ:
        return show_bytes(figures->read_bytes);
    case COLUMN_GPU_MEMORY:
        return show_bytes(figures->peak_gpu_memory_bytes);
    default:
        return show_number(round(figures->read_bytes_per_token / MIB * 1e3) / 1e3);
    }
}

// Throttling is marked on the speed, or on the time of a phase that has none.
static enum warning_kind caveat_of_cell(const struct summary *summary, const struct phase *phase,
                                        enum column column) {
    bool is_energy =
        column == COLUMN_J_PER_TOKEN || column == COLUMN_ENERGY || column == COLUMN_POWER;
    for (enum warning_kind caveat = 0; is_energy && caveat < CAVEAT_COUNT; caveat++)
        if (caveat_is_of_energy(caveat) && caveat_applies(summary, phase, caveat))
            return caveat;
    if (column == COLUMN_TIME)
        return isnan(phase->figures.tokens_per_s) &&
                       !caveat_applies(summary, phase, WARNING_INFERRED)
                   ? WARNING_THROTTLED
                   : WARNING_INFERRED;
    if (column == COLUMN_SPEED)
        return isnan(phase->figures.duration_s) ? WARNING_INFERRED : WARNING_THROTTLED;
    return CAVEAT_COUNT;
}

struct cell table_cell(const struct summary *summary, const struct phase *phase,
                       enum column column) {
    struct cell cell = {"", show_figure(summary, phase, column)};
    enum warning_kind caveat = caveat_of_cell(summary, phase, column);
    bool is_withheld = column == COLUMN_POWER && phase->is_unresolved; // the mark says why
    if ((*cell.figure.text || is_withheld) && caveat != CAVEAT_COUNT &&
        caveat_applies(summary, phase, caveat))
        cell.mark = WARNINGS[caveat].mark;
    return cell;
}

bool column_is_used(const struct summary *summary, enum column column) {
    const struct phase *phase;
    for (size_t row = 0; (phase = table_row(summary, row)); row++)
        if (column == COLUMN_READ_PER_TOKEN ? phase->figures.read_bytes_per_token >= MIB / 200
                                            : *show_figure(summary, phase, column).text != '\0')
            return true;
    return false;
}

bool table_has_caveat(const struct summary *summary, enum warning_kind caveat) {
    const struct phase *phase;
    for (size_t row = 0; (phase = table_row(summary, row)); row++)
        if (caveat_applies(summary, phase, caveat))
            return true;
    return false;
}
