// Runs one measurement from a plan: prepare, record, restore and report.
#include "session/session.h"

#include <stdlib.h>

#include "os/file.h"
#include "os/supervisor.h"
#include "os/system.h"
#include "os/terminal.h"
#include "os/tree.h"
#include "os/user.h"
#include "recorder/recorder.h"
#include "recording/format.h"
#include "recording/keys.h"
#include "recording/writer.h"
#include "report/bench.h"
#include "session/output.h"
#include "session/steps.h"
#include "session/yardstick.h"
#include "subject/subject.h"

struct session {
    const struct session_plan *plan;
    struct session_driver driver; // zeroed if the plan has none
    char *folder;
    bool makes_folder, is_discarded;
    struct discovery discovery;
    struct scope scope;
    struct workload workload;
    struct clocks clocks;
    struct snapshots attachments;
    struct yardstick yardstick;
    json_t *run; // becomes run.json
};

static bool open_sensors(struct session *session, struct error *error) {
    const struct session_plan *plan = session->plan;
    struct discovery *discovery = &session->discovery;
    discovery->options = plan->sensors;
    discovery->options.watches_limits = plan->clock_spec;
    discovery->options.models = &session->workload.model_paths;
    discovery->options.tree = os_tree_create();
    discovery->options.subject = subject_create(discovery->options.tree);
    if (!sensors_open(discovery, plan->keeps_root, error))
        return false;

    for (size_t i = 0; i < discovery->probes.count; i++) {
        const struct channels *channels = &discovery->probes.items[i]->channels;
        for (size_t j = 0; j < channels->count; j++)
            scope_offer(&session->scope, &channels->items[j]);
    }
    if (!scope_check_request(&session->scope, &plan->settings.scope, error))
        return false;

    scope_choose(&session->scope, &plan->settings.scope);
    return true;
}

// Everything that can refuse, before anything changes. Returns 0, or the exit code for the error.
static int prepare(struct session *session, struct error *error) {
    const struct session_plan *plan = session->plan;
    if (!os_has_spare_descriptors(error) || !clocks_prepare(plan, &session->clocks, error) ||
        !open_sensors(session, error))
        return EXIT_RECORDER_FAILED;

    if (plan->yardstick_path && !yardstick_open(&session->yardstick, plan->yardstick_path, error))
        return EXIT_RECORDER_FAILED;
    if (plan->folder && !writer_check_folder(plan->folder, error))
        return EXIT_RECORDER_FAILED;
    if (plan->requirements.count &&
        !sensors_require_energy(&session->discovery, &plan->settings.scope, error))
        return EXIT_RECORDER_FAILED;

    int exit_code = workload_prepare(plan, &session->workload, error);
    if (exit_code)
        return exit_code;

    session->run = provenance_describe(plan, &session->workload, &session->discovery);
    if (!provenance_attach(&plan->attachments, session->run, &session->attachments, error))
        return EXIT_RECORDER_FAILED;

    const struct session_driver *driver = &session->driver;
    if (!driver->prepare ||
        driver->prepare(driver->context, &session->workload, session->run, error))
        return 0;

    char *masked = keys_mask(error->message); // it may quote a server
    error_set(error, "%s", masked);
    free(masked);
    return EXIT_RECORDER_FAILED;
}

static bool set_cache(struct session *session, struct error *error) {
    struct cached_files files = {.reads_headers = true};
    bool ok =
        cache_apply(&session->workload.model_paths, session->plan->cache_action, &files, error);
    if (ok)
        json_put(session->run, "models", cache_to_json(&files));
    cached_files_free(&files);
    return ok;
}

// In this order: warming the cache heats the machine, and locked clocks would keep it from cooling.
static bool set_conditions(struct session *session, struct error *error) {
    return set_cache(session, error) &&
           cooldown_wait(session->plan, &session->discovery, session->run, error) &&
           discovery_run(&session->discovery, SOURCE_COMMAND, error) &&
           clocks_lock(&session->clocks, session->run, error);
}

static void describe_subject(struct session *session) {
    json_t *subject = subject_to_json(session->discovery.options.subject);
    json_t *soak = json_object_get(session->run, "soak");
    if (json_text_at(soak, "url"))
        json_put(soak, "is_remote", json_boolean(json_text_at(subject, "remote_through")));
    session->scope.is_remote = json_text_at(subject, "remote_through");
    scope_choose(&session->scope, &session->plan->settings.scope);
    json_put(session->run, "subject", subject);
}

static bool restore(void *context, struct error *error) {
    struct session *session = context;
    describe_subject(session);
    return clocks_restore(&session->clocks, session->run, error);
}

