// Takes the phases from the last record of a Yardstick result file, and adds the energy to that.
#include "session/yardstick.h"

#include <math.h>
#include <stdlib.h>

#include "base/parse/stamp.h"
#include "base/units.h"
#include "engines/yardstick.h"
#include "interop/yardstick.h"
#include "session/output.h"

static double metric(const struct yardstick_record *record, const char *key) {
    return json_number_at(json_object_get(record->json, "metrics"), key);
}

// Of the last record, which is one of `count` that the command wrote.
static json_t *describe_times(const struct yardstick_file *file, size_t count, int64_t written_ns,
                              double written_slack_s) {
    const struct yardstick_record *last = ARRAY_LAST(&file->records);
    double tokens = metric(last, "generatedTokenCount"), command_tokens = 0;
    for (size_t i = file->records.count - count; i < file->records.count; i++)
        command_tokens += metric(&file->records.items[i], "generatedTokenCount");

    json_t *times = json_object();
    json_put_number(times, "load_s", metric(last, "loadTimeSeconds"));
    json_put_number(times, "generation_s", metric(last, "totalGenerationTimeSeconds"));
    json_put_number(times, "tokens", tokens > 0 ? tokens : NAN);
    json_put_number(times, "command_tokens", command_tokens > 0 ? command_tokens : NAN);
    json_put_text(times, "written_utc", written_ns > 0 ? show_utc(written_ns).text : NULL);
    json_put_number(times, "written_slack_s", written_slack_s);
    json_put_text(times, "timestamp", json_text_at(last->json, "timestamp"));
    return times;
}

static bool check_last_record(const struct yardstick_file *file, struct error *error) {
    static const char *const keys[] = {"loadTimeSeconds", "totalGenerationTimeSeconds",
                                       "generatedTokenCount"};
    if (file->damaged_line)
        return FAIL(error, "line %zu is not a whole JSON record, so the last record is unknown",
                    file->damaged_line);
    if (file->records.count == 0)
        return FAIL(error, "it has no record");

    const json_t *metrics = json_object_get(ARRAY_LAST(&file->records)->json, "metrics");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const json_t *value = json_object_get(metrics, keys[i]);
        if (value && !json_is_null(value) && !json_is_number(value))
            return FAIL(error, "metrics.%s in its last record is not a number", keys[i]);
    }
    return true;
}

bool yardstick_open(struct yardstick *yardstick, const char *path, struct error *error) {
    return yardstick_file_read(path, &yardstick->file, error) ||
           FAIL(error, "--yardstick: %s", error->message);
}

static bool save_times(const char *folder, json_t *times, struct error *error) {
    struct text document = {0};
    json_add_document(&document, times);
    bool ok = save_file(folder, "raw/" YARDSTICK_SNAPSHOT ".json", &document, error);
    free(document.data);
    return ok;
}

void yardstick_after_run(struct yardstick *yardstick, const char *folder) {
    struct yardstick_file before = yardstick->file, *file = &yardstick->file;
    struct error *why_not = &yardstick->why_not;
    bool ok = yardstick_file_read(before.path, file, why_not);
    size_t added = yardstick_file_count_new(file, &before);

    if (ok && added == 0 && (!file->damaged_line || file->damaged_line == before.damaged_line))
        error_set(why_not, "the command added no record to it");
    else
        yardstick->has_failed =
            !ok || !check_last_record(file, why_not) ||
            !save_times(folder, describe_times(file, added, file->modified_unix_ns, 0), why_not);
    yardstick_file_free(&before);
}

// A timestamp has whole seconds, so this is the middle of its own. 0 if there is none.
static int64_t stamped_ns(const struct yardstick_record *record) {
    int64_t unix_ns;
    return stamp_parse_utc(json_text_at(record->json, "timestamp"), &unix_ns) ? unix_ns + SECOND / 2
                                                                              : 0;
}

