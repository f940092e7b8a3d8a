// llama-bench. With --progress it prints a line as each step starts, but none when one ends, and
// untimed work follows some. So a repetition starts at its line and lasts its own samples_ns.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "engines/command.h"
#include "engines/llama.h"
#include "engines/timings.h"

#define PROGRESS_PREFIX "llama-bench: benchmark "
#define RECORD_PREFIX "{\"build_commit\""

// How far late lines may push repetitions out of the time that can hold them.
static const int64_t LATENESS_NS = 100 * MS;

struct step {
    enum { LOAD, WARMUP, DEPTH, RESTORED_DEPTH, TIMED } kind;
    int64_t t_ns;
    double case_number, cases, repetition, repetitions;
    const struct bench_result *result; // NULL when its case gave none
    bool fits_its_lines; // its case's repetitions fit between their first line and their result
};

struct steps {
    ARRAY_OF(struct step);
};

static bool parse_step(const char *line, struct step *step) {
    const char *numbers = strstr(line, PROGRESS_PREFIX);
    const char *what = numbers ? strstr(numbers + strlen(PROGRESS_PREFIX), ": ") : NULL;
    if (!what)
        return false;

    what += 2;
    *step = (struct step){.case_number = number_after(numbers, PROGRESS_PREFIX),
                          .cases = number_after(numbers, "/"),
                          .repetition = number_after(what, " run "),
                          .repetitions = number_after(what, "/")};

    if (string_starts(what, "starting"))
        step->kind = LOAD;
    else if (string_starts(what, "warmup"))
        step->kind = WARMUP;
    else if (string_starts(what, "depth run"))
        step->kind = strstr(what, "(cached)") ? RESTORED_DEPTH : DEPTH;
    else if (string_starts(what, "prompt run") || string_starts(what, "generation run"))
        step->kind = TIMED;
    else
        return false;
    return step->kind != TIMED || step->repetition >= 1;
}

static void read_steps(const struct recording *recording, const struct timeline *timeline,
                       struct steps *steps) {
    for (size_t i = 0; i < recording->lines.count; i++) {
        struct step step;
        if (!parse_step(recording->lines.items[i].text, &step))
            continue;
        step.t_ns = timeline_time(timeline, &recording->lines.items[i]);
        // A -pg repetition prints two lines for one sample.
        const struct step *last = steps->count ? ARRAY_LAST(steps) : NULL;
        if (!last || step.kind != TIMED || last->kind != TIMED ||
            last->case_number != step.case_number || last->repetition != step.repetition)
            ARRAY_PUSH(steps, step);
    }
}

static int64_t length_of(const struct bench_result *result, double repetitions) {
    double mean_ns = result->samples_ns.count ? numbers_mean(&result->samples_ns) : result->mean_ns;
    return ns_of(mean_ns * repetitions / 1e9);
}

static bool ends_case(const struct step *step) {
    return step->kind == TIMED && step->repetition == step->repetitions;
}

// Results have no number. Where some are lost, the others can be given to their cases only if each
// came before the next case ended, for then the lost ones are the last.
static bool can_match(const struct steps *steps, const struct bench_results *results) {
    size_t ended = 0;
    bool are_in_order = true;
    for (size_t i = 0; i < steps->count; i++) {
        if (!ends_case(&steps->items[i]))
            continue;
        if (ended > 0 && ended <= results->count)
            are_in_order &= results->items[ended - 1].t_ns <= steps->items[i].t_ns;
        ended++;
    }
    return are_in_order || ended <= results->count;
}

// Results come in the order of the cases that reached their last repetition.
static void match_results(struct steps *steps, const struct bench_results *results) {
    size_t next = 0, case_start = 0;
    for (size_t i = 0; i < steps->count && next < results->count; i++) {
        const struct step *step = &steps->items[i];
        if (step->kind == LOAD)
            case_start = i;
        if (!ends_case(step))
            continue;

        const struct bench_result *result = &results->items[next++];
        const struct step *first = &steps->items[case_start];
        while (first->kind != TIMED)
            first++;

        // An imported result has no time of its own, and stands before all the steps.
        bool fits_its_lines =
            result->t_ns < steps->items[0].t_ns ||
            first->t_ns + length_of(result, step->repetitions) <= result->t_ns + LATENESS_NS;

        for (; case_start <= i; case_start++) {
            steps->items[case_start].result = result;
            steps->items[case_start].fits_its_lines = fits_its_lines;
        }
    }
}

