// Keeps only those `process` readings that are the subject's.
#include "recording/recording.h"

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "recording/reader.h"

void subject_describe_remote(json_t *subject, const char *through) {
    json_put_text(subject, "kind", "unknown");
    json_put_text(subject, "remote_through", through);
    json_put_text(subject, "reason", "The work ran on another machine");
    json_put_text(subject, "fix", "run infermeter there");
}

static void drop_rows(struct table *table, size_t count) {

    table_unpack(table);
    table->rows -= count;
    memmove(table->t_ns, table->t_ns + count, table->rows * sizeof *table->t_ns);
    for (size_t i = 0; i < table->channels.count; i++)
        memmove(table->columns[i].rest, table->columns[i].rest + count,
                table->rows * sizeof(double));
}

static bool is_withheld(const struct channel *channel, const json_t *subject) {
    bool is_resident = string_starts(channel->name, "process.rss_") &&
                       !string_equal(channel->name, CHANNEL_PROCESS_HIGH_WATER);
    return (is_resident && json_true_at(subject, "lacks_memory")) ||
           (channel->kind == CHANNEL_COUNTER && json_true_at(subject, "lacks_totals"));
}

// Readings from before `since_ns` are those of a proxy, before it was found to be one.
static void clear_table(struct table *table, const json_t *subject, bool is_unknown) {
    double since_ns = is_unknown ? INFINITY : json_number_at(subject, "since_ns");
    size_t early_rows = 0, own_columns = 0;
    while (early_rows < table->rows && (double)table->t_ns[early_rows] < since_ns)
        early_rows++;

    for (size_t i = 0; i < table->channels.count; i++) {
        const struct channel *channel = &table->channels.items[i];
        if (!string_starts(channel->name, "process."))
            continue;

        own_columns++;
        size_t cleared = is_withheld(channel, subject) ? table->rows : early_rows;
        if (cleared && table->columns[i].packed_rows)
            table_unpack(table);
        for (size_t row = 0; row < cleared; row++)
            table->columns[i].rest[row] = NAN;
    }

    if (early_rows && own_columns == table->channels.count)
        drop_rows(table, early_rows);
}

void recording_settle_subject(struct recording *recording) {
    const json_t *subject = json_object_get(recording->run, "subject");

    const char *kind = json_text_at(subject, "kind");
    const json_t *environment = json_object_get(subject, "environment");
    recording->subject = (struct recorded_subject){
        .is_outside = string_equal(kind, "pid") || string_equal(kind, "cgroup"),
        .is_container = string_equal(kind, "cgroup"),
        .is_unknown = string_equal(kind, "unknown"),
        .program = json_text_at(subject, "program"),
        .environment = json_is_object(environment) ? environment : NULL,
        .remote_through = json_text_at(subject, "remote_through"),
        .idle_cpus = fmax(0, json_number_at(subject, "idle_cpus")),
        .reason = json_text_at(subject, "reason"),
        .fix = json_text_at(subject, "fix")};

    for (size_t i = 0; subject && i < recording->tables.count; i++)
        clear_table(&recording->tables.items[i], subject, recording->subject.is_unknown);
}