static bool record(struct session *session, struct run_outcome *outcome, struct error *error) {
    const struct session_plan *plan = session->plan;
    const struct workload *workload = &session->workload;
    subject_prepare(session->discovery.options.subject,
                    &(struct subject_plan){&plan->command, &workload->environment, plan->server_url,
                                           plan->server_pid, plan->sensors.sysroot});
    describe_subject(session);

    session->folder = plan->folder ? string_copy(plan->folder) : dated_folder();
    session->makes_folder = !os_exists(session->folder);
    const bool *is_only_logged = session->driver.is_only_logged;
    const struct run_plan run_plan = {
        .folder = session->folder,
        .run = session->run,
        .discovery = &session->discovery,
        .scope = &session->scope,

        .program_path = workload->program_path,
        .arguments = &workload->arguments,
        .environment = &workload->environment,
        .line_rules = &workload->live.rules,

        .interval_ns = plan->sensors.interval_ns,
        .idle_ns = plan->idle_ns,
        .timeout_ns = plan->timeout_ns,
        .grace_ns = plan->grace_ns,
        .shows_status = !plan->is_quiet,
        .attachments = &session->attachments,

        .before_closing = restore,
        .context = session,
        .drive = session->driver.drive,
        .drive_context = session->driver.context,
        .is_only_logged = {is_only_logged[0], is_only_logged[1]},
    };
    return record_run(&run_plan, outcome, error);
}

static void print_summary(const struct summary *summary, const char *folder) {
    struct style style = style_of(OS_STDERR);
    struct text out = {0};
    text_add(&out, "\n");
    report_format_named("text")->write(summary, style, &out);
    text_add(&out, "\n");
    style_paragraph(&out, style, BOLD, "Saved", 9, folder);
    if (bench_has_result(summary)) {
        const char *why_no_png = report_format_named("png")->refusal(summary);
        char *files =
            string_format(FILE_CARD_MARKDOWN ", " FILE_CARD_SVG "%s%s", why_no_png ? "; " : ", ",
                          why_no_png ? why_no_png : FILE_CARD_PNG);
        style_paragraph(&out, style, BOLD, "To post", 9, files);
        free(files);
    }

    os_write_all(OS_STDERR, out.data, out.length);
    free(out.data);
}

static bool report(struct session *session, struct error *error) {
    const struct session_plan *plan = session->plan;
    struct analysis analysis = {0};
    bool ok = os_user_borrow(error);
    if (ok && plan->yardstick_path)
        yardstick_after_run(&session->yardstick, session->folder);

    ok = ok && analysis_open(session->folder, &analysis, error);
    if (ok && !plan->is_quiet)
        print_summary(&analysis.summary, session->folder);
    if (ok && plan->yardstick_path)
        yardstick_patch(&session->yardstick, &analysis.summary, plan->is_quiet);
    ok = ok && analysis_save(&analysis, session->folder, plan->redact_line, error);

    os_user_return();
    analysis_free(&analysis);
    return ok;
}

static int measure(struct session *session) {
    struct error error, report_error;
    int exit_code = prepare(session, &error);
    if (exit_code)
        return complain(exit_code, "%s", error.message);
    if (!set_conditions(session, &error))
        return complain(EXIT_RECORDER_FAILED, "%s", error.message);

    // What was recorded before a failure is still reported.
    struct run_outcome outcome;
    bool is_recorded = record(session, &outcome, &error);
    const struct session_driver *driver = &session->driver;
    session->is_discarded = is_recorded && outcome.has_recording && driver->has_no_results &&
                            driver->has_no_results(driver->context);
    if (session->is_discarded)
        return EXIT_FAILED;

    bool is_reported = outcome.has_recording && report(session, &report_error);

    if (!is_recorded)
        return complain(outcome.exit_code, "%s", error.message);

    if (!outcome.has_recording)
        return complain(outcome.exit_code,
                        "the run was stopped before the command started, so nothing was recorded");
    if (!is_reported)
        return complain(EXIT_RECORDER_FAILED, "%s", report_error.message);
    if (session->yardstick.has_failed && outcome.exit_code == 0)
        return EXIT_RECORDER_FAILED;
    return outcome.exit_code;
}

static void discard(const struct session *session) {
    if (os_user_borrow(&(struct error){""})) {
        store_discard(session->folder);
        if (session->makes_folder)
            os_remove_folder(session->folder);
    }
    os_user_return();
}

int session_run(const struct session_plan *plan) {
    struct session session = {plan};
    if (plan->driver)
        session.driver = *plan->driver;

    int exit_code = plan->is_dry_run ? clocks_dry_run(plan) : measure(&session);
    if (session.driver.conclude)
        exit_code = session.driver.conclude(session.driver.context, session.folder, exit_code);
    if (session.is_discarded) // only now, since `conclude` may quote its log
        discard(&session);

    clocks_free(&session.clocks);
    sensors_close(&session.discovery, exit_code);
    workload_free(&session.workload);
    snapshots_free(&session.attachments);
    yardstick_file_free(&session.yardstick.file);
    json_decref(session.run);
    free(session.scope.items);
    free(session.folder);
    return exit_code;
}
