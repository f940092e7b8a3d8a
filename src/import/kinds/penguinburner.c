// A folder of PenguinBurner telemetry recorded around llama-bench, or its telemetry.csv alone.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/privacy/secrets.h"
#include "base/unicode.h"
#include "base/units.h"
#include "import/columns.h"
#include "import/times.h"
#include "os/file.h"
#include "os/lines.h"

enum { LARGEST_FILE_MIB = 256 };

static const char *const FIELDS[][2] = {
    {"power_w", "power_w"},
    {"graphics_mhz", "clock_mhz"},
    {"memory_mhz", "memory_clock_mhz"},
    {"voltage_mv", "voltage_mv"},
    {"temperature_c", "temperature_c"},
    {"utilization_pct", "load_pct"},
    {"throttle_mask", "throttle_mask"},
};

static int is_header(const struct import *import, const struct strings *cells) {
    (void)import;
    return header_find(cells, "elapsed_s") != NO_COLUMN &&
           header_find(cells, "graphics_mhz") != NO_COLUMN &&
           header_find(cells, "request_ms") != NO_COLUMN;
}

// Only the telemetry has to be there, so `content` stays empty for a file that is not.
static bool load(const struct import *import, const char *name, struct text *content,
                 struct error *error) {
    char *path = string_format("%s/%s", import->folder, name);
    int status = os_load_file(path, LARGEST_FILE_MIB, content, error);
    free(path);
    return status == 0 || status == UV_ENOENT;
}

static bool load_json(const struct import *import, const char *name, json_t **json,
                      struct error *error) {
    struct text content = {0};
    json_error_t problem;
    bool ok = load(import, name, &content, error);
    if (ok && content.length && !(*json = json_loads(unicode_skip_bom(content.data), 0, &problem)))
        ok = FAIL(error, "%s/%s, line %d: %s", import->folder, name, problem.line, problem.text);
    free(content.data);
    return ok;
}

// t = 0 stays the script's, so that times compare with its events.
static bool read_times(struct sheet *sheet, struct error *error) {
    struct import *import = sheet->import;
    struct time_format format = {sheet_find(sheet, "elapsed_s"), .repeats = REPEATS_KEPT};
    if (!times_read(sheet, format, error))
        return false;

    int64_t first_ns = import->zero_unix_ns;
    if (llabs(first_ns) >= LONGEST_NS / 2)
        return FAIL_AT(import, sheet->rows.items[0].line, error, "elapsed_s is out of range");

    for (size_t i = 0; i < sheet->rows.count; i++)
        sheet->rows.items[i].t_ns += first_ns;

    // A spreadsheet rounds it to 1.79E+18, which is no use.
    char *end;
    const char *reply = row_cell(&sheet->rows.items[0], sheet_find(sheet, "unix_ns"));
    int64_t reply_ns = strtoll(reply, &end, 10);
    if (!*end && reply_ns > LONGEST_NS && reply_ns < 4 * LONGEST_NS) {
        import->zero_unix_ns = reply_ns - first_ns;
        import->why_undated = NULL;
    }
    return true;
}

// unix_ns does not fit a double, so it takes two columns, as in a live recording.
static void add_reply_times(struct sheet *sheet, struct columns *columns) {
    static const char *const quantities[] = {"unix_s", "unix_nanos"};
    size_t whole = sheet_find(sheet, "unix_ns"), first = sheet->csv.header.count;
    for (size_t i = 0; i < sheet->rows.count; i++) {
        struct row *row = &sheet->rows.items[i];
        const char *digits = row_cell(row, whole);
        bool is_exact = strspn(digits, DIGITS) == 19 && !digits[19];
        if (!is_exact || row->cells.count != first)
            continue;
        strings_add_owned(&row->cells, string_slice(digits, 10));
        strings_add(&row->cells, digits + 10);
    }

    for (size_t i = 0; i < COUNT_OF(quantities); i++) {
        strings_add(&sheet->csv.header, "unix_ns");
        struct channel *channel =
            columns_add(columns, sheet, first + i, "penguinburner", quantities[i], COMPONENT_NONE);
        if (channel)
            channel->kind = CHANNEL_COUNTER;
    }
}

static bool read_telemetry(struct sheet *sheet, int64_t period_ns, struct error *error) {
    if (!sheet_read_rows(sheet, error) || !read_times(sheet, error))
        return false;

    struct columns columns = {0};
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++)
        columns_add_gpu(&columns, sheet, sheet_find(sheet, FIELDS[i][0]), "gpu0", FIELDS[i][1]);
    columns_add(&columns, sheet, sheet_find(sheet, "request_ms"), "penguinburner", "request_ms",
                COMPONENT_NONE);
    add_reply_times(sheet, &columns);
    return columns_make_table(&columns, sheet, "penguinburner", period_ns, error);
}

