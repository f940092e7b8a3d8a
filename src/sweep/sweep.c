// A sweep from start to end: it takes the folder, runs the rounds and compares them.
#include "sweep/sweep.h"

#include <stdlib.h>

#include "bench/engine.h"
#include "compare/formats/formats.h"
#include "os/file.h"
#include "os/supervisor.h"
#include "os/terminal.h"
#include "os/user.h"
#include "session/analyse.h"
#include "session/comparing.h"
#include "session/output.h"

#define FILE_PAGE "comparison.html"

static bool save(const struct comparison *comparison, const char *name, comparison_writer *write,
                 struct error *error) {
    struct text content = {0};
    write(comparison, STYLE_PLAIN, &content);
    bool ok = save_file(comparison->plan->folders.items[0], name, &content, error);
    free(content.data);
    return ok;
}

static void name_page(const char *folder) {
    struct text out = {0};
    char *page = string_format("%s/" FILE_PAGE, folder);
    text_add(&out, "\n");
    style_paragraph(&out, style_of(OS_STDERR), BOLD, "Saved", 9, page);
    os_write_all(OS_STDERR, out.data, out.length);
    free(page);
    free(out.data);
}

// The page is made from redacted runs, so it has a comparison of its own.
static int compare_runs(const struct sweep *sweep) {
    const struct sweep_plan *plan = sweep->plan;
    struct compare_plan whole_plan = plan->comparison;
    char *baseline = models_baseline(sweep);
    if (baseline)
        whole_plan.baseline = baseline;
    strings_add(&whole_plan.folders, plan->folder);
    struct compare_plan redacted_plan = whole_plan;
    redacted_plan.redact_line = plan->redact_line;

    struct error error;
    struct comparison whole = {0}, redacted = {0};
    bool is_open = os_user_drop_root(&error) && comparison_open(&whole_plan, &whole, &error) &&
                   comparison_open(&redacted_plan, &redacted, &error);
    bool is_saved =
        is_open && save(&whole, "comparison.json", compare_json, &error) &&
        save(&redacted, FILE_PAGE, compare_html, &error) &&
        (!redacted.choice.is_made || save(&redacted, "comparison.svg", compare_svg, &error));

    int exit_code = 0;
    bool redacts = sharing_redacts(SHARING_BY_FORMAT, plan->format);
    if (is_open)
        exit_code = comparison_deliver(redacts ? &redacted : &whole, plan->format, NULL);
    if (!is_saved)
        exit_code = complain(EXIT_FAILED, "%s\nThe runs are saved: see `infermeter compare %s`.",
                             error.message, plan->folder);
    else if (!plan->is_quiet)
        name_page(plan->folder);

    comparison_free(&whole);
    comparison_free(&redacted);
    strings_free(&whole_plan.folders);
    free(baseline);
    return exit_code;
}

// A model that stayed in Ollama's memory would take room from the others.
static bool run_rounds(struct sweep *sweep, struct error *error) {
    const struct sweep_models *models = sweep->plan->models;
    if (!models)
        return rounds_run(sweep, error);

    struct bench_engine ollama = {.plan = models->bench};
    ollama_unload_models(&ollama, models->typed);
    bool ok = rounds_run(sweep, error);
    ollama_reload_models(&ollama);
    bench_engine_free(&ollama);
    return ok;
}

// A bench that was stopped still shows what it has.
static int conclude(const struct sweep *sweep, bool has_finished, const struct error *error) {
    const struct ledger *ledger = &sweep->ledger;
    if (!has_finished) {
        if (sweep->plan->models && supervisor_end_signal() && ledger_count(ledger, ATTEMPT_DONE))
            compare_runs(sweep);
        return complain(EXIT_FAILED, "%s", error->message);
    }

    int exit_code = compare_runs(sweep);
    size_t failed = ledger_count(ledger, ATTEMPT_FAILED) + ledger_count(ledger, ATTEMPT_REFUSED);
    if (exit_code == 0 && failed)
        return complain(EXIT_FAILED, "%zu of %zu runs failed", failed, ledger_planned(ledger));
    return exit_code;
}

int sweep_run(const struct sweep_plan *plan) {
    struct error error;
    if (!supervisor_open(true, &error)) // under sudo, the runs start as root to open their sensors
        return complain(EXIT_FAILED, "%s", error.message);

    struct sweep sweep = {plan, .lock_fd = -1, .log_fd = -1};
    bool ok = os_user_borrow(&error) && folder_open(&sweep, &error) && run_rounds(&sweep, &error);
    if (sweep.ledger.appended) // if this fails, the changes stay in their own file
        ledger_write_whole(plan->folder, &sweep.ledger, &(struct error){""});
    os_user_return();
    os_signals_reset();

    // The folder is still held, so that a sweep which waits for it cannot change it meanwhile.
    int exit_code = conclude(&sweep, ok, &error);

    if (os_user_borrow(&error))
        folder_close(&sweep);
    os_user_return();
    return supervisor_close(exit_code);
}
