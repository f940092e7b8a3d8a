// Plans the session, which records into a temporary folder.
#include "selftest/selftest.h"

#include <stdlib.h>
#include <uv.h>

#include "devices/load.h"
#include "os/file.h"
#include "os/supervisor.h"
#include "os/terminal.h"
#include "recording/writer.h"
#include "report/self_test.h"
#include "selftest/capture.h"
#include "selftest/pattern.h"
#include "session/output.h"
#include "session/session.h"

static const int64_t PATTERN_NS = 20 * SECOND, BASELINE_NS = 3 * SECOND, INTERVAL_NS = 5 * MS;

struct selftest {
    const struct selftest_plan *plan;
    char *folder; // a template until `prepare`
    bool has_folder, was_recorded;
    struct sys_copy copy;
};

// The sensors are open by now, and root has been given up.
static bool prepare(void *context, struct workload *workload, json_t *run, struct error *error) {
    struct selftest *self = context;
    (void)workload, (void)run;
    sys_copy_stop();
    if (self->plan->capture_path && !capture_check(self->plan->capture_path, error))
        return false;

    int status = os_make_unique_folder(self->folder);
    self->has_folder = status == 0;
    return status == 0 || FAIL(error, "cannot create %s: %s", self->folder, os_error_text(status));
}

static int drive(void *context, struct driver *driver) {
    const struct selftest *self = context;
    int64_t duration_ns = self->plan->duration_ns ? self->plan->duration_ns : PATTERN_NS;
    if (!driver_has_rails(driver)) {
        driver_finish(driver);
        return 0;
    }

    complain(0, "loading every CPU on and off for %s", show_seconds(seconds_of(duration_ns)).text);
    return pattern_drive(driver, duration_ns);
}

// The session's own report is not wanted.
static bool has_no_results(void *context) {
    struct selftest *self = context;
    self->was_recorded = true;
    return true;
}

static int show(const struct self_test *test, bool is_json) {
    struct text out = {0};
    if (is_json)
        self_test_json(test, &out);
    else
        self_test_text(test, style_of(OS_STDOUT), &out);
    return deliver(&out, NULL);
}

static bool has_run_well(const struct recording *recording, struct error *error) {
    if (supervisor_end_signal())
        return FAIL(error, "the test was interrupted");
    bool has_timed_out = json_true_at(json_object_get(recording->run, "exit"), "timed_out");
    return recording->exit_code == 0 || has_timed_out ||
           FAIL(error, "the load failed with exit code %.0f", recording->exit_code);
}

static bool save_capture(struct selftest *self, struct recording *recording,
                         const struct self_test *test, struct error *error) {
    const char *path = self->plan->capture_path;
    store_discard(self->folder);
    if (!capture_save(path, &self->copy, recording, test, self->folder, error))
        return false;

    complain(0, "saved %s; `tar -tzf` lists what is in it", path);
    return true;
}

static int judge(struct selftest *self) {
    struct error error;
    struct recording recording;
    struct self_test test = {0};
    bool ok = recording_load(self->folder, &recording, &error) &&
              has_run_well(&recording, &error) && self_test_judge(&recording, &test, &error);
    int exit_code = ok ? show(&test, self->plan->is_json) : 0;
    ok = ok && (!self->plan->capture_path || save_capture(self, &recording, &test, &error));

    self_test_free(&test);
    recording_free(&recording);
    return ok ? exit_code : complain(EXIT_FAILED, "%s", error.message);
}

static int conclude(void *context, const char *folder, int exit_code) {
    struct selftest *self = context;
    (void)folder;
    sys_copy_stop();
    exit_code = self->was_recorded ? judge(self) : EXIT_FAILED;
    if (self->has_folder) {
        store_discard(self->folder);
        os_remove_folder(self->folder);
    }
    return exit_code;
}

int selftest_run(const struct selftest_plan *plan) {
    char temporary[1024] = ".";
    uv_os_tmpdir(temporary, &(size_t){sizeof temporary});
    struct selftest self = {plan, string_format("%s/infermeter-XXXXXX", temporary)};
    bool has_command = plan->command.count > 0;

    const struct session_driver driver = {prepare,
                                          has_command ? NULL : drive,
                                          conclude,
                                          &self,
                                          .is_only_logged[STREAM_STDOUT] = true,
                                          .has_no_results = has_no_results};
    struct session_plan session = {SESSION_DEFAULTS, .command = plan->command, .driver = &driver,
                                   .folder = self.folder, .is_quiet = !has_command};
    session.sensors = plan->sensors;
    session.sensors.interval_ns = INTERVAL_NS;
    session.idle_ns = has_command ? BASELINE_NS : 0;
    session.timeout_ns = has_command ? plan->duration_ns : 0;

    if (plan->capture_path)
        sys_copy_start(&self.copy, plan->sensors.sysroot);
    int exit_code = session_run(&session);
    sys_copy_free(&self.copy);
    free(self.folder);
    return exit_code;
}

int selftest_replay(const char *folder, bool is_json) {
    struct error error;
    struct recording recording;
    struct self_test test = {0};
    bool ok =
        recording_load(folder, &recording, &error) && self_test_judge(&recording, &test, &error);
    int exit_code = ok ? show(&test, is_json) : complain(EXIT_FAILED, "%s", error.message);

    self_test_free(&test);
    recording_free(&recording);
    return exit_code;
}
