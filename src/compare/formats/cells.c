// One arm's figure as a line of a comparison's table.
#include <stdio.h>
#include <string.h>

#include "compare/formats/formats.h"
#include "os/terminal.h"

const char *const COLUMN_HEADINGS[] = {"runs", "median", "spread", "ratio", "95% interval", ""};

static const struct {
    const char *code, *words;
} VERDICTS[] = {
    [VERDICT_BASELINE] = {"baseline", "baseline"},
    [VERDICT_BETTER] = {"better"},
    [VERDICT_WORSE] = {"worse"},
    [VERDICT_UNCLEAR] = {"no_clear_difference", "no clear difference"},
    [VERDICT_TOO_FEW] = {"too_few_runs", "too few runs to tell"},
    [VERDICT_OTHER_SCOPE] = {"other_scope", "not measured alike"},
    [VERDICT_OTHER_WORK] = {"other_work", "not the same work"},
    [VERDICT_ZERO_BASELINE] = {"baseline_is_zero", "the baseline is 0"},
    [VERDICT_NO_BASELINE] = {"not_in_baseline", "not in the baseline"},
    [VERDICT_MISSING] = {"not_measured", "not measured"},
};

const char *verdict_code(enum verdict verdict) {
    return VERDICTS[verdict].code;
}

PRINTF_LIKE(2, 3) static void append(struct shown *shown, const char *format, ...) {
    size_t used = strlen(shown->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(shown->text + used, sizeof shown->text - used, format, arguments);
    va_end(arguments);
}

static void append_ratio(struct shown *shown, double ratio, int decimals) {
    if (ratio >= 1000)
        append(shown, ">999");
    else if (ratio >= 10)
        append(shown, "%.*f", ratio < 100, ratio);
    else if (ratio >= 0.1 || ratio == 0)
        append(shown, "%.*f", decimals, ratio);
    else if (ratio >= 0.001)
        append(shown, "%.3f", ratio);
    else if (ratio > 0)
        append(shown, "<0.001");
}

// A bound that leaves out 1 must not be written as 1.00, nor both bounds alike.
static int decimals_of(const struct arm_figure *figure) {
    double nearest = fmin(fabs(figure->ratio.low - 1), fabs(figure->ratio.high - 1));
    bool is_narrow = figure->ratio.high - figure->ratio.low < 0.015;
    return is_narrow || (verdict_is_clear(figure->verdict) && nearest < 0.005) ? 3 : 2;
}

static void append_pct(struct shown *shown, double pct) {
    append(shown, pct < 9.95 ? "%.1f%%" : "%.0f%%", pct);
}

static void append_verdict(struct shown *shown, const struct row *row,
                           const struct arm_figure *figure) {
    if (verdict_is_clear(figure->verdict)) {
        append_pct(shown, 100 * fabs(figure->ratio.value - 1));
        append(shown, " %s", metric_change(row->metric, figure->ratio.value > 1).text);
    } else {
        append(shown, "%s", VERDICTS[figure->verdict].words);
    }
}

struct shown compare_cell(const struct comparison *comparison, const struct row *row, size_t arm,
                          enum column column) {
    const struct arm_figure *figure = &row->arms[arm];
    bool is_partial = figure->runs && figure->runs < comparison->arms.items[arm].runs.count;
    struct shown shown = {""};

    if (column == COLUMN_RUNS && is_partial)
        append(&shown, "%zu", figure->runs);
    if (column == COLUMN_MEDIAN) {
        for (enum warning_kind caveat = 0; caveat < CAVEAT_COUNT; caveat++)
            append(&shown, "%s", figure->caveats & CAVEAT_BIT(caveat) ? WARNINGS[caveat].mark : "");
        append(&shown, "%s", figure_show(row->metric, figure->median).text);
    }
    if (column == COLUMN_SPREAD && isfinite(figure->stddev / figure->median)) {
        append(&shown, "±");
        append_pct(&shown, 100 * figure->stddev / figure->median);
    }

    if (column == COLUMN_RATIO)
        append_ratio(&shown, figure->ratio.value, decimals_of(figure));
    if (column == COLUMN_INTERVAL && !isnan(figure->ratio.low)) {
        append_ratio(&shown, figure->ratio.low, decimals_of(figure));
        append(&shown, " to ");
        append_ratio(&shown, figure->ratio.high, decimals_of(figure));
    }
    if (column == COLUMN_VERDICT && comparison->arms.count > 1)
        append_verdict(&shown, row, figure);
    return shown;
}

size_t compare_column_width(const struct comparison *comparison, const struct metric_rows *table,
                            enum column column) {
    size_t widest = 0;
    for (size_t i = 0; i < table->count; i++) {
        for (size_t arm = 0; arm < comparison->arms.count; arm++) {
            size_t width =
                os_text_width(compare_cell(comparison, &table->rows[i], arm, column).text);
            if (width > widest)
                widest = width;
        }
    }
    return widest;
}

void caveats_list_codes(unsigned caveats, struct strings *codes) {
    for (enum warning_kind caveat = 0; caveat < CAVEAT_COUNT; caveat++)
        if (caveats & CAVEAT_BIT(caveat))
            strings_add(codes, WARNINGS[caveat].code);
}
