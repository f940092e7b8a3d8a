// `ollama run --verbose`, which ends each answer with these and two rates. It leaves out zeros.
//
//     total duration:       1m2.5s
//     load duration:        38.1ms
//     prompt eval count:    26 token(s)
//     prompt eval cached:   20 token(s)      since 0.33.3; they are part of the count
//     prompt eval duration: 130ms
//     eval count:           259 token(s)
//     eval duration:        4.232s
#include <math.h>
#include <string.h>

#include "base/units.h"
#include "engines/engine.h"
#include "engines/timings.h"

// Ollama gives a load duration for a loaded model too: the time to look it up, which can reach a
// good part of a second. A real load is told by taking longer, or by the memory that it fills.
static const double SURE_LOAD_S = 2, SURE_LOAD_BYTES = 128 * MIB, SURE_LOOK_UP_S = 0.15;

static void take_duration(const char *line, const char *label, double *seconds) {
    const char *rest = string_after(line, label);
    int64_t ns;
    if (rest && parse_duration(string_skip_blanks(rest), &ns))
        *seconds = seconds_of(ns);
}

static void take_count(const char *line, const char *label, double *tokens) {
    if (string_starts(line, label))
        *tokens = number_after(line, label);
}

static bool has_loaded(const struct recording *recording, const struct timing *timing) {
    if (timing->load_s >= SURE_LOAD_S)
        return true;

    double answer_s = fmax(0, timing->prefill.seconds) + fmax(0, timing->decode.seconds);
    int64_t to_ns = timing->t_ns - ns_of(answer_s), from_ns = to_ns - ns_of(timing->load_s);
    struct series memory = recording_series(recording, CHANNEL_PROCESS_RSS);
    size_t first = series_seek(&memory, from_ns), last = series_seek(&memory, to_ns);
    if (last >= memory.count)
        return false;

    double least_bytes = NAN;
    for (size_t i = first; i < last; i++)
        least_bytes = fmin(least_bytes, series_at(&memory, i));
    return series_at(&memory, last) - least_bytes >= SURE_LOAD_BYTES &&
           series_at(&memory, last) >= 2 * least_bytes;
}

static void take_line(struct timing *timing, const char *line) {
    take_duration(line, "load duration:", &timing->load_s);
    take_count(line, "prompt eval count:", &timing->prefill.tokens);
    take_duration(line, "prompt eval duration:", &timing->prefill.seconds);
    take_count(line, "eval count:", &timing->decode.tokens);
    take_duration(line, "eval duration:", &timing->decode.seconds);
}

static void read_output(const struct recording *recording, struct timeline *timeline) {
    struct timings timings = {.load_place = LOAD_BEFORE_PREFILL};
    bool tells_cached = false;
    for (size_t i = 0; i < recording->lines.count; i++) {
        const struct output_line *line = &recording->lines.items[i];
        bool is_first = strstr(line->text, "total duration: ");
        if (!is_first && timings.count == 0)
            continue;

        struct timing *timing = timings_current(&timings, is_first, timeline_time(timeline, line));
        take_line(timing, line->text);
        if (string_starts(line->text, "prompt eval cached:")) {
            double read = timing->prefill.tokens - number_after(line->text, "cached:");
            timing->prefill.tokens = read > 0 ? read : NAN;
            tells_cached = true;
        }
    }

    for (size_t i = 0; i < timings.count; i++) {
        struct timing *timing = &timings.items[i];
        bool is_fresh = has_loaded(recording, timing);
        timing->counts_first_token = true;
        timing->may_count_cached = !tells_cached && !is_fresh;
        if (!is_fresh && (timing->load_s < SURE_LOOK_UP_S ||
                          recording_series(recording, CHANNEL_PROCESS_RSS).count))
            timing->load_s = NAN;
    }
    timings_lay_out(&timings, recording, timeline);
}

const struct engine engine_ollama = {
    .name = "ollama",

    .tells_version = true,
    .keywords = (const char *const[]){"total duration: ", "load duration: ", "eval duration: ",
                                      "eval count: ", "prompt eval cached: ", NULL},
    .needs = "Phases come from the timings that `ollama run` prints with --verbose. To measure a "
             "server, use `infermeter soak`.",
    .read = read_output,
};