static void add_line(struct recording *recording, int64_t t_ns, enum stream_id stream,
                     const char *text) {
    ARRAY_PUSH(&recording->lines,
               (struct output_line){t_ns, stream, recording->lines.count, string_copy(text)});
}

static bool take_event(struct recording *recording, const char *line) {
    json_t *event = json_loads(line, 0, NULL);
    double elapsed_s = json_number_at(event, "elapsed_s");
    bool ok = fabs(elapsed_s) < seconds_of(LONGEST_NS / 2) && json_text_at(event, "line");
    if (ok)
        add_line(recording, ns_of(elapsed_s), STREAM_STDERR, json_text_at(event, "line"));
    json_decref(event);
    return ok;
}

static bool read_events(struct import *import, struct error *error) {
    char *path = string_format("%s/events.jsonl", import->folder);
    struct line_reader reader;
    bool ok = true;
    for (lines_open(&reader, path); ok && lines_next(&reader);)
        if (*string_skip_blanks(reader.line) && !take_event(&import->recording, reader.line) &&
            !reader.is_torn)
            ok = FAIL(error, "%s, line %zu: expected JSON with elapsed_s and line", path,
                      reader.number);

    if (reader.status == UV_ENOENT)
        import_note(import, "there is no events.jsonl beside it to say when each case ran, so no "
                            "case has an energy");
    else if (ok && reader.status < 0)
        ok = FAIL(error, "cannot read %s: %s", path, os_error_text(reader.status));

    lines_close(&reader);
    free(path);
    return ok;
}

// A result a line, as -o jsonl prints them, however the file was indented since. They are stamped
// at the start, where their unknown time cannot be taken for the end of a case.
static bool read_results(struct import *import, struct error *error) {
    struct recording *recording = &import->recording;
    struct text content = {0};
    bool ok = load(import, "results.json", &content, error);

    // One at a time, since a failed run leaves the array unclosed.
    for (const char *at = strchr(content.data, '{'); ok && at; at = strchr(at, '{')) {
        json_error_t problem;
        json_t *result = json_loads(at, JSON_DISABLE_EOF_CHECK, &problem);
        if (!result) {
            import_note(import, "results.json is left out from byte %td on: %s", at - content.data,
                        problem.text);
            break;
        }

        char *line = json_dumps(result, JSON_COMPACT | JSON_REAL_PRECISION(15));
        add_line(recording, recording->tables.items[0].t_ns[0], STREAM_STDOUT, line ? line : "");
        free(line);
        json_decref(result);
        at += problem.position;
    }

    free(content.data);
    return ok;
}

// NULL for a file that is not kept. The script's run.json has the command with its secrets.
static char *attachment_name(const char *name) {
    if (string_equal(name, "results.json"))
        return string_copy("stdout.log");
    if (string_equal(name, "benchmark.log"))
        return string_copy("stderr.log");
    bool is_snapshot = string_ends(name, ".json") || string_starts(name, "nvidia-smi-");
    bool is_own = string_equal(name, "run.json") || string_equal(name, "run-at-start.json");
    return is_snapshot && !is_own ? string_format("raw/%s", name) : NULL;
}

static bool attach_files(struct import *import, struct error *error) {
    struct strings names = {0};
    os_list_folder(import->folder, &names);
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++) {
        struct attachment attachment = {.name = attachment_name(names.items[i])};
        if (!attachment.name)
            continue;
        ok = load(import, names.items[i], &attachment.content, error);
        ARRAY_PUSH(&import->attachments, attachment);
    }

    strings_free(&names);
    return ok;
}

static void take_run(struct import *import, const json_t *run, const json_t *completion) {
    struct strings command = {0};
    json_strings_at(run, "command", &command);
    secrets_mask_command(&command, NULL, &import->recording.command);
    strings_free(&command);
    import->recording.exit_code = json_number_at(completion, "exit_code");

    int64_t start_ns;
    if (stamp_parse_utc(json_text_at(run, "start_utc"), &start_ns)) {
        import->zero_unix_ns = start_ns;
        import->why_undated = NULL;
    }
}

static bool read_folder(struct sheet *sheet, struct error *error) {
    struct import *import = sheet->import;
    if (!import->folder)
        return read_telemetry(sheet, 0, error);

    json_t *run = NULL, *completion = NULL;
    bool ok = load_json(import, "run.json", &run, error) &&
              load_json(import, "completion.json", &completion, error);
    int64_t period_ns = max_ns(0, ns_of(json_number_at(run, "sample_interval_s")));
    ok = ok && read_telemetry(sheet, period_ns, error);
    ok = ok && read_results(import, error) && read_events(import, error);
    ok = ok && attach_files(import, error);

    take_run(import, run, completion);
    json_decref(run);
    json_decref(completion);
    return ok;
}

const struct log_kind kind_penguinburner = {.name = "penguinburner",
                                            .file_in_folder = "telemetry.csv",
                                            .is_header = is_header,
                                            .read = read_folder};
