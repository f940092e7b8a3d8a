// llama-batched-bench, which prints a row as each case ends: B users send PP tokens each, and then
// each gets TG tokens, one a step.
//
//     |    PP |     TG |    B |   N_KV |   T_PP s | S_PP t/s |   T_TG s | S_TG t/s | ...
//     |    16 |      4 |    2 |     40 |    0.190 |   168.72 |    0.156 |    51.40 | ...
//     {"n_kv_max": 512, "is_pp_shared": 0, "pp": 16, "tg": 4, "pl": 2, "t_pp": 0.190, ...}
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/parse/csv_table.h"
#include "base/units.h"
#include "engines/command.h"
#include "engines/llama.h"
#include "engines/timings.h"

// In the table's order.
enum column { PP, TG, USERS, N_KV, PP_S, PP_RATE, TG_S, TG_RATE, COLUMNS };

struct reading {
    struct timings timings;
    bool is_in_table;
    bool shares_prompt;  // it is read once for all users
    int64_t previous_ns; // of the heading or the last row, or 0
    size_t rows;         // with those that cannot be read
};

static void read_json_row(const char *line, double *row) {
    static const char *const keys[COLUMNS] = {
        "\"pp\":",   "\"tg\":",       "\"pl\":",   "\"n_kv\":",
        "\"t_pp\":", "\"speed_pp\":", "\"t_tg\":", "\"speed_tg\":"};

    // It is not parsed as JSON, because a rate can be printed as nan.
    for (size_t i = 0; i < COLUMNS; i++)
        row[i] = strchr(line, '}') ? number_after(line, keys[i]) : NAN;
}

static void read_table_row(const char *line, double *row) {
    struct strings cells = {0};
    csv_split(line + 1, '|', 0, &cells);
    for (size_t i = 0; i < COLUMNS; i++)
        row[i] = cells.count > COLUMNS ? number_after(cells.items[i], "") : NAN;
    strings_free(&cells);
}

// The table gives a time to 0.001 and a rate to 0.01, so take the one that has more digits.
static void set_part(struct timed_part *part, double tokens, double seconds, double rate) {
    part->tokens = tokens;
    part->seconds = rate > 10 * seconds ? tokens / rate : seconds;
    if (tokens == 0)
        part->seconds = 0;
}

// As llama-bench would: "pp512x4" and "tg128x4@d512".
static void name_part(struct timed_part *part, const char *test, double tokens, double users,
                      double depth) {
    char times[16] = "", at[16] = "";
    if (users > 1)
        snprintf(times, sizeof times, "x%d", (int)users);
    if (depth > 0)
        snprintf(at, sizeof at, "@d%d", (int)depth);
    snprintf(part->phase, sizeof part->phase, "%.2s%d%s%s", test, (int)tokens, times, at);
}

static void take_row(struct reading *reading, const double *row, int64_t t_ns) {
    reading->rows++;
    if (!(row[PP] + row[TG] + row[USERS] < 1e9 && row[USERS] >= 1 && row[PP_S] + row[TG_S] >= 0))
        return;

    struct timing *timing = timings_current(&reading->timings, true, t_ns);
    double prompts = reading->shares_prompt ? 1 : row[USERS];
    set_part(&timing->prefill, prompts * row[PP], row[PP_S], row[PP_RATE]);
    set_part(&timing->decode, row[USERS] * row[TG], row[TG_S], row[TG_RATE]);
    name_part(&timing->prefill, "pp", row[PP], prompts, 0);
    name_part(&timing->decode, "tg", row[TG], row[USERS], row[PP]);

    // A shared prompt is copied for each user between the two parts, untimed.
    if (reading->shares_prompt && reading->previous_ns)
        timing->between_s = fmax(0, seconds_of(t_ns - reading->previous_ns) -
                                        timing->prefill.seconds - timing->decode.seconds);
    reading->previous_ns = t_ns;
}

static void take_line(struct reading *reading, const char *line, int64_t t_ns) {
    const char *record = strstr(line, "{\"n_kv_max\":");
    double row[COLUMNS];

    if (record) {
        reading->shares_prompt = number_after(record, "\"is_pp_shared\":") == 1;
        read_json_row(record, row);
        take_row(reading, row, t_ns);
    } else if (strstr(line, "is_pp_shared = ")) {
        reading->shares_prompt = number_after(line, "is_pp_shared = ") == 1;
    } else if (strstr(line, " S_PP t/s |") && strstr(line, " B |")) {
        reading->is_in_table = true;
        reading->previous_ns = t_ns;
    } else if (reading->is_in_table && *line == '|' && number_after(line, "|") >= 0) {
        read_table_row(line, row);
        take_row(reading, row, t_ns);
    }
}

// 0 where the command line does not tell.
static size_t cases_asked_for(const struct strings *command) {
    static const char *const options[] = {"-npp", "-ntg", "-npl"};
    size_t cases = 1;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *list = command_option(command, (const char *const[]){options[i], NULL});
        struct strings values = {0};
        strings_add_split(&values, list ? list : "", ",");
        cases *= values.count;
        strings_free(&values);
    }
    return cases;
}

void llama_batched_bench_read(const struct recording *recording, struct timeline *timeline) {
    struct reading reading = {.timings.load_place = LOAD_UNTIL_FIRST_WORK};
    for (size_t i = 0; i < recording->lines.count; i++) {
        const struct output_line *line = &recording->lines.items[i];
        take_line(&reading, line->text, timeline_time(timeline, line));
    }

    size_t read = reading.timings.count, asked = cases_asked_for(&recording->command);
    if (read < reading.rows)
        timeline_warn_of_cases(timeline, read, reading.rows,
                               "The other rows were cut short or could not be read.");
    else if (read > 0 && read < asked)
        timeline_warn_of_cases(timeline, read, asked,
                               recording_has_succeeded(recording)
                                   ? "llama-batched-bench leaves out the cases that do not fit "
                                     "into its context, so raise -c."
                                   : "The command ended before the others.");

    timings_lay_out(&reading.timings, recording, timeline);
    timeline->has_cases = timeline->spans.count > 0;
}