static enum phase_role role_of(const struct bench_result *result) {
    if (result->n_prompt > 0 && result->n_gen > 0)
        return ROLE_REQUEST;
    return result->n_prompt > 0 ? ROLE_INPUT : ROLE_OUTPUT;
}

static void add_repetition(struct timeline *timeline, const struct step *step, int64_t *cursor_ns) {
    const struct bench_result *result = step->result;
    bool has_sample = step->repetition <= (double)result->samples_ns.count;
    double length_s =
        (has_sample ? result->samples_ns.items[(size_t)step->repetition - 1] : result->mean_ns) /
        1e9;
    double tokens = result->n_prompt + result->n_gen;
    struct window window = {max_ns(step->t_ns, *cursor_ns), 0};

    window.to_ns = window.from_ns + ns_of(length_s);
    if (!step->fits_its_lines || window.to_ns > timeline->command.to_ns + LATENESS_NS ||
        window.to_ns - window.from_ns > timeline->command.to_ns - timeline->command.from_ns) {
        timeline_add_unplaced(timeline, result->name, role_of(result), length_s, tokens)
            ->is_averaged = !has_sample;
        warn(timeline->warnings, WARNING_INFERRED, result->name,
             "Its progress lines came too late to tell when it ran, so it has no energy. A pipe or "
             "a script probably buffered the output. Run llama-bench directly.");
        return;
    }

    timeline_place(timeline, result->name, role_of(result), window, tokens)->is_averaged =
        !has_sample;
    *cursor_ns = window.to_ns;
    if (!has_sample)
        warn(timeline->warnings, WARNING_INFERRED, result->name,
             "llama-bench gave only the mean of the repetitions, so each is taken to last that "
             "long. To get the time of each, drop its -oe option or add -o json.");
}

static void add_untimed(struct timeline *timeline, const struct step *step, struct window window,
                        int64_t *cursor_ns) {
    static const char *const phases[] = {"load", "warmup", "depth", "depth"};
    static const enum phase_role roles[] = {ROLE_LOAD, ROLE_WARMUP, ROLE_OVERHEAD, ROLE_OVERHEAD,
                                            ROLE_OVERHEAD};
    char unfinished[32];
    snprintf(unfinished, sizeof unfinished, "case%.0f", fmin(step->case_number, 1e9));

    // The line of a restored context comes after the restoring.
    window.from_ns = step->kind == RESTORED_DEPTH ? *cursor_ns : max_ns(window.from_ns, *cursor_ns);
    window.to_ns = *cursor_ns = max_ns(window.from_ns, window.to_ns);
    timeline_place(timeline, step->kind == TIMED ? unfinished : phases[step->kind],
                   roles[step->kind], window, NAN);

    if (step->kind == TIMED)
        warn(timeline->warnings, WARNING_INFERRED, unfinished,
             "llama-bench printed no result for this case, so it has no name or tokens, and its "
             "time is that between two progress lines. See stderr.log for the cause.");
}

// Spans that late lines pushed past the exit move back, keeping the repetitions' lengths.
static void pull_inside(struct timeline *timeline) {
    int64_t limit_ns = timeline->command.to_ns;
    for (size_t i = timeline->spans.count; i-- > 0;) {
        struct span *span = &timeline->spans.items[i];
        struct window *window = &span->window;
        if (!span->is_placed)
            continue;

        int64_t excess_ns = max_ns(0, window->to_ns - limit_ns);
        bool is_timed = !isnan(span->tokens);
        window->from_ns =
            is_timed ? window->from_ns - excess_ns : min_ns(window->from_ns, limit_ns);
        window->to_ns -= excess_ns;
        span->duration_s = seconds_of(window->to_ns - window->from_ns);
        span->is_placed = window->from_ns >= timeline->command.from_ns;
        if (span->is_placed)
            limit_ns = window->from_ns;
    }
}

