#include "session/session.h"

#include <stdlib.h>
#include <time.h>

#include "base/units.h"
#include "cli/shared_options.h"
#include "control/cache.h"
#include "os/file.h"
#include "os/supervisor.h"
#include "os/system.h"
#include "os/terminal.h"
#include "os/tree.h"
#include "os/user.h"
#include "recording/writer.h"
#include "session/analyse.h"
#include "session/cooldown.h"
#include "session/environment.h"
#include "session/provenance.h"
#include "subject/subject.h"

const struct option_group RECORDING_OPTIONS = {
    "Recording:",
    (const struct option_spec[]){
        {"output", 'o', OPTION_TEXT, AT(output), "DIR",
         "a new or empty folder (default: a dated one here)"},
        {"interval", 'i', OPTION_DURATION, AT(interval_ns), "TIME",
         "between readings (default 100ms); phase edges are read as they come"},
        {"idle", 0, OPTION_DURATION, AT(idle_ns), "TIME",
         "measure idle power for this long first (default 2s)"},
        {"label", 0, OPTION_LIST, AT(labels), "NAME=VALUE",
         "a note to keep with the results; repeatable"},
        {"arm", 0, OPTION_LIST, AT(labels), "NAME=VALUE",
         "a label for a value in the command, as a sweep sets it; a page shows it only if it is "
         "harmless"},
        {"attach", 0, OPTION_LIST, AT(attachments), "FILE",
         "keep a copy of this file in raw/; repeatable"},
        {"quiet", 'q', OPTION_FLAG, AT(is_quiet), NULL, "no status line and no summary"},
        {0}}};

const struct option_group COMMAND_OPTIONS = {
    "The command and its model:",
    (const struct option_spec[]){
        {"model", 0, OPTION_LIST, AT(models), "FILE",
         "watch this file, list or folder in the page cache, besides those that a known engine is "
         "given; repeatable"},
        {"evict", 0, OPTION_FLAG, AT(evicts), NULL, "start with the model out of the cache"},
        {"warm", 0, OPTION_FLAG, AT(warms), NULL, "start with the model in the cache"},
        {"env", 0, OPTION_LIST, AT(set_variables), "NAME=VALUE",
         "set a variable for the command; repeatable"},
        {"env-file", 0, OPTION_LIST, AT(env_files), "FILE",
         "set them from NAME=VALUE lines; repeatable"},
        {"unset", 0, OPTION_LIST, AT(unset_variables), "NAME", "remove one; repeatable"},
        {"as-root", 0, OPTION_FLAG, AT(keeps_root), NULL,
         "under sudo, run the command as root, not as you"},
        {0}}};

bool measurement_check_usage(struct arguments *arguments, struct error *error) {
    if (arguments->interval_ns < MS)
        return FAIL(error, "--interval must be at least 1ms");
    if (arguments->evicts && arguments->warms)
        return FAIL(error, "--evict and --warm undo each other; give one");
    return sysroot_check(arguments, error) && preflight_check_usage(arguments, error) &&
           pairs_check(&arguments->labels, "--label", error) &&
           analysis_options_check(&arguments->settings, error);
}

static char *dated_folder(void) {
    char stem[40];
    strftime(stem, sizeof stem, "infermeter-%Y%m%d-%H%M%S", localtime(&(time_t){time(NULL)}));
    char *folder = string_copy(stem);
    for (int number = 2; os_exists(folder); number++) {
        free(folder);
        folder = string_format("%s-%d", stem, number);
    }
    return folder;
}

static bool open_sensors(struct measurement *run) {
    struct arguments *arguments = run->arguments;
    run->discovery.options.tree = os_tree_create();
    run->discovery.options.subject = subject_create(run->discovery.options.tree);
    if (!sensors_open(arguments, &run->discovery, &run->error))
        return false;
    for (size_t i = 0; i < run->discovery.probes.count; i++) {
        const struct channels *channels = &run->discovery.probes.items[i]->channels;
        for (size_t j = 0; j < channels->count; j++)
            scope_offer(&run->scope, &channels->items[j]);
    }
    if (!scope_check_request(&run->scope, &arguments->settings.scope, &run->error))
        return false;
    scope_choose(&run->scope, &arguments->settings.scope);
    return true;
}

static bool set_cache(struct measurement *run) {
    const struct arguments *arguments = run->arguments;
    enum cache_action action = arguments->evicts  ? CACHE_EVICT
                               : arguments->warms ? CACHE_WARM
                                                  : CACHE_LOOK;
    struct cached_files files = {.reads_headers = true};
    bool ok = cache_apply(&run->workload.model_paths, action, &files, &run->error);
    if (ok)
        json_put(run->json, "models", cache_to_json(&files));
    cached_files_free(&files);
    return ok;
}

// In this order: warming the cache heats the machine, and locked clocks would keep it from cooling.
static bool set_conditions(struct measurement *run) {
    run->discovery.options.models = &run->workload.model_paths;
    return set_cache(run) &&
           cooldown_wait(run->arguments, &run->discovery, run->json, &run->error) &&
           discovery_run(&run->discovery, SOURCE_COMMAND, &run->error) &&
           clocks_lock(&run->clocks, run->json, &run->error);
}

