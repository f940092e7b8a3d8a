// Checks the options, loads a log and hands it to the kind that recognises it.
#include "import/import.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/parse.h"
#include "base/parse/quantity.h"
#include "base/parse/stamp.h"
#include "base/units.h"
#include "import/kinds/kind.h"
#include "import/times.h"
#include "os/file.h"
#include "os/lines.h"
#include "recording/format.h"

// The first kind that recognises a log reads it. A new one needs one line here, before kind_csv.
#define EACH_KIND(X)                                                                               \
    X(kind_penguinburner)                                                                          \
    X(kind_nvidia_smi)                                                                             \
    X(kind_tegrastats)                                                                             \
    X(kind_ptdaemon)                                                                               \
    X(kind_powermetrics)                                                                           \
    X(kind_csv)

#define DECLARE(name) extern const struct log_kind name;
#define POINT_TO(name) &(name),
EACH_KIND(DECLARE)
static const struct log_kind *const KINDS[] = {EACH_KIND(POINT_TO)};

void import_note(struct import *import, const char *format, ...) {
    struct text note = {0};
    va_list arguments;
    va_start(arguments, format);
    text_addv(&note, format, arguments);
    va_end(arguments);
    strings_add_once(&import->notes, note.data);
    free(note.data);
}

void import_note_torn(struct import *import) {
    import_note(import, "line %zu is left out: it has no line end, and may have been cut short",
                import->lines.count);
}

void import_add_absence(struct import *import, const char *rail, enum component component) {
    absences_add(&import->recording.absences, import->kind, rail,
                 "the log has no power reading of it", "measure it with a wall meter", component);
}

void import_locate_error(const struct import *import, size_t line, struct error *error) {
    error_set(error, "%s, line %zu: %s", import->path, line, error->message);
}

static bool parse_offset(const char *text, int64_t *ns) {
    *ns = 0;
    if (!text)
        return true;

    bool ok = parse_duration(text + (*text == '-' || *text == '+'), ns);
    *ns *= *text == '-' ? -1 : 1;
    return ok;
}

static bool check_either(const char *option, const char *value, const char *one, const char *other,
                         struct error *error) {
    return !value || string_equal(value, one) || string_equal(value, other) ||
           FAIL(error, "--%s takes %s or %s, not '%s'", option, one, other, value);
}

static bool check_rails(const struct import_options *options, struct error *error) {
    for (size_t i = 0; i < options->rails.count; i++) {
        const char *rail = options->rails.items[i];
        if (rail[strspn(rail, "abcdefghijklmnopqrstuvwxyz0123456789-")])
            return FAIL(error, "--rail takes lower-case letters, digits and dashes, not '%s'",
                        rail);
    }
    size_t columns = options->power_columns.count ? options->power_columns.count : 1;
    return options->rails.count == 0 || options->rails.count == columns ||
           FAIL(error, "give one --rail for each --power-column, in the same order");
}

bool import_options_check(const struct import_options *options, struct error *error) {
    int64_t ns;
    if (options->time_unit && isnan(times_parse_unit(options->time_unit)))
        return FAIL(error, "--time-unit takes ns, us, ms, s, min, h or d, not '%s'",
                    options->time_unit);

    if (options->power_unit && isnan(unit_watts(options->power_unit)))
        return FAIL(error, "--power-unit takes uW, mW, W or kW, not '%s'", options->power_unit);

    if (options->zone && !string_equal(options->zone, "local") &&
        !stamp_parse_zone(options->zone, &ns))
        return FAIL(error, "--zone takes local, UTC or an offset such as +02:00, not '%s'",
                    options->zone);

    if (!parse_offset(options->offset, &ns))
        return FAIL(error, "--offset takes a duration with its unit, such as -1.5s, not '%s'",
                    options->offset);
    return check_either("date-order", options->date_order, "dmy", "mdy", error) &&
           check_either("decimal", options->decimal, "point", "comma", error) &&
           check_rails(options, error);
}

static bool find_log(const char *path, struct import *import, struct error *error) {
    struct os_file_info info;
    int status = os_file_info(path, &info);
    if (status < 0)
        return FAIL(error, "cannot read %s: %s", path, os_error_text(status));

    if (!info.is_folder) {
        import->path = string_copy(path);
        return info.is_regular ||
               FAIL(error, "%s is not a file, but a pipe or a device. Save the log to a file first",
                    path);
    }

    import->folder = string_copy(path);
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (!KINDS[i]->file_in_folder)
            continue;
        free(import->path);
        import->path = string_format("%s/%s", path, KINDS[i]->file_in_folder);
        if (os_exists(import->path))
            return true;
    }

    return FAIL(error, "%s is not a PenguinBurner result folder: it has no %s. Name the log itself",
                path, kind_penguinburner.file_in_folder);
}

