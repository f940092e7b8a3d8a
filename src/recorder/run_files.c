#include "recorder/run_files.h"

#include <stdlib.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/user.h"
#include "recorder/sampler.h"
#include "recording/writer.h"

static void take_snapshots(const struct discovery *discovery, const char *moment,
                           struct snapshots *snapshots) {
    for (size_t i = 0; i < discovery->probes.count; i++)
        if (discovery->probes.items[i]->snapshot)
            discovery->probes.items[i]->snapshot(discovery->probes.items[i], moment, snapshots);
}

// Also empties the list.
static void save_snapshots(struct writer *writer, struct snapshots *snapshots) {
    for (size_t i = 0; writer && i < snapshots->count; i++) {
        const struct snapshot *snapshot = &snapshots->items[i];
        char *name = string_format("raw/%s", snapshot->name);
        writer_save(writer, name, snapshot->content.data, snapshot->content.length);
        free(name);
    }
    snapshots_free(snapshots);
}

static bool create(struct run_files *files, const struct run_plan *plan, struct error *error) {
    files->made_folder = !os_exists(plan->folder);
    files->writer = writer_create(plan->folder, plan->run, error);
    if (!files->writer)
        return false;

    size_t count = plan->discovery->probes.count;
    files->tables = alloc_zeroed(count, sizeof(struct table_writer *));
    for (size_t i = 0; i < count; i++) {
        struct probe *probe = plan->discovery->probes.items[i];
        probe->log = probe->log_name ? writer_add_log(files->writer, probe->log_name) : NULL;
        files->tables[i] =
            writer_add_table(files->writer, probe->name,
                             sampler_period_ns(probe, plan->interval_ns), &probe->channels);
    }

    files->logs[STREAM_STDOUT] = writer_add_log(files->writer, "stdout.log");
    files->logs[STREAM_STDERR] = writer_add_log(files->writer, "stderr.log");
    files->origin_ns = os_now_ns();
    json_put_text(plan->run, "start_utc", show_utc(os_wall_ns()).text);
    json_put(plan->run, "missing", absences_to_json(&plan->discovery->absences));
    return writer_start(files->writer, error);
}

bool run_files_open(struct run_files *files, const struct run_plan *plan, struct error *error) {
    struct snapshots before = {0};
    take_snapshots(plan->discovery, "before", &before);
    bool ok = os_user_borrow(error) && create(files, plan, error);
    save_snapshots(files->writer, &before);
    save_snapshots(files->writer, plan->attachments);
    os_user_return();
    return ok && writer_flush(files->writer, error);
}

void run_files_store_row(void *context, size_t probe_index, int64_t t_ns, const double *values) {
    const struct run_files *files = context;
    writer_add_row(files->tables[probe_index], t_ns, values);
}

bool run_files_close(struct run_files *files, const struct run_plan *plan, struct error *error) {
    struct snapshots after = {0};
    take_snapshots(plan->discovery, "after", &after);
    struct error last_step;
    bool has_ended_well = plan->before_closing(plan->context, &last_step);
    bool ok = os_user_borrow(error);
    save_snapshots(ok ? files->writer : NULL, &after);
    ok = ok && writer_finish(files->writer, error);
    os_user_return();
    return has_ended_well ? ok : FAIL(error, "%s", last_step.message);
}

void run_files_free(struct run_files *files, const struct run_plan *plan, bool was_refused) {
    if (!discovery_is_stuck(plan->discovery)) // or a stuck probe could still reach its log
        writer_free(files->writer);
    free(files->tables);
    if (!was_refused || !files->writer) // without a writer, the folder may be another run's
        return;

    if (os_user_borrow(&(struct error){""})) {
        store_discard(plan->folder);
        if (files->made_folder)
            os_remove_folder(plan->folder);
    }
    os_user_return();
}
