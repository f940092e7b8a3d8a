// Reads run.json, the events and the snapshots.
#include "recording/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/parse/parse.h"
#include "base/unicode.h"
#include "base/units.h"
#include "os/file.h"
#include "recording/format.h"
#include "recording/recording.h"

enum { LARGEST_RUN_MIB = 16 };

static bool read_table(const char *folder, const json_t *source, struct recording *recording,
                       struct error *error) {
    const char *name = json_text_at(source, "name");
    if (!name || strpbrk(name, "/\\"))
        return FAIL(error, "%s/" FILE_RUN " is damaged: a source has no name, or one with a slash",
                    folder);

    struct channels channels = {0};
    size_t index;
    json_t *json;
    json_array_foreach (json_object_get(recording->run, "channels"), index, json) {
        struct channel channel;
        if (string_equal(json_text_at(json, "source"), name) && channel_from_json(json, &channel))
            ARRAY_PUSH(&channels, channel);
    }

    int64_t period_ns = max_ns(0, ns_of(json_number_at(source, "period_s")));
    struct table *table = recording_add_table(recording, name, period_ns, &channels);
    char *file_name = string_format(FILE_SAMPLES_FORMAT, name);
    struct appended file;
    appended_open(&file, folder, file_name, recording);
    bool ok = appended_close(&file, samples_read(&file, table, error), recording, error);

    free(file_name);
    channels_free(&channels);
    return ok;
}

static void take_line(struct recording *recording, const json_t *event, int64_t t_ns) {
    bool is_stdout = string_equal(json_text_at(event, "stream"), "stdout");
    struct output_line line = {t_ns, is_stdout ? STREAM_STDOUT : STREAM_STDERR,
                               recording->lines.count, string_copy(json_text_at(event, "text")),
                               json_true_at(event, "late")};
    ansi_strip(line.text);
    ARRAY_PUSH(&recording->lines, line);
}

static void take_event(struct recording *recording, const json_t *event, int64_t t_ns) {
    const char *type = json_text_at(event, "type"), *text = json_text_at(event, "text");
    recording->last_event_ns = max_ns(recording->last_event_ns, t_ns);

    if (string_equal(type, "start")) {
        recording->has_started = true;
        recording->start_ns = t_ns;
    } else if (string_equal(type, "exit")) {
        recording->has_exited = true;
        recording->exit_ns = t_ns;
        recording->exit_code = json_number_at(event, "code");
    } else if (string_equal(type, "skipped")) {
        recording->skipped_bytes += fmax(0, json_number_at(event, "bytes"));
    } else if (string_equal(type, "subject") && !recording->was_finished) {
        json_object_set(recording->run, "subject", json_object_get(event, "subject"));
    } else if (string_equal(type, "survey")) {
        json_object_set(recording->run, "survey", json_object_get(event, "facts"));
    } else if (string_equal(type, "predictions")) {
        predictions_from_json(event, &recording->predictions);
    } else if (string_equal(type, "reference")) {
        predictions_from_json(event, &recording->reference_predictions);
    } else if (string_equal(type, "resumed")) {
        ARRAY_PUSH(&recording->resumes, t_ns);
    } else if (string_equal(type, "over_limit") && !recording->over_limit_ns) {
        recording->over_limit_ns = t_ns;
    } else if (text && !recording->over_limit_ns &&
               (string_equal(type, "line") || string_equal(type, "mark"))) {
        take_line(recording, event, t_ns);
    }
}

static bool parse_event(struct recording *recording, const char *line, struct error *error) {
    json_error_t problem;
    json_t *event = json_loads(line, 0, &problem);
    if (!event)
        return FAIL(error, "%s", problem.text);

    double t_ns = json_number_at(event, "t_ns");
    bool ok = fabs(t_ns) < (double)LONGEST_NS || FAIL(error, "t_ns is missing or out of range");
    if (ok) {
        take_event(recording, event, (int64_t)t_ns);
        ok = requests_take_event(&recording->requests, event, (int64_t)t_ns, error) &&
             tests_take_event(&recording->tests, event, (int64_t)t_ns, error);
    }
    json_decref(event);
    return ok;
}

static bool read_events(const char *folder, struct recording *recording, struct error *error) {
    struct appended file;
    bool ok = true;
    for (appended_open(&file, folder, FILE_EVENTS, recording); ok && appended_next(&file);)
        ok = parse_event(recording, file.lines.line, error) ||
             appended_fail_at(&file, file.lines.number, error);
    return appended_close(&file, ok, recording, error);
}

