#include <stdlib.h>

#include "base/unicode.h"
#include "cli/comparing.h"
#include "cli/options.h"
#include "cli/sweep_secrets.h"
#include "compare/baseline.h"
#include "compare/formats/formats.h"
#include "compare/placeholders.h"
#include "os/file.h"
#include "os/supervisor.h"
#include "os/terminal.h"
#include "os/user.h"
#include "sweep/rounds.h"

#define FILE_COMPARISON_PAGE "comparison.html"

static const struct command *const REPEATABLE[] = {&command_run, &command_soak};

static const struct command *repeated_command(const struct strings *words) {
    for (size_t i = 0; words->count && i < COUNT_OF(REPEATABLE); i++)
        if (string_equal(words->items[0], REPEATABLE[i]->name))
            return REPEATABLE[i];
    return NULL;
}

static bool check_usage(struct invocation *call, struct error *error) {
    struct compare_arguments *arguments = call->options;
    if (call->operands.count == 0 && arguments->sweep.resumes)
        return FAIL(error, "--resume takes the sweep's whole command again, lists and all");
    if (!repeated_command(&call->operands))
        return FAIL(error, "after its own options, sweep takes `run` or `soak`, as in: infermeter "
                           "sweep -L t 1,4 -o threads run -- llama-bench -m model.gguf -t {t}");
    if (!arguments->output)
        return FAIL(error, "sweep needs a folder: give -o DIR before `%s`",
                    call->operands.items[0]);
    return comparing_check_usage(arguments, error);
}

// Arms that differ only in name would be published as if they differed.
static bool check_lists_are_used(const struct sweep_plan *plan, struct error *error) {
    struct strings used = {0};
    placeholders_list(&plan->command, &used);
    bool ok = true;
    for (size_t i = 0; ok && i < plan->names.count; i++) {
        const char *name = plan->names.items[i], *closest = closest_word(name, &used);
        if (strings_contain(&used, name))
            continue;
        ok = closest && !strings_contain(&plan->names, closest)
                 ? FAIL(error, "-L %s: the command has {%s}, but no {%s}", name, closest, name)
                 : FAIL(error, "-L %s: write {%s} in the command, where its values go", name, name);
    }
    strings_free(&used);
    return ok;
}

static bool check_arm(const struct sweep_plan *plan, size_t arm, struct error *error) {
    const struct command *command = repeated_command(&plan->command);
    struct strings words = {0};
    struct invocation call;
    plan_arm_command(plan, arm, &words);
    enum parse_result result = options_parse(command, (int)words.count, words.items, &call, error);
    if (result == WANTS_HELP)
        error_set(error, "for its options, see `infermeter %s --help`", command->name);
    bool ok = result == PARSED &&
              (!strings_contain(&call.given, "output") ||
               FAIL(error, "the sweep names each run's folder, so drop this -o")) &&
              (!strings_contain(&call.given, "dry-run") ||
               FAIL(error, "--dry-run records nothing to compare"));
    char *whole_name = plan_arm_name(plan, arm), *name = abridge(whole_name);
    if (!ok)
        error_set(error, "%s%s%s: %s", command->name, *name ? " with " : "", name, error->message);
    free(name);
    free(whole_name);
    options_free(&call);
    strings_free(&words);
    return ok;
}

static bool check_baseline(const struct sweep_plan *plan, const char *wanted, struct error *error) {
    struct comparison comparison = {0};
    for (size_t arm = 0; arm < plan->arm_count; arm++)
        ARRAY_PUSH(&comparison.arms, (struct arm){.name = plan_arm_name(plan, arm),
                                                  .values = plan_arm_values(plan, arm)});
    bool ok = baseline_choose(&comparison, wanted, error);
    comparison_free(&comparison);
    return ok;
}

// A slip is refused now, and not after the first hour.
static bool make_plan(struct invocation *call, struct sweep_plan *plan, struct error *error) {
    const struct compare_arguments *arguments = call->options;
    if (!plan_make(&arguments->sweep.lists, &call->operands, arguments->sweep.rounds,
                   arguments->sweep.seed, plan, error) ||
        !check_usage(call, error) || !check_lists_are_used(plan, error))
        return false;
    sweep_mask_secrets(plan);
    for (size_t arm = 0; arm < plan->arm_count; arm++)
        if (!check_arm(plan, arm, error))
            return false;
    if (arguments->compare.worst_allowed && (plan->arm_count < 2 || plan->rounds < 2))
        return FAIL(error, "--fail-if-worse needs at least two values in a list, and two rounds");
    return !arguments->compare.baseline || check_baseline(plan, arguments->compare.baseline, error);
}

static void tell(const char *message) {
    complain(0, "%s", message);
}

static void tell_of_wait(const char *folder) {
    complain(0, "waiting for the sweep or run that is still using %s", folder);
}

static bool save(const struct comparison *comparison, const char *folder, const char *name,
                 void (*write)(const struct comparison *, struct style, struct text *),
                 struct error *error) {
    struct text content = {0};
    write(comparison, STYLE_PLAIN, &content);
    char *path = string_format("%s/%s", folder, name);
    int status = os_replace_file(path, content.data, content.length);
    if (status < 0)
        error_set(error, "cannot write %s: %s", path, os_error_text(status));
    free(path);
    free(content.data);
    return status == 0;
}

