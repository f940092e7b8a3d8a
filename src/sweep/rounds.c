// Makes a sweep's runs. Each is a new infermeter process, so that its peaks, its root and its
// signals are its own.
#include <stdlib.h>

#include "os/file.h"
#include "os/user.h"
#include "recording/format.h"
#include "recording/keys.h"
#include "session/child_run.h"
#include "session/output.h"
#include "sweep/sweep.h"

enum { SHOWN_LINES = 4, MOST_SHOWN_LINES = 16 };

// Ends the error's message with the way to go on, and is false.
static bool advise_resuming(const struct sweep_plan *plan, struct error *error) {
    if (plan->models)
        return FAIL(error, "%s. To go on, repeat the command with `--resume -o %s`", error->message,
                    plan->folder);
    return FAIL(error, "%s. To go on, repeat the command as `infermeter sweep --resume ...`",
                error->message);
}

// Ours go first, so that the user's own --label wins.
static void make_arguments(const struct sweep *sweep, size_t arm, const char *path,
                           struct strings *arguments) {
    struct strings command = {0};
    if (sweep->plan->models)
        models_spell_run(sweep, arm, &command);
    else
        sweep_arm_command(sweep->plan, arm, &command);

    strings_add(arguments, command.items[0]);
    strings_add(arguments, "--quiet");
    strings_add_owned(arguments, string_format("--output=%s", path));

    const char *name;
    json_t *value;
    json_object_foreach (json_array_get(sweep->ledger.arms, arm), name, value)
        strings_add_owned(arguments, string_format("--arm=%s=%s", name, json_string_value(value)));

    for (size_t i = 1; i < command.count; i++)
        strings_add(arguments, command.items[i]);
    strings_free(&command);
}

static void show_progress(void *sweep, double elapsed_s) {
    progress_show(sweep, elapsed_s);
}

static bool execute(struct sweep *sweep, struct attempt *attempt, const char *path,
                    struct error *error) {
    struct strings arguments = {0};
    make_arguments(sweep, attempt->arm, path, &arguments);
    struct child_run run = {&arguments, sweep->log_fd, sweep->lock_fd,
                            .on_wait = sweep->plan->is_quiet ? NULL : show_progress,
                            .context = sweep};
    bool ok = child_run(&run, error);
    strings_free(&arguments);
    if (!ok)
        return false;

    if (!sweep->plan->is_quiet)
        progress_clear();
    attempt->wall_s = run.wall_s;
    attempt->exit_code = run.exit_code;
    return true;
}

// The last few lines are shown, or more if they follow a message of the run's own.
static size_t first_shown(const struct strings *lines) {
    for (size_t i = 0; i + SHOWN_LINES < lines->count; i++)
        if (i + MOST_SHOWN_LINES >= lines->count && string_starts(lines->items[i], MESSAGE_PREFIX))
            return i;
    return lines->count > SHOWN_LINES ? lines->count - SHOWN_LINES : 0;
}

// The run's last message of its own, but for one that only leads into a server's output.
static const char *find_reason(const struct strings *lines) {
    for (size_t i = lines->count; i-- > 0;)
        if (string_starts(lines->items[i], MESSAGE_PREFIX) && !string_ends(lines->items[i], ":"))
            return string_after(lines->items[i], MESSAGE_PREFIX);
    return NULL;
}

static void judge_failure(struct attempt *attempt, const char *path, const struct strings *lines) {
    char *run_json = string_format("%s/" FILE_RUN, path);
    attempt->state = os_exists(run_json) ? ATTEMPT_FAILED : ATTEMPT_REFUSED;
    free(run_json);

    if (attempt->state == ATTEMPT_REFUSED && find_reason(lines))
        attempt->reason = keys_mask(find_reason(lines));
    if (attempt->reason && !child_find_message(lines, "the server's output")) {
        complain(0, "%s did not start: %s", path, attempt->reason);
        return;
    }

    struct text output = {0};
    text_add(&output, lines->count ? ", after this output:" : "");
    for (size_t i = first_shown(lines); i < lines->count; i++)
        text_addf(&output, "\n%.300s", lines->items[i]);
    complain(0, "%s failed with exit code %.0f%s", path, attempt->exit_code, output.data);
    free(output.data);
}