static void lay_out_steps(const struct recording *recording, struct timeline *timeline,
                          const struct steps *steps) {
    const char *delay = command_option(&recording->command, (const char *const[]){"--delay", NULL});
    int64_t delay_ns = delay ? ns_of(number_after(delay, "")) : 0;
    int64_t cursor_ns = steps->items[0].t_ns;
    for (size_t i = 0; i < steps->count; i++) {
        const struct step *step = &steps->items[i];
        int64_t next_ns = i + 1 < steps->count ? step[1].t_ns : timeline->command.to_ns;
        if (step->kind == LOAD && i + 1 < steps->count) // it sleeps once it has loaded
            next_ns -= delay_ns;

        if (step->kind == TIMED && step->result)
            add_repetition(timeline, step, &cursor_ns);
        else
            add_untimed(timeline, step, (struct window){step->t_ns, next_ns}, &cursor_ns);
    }
    pull_inside(timeline);
}

// Only the command line tells, and only if it is llama-bench's own.
static double repetitions_of(const struct recording *recording, const struct bench_result *result) {
    enum { DEFAULT_REPETITIONS = 5 };
    if (result->samples_ns.count)
        return (double)result->samples_ns.count;

    struct engine_command command;
    engine_command_inspect(&recording->command, recording->settings.engine, &command);
    bool is_own_command = command.help_command.count > 0;
    engine_command_free(&command);
    if (!is_own_command)
        return NAN;

    const char *option =
        command_option(&recording->command, (const char *const[]){"-r", "--repetitions", NULL});
    return option ? number_after(option, "") : DEFAULT_REPETITIONS;
}

// Without progress lines, the repetitions ran back to back until their result was printed. That
// fails when stdout was buffered, and the results then leave no room for each other.
static bool results_leave_room(const struct recording *recording, const struct timeline *timeline,
                               const struct bench_results *results) {
    int64_t previous_ns = timeline->command.from_ns;
    for (size_t i = 0; i < results->count; i++) {
        const struct bench_result *result = &results->items[i];
        if (result->t_ns - length_of(result, repetitions_of(recording, result)) < previous_ns)
            return false;
        previous_ns = result->t_ns;
    }
    return true;
}

static void add_result(struct timeline *timeline, const struct bench_result *result,
                       double repetitions, bool has_room) {
    double tokens = result->n_prompt + result->n_gen;
    // At depth, the context is refilled between the repetitions.
    bool is_placed = has_room && repetitions >= 1 && (result->n_depth == 0 || repetitions == 1);
    size_t count = result->samples_ns.count ? result->samples_ns.count : 1;
    int64_t from_ns = result->t_ns - length_of(result, repetitions);

    for (size_t i = 0; i < count; i++) {
        double share = repetitions / (double)count;
        double length_s =
            (result->samples_ns.count ? result->samples_ns.items[i] : result->mean_ns) * share /
            1e9;
        int64_t to_ns = min_ns(from_ns + ns_of(length_s), result->t_ns);
        struct span *span = is_placed
                                ? timeline_place(timeline, result->name, role_of(result),
                                                 (struct window){from_ns, to_ns}, tokens * share)
                                : timeline_add_unplaced(timeline, result->name, role_of(result),
                                                        length_s, tokens * share);

        span->tokens_per_s = isnan(repetitions) ? tokens / result->mean_ns * 1e9 : NAN;
        from_ns = to_ns;
    }

    warn(timeline->warnings, WARNING_INFERRED, result->name,
         "%s For exact times, run llama-bench directly, in a version that has --progress.",
         is_placed ? "There were no progress lines, so the start of each case was counted back "
                     "from its result."
                   : "There were no progress lines, and the results do not tell when each case "
                     "ran, so it has no energy.");
}

// NULL when every case ran on the CPU.
static const char *gpu_backend(const struct bench_results *results) {
    static const char *const backends[] = {"CUDA", "ROCm", "Vulkan", "SYCL", "OpenCL", "MUSA"};
    for (size_t i = 0; i < results->count; i++) {
        const json_t *fields = results->items[i].fields;
        const char *listed =
            json_text_at(fields, json_object_get(fields, "backends") ? "backends" : "backend");
        bool has_no_device = string_equal(json_text_at(fields, "gpu_info"), "") ||
                             string_equal(json_text_at(fields, "devices"), "none");
        bool has_no_layer = json_number_at(fields, "n_gpu_layers") == 0 ||
                            string_equal(json_text_at(fields, "ngl"), "0");
        if (!listed || has_no_device || has_no_layer)
            continue;

        for (size_t j = 0; j < COUNT_OF(backends); j++)
            if (strstr(listed, backends[j]))
                return backends[j];
    }
    return NULL;
}

