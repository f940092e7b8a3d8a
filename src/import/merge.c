// Adds an imported log's tables to a recording.
#include "import/import.h"

#include <stdlib.h>

#include "base/parse/stamp.h"
#include "base/units.h"
#include "import/kinds/kind.h"
#include "os/file.h"
#include "recording/format.h"

// A meter may have logged for days. This much around the run shows its step and the idle level.
static const int64_t MARGIN_NS = 60 * SECOND;

struct merge {
    struct import *import;
    const char *folder;
    struct recording *recording;
    size_t own_tables; // that the recording had before
    int64_t shift_ns;  // from the log's clock to the recording's
};

static bool check_recording(const struct merge *merge, int64_t *zero_unix_ns, struct error *error) {
    const struct recording *recording = merge->recording;
    if (!recording->was_finished || !recording->has_exited)
        return FAIL(error, "%s was never closed: its recorder was killed or is still running",
                    merge->folder);
    return stamp_parse_utc(json_text_at(recording->run, "start_utc"), zero_unix_ns) ||
           FAIL(error,
                "%s does not say when it began (it has no start_utc), so a log cannot be aligned "
                "with it. If it was imported, import it again with --zone",
                merge->folder);
}

static bool align(struct merge *merge, struct error *error) {
    struct import *import = merge->import;
    const struct recording *log = &import->recording, *run = merge->recording;
    int64_t zero_ns;
    if (!check_recording(merge, &zero_ns, error))
        return false;

    if (import->why_undated)
        return FAIL(error, "%s cannot be aligned with a recording: %s", import->path,
                    import->why_undated);
    merge->shift_ns = import->zero_unix_ns - zero_ns;

    int64_t from_ns = log->start_ns + merge->shift_ns, to_ns = log->exit_ns + merge->shift_ns;
    if (to_ns <= run->start_ns || from_ns >= run->exit_ns)
        return FAIL(error,
                    "%s does not overlap the recording: it runs from %s to %s, and the command "
                    "from %s to %s. Check --zone, or correct its clock with --offset",
                    import->path, show_utc(zero_ns + from_ns).text, show_utc(zero_ns + to_ns).text,
                    show_utc(zero_ns + run->start_ns).text, show_utc(zero_ns + run->exit_ns).text);

    int64_t missed_ns = max_ns(0, from_ns - run->start_ns) + max_ns(0, run->exit_ns - to_ns);
    if (missed_ns > 0)
        import_note(import, "the log misses %s of the run, so it gives no energy for that part",
                    show_seconds(seconds_of(missed_ns)).text);
    return true;
}

static bool may_overlap(const struct channel *own, const struct channel *added) {
    enum component a = own->component, b = added->component;
    // A whole-system rail is never added to another, but it must not displace an earlier meter.
    if (a == COMPONENT_SYSTEM || b == COMPONENT_SYSTEM)
        return a == b && (own->has_other_clock || string_equal(own->rail, "wall"));
    return a == b || a == COMPONENT_BOARD || b == COMPONENT_BOARD || a == COMPONENT_NONE ||
           b == COMPONENT_NONE;
}

// Two tools name the same hardware differently, and its energy must not be counted twice.
static bool check_added_rail(const struct merge *merge, struct channel *added,
                             struct error *error) {
    const char *overlapped = NULL;
    for (size_t i = 0; i < merge->own_tables; i++) {
        const struct channels *channels = &merge->recording->tables.items[i].channels;
        for (size_t column = 0; column < channels->count; column++) {
            const struct channel *own = &channels->items[column];
            if (string_equal(own->rail, added->rail) || string_equal(own->name, added->name))
                return FAIL(error,
                            "%s already has the rail '%s'. If this is a plain CSV from another "
                            "meter, give it another name with --rail",
                            merge->folder, added->rail);

            if (own->rail && !own->on_request && may_overlap(own, added))
                overlapped = own->rail;
        }
    }

    added->has_other_clock = true;
    added->on_request = overlapped != NULL;
    if (overlapped && !added->window_ns)
        import_note(merge->import, "%s may overlap %s, so it is summed only when --scope names it",
                    added->rail, overlapped);
    return true;
}

static bool is_name_taken(const struct merge *merge, const char *name) {
    char *path = string_format("%s/" FILE_SAMPLES_FORMAT, merge->folder, name);
    bool is_taken = os_exists(path);
    free(path);
    for (size_t i = 0; i < merge->recording->tables.count; i++)
        is_taken |= string_equal(merge->recording->tables.items[i].name, name);
    return is_taken;
}

static char *unused_name(const struct merge *merge, const char *wanted) {
    char *name = string_copy(wanted);
    for (int number = 2; is_name_taken(merge, name); number++)
        string_replace(&name, string_format("%s-%d", wanted, number));
    return name;
}

// Keeps a row beyond the margin on each side, for a meter that is slower than that.
static void copy_rows(const struct merge *merge, const struct table *from, const size_t *columns,
                      struct table *to) {
    struct series times = {.t_ns = from->t_ns, .count = from->rows};
    size_t first = series_seek(&times, -MARGIN_NS - merge->shift_ns);
    size_t last = series_seek(&times, merge->recording->exit_ns + MARGIN_NS - merge->shift_ns);
    double *values = alloc_zeroed(to->channels.count + 1, sizeof *values);

    for (size_t row = first ? first - 1 : 0; row <= last && row < from->rows; row++) {
        for (size_t i = 0; i < to->channels.count; i++)
            values[i] = samples_at(&from->columns[columns[i]], row);
        table_add_row(to, from->t_ns[row] + merge->shift_ns, values);
    }
    free(values);
}

// Of a clock or temperature that both have, the recording's own stays.
static bool add_table(const struct merge *merge, const struct table *table, struct error *error) {
    struct channels channels = {0};
    size_t *columns = alloc_zeroed(table->channels.count + 1, sizeof *columns);
    bool ok = true;
    for (size_t i = 0; ok && i < table->channels.count; i++) {
        struct channel channel = table->channels.items[i];
        ok = !channel.rail || check_added_rail(merge, &channel, error);
        if (!recording_series(merge->recording, channel.name).channel) {
            columns[channels.count] = i;
            ARRAY_PUSH(&channels, channel);
        }
    }

    char *name = unused_name(merge, table->name);
    if (ok)
        copy_rows(merge, table, columns,
                  recording_add_table(merge->recording, name, table->period_ns, &channels));

    free(name);
    free(channels.items);
    free(columns);
    return ok;
}

bool import_merge(struct import *import, const char *folder, struct recording *recording,
                  struct error *error) {
    struct merge merge = {import, folder, recording, recording->tables.count};
    bool ok = align(&merge, error);
    for (size_t i = 0; ok && i < import->recording.tables.count; i++)
        ok = add_table(&merge, &import->recording.tables.items[i], error);
    if (!json_is_array(json_object_get(recording->run, "imports")))
        json_put(recording->run, "imports", json_array());
    json_array_append_new(json_object_get(recording->run, "imports"), import_describe(import));
    return ok;
}