// A page is made from redacted runs, so it has a comparison of its own.
static bool save_page(struct compare_arguments arguments, const struct strings *folders,
                      struct error *error) {
    struct comparison comparison = {0};
    arguments.sharing = SHARING_REDACTED;
    bool ok = comparing_open(&arguments, folders, &comparison, error) &&
              save(&comparison, arguments.output, FILE_COMPARISON_PAGE, compare_html, error);
    comparison_free(&comparison);
    return ok;
}

static int conclude(const struct compare_arguments *arguments) {
    const char *folder = arguments->output;
    struct error error;
    struct strings folders = {0};
    struct comparison comparison = {0};
    strings_add(&folders, folder);
    bool is_open =
        os_user_drop_root(&error) && comparing_open(arguments, &folders, &comparison, &error);
    bool ok = is_open && save(&comparison, folder, "comparison.json", compare_json, &error) &&
              save_page(*arguments, &folders, &error);
    int exit_code = is_open ? comparing_deliver(arguments, &comparison, NULL) : 0;
    if (!ok) {
        exit_code = complain(EXIT_FAILED, "%s\nThe runs are saved: see `infermeter compare %s`.",
                             error.message, folder);
    } else if (!arguments->is_quiet) {
        struct text out = {0};
        char *page = string_format("%s/" FILE_COMPARISON_PAGE, folder);
        text_add(&out, "\n");
        style_paragraph(&out, style_of(OS_STDERR), BOLD, "Saved", 9, page);
        os_write_all(OS_STDERR, out.data, out.length);
        free(page);
        free(out.data);
    }
    comparison_free(&comparison);
    strings_free(&folders);
    return exit_code;
}

struct conclusion {
    struct compare_arguments *arguments;
    int exit_code;
};

static void conclude_sweep(void *context) {
    struct conclusion *conclusion = context;
    conclusion->exit_code = conclude(conclusion->arguments);
}

static int run(struct invocation *call) {
    struct compare_arguments *arguments = call->options;
    struct error error;
    if (!supervisor_open(true, &error)) // under sudo, the runs start as root to open their sensors
        return complain(EXIT_FAILED, "%s", error.message);
    struct sweep_plan plan = {0};
    struct conclusion conclusion = {arguments};
    const struct sweep_job job = {.plan = &plan,
                                  .folder = arguments->output,
                                  .resumes = arguments->sweep.resumes,
                                  .shows_progress = !arguments->is_quiet,
                                  .tell = tell,
                                  .on_wait = tell_of_wait,
                                  .conclude = conclude_sweep,
                                  .context = &conclusion};
    size_t failed_runs = 0;
    int exit_code;
    if (!make_plan(call, &plan, &error))
        exit_code = complain(EXIT_USAGE, "%s", error.message);
    else if (!rounds_run(&job, &failed_runs, &error))
        exit_code = complain(EXIT_FAILED, "%s", error.message);
    else
        exit_code = conclusion.exit_code;
    if (exit_code == 0 && failed_runs)
        exit_code = complain(EXIT_FAILED, "%zu of %zu runs failed", failed_runs,
                             plan.arm_count * plan.rounds);
    plan_free(&plan);
    return supervisor_close(exit_code);
}

static const struct compare_arguments DEFAULTS = {.sweep.rounds = 6};

static const struct option_group OPTIONS = {
    "Options:",
    (const struct option_spec[]){
        {"list", 'L', OPTION_PAIRS, AT(sweep.lists), "NAME A,B,...",
         "put each value in place of {NAME}; repeat it for every combination of several lists"},
        {"rounds", 0, OPTION_COUNT, AT(sweep.rounds), "N",
         "how often each combination runs (default 6)"},
        {"output", 'o', OPTION_TEXT, AT(output), "DIR", "a new or empty folder",
         .privacy = PRIVACY_FOLDER},
        {"resume", 0, OPTION_FLAG, AT(sweep.resumes), NULL,
         "make the runs that the same sweep in DIR still lacks"},
        {"seed", 0, OPTION_WHOLE, AT(sweep.seed), "N", "for the order within rounds (default 0)"},
        {"quiet", 'q', OPTION_FLAG, AT(is_quiet), NULL, "no progress"},
        {0}}};

const struct command command_sweep = {
    .name = "sweep",
    .summary = "Run several setups in turns, and compare them.",
    .usage = "-L NAME A,B [OPTIONS] -o DIR (run|soak) ...",
    .examples = "  infermeter sweep -L t 1,4 -o threads run -- llama-bench -m model.gguf -t {t}\n"
                "  infermeter sweep -L q q4_0,q8_0 -L fa off,on -o quants \\\n"
                "      run --warm --cooldown 50C -- llama-bench -m {q}.gguf -fa {fa}\n"
                "  infermeter sweep -L threads 1,4 -o probe \\\n"
                "      soak --duration 1m --env OMP_NUM_THREADS={threads} -- ./worker\n",
    .groups = (const struct option_place[]){{&OPTIONS}, {&COMPARISON_OPTIONS}, {0}},
    .operand_choices = "run soak",
    .wraps_command = true,
    .options_size = sizeof DEFAULTS,
    .defaults = &DEFAULTS,
    .unknown_option_hint = "the options of `run` or `soak` go after that word",
    .run = run,
};
