// The watch's own thread: it starts the parts, closes a tick at each interval, and saves it.
#include "watch/watch.h"

#include <stdlib.h>
#include <time.h>

#include "os/clock.h"
#include "os/supervisor.h"
#include "os/terminal.h"
#include "recording/watch/folder.h"
#include "session/output.h"
#include "session/steps.h"
#include "session/watch_report.h"
#include "watch/description.h"
#include "watch/rail_choice.h"
#include "watch/services.h"
#include "watch/view.h"

#define DEFAULT_FOLDER "infermeter-watch"

// So a power cut loses no more than this.
static const int64_t SYNC_NS = 5 * SECOND;
// Waking this late means that we were stopped, or the machine slept. A disk may hold us up for
// longer, but not for minutes.
static const int64_t PAUSE_NS = 5 * SECOND, LONGEST_TICK_NS = 120 * SECOND;

struct watch {
    const struct watch_plan *plan;
    const char *path;
    struct discovery discovery;
    struct endpoint endpoint;
    struct watch_folder *folder;
    struct live *live;
    struct meter *meter;
    struct poller *poller;
    struct services *services;
    struct view *view;

    int64_t origin_ns;
    int64_t closed_ns, synced_ns; // when the last tick ended, and the files were last made to last
    bool is_new;                  // the folder
    bool must_describe, is_saving;
    struct error save_error;
    bool sums_wall; // because the server is on another machine
};

static int64_t local_day(int64_t unix_ms) {
    const struct tm *date = localtime(&(time_t){(time_t)(unix_ms / 1000)});
    return date ? (date->tm_year + 1900) * 10000 + (date->tm_mon + 1) * 100 + date->tm_mday : 0;
}

// This machine's sensors say nothing of a server on another.
static bool is_server_unmetered(const struct watch *watch) {
    const struct session_plan *session = &watch->plan->session;
    if (!session->server_url || session->settings.scope.count || watch->sums_wall)
        return false;

    json_t *subject = subject_to_json(watch->discovery.options.subject);
    bool is_remote = json_text_at(subject, "remote_through");
    json_decref(subject);
    return is_remote;
}

static void hear_server(struct watch *watch, struct tick *tick, struct live_snapshot *now) {
    tick->server = NO_ACTIVITY;
    if (!watch->poller) {
        tick->server.is_unloaded = meter_has_lost_process(watch->meter);
        return;
    }

    if (isnan(tick->cpu_s) &&
        is_server_unmetered(watch)) // a tunnel may have opened since the start
        tick->energy_mj = NAN;

    struct server_facts facts;
    tick->server = poller_take(watch->poller, &facts);
    if (!facts.token_source && watch->plan->relay_address)
        facts = (struct server_facts){facts.server, "relay", .models = facts.models};
    now->server = facts.server;
    now->models = facts.models;

    json_t *run = description_update(live_history(watch->live)->run, &facts);
    if (run)
        live_describe(watch->live, run);
    watch->must_describe |= run != NULL;
}

// A watch outlives a full disk: the totals go on in memory, and the next row that fits has them
// all.
static void save(struct watch *watch, bool must_last) {
    const struct history *history = live_history(watch->live);
    bool was_saving = watch->is_saving;
    watch->is_saving = watch_folder_save(watch->folder, history, must_last, &watch->save_error);
    if (watch->is_saving && watch->must_describe && must_last)
        watch->must_describe =
            !watch_folder_describe(watch->folder, history->run, &watch->save_error);

    if (was_saving && !watch->is_saving && !watch->view)
        complain(0, "%s; counting goes on, and is saved once that is possible",
                 watch->save_error.message);
    if (must_last)
        watch->synced_ns = watch->closed_ns;
}

// Time that was not watched adds no seconds and no joules. Tokens that were made in it still count.
static void close_tick(struct watch *watch, bool was_watched) {
    int64_t now_ns = os_now_ns();
    struct tick tick = {.unix_ms = max_ns(0, os_wall_ns()) / MS};
    struct live_snapshot now = {.is_saving = watch->is_saving};
    meter_take(watch->meter, &tick);
    meter_describe(watch->meter, &now);
    hear_server(watch, &tick, &now);

    if (was_watched && now_ns - watch->closed_ns < LONGEST_TICK_NS)
        tick.duration_ms = max_ns(1, now_ns / MS - watch->closed_ns / MS);
    else
        tick.energy_mj = NAN;
    tick.day = local_day(tick.unix_ms - tick.duration_ms / 2);

    watch->closed_ns = now_ns;
    live_add(watch->live, &tick, &now);
    view_refresh(watch->view);
}

