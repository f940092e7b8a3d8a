#include "subject/subject.h"

#include <math.h>
#include <stdlib.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"
#include "subject/external.h"

struct subject {
    uv_mutex_t lock;
    struct subject_plan plan;
    struct os_tree *own;
    struct external external;
    const char *found_by;
    bool has_client; // the command is one, or has run one
    bool own_has_run, own_has_ended, own_is_foreign;
    struct pids changed; // kept, so that a reading allocates nothing

    // Scans take milliseconds, which must not delay a reading.
    uv_thread_t thread;
    uv_cond_t wake;
    bool has_thread, must_stop;

    struct writer *writer; // once the measured time has started
    int64_t origin_ns, prepared_ns, start_ns;
    double idle_cpus;
    double peak_bytes, highest_possible_bytes;
    int changes; // of the external process, when those two were started
    bool lacks_reads;
    struct reported { // what the last event was about
        enum external_state state;
        int pid, why_missing, omission;
        bool has_client;
    } reported;
};

enum omission { OMITS_NOTHING, OMITS_READS, OMITS_TOTALS, OMITS_MEMORY };

// Where shared pages are hidden, memory is withheld if the true peak could be higher by more than a
// tenth and this much. A script and its interpreter always leave a few MiB in doubt.
static const double SMALL_DOUBT_BYTES = 32 * MIB;

struct subject *subject_create(struct os_tree *own) {
    struct subject *subject = alloc_zeroed(1, sizeof *subject);
    uv_mutex_init(&subject->lock);
    uv_cond_init(&subject->wake);
    subject->own = own;
    subject->found_by = "command";
    return subject;
}

// Holds the lock only for the cheap half.
static void scan(struct subject *subject) {
    int port = subject->external.port;
    int64_t search_began_ns = subject->external.search_began_ns, cpu_ns = os_thread_cpu_ns();
    uv_mutex_unlock(&subject->lock);
    struct machine_view view = view_take(port);
    uv_mutex_lock(&subject->lock);
    if (subject->external.search_began_ns == search_began_ns && !subject->own_has_ended)
        external_scan(&subject->external, &view, os_thread_cpu_ns() - cpu_ns);
    view_free(&view);
}

static void run_scans(void *argument) {
    struct subject *subject = argument;
    uv_mutex_lock(&subject->lock);
    while (!subject->must_stop) {
        int64_t due_ns = external_due_ns(&subject->external), now_ns = os_now_ns();
        if (due_ns == INT64_MAX || subject->own_has_ended)
            uv_cond_wait(&subject->wake, &subject->lock);
        else if (due_ns > now_ns)
            uv_cond_timedwait(&subject->wake, &subject->lock, (uint64_t)(due_ns - now_ns));
        else
            scan(subject);
    }
    uv_mutex_unlock(&subject->lock);
}

static void wake_thread_if_due(struct subject *subject) {
    if (external_due_ns(&subject->external) > os_now_ns())
        return;
    if (!subject->has_thread)
        subject->has_thread = uv_thread_create(&subject->thread, run_scans, subject) == 0;
    uv_cond_signal(&subject->wake);
}

// An engine that we start ourselves is the server, and looking for it would disturb its load.
static bool starts_engine(const struct strings *command) {
    return command->count && listener_of("", command).role == LISTENER_ENGINE;
}

void subject_prepare(struct subject *subject, const struct subject_plan *plan) {
    struct external *external = &subject->external;
    const struct client client = client_of_command(plan->command, plan->environment);
    subject->plan = *plan;
    subject->has_client = client.kind != CLIENT_NONE;
    external->sysroot = plan->sysroot;
    external->is_lasting = plan->is_lasting;
    external->own = plan->command->count && !subject->has_client ? subject->own : NULL;
    os_process_ids(&external->preexisting);

    if (plan->pid) {
        subject->found_by = "pid";
        external_take_pid(external, plan->pid);
    } else if (plan->url && (subject->has_client || !starts_engine(plan->command))) {
        const struct client address = client_of_url(plan->url, "--url");
        subject->found_by = "port";
        if (client.kind == CLIENT_CONTAINER || client.kind == CLIENT_REMOTE)
            external_search(external, &client, 0, plan->command);
        external_search(external, &address, 0, NULL);
    } else if (subject->has_client) {
        subject->found_by = "client";
        external_search(external, &client, 0, plan->command);
    }

    uv_mutex_lock(&subject->lock);
    if (external_due_ns(external) != INT64_MAX)
        scan(subject);
    uv_mutex_unlock(&subject->lock);
    subject->prepared_ns = os_now_ns();
}

