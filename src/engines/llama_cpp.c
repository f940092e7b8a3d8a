// llama.cpp's programs other than llama-bench. After a prefix that varies with the version:
//
//            load time =       7.47 ms
//     prompt eval time =       0.50 ms /     6 tokens (...)
//            eval time =       1.71 ms /    15 runs   (...)
//           total time =       2.73 ms /    21 tokens
//
// or, from the newer llama-cli, only: [ Prompt: 216.8 t/s | Generation: 29.6 t/s ]
#include <math.h>
#include <string.h>

#include "engines/command.h"
#include "engines/llama.h"
#include "engines/timings.h"

// A rate that counts the first token is too high by one part in the answer's tokens. An answer of
// this many bytes has some hundred of them.
enum { LONG_ANSWER_BYTES = 400 };

struct reading {
    struct timings timings;
    bool is_closed; // the last timing has had its final line
    size_t slot;    // of llama-server, which names it before a request's timings
};

static bool is_program(const char *basename) {
    return (string_starts(basename, "llama-") && !strchr(basename, '.')) ||
           string_ends(basename, "llamafile");
}

static struct timed_part read_part(const char *line) {
    return (struct timed_part){number_after(line, " time =") / 1e3, number_after(line, "ms /"),
                               NAN};
}

// The load's timer runs until the model's first use, which without a warm-up is the prefill. Some
// programs also start it again after loading, so that it holds nothing but the prefill.
static void correct_load(struct timings *timings, struct timing *timing, double total_s) {
    double prefill_s = timing->prefill.seconds, rest_s = timing->load_s - prefill_s;
    double before_decode_s = total_s - fmax(0, timing->decode.seconds) - timing->between_s;
    if (rest_s >= 0 && rest_s < 0.005 + 0.01 * prefill_s)
        timings->load_place = LOAD_UNTIL_FIRST_WORK;
    else if (fabs(before_decode_s - timing->load_s) < fmin(rest_s, prefill_s) / 2 && prefill_s > 0)
        timing->load_s = rest_s;
}

// In a chat the parts add up all turns, and the total also has the time spent typing.
static void check_total(struct timing *timing, double total_s) {
    double work_s =
        fmax(0, timing->prefill.seconds) + fmax(0, timing->decode.seconds) + timing->between_s;
    double waited_s = total_s - work_s - fmax(0, timing->load_s); // old builds count the load in
    timing->is_scattered = waited_s > 0.25 * work_s + 0.25;
}

static void take_timing_line(struct reading *reading, const char *line, int64_t t_ns) {
    double slot = number_after(line, "print_timing: id");
    if (slot < UINT16_MAX)
        reading->slot = (size_t)slot + 1;

    bool is_prefill = strstr(line, "prompt eval time ="),
         is_decode = !is_prefill && strstr(line, "eval time =");
    bool is_sampling = strstr(line, "sampling time =") || strstr(line, "sample time =");
    bool is_load = strstr(line, "load time ="), is_total = strstr(line, "total time =");
    if (!is_prefill && !is_decode && !is_sampling && !is_load && !is_total)
        return;

    struct timing *timing = timings_current(&reading->timings, reading->is_closed, t_ns);
    struct timed_part part = read_part(line);
    if ((is_prefill && !isnan(timing->prefill.seconds)) ||
        (is_decode && !isnan(timing->decode.seconds)))
        timing = timings_current(&reading->timings, true, t_ns);

    timing->slot = reading->slot;
    reading->is_closed = is_total;

    if (is_prefill)
        timing->prefill = part;
    if (is_decode)
        timing->decode = part;
    if (is_sampling)
        timing->between_s = fmax(0, part.seconds);
    if (is_load)
        timing->load_s = part.seconds;

    if (is_total) {
        correct_load(&reading->timings, timing, part.seconds);
        check_total(timing, part.seconds);
    }

    // The server counts "tokens", with the first. The others count "runs", which are the steps
    // after the prefill; a prompt of one token has no prefill, but is one more run.
    bool counts_runs = strstr(line, " runs");
    if (is_decode && !counts_runs)
        timing->counts_first_token = true;
    if (is_decode && counts_runs && part.seconds > 0 && timing->prefill.seconds != 0)
        reading->timings.untimed_tokens++;
}