// Sets `is_cut` when the file is sound as far as it goes.
static json_t *load_json(const char *folder, const char *name, bool *is_cut, struct error *error) {
    char *path = string_format("%s/%s", folder, name);
    struct text content = {0};
    json_error_t problem;
    int status = os_load_file(path, LARGEST_RUN_MIB, &content, error);
    const char *text = unicode_skip_bom(content.data);
    json_t *json = status < 0 ? NULL : json_loads(text, 0, &problem);

    // Jansson stops before a character that is cut short, which takes up to three bytes.
    *is_cut = status == 0 && !json && (size_t)problem.position + 3 >= strlen(text) &&
              (*text == '\0' || string_starts("{\n", text) || string_starts(text, "{\n"));
    if (status == UV_ENOENT || status == UV_ENOTDIR)
        error_set(error,
                  os_exists(folder) ? "%s is not a recording: it has no " FILE_RUN
                                    : "there is no recording at %s",
                  folder);
    else if (status == 0 && !json)
        error_set(error, "%s, line %d: %s", path, problem.line, problem.text);

    free(content.data);
    free(path);
    return json;
}

bool format_is_known(const char *folder, double format, int newest, struct error *error) {
    if (format > newest)
        return FAIL(error,
                    "%s is in recording format %.0f, and this infermeter reads up to format %d; "
                    "use a newer infermeter",
                    folder, format, newest);
    return true;
}

static bool read_run(const char *folder, struct recording *recording, struct error *error) {
    bool is_cut;
    recording->run = load_json(folder, FILE_RUN, &is_cut, error);
    if (is_cut) {
        struct error ignored;
        strings_add(&recording->cut_files, FILE_RUN);
        recording->run = load_json(folder, FILE_RUN_AT_START, &is_cut, &ignored);
    }

    if (!recording->run)
        return false;

    if (json_object_get(recording->run, "watch"))
        return FAIL(
            error, "%s is a watch, which has days and no phases; only `infermeter report` reads it",
            folder);

    double format = json_number_at(recording->run, "format");
    if (!format_is_known(folder, format, RECORDING_FORMAT, error))
        return false;

    if (!(format >= 1))
        return FAIL(error, "%s is not an infermeter recording: its " FILE_RUN " has no format",
                    folder);

    if (json_array_size(json_object_get(recording->run, "channels")) > MOST_CHANNELS ||
        json_array_size(json_object_get(recording->run, "sources")) > MOST_CHANNELS)
        return FAIL(error, "%s has over %d channels, which is more than infermeter can read",
                    folder, MOST_CHANNELS);

    json_strings_at(recording->run, "command", &recording->command);
    settings_from_json(json_object_get(recording->run, "settings"), &recording->settings);
    absences_from_json(json_object_get(recording->run, "missing"), &recording->absences);
    recording->was_finished = json_object_get(recording->run, "files") != NULL;

    const json_t *exit = json_object_get(recording->run, "exit");
    recording->has_started = recording->has_exited = json_is_object(exit);
    recording->start_ns = ns_of(json_number_at(exit, "start_ns") / 1e9);
    recording->exit_ns = ns_of(json_number_at(exit, "exit_ns") / 1e9);
    recording->exit_code = json_number_at(exit, "code");
    return true;
}

// A snapshot that is missing or damaged costs only the check that uses it.
static void read_snapshots(const char *folder, struct recording *recording) {
    static const char *const names[] = {"status-before", "status-after",    "curve-before",
                                        "curve-after",   "yardstick-after", "profile"};
    recording->snapshots = json_object();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *name = string_format("raw/%s.json", names[i]);
        struct error ignored;
        bool is_cut;
        json_object_set_new(recording->snapshots, names[i],
                            load_json(folder, name, &is_cut, &ignored));
        free(name);
    }
}

static int compare_lines(const void *a, const void *b) {
    const struct output_line *first = a, *second = b;
    if (first->t_ns != second->t_ns)
        return first->t_ns < second->t_ns ? -1 : 1;
    return first->order < second->order ? -1 : 1;
}

bool recording_read_files(const char *folder, struct recording *recording, struct error *error) {
    *recording = (struct recording){.exit_code = NAN};
    if (!read_run(folder, recording, error) || !read_events(folder, recording, error))
        return false;

    read_snapshots(folder, recording);
    ARRAY_TRIM(&recording->lines);
    if (recording->lines.count) // each stream has its own thread
        qsort(recording->lines.items, recording->lines.count, sizeof(struct output_line),
              compare_lines);

    size_t index;
    json_t *source;
    json_array_foreach (json_object_get(recording->run, "sources"), index, source)
        if (!read_table(folder, source, recording, error))
            return false;

    pauses_find(recording);
    background_drop_late_lines(recording);

    return true;
}