// A server that we start is our command even if it never listens, or runs behind sudo.
static bool is_taken_for_own(const struct subject *subject) {
    const struct external *external = &subject->external;
    return external->own && !subject->has_client && external->state == EXTERNAL_MISSING &&
           (external->why_missing == SERVER_NOT_LISTENING ||
            (external->why_missing == SERVER_HIDDEN && subject->own_is_foreign));
}

// Missing half a second, or a twentieth of the run, makes little difference to the totals.
static bool was_found_late(const struct subject *subject) {
    return subject->external.missed_ns > max_ns(SECOND / 2, (os_now_ns() - subject->start_ns) / 20);
}

// The gravest one.
static enum omission find_omission(const struct subject *subject) {
    if (subject->highest_possible_bytes > 1.1 * subject->peak_bytes + SMALL_DOUBT_BYTES)
        return OMITS_MEMORY;
    if (was_found_late(subject))
        return OMITS_TOTALS;
    return subject->lacks_reads ? OMITS_READS : OMITS_NOTHING;
}

static void describe_omission(const struct subject *subject, enum omission omission, json_t *json) {
    static const char *const texts[][2] = {
        [OMITS_READS] = {"The server belongs to another user, whose reads are hidden",
                         "run infermeter as an administrator; under sudo, add --as-root"},
        [OMITS_TOTALS] = {"The server was found only after it had begun to work",
                          "give its process id to infermeter soak with --pid"},
        [OMITS_MEMORY] = {"Several processes hold much memory, and the system does not tell us "
                          "how much of it they share",
                          "on Linux, use sudo with --as-root; or give the id of one of them to "
                          "infermeter soak with --pid"}};

    json_put(json, "lacks_memory", json_boolean(omission == OMITS_MEMORY));
    json_put(json, "lacks_totals", json_boolean(was_found_late(subject)));
    json_put_text(json, "reason", texts[omission][0]);
    json_put_text(json, "fix", texts[omission][1]);
}

static json_t *describe(const struct subject *subject) {
    const struct external *external = &subject->external;
    json_t *json = json_object();
    json_put_text(json, "kind", "tree");
    json_put_text(json, "found_by", subject->found_by);
    if (find_omission(subject) != OMITS_NOTHING)
        describe_omission(subject, find_omission(subject), json);
    if (external->state != EXTERNAL_NOT_NEEDED && !is_taken_for_own(subject))
        external_describe(external, json);
    if (subject->idle_cpus > 0)
        json_put_number(json, "idle_cpus", subject->idle_cpus);
    if (external->changed_ns && subject->writer)
        json_put_number(json, "since_ns", (double)(external->changed_ns - subject->origin_ns));
    return json;
}

json_t *subject_to_json(struct subject *subject) {
    uv_mutex_lock(&subject->lock);
    json_t *json = describe(subject);
    uv_mutex_unlock(&subject->lock);
    return json;
}

// A recording that is killed has only its events to tell what became of the subject.
static void report_changes(struct subject *subject) {
    const struct external *external = &subject->external;
    const struct reported now = {external->state, external->pid, (int)external->why_missing,
                                 (int)find_omission(subject), subject->has_client};
    const struct reported *then = &subject->reported;
    if (now.state != then->state || now.pid != then->pid || now.why_missing != then->why_missing ||
        now.omission != then->omission || now.has_client != then->has_client)
        writer_add_event(subject->writer, os_now_ns() - subject->origin_ns, "subject",
                         json_pack("{s:o}", "subject", describe(subject)));
    subject->reported = now;
}

void subject_start(struct subject *subject, struct writer *writer, int64_t origin_ns) {
    struct external *external = &subject->external;
    struct os_tree_usage idle;
    uv_mutex_lock(&subject->lock);
    if (external->tree && os_tree_read(external->tree, &idle))
        subject->idle_cpus = idle.cpu_s / seconds_of(os_now_ns() - subject->prepared_ns);

    external_restart(external);
    subject->writer = writer;
    subject->origin_ns = origin_ns;
    subject->start_ns = os_now_ns();
    wake_thread_if_due(subject);
    uv_mutex_unlock(&subject->lock);
}

static void search_for_client(struct subject *subject, int pid, const struct strings *arguments) {
    struct strings environment = {0};
    bool is_known = os_process_environment(pid, &environment);
    const struct client client =
        client_of_process(arguments, is_known ? &environment : subject->plan.environment);
    strings_free(&environment);
    if (subject->plan.url && client.kind == CLIENT_SERVER) // a soak's own address is the one meant
        return;

    subject->has_client = true;
    subject->found_by = subject->plan.url ? "port" : "client";
    external_search(&subject->external, &client, pid, arguments);
}