// False if the run could not write. A full disk says nothing about the arm, and would spoil the
// later runs too.
static bool judge(const struct sweep *sweep, struct attempt *attempt, const char *path,
                  struct error *error) {
    struct strings lines = {0};
    if (attempt->exit_code != 0)
        child_read_last_lines(sweep->log_fd, &lines);
    const char *write_error = child_find_message(&lines, "cannot write ");

    if (child_was_interrupted() || write_error)
        attempt->state = ATTEMPT_INTERRUPTED;
    else if (attempt->exit_code == 0)
        attempt->state = ATTEMPT_DONE;
    else
        judge_failure(attempt, path, &lines);

    if (write_error)
        error_set(error, "%s", write_error);
    bool ok = !write_error || advise_resuming(sweep->plan, error);
    strings_free(&lines);
    return ok;
}

// The number keeps folders apart on any file system, and the rest only helps the eye.
static char *name_run_folder(const struct sweep *sweep, size_t arm, size_t round) {
    char *name = arm_name_of(json_array_get(sweep->ledger.arms, arm));
    char *slug = string_slug(*name ? name : "runs", '-');
    char *folder = string_format("%zu-%s/round-%zu", arm + 1, slug, round);
    free(slug);
    free(name);
    return folder;
}

static bool run_once(struct sweep *sweep, size_t arm, size_t round, struct error *error) {
    const char *folder = sweep->plan->folder;
    char *name = name_run_folder(sweep, arm, round), *path = string_format("%s/%s", folder, name);
    bool ok = folder_make_room(sweep, name, error);
    ARRAY_PUSH(&sweep->ledger.attempts,
               (struct attempt){arm, round, ATTEMPT_RUNNING, name, NAN, NAN});
    struct attempt *attempt = ARRAY_LAST(&sweep->ledger.attempts);
    ok = ok && ledger_write(folder, &sweep->ledger, error);

    // The files are the user's, but under sudo the run must start as root to open its sensors.
    os_user_return();
    ok = ok && execute(sweep, attempt, path, error);
    ok = os_user_borrow(error) && ok;

    bool could_write = ok && judge(sweep, attempt, path, error);
    free(path);
    return ok && ledger_write(folder, &sweep->ledger, error) && could_write;
}

static bool skip_run(struct sweep *sweep, size_t arm, size_t round, struct error *error) {
    ARRAY_PUSH(&sweep->ledger.attempts,
               (struct attempt){arm, round, ATTEMPT_REFUSED, name_run_folder(sweep, arm, round),
                                NAN, NAN, string_copy("its first run failed")});
    return ledger_write(sweep->plan->folder, &sweep->ledger, error);
}

static bool take_turn(struct sweep *sweep, size_t arm, size_t round, struct error *error) {
    if (child_was_interrupted())
        return true;
    return models_has_given_up(sweep, arm) ? skip_run(sweep, arm, round, error)
                                           : run_once(sweep, arm, round, error);
}

static bool is_made(const struct ledger *ledger, size_t arm, size_t round) {
    for (size_t i = 0; i < ledger->attempts.count; i++) {
        const struct attempt *attempt = &ledger->attempts.items[i];
        if (attempt->arm == arm && attempt->round == round && attempt_has_ended(attempt))
            return true;
    }
    return false;
}

static bool check_can_go_on(const struct sweep *sweep, struct error *error) {
    const struct ledger *ledger = &sweep->ledger;
    size_t recorded = ledger_count(ledger, ATTEMPT_DONE) + ledger_count(ledger, ATTEMPT_FAILED);
    if (child_was_interrupted()) {
        error_set(error, "stopped after %zu of %zu runs", recorded, ledger_planned(ledger));
        return advise_resuming(sweep->plan, error);
    }
    if (recorded == 0 && ledger_count(ledger, ATTEMPT_REFUSED) == sweep->plan->arm_count)
        return FAIL(error, "no run of the first round could start, so the %s stops",
                    sweep->plan->models ? "bench" : "sweep");
    return true;
}

bool rounds_run(struct sweep *sweep, struct error *error) {
    if (!child_prepare(error))
        return false;

    const struct sweep_plan *plan = sweep->plan;
    size_t *order = sweep_order(plan->arm_count, (size_t)plan->rounds, (uint64_t)plan->seed);
    if (plan->models)
        models_put_first_as_typed(plan, order);

    sweep->resumed_attempts = sweep->ledger.attempts.count;
    bool ok = true;
    for (size_t i = 0; ok && i < ledger_planned(&sweep->ledger); i++) {
        size_t round = i / plan->arm_count + 1;
        if (!is_made(&sweep->ledger, order[i], round))
            ok = take_turn(sweep, order[i], round, error) && check_can_go_on(sweep, error);
    }

    free(order);
    return ok;
}