static void check_cases(const struct recording *recording, struct timeline *timeline,
                        const struct steps *steps, const struct bench_results *results) {
    size_t begun = 0;
    for (size_t i = 0; i < steps->count; i++)
        begun += steps->items[i].kind == LOAD;
    if (steps->count == 0)
        begun = results->count + results->unread;

    // The cases that were never begun are missing too.
    const struct step *last = steps->count ? ARRAY_LAST(steps) : NULL;
    double left = last ? last->cases - last->case_number : 0;
    size_t cases = begun + (left > 0 && left < 1e9 ? (size_t)left : 0);
    if (results->count < cases)
        timeline_warn_of_cases(
            timeline, results->count, cases,
            recording_has_succeeded(recording)
                ? "The other results were cut short or could not be read; see the logs."
                : "The command failed or was stopped before the others; see stderr.log.");
}

static void read_output(const struct recording *recording, struct timeline *timeline) {
    struct steps steps = {0};
    struct bench_results results;
    read_steps(recording, timeline, &steps);
    bench_results_read(recording, timeline, &results);
    check_cases(recording, timeline, &steps, &results);

    if (steps.count && can_match(&steps, &results)) {
        match_results(&steps, &results);
        lay_out_steps(recording, timeline, &steps);
    } else {
        bool has_room = results_leave_room(recording, timeline, &results);
        for (size_t i = 0; i < results.count; i++)
            add_result(timeline, &results.items[i], repetitions_of(recording, &results.items[i]),
                       has_room);
    }

    const json_t *first = results.count ? results.items[0].fields : NULL;
    timeline->has_cases = timeline->spans.count > 0;
    timeline->engine_version = string_copy(json_text_at(first, "build_commit"));
    timeline->cpu_name = string_copy(json_text_at(first, "cpu_info"));
    timeline->gpu_name = string_copy(json_text_at(first, "gpu_info"));
    timeline->gpu_backend = gpu_backend(&results);
    bench_results_free(&results);
    free(steps.items);
}

// Build numbers cannot tell what a build offers: packaged ones say 1, and forks count their own.
static void ask_for_more(const struct strings *arguments, const char *help, struct strings *added,
                         struct strings *hidden_prefixes) {
    if (strings_contain(arguments, "-h") || strings_contain(arguments, "--help"))
        return;

    if (strstr(help, "--progress") && !strings_contain(arguments, "--progress")) {
        strings_add(added, "--progress");
        strings_add(hidden_prefixes, PROGRESS_PREFIX);
    }

    if (strstr(help, "-oe") && strstr(help, "jsonl") && !strings_contain(arguments, "-oe") &&
        !strings_contain(arguments, "--output-err")) {
        strings_add(added, "-oe");
        strings_add(added, "jsonl");
        strings_add(hidden_prefixes, RECORD_PREFIX);
    }
}

static void judge(const char *line, struct line_verdict *verdict) {
    const char *progress = strstr(line, PROGRESS_PREFIX);
    verdict->is_edge |= progress || strstr(line, RECORD_PREFIX);
    verdict->names_phase |= progress != NULL;
    if (progress)
        snprintf(verdict->phase, sizeof verdict->phase, "%s", progress + strlen(PROGRESS_PREFIX));
}

const struct engine engine_llama_bench = {
    .name = "llama-bench",

    .model_options = (const char *const[]){"-m", "--model", NULL},
    .keywords = (const char *const[]){PROGRESS_PREFIX, RECORD_PREFIX, NULL},
    .needs = "Phases come from its results, in any of its formats, but only from whole rows. Look "
             "in stdout.log and stderr.log for a row that is cut short, or for an error.",
    .ask_for_more = ask_for_more,
    .judge = judge,
    .read = read_output,
};