// Late enough in the interval for the sampler and the server to have answered.
static int64_t next_tick_ns(const struct watch *watch) {
    int64_t interval_ns = watch->discovery.options.interval_ns;
    int64_t first_ns = watch->origin_ns + min_ns(interval_ns / 5, 100 * MS);
    return first_ns + ((os_now_ns() + interval_ns / 4 - first_ns) / interval_ns + 1) * interval_ns;
}

static void pause_watch(struct watch *watch) {
    meter_read_and_wait(watch->meter);
    close_tick(watch, true);
    save(watch, true);
    view_show(watch->view, false);
    supervisor_suspend();
    meter_read_and_wait(watch->meter);
    close_tick(watch, false);
}

// Returns whether the watch ran all the while.
static bool wait_until(struct watch *watch, int64_t due_ns) {
    due_ns = max_ns(due_ns, os_now_ns());
    do {
        struct os_event event = supervisor_wait(max_ns(0, due_ns - os_now_ns()));
        if (event.kind == OS_EVENT_STOP) {
            pause_watch(watch);
            due_ns = max_ns(due_ns, os_now_ns());
        }
        if (event.kind != OS_EVENT_NONE)
            view_show(watch->view, true);
    } while (os_now_ns() < due_ns && !supervisor_end_signal());
    return os_now_ns() - due_ns < PAUSE_NS;
}

static void keep_watch(struct watch *watch) {
    int64_t duration_ns = watch->plan->duration_ns;
    int64_t end_ns = duration_ns ? watch->closed_ns + duration_ns : INT64_MAX;
    for (;;) {
        bool was_watched = wait_until(watch, min_ns(next_tick_ns(watch), end_ns));
        bool is_over = supervisor_end_signal() || os_now_ns() >= end_ns;
        if (is_over && was_watched)
            return;

        if (!was_watched)
            meter_read_and_wait(watch->meter);
        close_tick(watch, was_watched);
        int64_t interval_ns = watch->discovery.options.interval_ns;
        save(watch, watch->closed_ns + interval_ns / 2 - watch->synced_ns >= SYNC_NS);
    }
}

static bool open_sensors(struct watch *watch, struct error *error) {
    static const struct strings nothing;
    const struct session_plan *session = &watch->plan->session;
    struct source_options *options = &watch->discovery.options;
    *options = session->sensors;
    options->models = &nothing;
    options->tree = os_tree_create();
    if (session->server_url || session->server_pid)
        options->subject = subject_create(options->tree);

    if (!sensors_open(&watch->discovery, false, error))
        return false;
    if (options->subject)
        subject_prepare(options->subject,
                        &(struct subject_plan){&nothing, &nothing, session->server_url,
                                               session->server_pid, options->sysroot,
                                               .is_lasting = true});
    return true;
}

static void drop_rails(struct watch *watch, struct rail_choice *choice) {
    rail_choice_free(choice);
    discovery_add_absence(&watch->discovery, COMPONENT_SYSTEM, "the server's energy",
                          "the server is on another machine",
                          "run the watch there, or measure it at the wall with --meter");
}

static bool choose_rails(struct watch *watch, const json_t *earlier, struct rail_choice *choice,
                         struct error *error) {
    const struct session_plan *session = &watch->plan->session;
    watch->sums_wall = session->sensors.meter_command && is_server_unmetered(watch);
    const struct strings wall = {(char *[]){"wall", NULL}, 1};
    const struct strings *scope = watch->sums_wall ? &wall : &session->settings.scope;

    struct strings earlier_rails = {0};
    description_earlier_rails(earlier, &earlier_rails);
    bool ok =
        (!session->requirements.count || sensors_require_energy(&watch->discovery, scope, error)) &&
        rail_choice_make(&watch->discovery, scope, &earlier_rails, choice, error);

    strings_free(&earlier_rails);
    if (is_server_unmetered(watch))
        drop_rails(watch, choice);
    return ok;
}