int measurement_prepare(struct measurement *run) {
    struct arguments *arguments = run->arguments;
    if (!os_has_spare_descriptors(&run->error) ||
        !clocks_prepare(arguments, &run->clocks, &run->error) || !open_sensors(run) ||
        (arguments->yardstick_path &&
         !yardstick_before_run(&run->yardstick, arguments->yardstick_path, &run->error)) ||
        (arguments->output && !writer_check_folder(arguments->output, &run->error)) ||
        !environment_read_files(arguments, &run->error) ||
        !preflight_require_energy(arguments, &run->discovery, &run->error))
        return EXIT_RECORDER_FAILED;
    int exit_code = workload_prepare(arguments, &run->workload, &run->error);
    if (exit_code)
        return exit_code;
    run->json = provenance_describe(arguments, &run->workload, &run->discovery);
    return provenance_attach(arguments, run->json, &run->attachments, &run->error)
               ? 0
               : EXIT_RECORDER_FAILED;
}

static void describe_subject(struct measurement *run) {
    json_t *subject = subject_to_json(run->discovery.options.subject);
    json_t *soak = json_object_get(run->json, "soak");
    if (json_text_at(soak, "url"))
        json_put(soak, "is_remote", json_boolean(json_text_at(subject, "remote_through")));
    json_put(run->json, "subject", subject);
}

static void find_subject(struct measurement *run) {
    const struct arguments *arguments = run->arguments;
    subject_prepare(run->discovery.options.subject,
                    &(struct subject_plan){&arguments->operands, &run->workload.environment,
                                           arguments->soak.url, (int)arguments->soak.pid,
                                           run->discovery.options.sysroot});
    describe_subject(run);
}

static bool close_run(void *context, struct error *error) {
    struct measurement *run = context;
    describe_subject(run);
    return clocks_restore(&run->clocks, run->json, error);
}

static bool summarise(struct measurement *run, struct error *error) {
    const struct arguments *arguments = run->arguments;
    struct analysis analysis = {0};
    bool ok = os_user_borrow(error);
    if (ok && arguments->yardstick_path)
        yardstick_after_run(&run->yardstick, arguments->output);
    ok = ok && analysis_open(arguments->output, NULL, &analysis, error);
    if (ok && !arguments->is_quiet) {
        struct style style = style_of(OS_STDERR);
        struct text out = {0};
        text_add(&out, "\n");
        report_format_named("text")->write(&analysis.summary, style, &out);
        text_add(&out, "\n");
        style_paragraph(&out, style, BOLD, "Saved", 9, arguments->output);
        os_write_all(OS_STDERR, out.data, out.length);
        free(out.data);
    }
    if (ok && arguments->yardstick_path)
        yardstick_patch(&run->yardstick, &analysis.summary, arguments->is_quiet);
    ok = ok && analysis_save(&analysis, arguments->output, error);
    os_user_return();
    analysis_free(&analysis);
    return ok;
}

static struct run_plan complete_plan(struct measurement *run, struct run_plan plan) {
    const struct arguments *arguments = run->arguments;
    plan.folder = arguments->output;
    plan.run = run->json;
    plan.discovery = &run->discovery;
    plan.scope = &run->scope;
    plan.program_path = run->workload.program_path;
    plan.arguments = &run->workload.arguments;
    plan.environment = &run->workload.environment;
    plan.line_rules = &run->workload.live.rules;
    plan.interval_ns = arguments->interval_ns;
    plan.idle_ns = arguments->idle_ns;
    plan.timeout_ns = arguments->timeout_ns;
    plan.grace_ns = arguments->grace_ns;
    plan.shows_status = !arguments->is_quiet;
    plan.attachments = &run->attachments;
    plan.before_closing = close_run;
    plan.context = run;
    return plan;
}

int measurement_record(struct measurement *run, struct run_plan plan) {
    struct arguments *arguments = run->arguments;
    if (!set_conditions(run))
        return complain(EXIT_RECORDER_FAILED, "%s", run->error.message);
    find_subject(run);
    arguments->output = arguments->output ? arguments->output : dated_folder();
    plan = complete_plan(run, plan);
    struct run_outcome outcome;
    struct error later;
    bool ok = record_run(&plan, &outcome, &run->error);
    bool is_summarised = !outcome.has_recording || summarise(run, &later);
    if (!ok)
        return complain(outcome.exit_code, "%s", run->error.message);
    if (!outcome.has_recording)
        return complain(outcome.exit_code, "stopped before the command started");
    if (run->yardstick.has_failed && outcome.exit_code == 0)
        outcome.exit_code = EXIT_RECORDER_FAILED;
    return is_summarised ? outcome.exit_code : complain(EXIT_RECORDER_FAILED, "%s", later.message);
}

int measurement_finish(struct measurement *run, int exit_code) {
    clocks_free(&run->clocks);
    bool is_stuck = discovery_is_stuck(&run->discovery);
    discovery_free(&run->discovery);
    if (is_stuck) // its thread may still use what it was given, or hold a driver's library
        _Exit(supervisor_close(exit_code));
    subject_free(run->discovery.options.subject);
    os_tree_free(run->discovery.options.tree);
    workload_free(&run->workload);
    free(run->scope.items);
    snapshots_free(&run->attachments);
    yardstick_file_free(&run->yardstick.file);
    json_decref(run->json);
    return exit_code;
}