static bool may_hold_nul(struct import *import) {
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (KINDS[i]->allows_nul && KINDS[i]->recognises(import))
            return true;
    return false;
}

static bool check_is_text(const struct import *import, struct error *error) {
    char start[64];
    int fd = os_open_stream(import->path);
    int count = fd < 0 ? 0 : os_read_at(fd, start, sizeof start, -1);
    os_close(fd);
    const char *refusal = count > 0 ? file_type_refusal(start, (size_t)count) : NULL;
    return !refusal || FAIL(error, "%s: %s", import->path, refusal);
}

static bool is_too_wide(const char *line) {
    size_t delimiters = 0;
    if (strlen(line) > MOST_CHANNELS)
        for (; (line = strpbrk(line, CSV_DELIMITERS)); line++)
            delimiters++;
    return delimiters > MOST_CHANNELS;
}

static bool load_lines(struct import *import, struct error *error) {
    struct line_reader reader;
    bool has_nul = false, is_wide = false;
    for (lines_open(&reader, import->path); !has_nul && !is_wide && lines_next(&reader);) {
        strings_add(&import->lines, reader.line);
        is_wide = is_too_wide(reader.line);
        has_nul = reader.has_nul && !reader.is_torn; // a power cut leaves them at the end
        import->is_torn = reader.is_torn;
    }

    int status = reader.status;
    lines_close(&reader);

    if (status < 0)
        return FAIL(error, "cannot read %s: %s", import->path, os_error_text(status));
    if (is_wide)
        return FAIL_AT(import, import->lines.count, error, "it has over %d columns", MOST_CHANNELS);
    if (has_nul && !may_hold_nul(import))
        return FAIL_AT(import, import->lines.count, error,
                       "it holds a NUL byte; save the file as UTF-8 text, or remove the line");
    return import->lines.count > 0 || FAIL(error, "%s is empty", import->path);
}

static bool opens_with(const struct import *import, const char *one, const char *other) {
    for (size_t i = 0; i < import->lines.count && i < OPENING_LINES; i++)
        if (strstr(import->lines.items[i], one) && strstr(import->lines.items[i], other))
            return true;
    return false;
}

const char *import_name_wrong_format(const struct import *import) {
    if (opens_with(import, "build_commit", "") || opens_with(import, "| model", "t/s") ||
        opens_with(import, "llama-bench: benchmark", ""))
        return "llama-bench's output, which holds speeds but no power. To measure its energy, run "
               "it again after `infermeter run --`";

    if (opens_with(import, "NVIDIA-SMI", "Version") || opens_with(import, "NVSMI LOG", "") ||
        opens_with(import, " gpu ", " pwr "))
        return "nvidia-smi's output for people to read. Log with `nvidia-smi --format=csv -l 1 "
               "--query-gpu=timestamp,index,power.draw`";

    const char *first = string_skip_blanks(import->lines.items[0]);
    if (*first == '{' || (*first == '[' && strchr("{[", first[1])))
        return "JSON, which import does not read. Convert it to CSV with a time and a power column";
    return NULL;
}

static bool read_as(const struct log_kind *kind, struct sheet *sheet, struct error *error) {
    struct import *import = sheet->import;
    if (!kind->is_meter && (import->options->rails.count || import->options->power_unit))
        return FAIL(error,
                    "%s is a %s log, which names its own rails and units, so it takes neither "
                    "--rail nor --power-unit",
                    import->path, kind->name);

    import->kind = kind->name;
    return kind->read(sheet, error);
}

static bool read_kind(struct import *import, struct error *error) {
    bool names_columns = import->options->time_column || import->options->power_columns.count;
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        const struct log_kind *kind = KINDS[i];
        struct sheet sheet = {import};
        if (names_columns && kind != &kind_csv)
            continue;
        if (kind->is_header ? !sheet_find_header(&sheet, kind->is_header)
                            : !kind->recognises(import))
            continue;

        bool ok = read_as(kind, &sheet, error);
        sheet_free(&sheet);
        return ok;
    }

    const char *format = import_name_wrong_format(import);
    if (format)
        return FAIL(error, "%s is %s", import->path, format);
    return FAIL(error,
                "%s is no log that infermeter knows. It reads PenguinBurner, nvidia-smi "
                "--query-gpu, tegrastats, PTDaemon and powermetrics logs, and CSV with a time and "
                "a power column, all as UTF-8 text",
                import->path);
}

struct extent {
    int64_t from_ns, to_ns;
    size_t readings;
};