static bool open_recording(struct watch *watch, struct rail_choice *choice, struct error *error) {
    struct history history = {0};
    watch->folder = watch_folder_open(watch->path, &history, error);
    watch->live = live_create(&history, watch->plan->relay_address);
    const json_t *earlier = live_history(watch->live)->run;
    if (!watch->folder || !choose_rails(watch, earlier, choice, error))
        return false;

    watch->is_new = !earlier;
    live_describe(watch->live,
                  description_make(watch->plan, &watch->discovery, &choice->rails, earlier));
    watch->is_saving = true;
    return true;
}

static bool start_readings(struct watch *watch, const struct strings *channels,
                           struct error *error) {
    struct source_options *options = &watch->discovery.options;
    if (!discovery_run(&watch->discovery, SOURCE_COMMAND, error))
        return false;

    watch->origin_ns = os_now_ns();
    if (options->subject)
        subject_start(options->subject, NULL, watch->origin_ns);
    watch->meter = meter_start(&watch->discovery, channels, watch->origin_ns, error);
    if (!watch->meter || !watch->plan->session.server_url)
        return watch->meter;

    struct live *relayed = watch->plan->relay_address ? watch->live : NULL;
    watch->poller =
        poller_start(&(struct poller_plan){&watch->endpoint, options->subject, watch->meter,
                                           watch->origin_ns, options->interval_ns, relayed},
                     error);
    return watch->poller;
}

static bool read_address(struct watch *watch, struct error *error) {
    const char *url = watch->plan->session.server_url, *named = watch->plan->session.key_variable;
    return !url || (endpoint_parse(url, &watch->endpoint, error) &&
                    endpoint_set_key(&watch->endpoint, named,
                                     getenv(named ? named : USUAL_KEY_VARIABLE), error));
}

static bool start(struct watch *watch, struct error *error) {
    if (!os_events_open())
        return FAIL(error, "cannot watch for signals: too many open files");

    struct rail_choice choice = {0};
    bool ok = read_address(watch, error) && open_sensors(watch, error) &&
              open_recording(watch, &choice, error) &&
              start_readings(watch, &choice.channels, error);
    rail_choice_free(&choice);
    if (!ok)
        return false;

    meter_read_and_wait(watch->meter);
    close_tick(watch, false);
    return true;
}

// Last, so that a refused start leaves nothing. A folder that is in use can wait for room on the
// disk.
static bool start_saving(struct watch *watch, struct error *error) {
    if (watch->is_new &&
        !watch_folder_describe(watch->folder, live_history(watch->live)->run, error))
        return false;
    watch->must_describe = !watch->is_new;
    save(watch, true);
    return true;
}

static void announce(struct watch *watch) {
    if (watch->plan->session.is_quiet)
        return;
    watch->view = view_start(watch->live, watch->path);
    if (!watch->view)
        complain(0, "watching; `infermeter report %s` gives the days so far", watch->path);
}

static int finish(struct watch *watch) {
    view_stop(watch->view);
    watch->view = NULL;
    services_stop(watch->services);
    watch->services = NULL;
    poller_finish(watch->poller);
    meter_read_and_wait(watch->meter);
    close_tick(watch, true);
    save(watch, true);

    struct error error = watch->save_error;
    struct watch_summary summary = live_summary(watch->live);
    if (!watch->plan->session.is_quiet)
        watch_report_print(&summary, watch->is_saving ? watch->path : NULL);
    bool ok = watch->is_saving && watch_report_save(&summary, watch->path, &error);
    watch_summary_free(&summary);
    return ok ? 0 : complain(EXIT_FAILED, "%s", error.message);
}

static int run(struct watch *watch) {
    struct error error;
    if (start(watch, &error))
        watch->services = services_start(watch->plan, watch->live, &error);
    if (!watch->services || !start_saving(watch, &error))
        return complain(EXIT_FAILED, "%s", error.message);

    announce(watch);
    keep_watch(watch);
    return finish(watch);
}

int watch_run(const struct watch_plan *plan) {
    struct watch watch = {plan, plan->session.folder ? plan->session.folder : DEFAULT_FOLDER};
    int exit_code = run(&watch);

    services_stop(watch.services);
    poller_free(watch.poller);
    meter_stop(watch.meter);
    live_free(watch.live);
    watch_folder_close(watch.folder);
    endpoint_free(&watch.endpoint);
    sensors_close(&watch.discovery, exit_code);
    return exit_code;
}
