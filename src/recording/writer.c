// Writes a recording's files.
#include "recording/writer.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "os/file.h"
#include "recording/cell.h"
#include "recording/format.h"
#include "recording/keys.h"

// Any file that is appended to. Only a samples file has columns and a row.
struct table_writer {
    char *name;
    struct appender *appender;
    bool is_log; // otherwise its length is recorded, so that a reader can tell if it was cut
    size_t columns;
    char *row;
};

struct writer {
    char *folder;
    json_t *run;
    struct {
        ARRAY_OF(struct table_writer *);
    } files;
    struct appender *events;
    char *failure; // the file and cause of the first one, from which later ones usually follow
};

static void note_status(struct writer *writer, const char *name, int status) {
    if (status < 0 && !writer->failure)
        writer->failure = string_format("%s: %s", name, os_error_text(status));
}

static bool report_failure(const struct writer *writer, struct error *error) {
    return !writer->failure || FAIL(error, "cannot write %s/%s", writer->folder, writer->failure);
}

bool writer_check_folder(const char *folder, struct error *error) {
    struct strings names = {0};
    int status = os_list_folder(folder, &names);
    size_t count = names.count;
    strings_free(&names);
    if (count > 0)
        return FAIL(error, "%s is not empty; name a new or empty folder with -o", folder);
    if (status < 0 && status != UV_ENOENT)
        return FAIL(error, "cannot record into %s: %s", folder, os_error_text(status));
    return true;
}

static struct table_writer *add_file(struct writer *writer, const char *name, bool is_log) {
    char *path = string_format("%s/%s", writer->folder, name);
    int fd = os_create(path);
    note_status(writer, name, fd);
    free(path);

    struct table_writer *file = alloc_bytes(sizeof *file);
    *file = (struct table_writer){string_copy(name), appender_create(fd, is_log), is_log};
    ARRAY_PUSH(&writer->files, file);
    return file;
}

static int make_folders(const char *folder) {
    char *samples = string_format("%s/samples", folder), *raw = string_format("%s/raw", folder);
    int status = os_make_private_folder(folder);
    // Of two recorders that both found the folder empty, only one can make samples/.
    if (status >= 0)
        status = os_make_folder(samples);
    if (status == 0 && (status = os_make_folder(raw)) < 0)
        os_remove_folder(samples); // or it would block the next try

    free(samples);
    free(raw);
    return status;
}

struct writer *writer_create(const char *folder, json_t *run, struct error *error) {
    if (!writer_check_folder(folder, error))
        return NULL;
    int status = make_folders(folder);
    if (status < 0) {
        error_set(error, "cannot create the recording in %s: %s", folder, os_error_text(status));
        return NULL;
    }

    struct writer *writer = alloc_bytes(sizeof *writer);
    *writer = (struct writer){string_copy(folder), json_incref(run)};
    json_put(run, "sources", json_array());
    json_put(run, "channels", json_array());
    writer->events = add_file(writer, FILE_EVENTS, false)->appender;
    return writer;
}

struct appender *writer_add_log(struct writer *writer, const char *name) {
    return add_file(writer, name, true)->appender;
}

static void declare_table(json_t *run, const char *name, int64_t period_ns,
                          const struct channels *channels) {
    json_t *source = json_object();
    json_put_text(source, "name", name);
    json_put_number(source, "period_s", seconds_of(period_ns));
    json_array_append_new(json_object_get(run, "sources"), source);
    for (size_t i = 0; i < channels->count; i++) {
        json_t *channel = channel_to_json(&channels->items[i]);
        json_put_text(channel, "source", name);
        json_array_append_new(json_object_get(run, "channels"), channel);
    }
}

struct table_writer *writer_add_table(struct writer *writer, const char *name, int64_t period_ns,
                                      const struct channels *channels) {
    declare_table(writer->run, name, period_ns, channels);
    char *file_name = string_format(FILE_SAMPLES_FORMAT, name);
    struct table_writer *table = add_file(writer, file_name, false);
    table->columns = channels->count;
    table->row = alloc_zeroed(channels->count + 1, CELL_MAX_BYTES);
    free(file_name);

    struct text header = {0};
    text_add(&header, "t_ns");
    for (size_t i = 0; i < channels->count; i++)
        text_add_item(&header, ",", channels->items[i].name);
    text_add(&header, "\n");
    appender_add(table->appender, header.data, header.length);
    free(header.data);
    return table;
}

static void save(struct writer *writer, const char *name, const char *bytes, size_t size) {
    char *path = string_format("%s/%s", writer->folder, name);
    note_status(writer, name, os_replace_file(path, bytes, size));
    free(path);
}

void writer_save(struct writer *writer, const char *name, const char *bytes, size_t size) {
    struct text masked = {0};
    keys_mask_content(size ? bytes : "", size, &masked);
    save(writer, name, masked.data, masked.length);
    free(masked.data);
}

static void save_run(struct writer *writer, const char *name) {
    json_t *masked = keys_mask_json(writer->run);
    char *document = json_document(masked);
    save(writer, name, document, strlen(document));
    json_decref(masked);
    free(document);
}

bool writer_start(struct writer *writer, struct error *error) {
    save_run(writer, FILE_RUN);
    save_run(writer, FILE_RUN_AT_START);
    return writer_flush(writer, error);
}

void writer_add_row(struct table_writer *table, int64_t t_ns, const double *values) {
    char *end = cell_write_integer(table->row, t_ns);
    for (size_t i = 0; i < table->columns; i++) {
        *end++ = ',';
        end = cell_write_number(end, values[i]);
    }
    *end++ = '\n';
    appender_add(table->appender, table->row, (size_t)(end - table->row));
}

void writer_add_event(struct writer *writer, int64_t t_ns, const char *type, json_t *fields) {
    json_t *event = json_pack("{s:I,s:s}", "t_ns", (json_int_t)t_ns, "type", type);
    json_t *masked = keys_mask_json(fields);
    json_object_update(event, masked);
    json_decref(masked);

    char *line = json_dumps(event, JSON_COMPACT | JSON_REAL_PRECISION(12));
    if (line) {
        size_t length = strlen(line);
        line[length] = '\n';
        appender_add(writer->events, line, length + 1);
    }
    free(line);
    json_decref(event);
    json_decref(fields);
}

bool writer_flush(struct writer *writer, struct error *error) {
    for (size_t i = 0; i < writer->files.count; i++) {
        const struct table_writer *file = writer->files.items[i];
        note_status(writer, file->name, appender_flush(file->appender, false).status);
    }
    return report_failure(writer, error);
}

bool writer_finish(struct writer *writer, struct error *error) {
    json_t *lengths = json_object();
    for (size_t i = 0; i < writer->files.count; i++) {
        const struct table_writer *file = writer->files.items[i];
        struct appender_state state = appender_flush(file->appender, true);
        note_status(writer, file->name, state.status);
        if (!file->is_log)
            json_put(lengths, file->name,
                     json_pack("{s:I,s:I}", "lines", (json_int_t)state.records, "bytes",
                               (json_int_t)state.bytes));
    }

    json_put(writer->run, "files", lengths);
    json_put_text(writer->run, "write_error", writer->failure);
    save_run(writer, FILE_RUN);
    return report_failure(writer, error);
}

void writer_free(struct writer *writer) {
    if (!writer)
        return;

    for (size_t i = 0; i < writer->files.count; i++) {
        struct table_writer *file = writer->files.items[i];
        appender_free(file->appender);
        free(file->row);
        free(file->name);
        free(file);
    }

    free(writer->files.items);
    free(writer->folder);
    free(writer->failure);
    json_decref(writer->run);
    free(writer);
}