static bool is_the_same(const json_t *times, const json_t *recorded) {
    static const char *const keys[] = {"load_s", "generation_s", "tokens", "timestamp"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const json_t *one = json_object_get(times, keys[i]);
        const json_t *other = json_object_get(recorded, keys[i]);
        // The recording keeps twelve digits.
        bool is_near = json_is_number(one) && json_is_number(other) &&
                       fabs(json_number_value(one) - json_number_value(other)) < 1e-6;
        if (!is_near && !json_equal(one, other))
            return false;
    }
    return true;
}

// Its timestamp, which is taken at its end, and an imported log's date are each good to 0.5 s.
static bool ran_within(const struct yardstick_record *record, struct window run) {
    int64_t length_ns = ns_of(metric(record, "loadTimeSeconds")) +
                        ns_of(metric(record, "totalGenerationTimeSeconds"));
    return stamped_ns(record) - length_ns >= run.from_ns - SECOND &&
           stamped_ns(record) <= run.to_ns + SECOND;
}

// Nobody saw the file grow, so only the timestamps tell which records are this recording's.
static bool adopt_last_record(const struct yardstick_file *file, struct recording *recording,
                              struct error *error) {
    const struct yardstick_record *last = ARRAY_LAST(&file->records);
    if (!recording->has_exited)
        return FAIL(error, "the recording ends before its command did");

    int64_t zero_ns = 0;
    bool is_dated =
        stamped_ns(last) && stamp_parse_utc(json_text_at(recording->run, "start_utc"), &zero_ns);
    struct window run = {zero_ns + recording->start_ns, zero_ns + recording->exit_ns};
    size_t count = !is_dated;
    while (is_dated && count < file->records.count && ran_within(last - count, run))
        count++;

    json_t *times = describe_times(file, count, stamped_ns(last), 0.5);
    bool is_known = is_the_same(times, json_object_get(recording->snapshots, YARDSTICK_SNAPSHOT));
    if (!is_known && count)
        json_object_set(recording->snapshots, YARDSTICK_SNAPSHOT, times);
    json_decref(times);

    return is_known || count ||
           FAIL(error,
                "its last record, of %s, does not fit into the command's time, %.19sZ to %.19sZ",
                json_text_at(last->json, "timestamp"), show_utc(run.from_ns).text,
                show_utc(run.to_ns).text);
}

bool yardstick_adopt(struct yardstick *yardstick, const char *path, struct recording *recording,
                     struct error *error) {
    struct yardstick_file *file = &yardstick->file;
    if (!yardstick_file_read(path, file, error))
        return false;
    if (!file->content.data)
        return FAIL(error, "--yardstick: there is no file %s", path);

    return (check_last_record(file, error) && adopt_last_record(file, recording, error)) ||
           FAIL(error, "%s is left alone: %s", path, error->message);
}

static void print_figures(const char *path, const json_t *metrics) {
    struct strings rails = {0};
    json_strings_at(metrics, "energyScope", &rails);
    char *scope = strings_join(&rails, " + ");
    double per_token_j = json_number_at(metrics, "energyJoulesPerToken");
    complain(0, "%s: added %s from %s, and %s J/token", path,
             show_joules(json_number_at(metrics, "energyJoules")).text, scope,
             isnan(per_token_j) ? "no" : show_number(per_token_j).text);
    free(scope);
    strings_free(&rails);
}

bool yardstick_patch(struct yardstick *yardstick, const struct summary *summary, bool is_quiet) {
    struct error *why_not = &yardstick->why_not;
    json_t *metrics = json_object();
    bool has_figures = !*why_not->message && yardstick_add_energy(summary, metrics, why_not);
    bool is_patched = has_figures && yardstick_file_patch(&yardstick->file, YARDSTICK_ENERGY_KEYS,
                                                          metrics, why_not);
    yardstick->has_failed |= has_figures && !is_patched;

    if (!is_patched)
        complain(0, "%s is left alone: %s", yardstick->file.path, why_not->message);
    else if (!is_quiet)
        print_figures(yardstick->file.path, metrics);
    json_decref(metrics);
    return is_patched;
}