// The text before line `end`, back to the prompt that llama-cli echoes after "> ".
static size_t answer_bytes(const struct recording *recording, size_t end) {
    const struct output_line *lines = recording->lines.items;
    size_t start = end, bytes = 0;
    while (start > 0 && !string_starts(lines[start].text, "> ") &&
           !strstr(lines[start - 1].text, "t/s | Generation:"))
        start--;

    for (size_t i = start + 1; i < end; i++) {
        bool is_echo = lines[i].t_ns == lines[start].t_ns && lines[i].t_ns != lines[end].t_ns;
        if (lines[i].stream == lines[end].stream && !is_echo)
            bytes += strlen(lines[i].text);
    }
    return bytes;
}

static void read_rates(const struct recording *recording, struct timeline *timeline,
                       struct timings *timings) {
    for (size_t i = 0; i < recording->lines.count; i++) {
        const struct output_line *line = &recording->lines.items[i];
        if (!strstr(line->text, "[ Prompt:") || !strstr(line->text, "t/s | Generation:"))
            continue;
        struct timing *timing = timings_current(timings, true, timeline_time(timeline, line));
        timing->prefill.tokens_per_s = number_after(line->text, "Prompt:");
        timing->decode.tokens_per_s = number_after(line->text, "Generation:");
        timing->is_short = answer_bytes(recording, i) < LONG_ANSWER_BYTES;
    }
}

// These decode several tokens in a step, and the timing lines count every such step as a prompt.
static bool decodes_in_batches(const struct strings *command) {
    static const char *const programs[] = {"llama-batched",
                                           "llama-batched-bench",
                                           "llama-parallel",
                                           "llama-speculative",
                                           "llama-speculative-simple",
                                           "llama-lookahead",
                                           "llama-lookup",
                                           NULL};
    return string_among(command_engine_program(command).text, programs);
}

static void read_timing_lines(const struct recording *recording, struct timeline *timeline) {
    struct reading reading = {.timings.load_place = LOAD_AT_START};
    bool has_counts = false;
    for (size_t i = 0; i < recording->lines.count; i++)
        has_counts |= strstr(recording->lines.items[i].text, "eval time =") != NULL;

    for (size_t i = 0; has_counts && i < recording->lines.count; i++) {
        const struct output_line *line = &recording->lines.items[i];
        take_timing_line(&reading, line->text, timeline_time(timeline, line));
    }
    if (!has_counts)
        read_rates(recording, timeline, &reading.timings);
    timings_lay_out(&reading.timings, recording, timeline);
}

static void read_output(const struct recording *recording, struct timeline *timeline) {
    llama_batched_bench_read(recording, timeline);
    if (!timeline->spans.count)
        llama_perplexity_read(recording, timeline);
    if (timeline->spans.count)
        return;

    if (decodes_in_batches(&recording->command))
        warn(timeline->warnings, WARNING_NO_PHASE, "total",
             "The program printed no result that could be read. Its timing lines are left out, "
             "because they count the tokens that it generates in batches as a prompt. To measure "
             "batches, use "
             "llama-batched-bench with -npp, -ntg and -npl.");
    else
        read_timing_lines(recording, timeline);
}

// Each of these comes right at an end of the work.
static void judge(const char *line, struct line_verdict *verdict) {
    static const char *const edges[] = {"prompt eval time =", "t/s | Generation:", "{\"n_kv_max\":",
                                        " chunks, n_ctx=", "Final estimate: PPL"};
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        verdict->is_edge |= strstr(line, edges[i]) != NULL;
}

const struct engine engine_llama_cpp = {
    .name = "llama.cpp",
    .is_program = is_program,
    .tells_version = true,
    .model_options = (const char *const[]){"-m", "--model", "-md", "--model-draft", "-mm",
                                           "--mmproj", "--lora", NULL},
    .keywords =
        (const char *const[]){"eval time =", "load time =", "total time =", "print_timing: id",
                              "sampling time =", "sample time =", "t/s | Generation:",
                              "{\"n_kv_max\":", " chunks, n_ctx=", " seconds per pass",
                              "Final estimate: PPL", "= Perplexity statistics =", NULL},
    .needs = "Phases come from the timing lines that it prints after an answer, which --no-perf "
             "and a low --verbosity turn off, from the rows of llama-batched-bench, or from the "
             "progress of a whole perplexity calculation as it is printed.",
    .judge = judge,
    .read = read_output,
};
