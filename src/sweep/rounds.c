#include "sweep/rounds.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/supervisor.h"
#include "os/user.h"
#include "recording/format.h"
#include "recording/keys.h"
#include "sweep/folder.h"
#include "sweep/progress.h"

#define OWN_PREFIX "infermeter: "

#define RESUME_ADVICE "To go on, repeat the command as `infermeter sweep --resume ...`"

enum { SHOWN_LINES = 4, MOST_SHOWN_LINES = 16 };

struct rounds {
    const struct sweep_job *job;
    struct sweep_folder folder;
    char program[4096];
};

// Ours go first, so that the user's own --label wins.
static void make_arguments(const struct rounds *rounds, const struct attempt *attempt,
                           const char *path, struct strings *arguments) {
    struct strings command = {0};
    plan_arm_command(rounds->job->plan, attempt->arm, &command);
    strings_add(arguments, "infermeter");
    strings_add(arguments, command.items[0]);
    strings_add(arguments, "--quiet");
    strings_add_owned(arguments, string_format("--output=%s", path));
    const char *name;
    json_t *value;
    json_object_foreach (json_array_get(rounds->folder.ledger.arms, attempt->arm), name, value)
        strings_add_owned(arguments, string_format("--arm=%s=%s", name, json_string_value(value)));
    for (size_t i = 1; i < command.count; i++)
        strings_add(arguments, command.items[i]);
    strings_free(&command);
}

static void handle_event(int64_t timeout_ns) {
    if (supervisor_wait(timeout_ns).kind == OS_EVENT_STOP)
        supervisor_suspend();
}

static bool was_interrupted(void) {
    while (os_events_are_pending())
        handle_event(0);
    return supervisor_end_signal();
}

static bool execute(struct rounds *rounds, struct attempt *attempt, const char *path,
                    struct error *error) {
    struct strings arguments = {0}, environment = {0};
    make_arguments(rounds, attempt, path, &arguments);
    os_environment(&environment);
    const struct os_launch launch = {
        OS_RECORDER,           rounds->program,       &arguments, &environment, -1,
        rounds->folder.log_fd, rounds->folder.lock_fd};
    struct child *run;
    int64_t began_ns = os_now_ns();
    int status = supervisor_start(&launch, NULL, &run);
    strings_free(&arguments);
    strings_free(&environment);
    if (status < 0)
        return FAIL(error, "cannot run %s: %s", rounds->program, os_error_text(status));

    struct os_exit exit;
    int64_t elapsed_ns = 0;
    do {
        if (rounds->job->shows_progress)
            progress_show(&rounds->folder.ledger, seconds_of(elapsed_ns));
        handle_event(SECOND);
        elapsed_ns = os_now_ns() - began_ns;
    } while (!supervisor_await(run, 0, &exit));
    supervisor_end(run, SECOND);
    if (rounds->job->shows_progress)
        progress_clear();

    attempt->wall_s = seconds_of(os_now_ns() - began_ns);
    attempt->exit_code = exit.code;
    return true;
}

// The run's own last word on why it did not start. The caller frees it.
static char *find_refusal(const struct strings *lines) {
    for (size_t i = lines->count; i-- > 0;) {
        const char *message = string_after(lines->items[i], OWN_PREFIX);
        if (message)
            return keys_mask(message);
    }
    return NULL;
}

// The last few lines, or more if they follow a message of the run's own.
static size_t first_shown(const struct strings *lines) {
    for (size_t i = 0; i + SHOWN_LINES < lines->count; i++)
        if (i + MOST_SHOWN_LINES >= lines->count && string_starts(lines->items[i], OWN_PREFIX))
            return i;
    return lines->count > SHOWN_LINES ? lines->count - SHOWN_LINES : 0;
}

static void report_failure(const struct rounds *rounds, struct attempt *attempt, const char *path) {
    struct strings lines = {0};
    struct text message = {0};
    folder_read_log(&rounds->folder, &lines);
    if (attempt->state == ATTEMPT_REFUSED)
        attempt->reason = find_refusal(&lines);
    if (attempt->reason)
        text_addf(&message, "%s did not start: %s", path, attempt->reason);
    else
        text_addf(&message, "%s failed with exit code %.0f%s", path, attempt->exit_code,
                  lines.count ? ", after this output:" : "");
    for (size_t i = first_shown(&lines); i < lines.count && !attempt->reason; i++)
        text_addf(&message, "\n%.300s", lines.items[i]);
    rounds->job->tell(message.data);
    free(message.data);
    strings_free(&lines);
}

