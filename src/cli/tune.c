// The options of `tune`, and the commands of the runs that it starts.
#include <stdlib.h>

#include "cli/command_line.h"
#include "cli/groups.h"
#include "cli/options.h"
#include "tune/plan.h"

struct tune_options {
    struct tune_plan plan;
    const char *goal;
    int64_t load_ns; // only the runs read it
};

static const struct tune_options DEFAULTS = {{TUNE_DEFAULTS}, "decode"};

#define AT(field) offsetof(struct tune_options, field)

static char *goal_names(void) {
    struct text names = {0};
    for (size_t i = 0; TUNE_GOALS[i]; i++)
        text_add_item(&names, ", ", TUNE_GOALS[i]);
    return names.data;
}

static const struct option_spec OPTIONS[] = {
    {"for", 0, OPTION_TEXT, AT(goal), "GOAL",
     "improve the speed of decode (the default) or of prefill, or the energy of decode",
     .list_choices = goal_names},
    {"duration", 0, OPTION_DURATION, AT(plan.duration_ns), "TIME",
     "take at most this long (default 10m)"},
    {"agreement", 0, OPTION_NUMBER, AT(plan.least_agreement_pct), "PERCENT",
     "reject a setting whose top token is the default's less often than this (default 90)"},
    {"max-kl", 0, OPTION_NUMBER, AT(plan.most_kl_divergence), "NATS",
     "reject a setting whose KL divergence from the default is above this (default 0.02)"},
    {"llama-server", 0, OPTION_TEXT, AT(plan.program), "PATH",
     "tune this llama-server (default: the one in PATH)", .privacy = PRIVACY_MODEL},
    {"load-timeout", 0, OPTION_DURATION, AT(load_ns), "TIME",
     "give up a trial whose model has not loaded after this long (default 10m)"},
    {0}};

static void add_each(struct strings *words, const char *option, const struct strings *values) {
    for (size_t i = 0; i < values->count; i++)
        strings_add_owned(words, string_format("--%s=%s", option, values->items[i]));
}

// It needs the server's environment, and none of the conditions of a measurement.
static void spell_question(const struct tune_plan *plan, struct strings *words) {
    const struct session_plan *session = &plan->session;
    add_each(words, "env-file", &session->env_files);
    add_each(words, "env", &session->set_variables);
    add_each(words, "unset", &session->unset_variables);
    if (session->keeps_root)
        strings_add(words, "--as-root");
    if (*session->sensors.sysroot)
        strings_add_owned(words, string_format("--sysroot=%s", session->sensors.sysroot));

    strings_add(words, "--powermetrics=none");
    strings_add(words, "--");
    strings_add(words, plan->program);
}

static void spell_bench(const struct invocation *call, const struct tune_run *run,
                        struct strings *words) {
    const struct tune_options *options = call->options;
    strings_add(words, "--quick");
    strings_add_owned(words, string_format("--duration=%.3fs", seconds_of(run->duration_ns)));
    strings_add_owned(words, string_format("--only=%s", run->test ? run->test : "agreement"));
    if (run->kind == RUN_ANSWERS)
        strings_add_owned(words, string_format("--reference=%s", run->reference));
    else
        strings_add(words, run->kind == RUN_REFERENCE ? "--as-reference" : "--no-quality");
    if (run->kind == RUN_REFERENCE && options->plan.goal == GOAL_ENERGY)
        strings_add(words, "--require=energy");

    options_repeat(call, "output quiet for duration agreement max-kl", words);
    strings_add(words, run->model);
    strings_add(words, "--");
}

// Ours go first, so that the user's own --idle and --kill-after win.
static void spell_run(const void *context, const struct tune_run *run, struct strings *words) {
    const struct invocation *call = context;
    const struct tune_options *options = call->options;
    strings_add(words, run->kind == RUN_QUESTION ? "run" : "bench");
    strings_add_split(words, "--quiet --idle=0 --kill-after=1s", " ");
    strings_add_owned(words, string_format("--output=%s", run->folder));

    if (run->kind == RUN_QUESTION)
        spell_question(&options->plan, words);
    else
        spell_bench(call, run, words);
    strings_add_all(words, run->flags);
}

// What a trial would refuse is refused now, such as a file that is no model.
static bool check_trial(const struct invocation *call, struct error *error) {
    const struct tune_run run = {RUN_TEST,
                                 "trial",
                                 call->operands.items[0],
                                 "decode",
                                 .duration_ns = SECOND,
                                 .flags = &call->passed};
    struct strings words = {0};
    struct invocation trial;
    spell_run(call, &run, &words);
    bool ok = options_parse(&command_bench, (int)words.count, words.items, &trial, error) == PARSED;

    options_free(&trial);
    strings_free(&words);
    return ok;
}

static bool check(struct invocation *call, struct error *error) {
    struct tune_options *options = call->options;
    struct tune_plan *plan = &options->plan;
    while (!string_equal(TUNE_GOALS[plan->goal], options->goal))
        plan->goal++;

    if (string_starts(call->operands.items[0], "ollama:"))
        return FAIL(error, "tune searches the settings of llama-server, so it needs a GGUF file or "
                           "hf:USER/REPO, and not a model in Ollama");
    if (plan->duration_ns < SECOND)
        return FAIL(error, "--duration must be at least 1s");
    if (plan->least_agreement_pct > 100 || plan->least_agreement_pct <= 1)
        return FAIL(error, "--agreement is a percentage such as 95, above 1 and 100 at most");
    if (plan->session.is_dry_run)
        return FAIL(error, "--dry-run measures nothing, so there would be nothing to tune");
    return check_trial(call, error);
}

static int run(struct invocation *call) {
    const struct tune_options *options = call->options;
    struct bench_model model = {0};
    struct tune_plan plan = options->plan;
    plan.model = &model;
    plan.flags = &call->passed;
    plan.spell_run = spell_run;
    plan.context = call;
    command_line_learn_keys(&call->words);

    struct error error;
    bool ok =
        bench_model_open_as_user(call->operands.items[0], plan.session.keeps_root, &model, &error);
    int exit_code = ok ? tune_run(&plan) : complain(EXIT_FAILED, "%s", error.message);
    bench_model_free(&model);
    return exit_code;
}

const struct command command_tune = {
    .name = "tune",
    .summary = "Find llama-server's best settings for a model, and print its command.",
    .usage = "[OPTIONS] MODEL [-- FLAGS]",
    .examples = "  infermeter tune model.gguf\n"
                "  infermeter tune model.gguf --for prefill --duration 3m\n"
                "  infermeter tune model.gguf --for energy -- -c 32768 > serve.sh\n",
    .groups = (const struct option_place[]){{OWN_OPTIONS(OPTIONS)},
                                            SESSION_OPTIONS(AT(plan.session)),
                                            {0}},
    .operands = OPERANDS_ONE,
    .operand_help = "one model, as a GGUF file or hf:USER/REPO",
    .takes_models = true,
    .options_size = sizeof DEFAULTS,
    .defaults = &DEFAULTS,
    .unknown_option_hint = "flags for llama-server go after --",
    .check = check,
    .run = run,
};
