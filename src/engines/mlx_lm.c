// mlx_lm and mlx_vlm, which end each answer with:
//
//     Prompt: 29 tokens, 409.938 tokens-per-sec
//     Generation: 1200 tokens, 156.446 tokens-per-sec
//
// and mlx_lm.benchmark, which repeats one answer:
//
//     Running warmup..
//     Timing with prompt_tokens=512, generation_tokens=1024, batch_size=1.
//     Trial 1:  prompt_tps=1000.000, generation_tps=50.000, peak_memory=1.500
//
// The generation's timer starts once the first token has been made.
#include <math.h>
#include <string.h>

#include "engines/command.h"
#include "engines/timings.h"

struct reading {
    struct timings timings;
    bool reuses_prompts; // mlx_vlm counts what it kept from an earlier turn; mlx_lm does not
    double prompt_tokens, generation_tokens, batch_size; // of the benchmark's trials
};

static bool is_program(const char *basename) {
    return string_starts_any(basename, "mlx_lm mlx_vlm");
}

static struct timed_part read_part(const char *line) {
    return (struct timed_part){NAN, number_after(line, ":"), number_after(line, " tokens,")};
}

static void take_answer_line(struct reading *reading, const char *line, int64_t t_ns) {
    if (string_starts(line, "Prompt:")) {
        struct timing *timing = timings_current(&reading->timings, true, t_ns);
        timing->prefill = read_part(line);
        timing->may_count_cached = reading->reuses_prompts && reading->timings.count > 1;
    } else if (string_starts(line, "Generation:")) {
        struct timing *timing = timings_current(&reading->timings, false, t_ns);
        timing->decode = read_part(line);
        timing->counts_first_token = true;
    }
}

static void take_plan(struct reading *reading, const char *line, int64_t t_ns) {
    reading->batch_size = fmax(1, number_after(line, "batch_size="));
    reading->prompt_tokens = reading->batch_size * number_after(line, "prompt_tokens=");
    reading->generation_tokens = reading->batch_size * number_after(line, "generation_tokens=");
    reading->timings.untimed_tokens += reading->generation_tokens; // by the warm-up
    if (!reading->timings.ready_ns)
        reading->timings.ready_ns = t_ns;
}

static void take_trial(struct reading *reading, const char *line, int64_t t_ns) {
    struct timing *timing = timings_current(&reading->timings, true, t_ns);
    timing->prefill =
        (struct timed_part){NAN, reading->prompt_tokens, number_after(line, "prompt_tps=")};
    timing->decode =
        (struct timed_part){NAN, reading->generation_tokens, number_after(line, "generation_tps=")};

    // A batch keeps each prompt's last token back, and so makes all its tokens while it generates.
    timing->counts_first_token = reading->batch_size == 1;
}

static void take_line(struct reading *reading, const char *line, int64_t t_ns) {
    if (strstr(line, " tokens-per-sec")) // the echoed prompt starts with "Prompt:" too
        take_answer_line(reading, line, t_ns);
    else if (string_starts(line, "Running warmup") && !reading->timings.ready_ns)
        reading->timings.warmup_ns = t_ns;
    else if (string_starts(line, "Timing with prompt_tokens="))
        take_plan(reading, line, t_ns);
    else if (string_starts(line, "Trial ") && strstr(line, "generation_tps=") &&
             reading->batch_size >= 1)
        take_trial(reading, line, t_ns);
}

static void read_output(const struct recording *recording, struct timeline *timeline) {
    struct reading reading = {.timings.load_place = LOAD_UNTIL_FIRST_WORK,
                              .reuses_prompts = string_starts(
                                  command_engine_program(&recording->command).text, "mlx_vlm")};
    for (size_t i = 0; i < recording->lines.count; i++) {
        const struct output_line *line = &recording->lines.items[i];
        take_line(&reading, line->text, timeline_time(timeline, line));
    }

    timings_lay_out(&reading.timings, recording, timeline);
}

static void judge(const char *line, struct line_verdict *verdict) {
    verdict->is_edge |= strstr(line, "generation_tps=") || strstr(line, "Timing with prompt_");
}

const struct engine engine_mlx_lm = {
    .name = "mlx_lm",
    .is_program = is_program,
    .model_options = (const char *const[]){"--model", "--draft-model", NULL},
    .keywords = (const char *const[]){" tokens-per-sec", "Running warmup", "Timing with prompt_",
                                      "generation_tps=", NULL},
    .needs = "Phases come from the speeds that mlx_lm.generate prints unless --verbose is off, or "
             "from the trials of mlx_lm.benchmark.",
    .judge = judge,
    .read = read_output,
};