// A full disk says nothing of the arm, and would spoil the later runs too.
static bool check_written(const struct rounds *rounds, struct error *error) {
    struct strings lines = {0};
    folder_read_log(&rounds->folder, &lines);
    bool ok = true;
    for (size_t i = 0; ok && i < lines.count; i++)
        ok = !string_starts(lines.items[i], OWN_PREFIX "cannot write ") ||
             FAIL(error, "%s. " RESUME_ADVICE, lines.items[i] + strlen(OWN_PREFIX));
    strings_free(&lines);
    return ok;
}

static void judge(const struct rounds *rounds, struct attempt *attempt, const char *path,
                  bool is_written) {
    char *run_json = string_format("%s/" FILE_RUN, path);
    attempt->state = was_interrupted() || !is_written ? ATTEMPT_INTERRUPTED
                     : attempt->exit_code == 0        ? ATTEMPT_DONE
                     : os_exists(run_json)            ? ATTEMPT_FAILED
                                                      : ATTEMPT_REFUSED;
    if (attempt->state == ATTEMPT_FAILED || attempt->state == ATTEMPT_REFUSED)
        report_failure(rounds, attempt, path);
    free(run_json);
}

// The files are the user's, but under sudo the run must start as root to open its sensors.
static bool run_once(struct rounds *rounds, size_t arm, size_t round, struct error *error) {
    struct sweep_folder *folder = &rounds->folder;
    char *name = plan_run_folder(rounds->job->plan, arm, round);
    char *path = string_format("%s/%s", folder->path, name);
    bool ok = folder_make_room(folder, name, error);
    ARRAY_PUSH(&folder->ledger.attempts,
               (struct attempt){arm, round, ATTEMPT_RUNNING, name, NAN, NAN});
    struct attempt *attempt = ARRAY_LAST(&folder->ledger.attempts);
    ok = ok && ledger_write(folder->path, &folder->ledger, error);
    os_user_return();
    ok = ok && execute(rounds, attempt, path, error);
    ok = os_user_borrow(error) && ok;
    bool is_written = ok && (attempt->exit_code == 0 || check_written(rounds, error));
    if (ok)
        judge(rounds, attempt, path, is_written);
    free(path);
    return ok && ledger_write(folder->path, &folder->ledger, error) && is_written;
}

static bool is_settled(const struct ledger *ledger, size_t arm, size_t round) {
    for (size_t i = 0; i < ledger->attempts.count; i++) {
        const struct attempt *attempt = &ledger->attempts.items[i];
        if (attempt->arm == arm && attempt->round == round && attempt->state != ATTEMPT_INTERRUPTED)
            return true;
    }
    return false;
}

static bool run_all(struct rounds *rounds, struct error *error) {
    const struct sweep_plan *plan = rounds->job->plan;
    const struct ledger *ledger = &rounds->folder.ledger;
    size_t *order = plan_order(plan->arm_count, plan->rounds, plan->seed);
    bool ok = true;
    for (size_t i = 0; ok && i < plan->arm_count * plan->rounds; i++) {
        size_t round = i / plan->arm_count + 1;
        if (is_settled(ledger, order[i], round))
            continue;
        ok = was_interrupted() || run_once(rounds, order[i], round, error);
        size_t recorded = ledger_count(ledger, ATTEMPT_DONE) + ledger_count(ledger, ATTEMPT_FAILED);
        if (ok && was_interrupted())
            ok = FAIL(error, "stopped after %zu of %zu runs. " RESUME_ADVICE, recorded,
                      ledger_planned(ledger));
        else if (ok && recorded == 0 && ledger_count(ledger, ATTEMPT_REFUSED) == plan->arm_count)
            ok = FAIL(error, "no run of the first round could start, so the sweep stops");
    }
    free(order);
    return ok;
}

bool rounds_run(const struct sweep_job *job, size_t *failed_runs, struct error *error) {
    struct rounds rounds = {.job = job, .folder = {job->folder, .lock_fd = -1, .log_fd = -1}};
    bool ok = os_user_borrow(error) &&
              folder_open(&rounds.folder, job->plan, job->resumes, job->on_wait, error);
    int status = uv_exepath(rounds.program, &(size_t){sizeof rounds.program});
    if (status == 0 && ok && !os_events_open())
        status = UV_EMFILE;
    if (ok && status < 0)
        ok = FAIL(error, "cannot prepare to start the runs: %s", os_error_text(status));
    ok = ok && run_all(&rounds, error);
    *failed_runs = ledger_count(&rounds.folder.ledger, ATTEMPT_FAILED) +
                   ledger_count(&rounds.folder.ledger, ATTEMPT_REFUSED);
    folder_settle(&rounds.folder);
    os_user_return();
    os_signals_reset();

    if (ok)
        job->conclude(job->context);
    if (os_user_borrow(&(struct error){""}))
        folder_close(&rounds.folder);
    os_user_return();
    return ok;
}