// A script may run a client, whose server then takes its place. Returns whether there was one.
static bool replace_clients(struct subject *subject, struct os_tree *tree) {
    bool has_client = false;
    subject->changed.count = 0;
    os_tree_list_changed(tree, &subject->changed);
    for (size_t i = 0; i < subject->changed.count; i++) {
        int pid = subject->changed.items[i];
        struct strings arguments = os_process_arguments(pid);

        bool is_client = client_of_process(&arguments, &(struct strings){0}).kind != CLIENT_NONE;
        if (is_client)
            os_tree_leave_out(tree, pid);
        if (is_client && tree == subject->own)
            search_for_client(subject, pid, &arguments);
        has_client |= is_client;
        strings_free(&arguments);
    }
    return has_client;
}

static bool read_tree(struct subject *subject, struct os_tree *tree, struct os_tree_usage *usage) {
    if (!tree || !os_tree_read(tree, usage))
        return false;
    struct os_tree_usage again;
    bool may_hold_client = tree != subject->own || subject->external.own;
    if (may_hold_client && replace_clients(subject, tree) && os_tree_read(tree, &again))
        *usage = again;
    return true;
}

static void add_usage(struct os_tree_usage *sum, const struct os_tree_usage *more) {
    os_tree_add_totals(sum, more);
    if (more->count == 0)
        return;
    if (sum->count == 0)
        sum->rss_bytes = sum->rss_anon_bytes = sum->rss_file_bytes = sum->rss_shared_bytes = 0;
    os_tree_add_memory(sum, more);
}

static void note_exit(struct subject *subject) {
    if (subject->plan.is_lasting && subject->plan.url) {
        const struct client address = client_of_url(subject->plan.url, "--url");
        external_start_over(&subject->external, &address);
    } else {
        external_note_exit(&subject->external);
    }
}

int subject_find_server(struct subject *subject) {
    struct external *external = &subject->external;
    uv_mutex_lock(&subject->lock);
    if (external->pid && !os_process_is_running(external->pid))
        note_exit(subject);
    if (external->state == EXTERNAL_MISSING)
        scan(subject);

    int pid = external->pid;
    uv_mutex_unlock(&subject->lock);
    return pid;
}

static bool read_usage(struct subject *subject, struct os_tree_usage *usage) {
    struct external *external = &subject->external;
    struct os_tree_usage own, outside;
    bool has_own = read_tree(subject, subject->own, &own);
    subject->own_has_ended = subject->own_has_run && !has_own;
    if (subject->own_has_ended)
        return false;
    subject->own_has_run |= has_own;
    subject->own_is_foreign |= has_own && own.is_foreign;

    if (subject->changes != external->changes)
        subject->peak_bytes = subject->highest_possible_bytes = 0;
    subject->changes = external->changes;
    bool has_outside = read_tree(subject, external->tree, &outside);
    if (has_outside && outside.count == 0)
        note_exit(subject);
    wake_thread_if_due(subject);
    subject->lacks_reads = has_outside && outside.is_foreign;

    has_own &= external->own != NULL;
    if (has_own || has_outside)
        *usage = has_outside ? outside : own;
    if (has_own && has_outside)
        add_usage(usage, &own);
    return has_own || has_outside;
}

bool subject_read(struct subject *subject, struct os_tree_usage *usage) {
    uv_mutex_lock(&subject->lock);
    bool has_reading = subject->start_ns && read_usage(subject, usage);
    if (has_reading) {
        subject->peak_bytes = fmax(subject->peak_bytes, usage->rss_bytes);
        subject->highest_possible_bytes =
            fmax(subject->highest_possible_bytes, usage->rss_bytes + usage->rss_doubt_bytes);
    }

    if (subject->writer)
        report_changes(subject);
    uv_mutex_unlock(&subject->lock);
    return has_reading;
}

bool subject_list(struct subject *subject, struct pids *pids) {
    uv_mutex_lock(&subject->lock);
    bool has_started = subject->writer;
    if (has_started && subject->external.own)
        os_tree_list(subject->external.own, pids);
    if (has_started && subject->external.tree)
        os_tree_list(subject->external.tree, pids);
    uv_mutex_unlock(&subject->lock);
    return has_started;
}

bool subject_contains(struct subject *subject, int pid) {
    uv_mutex_lock(&subject->lock);
    const struct external *external = &subject->external;
    bool is_member = (external->own && os_tree_contains(external->own, pid)) ||
                     (external->tree && os_tree_contains(external->tree, pid));
    uv_mutex_unlock(&subject->lock);
    return is_member;
}

void subject_free(struct subject *subject) {
    if (!subject)
        return;
    uv_mutex_lock(&subject->lock);
    subject->must_stop = true;
    uv_cond_signal(&subject->wake);
    uv_mutex_unlock(&subject->lock);
    if (subject->has_thread)
        uv_thread_join(&subject->thread);

    external_free(&subject->external);
    free(subject->changed.items);
    uv_cond_destroy(&subject->wake);
    uv_mutex_destroy(&subject->lock);
    free(subject);
}
