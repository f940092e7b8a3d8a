// infermeter sweep
#include "sweep/sweep.h"

#include <stdlib.h>

#include "base/unicode.h"
#include "cli/command_line.h"
#include "cli/compare.h"
#include "cli/options.h"
#include "devices/plug.h"

struct sweep_options {
    struct sweep_plan plan;
    struct comparison_options comparison;
    struct strings lists; // a name, then its values
};

#define AT(field) offsetof(struct sweep_options, field)

static const struct sweep_options DEFAULTS = {
    .plan = {.rounds = 6, .mask_line = command_line_mask, .redact_line = command_line_redact}};

static const struct option_spec OPTIONS[] = {
    {"list", 'L', OPTION_PAIRS, AT(lists), "NAME A,B,...",
     "put each value in place of {NAME}. With several lists, every combination is run. A list of "
     "three or more numbers is drawn as a curve"},
    {"rounds", 0, OPTION_COUNT, AT(plan.rounds), "N",
     "how often each combination runs (default 6)"},
    {"output", 'o', OPTION_TEXT, AT(plan.folder), "DIR", "a new or empty folder for the results",
     .privacy = PRIVACY_FOLDER},
    {"resume", 0, OPTION_FLAG, AT(plan.resumes), NULL,
     "make the runs that are still missing from the same sweep in DIR"},
    {"seed", 0, OPTION_WHOLE, AT(plan.seed), "N",
     "shuffle the order within the rounds with this seed (default 0)"},
    {"quiet", 'q', OPTION_FLAG, AT(plan.is_quiet), NULL, "do not show progress"},
    {0}};

static bool check_command(const struct sweep_plan *plan, struct error *error) {
    const char *name = plan->command.count ? plan->command.items[0] : NULL;
    if (!name && plan->resumes)
        return FAIL(error, "--resume takes the sweep's whole command again, with all its lists");
    if (!name || !string_is_listed(name, "run soak bench"))
        return FAIL(
            error, "after its own options, sweep takes `run`, `soak` or `bench`, as in: infermeter "
                   "sweep -L t 1,4 -o threads run -- llama-bench -m model.gguf -t {t}");
    if (!plan->folder)
        return FAIL(error, "sweep needs a folder for its results: give -o DIR before `%s`", name);
    return true;
}

// Arms that differ only in name would be published as if they differed.
static bool check_lists_are_used(const struct sweep_plan *plan, struct error *error) {
    struct strings used = {0};
    placeholders_list(&plan->command, &used);

    bool ok = true;
    const char *name;
    json_t *values;
    json_object_foreach (plan->lists, name, values) {
        if (!ok || strings_contain(&used, name))
            continue;

        const char *closest = closest_word(name, &used);
        if (closest && !json_object_get(plan->lists, closest))
            ok = FAIL(error, "the list %s is not used: the command has {%s}, but no {%s}", name,
                      closest, name);
        else
            ok = FAIL(error,
                      "the list %s is not used: write {%s} in the command, where its values go",
                      name, name);
    }
    strings_free(&used);
    return ok;
}

static bool check_run(const struct strings *words, struct error *error) {
    const struct command *command = command_named(words->items[0]);
    struct invocation call;
    enum parse_result result =
        options_parse(command, (int)words->count, words->items, &call, error);

    bool ok = result == PARSED;
    if (result == WANTS_HELP)
        error_set(error, "for its options, see `infermeter %s --help`", command->name);
    else if (ok && strings_contain(&call.given, "output"))
        ok = FAIL(error, "the sweep names each run's folder, so drop this -o");
    else if (ok && command->takes_models && call.operands.count > 1)
        ok = FAIL(error, "each run takes one model. Put them in a list, or leave out the sweep");
    else if (ok && strings_contain(&call.given, "dry-run"))
        ok = FAIL(error, "--dry-run records nothing, so there would be nothing to compare");

    options_free(&call);
    return ok;
}

static bool check_arm(const struct sweep_plan *plan, size_t arm, struct error *error) {
    struct strings words = {0};
    sweep_arm_command(plan, arm, &words);
    if (command_line_take_password(&words)) {
        strings_free(&words);
        return FAIL(error, "a list cannot hold a plug's password; set " PLUG_PASSWORD_VARIABLE
                           " to it instead");
    }
    bool ok = check_run(&words, error);

    char *whole_name = arm_name_of(json_array_get(plan->arms, arm)), *name = abridge(whole_name);
    if (!ok)
        error_set(error, "%s%s%s: %s", words.items[0], *name ? " with " : "", name, error->message);

    free(name);
    free(whole_name);
    strings_free(&words);
    return ok;
}

// A mistake is refused now, and not after the first hour.
static bool make_plan(struct sweep_plan *plan, const struct strings *lists, struct error *error) {
    if (!sweep_set_lists(plan, lists, error) || !check_command(plan, error) ||
        !check_lists_are_used(plan, error))
        return false;

    command_line_learn_keys(&plan->command);
    sweep_make_arms(plan);
    for (size_t arm = 0; arm < plan->arm_count; arm++)
        if (!check_arm(plan, arm, error))
            return false;
    return sweep_check_comparison(plan, error);
}

static int run(struct invocation *call) {
    struct sweep_options *options = call->options;
    struct sweep_plan *plan = &options->plan;
    plan->command = call->operands;
    plan->comparison = options->comparison.plan;
    plan->format = options->comparison.format;

    struct error error;
    int exit_code = make_plan(plan, &options->lists, &error)
                        ? sweep_run(plan)
                        : complain(EXIT_USAGE, "%s", error.message);
    sweep_plan_free(plan);
    return exit_code;
}

const struct command command_sweep = {
    .name = "sweep",
    .summary = "Run several setups in turns, and compare them.",
    .usage = "-L NAME A,B [OPTIONS] -o DIR (run|soak|bench) ...",
    .examples = "  infermeter sweep -L t 1,4 -o threads run -- llama-bench -m model.gguf -t {t}\n"
                "  infermeter sweep -L q q4_0,q8_0 -L fa off,on -o quants \\\n"
                "      run --warm --cooldown 50C -- llama-bench -m {q}.gguf -fa {fa}\n"
                "  infermeter sweep -L users 1,2,4,8 -o load \\\n"
                "      soak --url http://localhost:8080/v1 --duration 1m --concurrency {users}\n"
                "  infermeter sweep -L threads 1,4 -o probe \\\n"
                "      soak --duration 1m --env OMP_NUM_THREADS={threads} -- ./worker\n",
    .groups = (const struct option_place[]){{OWN_OPTIONS(OPTIONS)},
                                            {&COMPARISON_OPTIONS, AT(comparison)},
                                            {0}},
    .operand_choices = "run soak bench",
    .wraps_command = true,
    .options_size = sizeof DEFAULTS,
    .defaults = &DEFAULTS,
    .unknown_option_hint = "the options of `run` or `soak` go after that word",
    .run = run,
};