// From the first reading to the last of a rail's channels in one table.
static struct extent rail_extent(const struct table *table, const char *rail) {
    struct extent extent = {LONGEST_NS, -LONGEST_NS};
    for (size_t column = 0; column < table->channels.count; column++) {
        if (!string_equal(table->channels.items[column].rail, rail))
            continue;

        size_t back = table->channels.items[column].kind == CHANNEL_MEAN; // to the row before
        size_t readings = 0;
        for (size_t row = back; row < table->rows; row++) {
            if (isnan(samples_at(&table->columns[column], row)))
                continue;
            extent.from_ns = min_ns(extent.from_ns, table->t_ns[row - back]);
            extent.to_ns = max_ns(extent.to_ns, table->t_ns[row]);
            readings += readings ? 1 : 1 + back;
        }
        extent.readings = max_size(extent.readings, readings);
    }
    return extent;
}

// Devices are read in turn, and a first or last read may fail. So `total` is shortened by up to two
// readings, or 1%, at each end. Any more, and a part of the log would be reported as the whole.
static void fit_total(struct import *import, const char *rail, struct extent own,
                      struct extent all) {
    struct recording *recording = &import->recording;
    int64_t step_ns =
        own.readings > 1 ? (own.to_ns - own.from_ns) / (int64_t)(own.readings - 1) : 0;
    int64_t slack_ns = max_ns(step_ns / 2 * 5, (all.to_ns - all.from_ns) / 100);
    int64_t missed_ns = max_ns(own.from_ns - all.from_ns, all.to_ns - own.to_ns);

    if (missed_ns > slack_ns) {
        import_note(import,
                    "%s has no reading for %s at one end of the log, so its energy is unknown. "
                    "Remove those rows to measure the rest",
                    rail, show_seconds(seconds_of(missed_ns)).text);
    } else {
        recording->start_ns = max_ns(recording->start_ns, own.from_ns);
        recording->exit_ns = min_ns(recording->exit_ns, own.to_ns);
    }
}

static bool set_total(struct import *import, struct error *error) {
    struct recording *recording = &import->recording;
    struct extent all = {LONGEST_NS, -LONGEST_NS};
    for (size_t i = 0; i < recording->tables.count; i++) {
        const struct table *table = &recording->tables.items[i];
        all.from_ns = min_ns(all.from_ns, table->t_ns[0]);
        all.to_ns = max_ns(all.to_ns, table->t_ns[table->rows - 1]);
    }
    recording->start_ns = all.from_ns;
    recording->exit_ns = all.to_ns;

    bool has_power = false, has_span = false;
    struct series series;
    for (size_t i = 0; recording_series_at(recording, i, &series); i++) {
        struct extent own = rail_extent(series.table, series.channel->rail);
        has_power |= own.readings > 0;
        has_span |= own.to_ns > own.from_ns;
        if (own.readings > 0)
            fit_total(import, series.channel->rail, own, all);
    }

    if (!has_power)
        return FAIL(error, "%s holds no power reading", import->path);

    if (!has_span || recording->exit_ns <= recording->start_ns)
        return FAIL(error,
                    "%s covers no time. Energy can be computed only from at least two power "
                    "readings at different times",
                    import->path);

    int64_t lost_ns = (all.to_ns - all.from_ns) - (recording->exit_ns - recording->start_ns);
    if (lost_ns > (all.to_ns - all.from_ns) / 100)
        import_note(import, "%s at the log's ends are left out, because power was not read there",
                    show_seconds(seconds_of(lost_ns)).text);
    return true;
}

bool import_read(const char *path, const struct import_options *options, struct import *import,
                 struct error *error) {
    *import = (struct import){.options = options,
                              .recording = {.exit_code = NAN},
                              .why_undated = "its rows carry no date"};
    bool ok = find_log(path, import, error) && check_is_text(import, error) &&
              load_lines(import, error) && read_kind(import, error) && set_total(import, error);
    strings_free(&import->lines);

    parse_offset(options->offset, &import->offset_ns);
    import->zero_unix_ns += import->offset_ns;
    if (!import->why_undated && import->zero_unix_ns < 0)
        import->why_undated = "it starts before 1970, so its clock was not set";
    return ok;
}

json_t *import_describe(const struct import *import) {
    json_t *json = json_object();
    json_put_text(json, "kind", import->kind);
    json_put_text(json, "file", path_basename(import->path));
    json_put_text(json, "zone", import->options->zone);
    json_put_number(json, "offset_s", seconds_of(import->offset_ns));
    json_put(json, "command_line", json_incref(import->options->command_line));
    json_put(json, "notes", json_of_strings(&import->notes));
    return json;
}

void import_free(struct import *import) {
    for (size_t i = 0; i < import->attachments.count; i++) {
        free(import->attachments.items[i].name);
        free(import->attachments.items[i].content.data);
    }
    free(import->attachments.items);
    free(import->folder);
    free(import->path);
    strings_free(&import->notes);
    recording_free(&import->recording);
}
