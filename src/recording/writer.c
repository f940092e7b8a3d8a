#include "recording/writer.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "os/file.h"
#include "recording/cell.h"
#include "recording/format.h"
#include "recording/keys.h"

struct table_writer {
    struct appender *file;
    size_t columns;
    char *row;
};

struct open_file {
    char *name;
    struct appender *appender;
    struct table_writer *table;
    bool has_lines; // its length is recorded, so that a reader can tell if it was cut
};

struct writer {
    char *folder;
    json_t *run;
    struct {
        ARRAY_OF(struct open_file);
    } files;
    struct appender *events;
    bool has_failed;
    struct error failure; // the first; later ones are its echoes
    char *cause;          // the same without the folder, for run.json
};

static void note_status(struct writer *writer, const char *name, int status) {
    if (status >= 0 || writer->has_failed)
        return;
    writer->has_failed = true;
    writer->cause = string_format("%s: %s", name, os_error_text(status));
    error_set(&writer->failure, "cannot write %s/%s", writer->folder, writer->cause);
}

static bool report_failure(const struct writer *writer, struct error *error) {
    if (writer->has_failed)
        *error = writer->failure;
    return !writer->has_failed;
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

static struct appender *add_file(struct writer *writer, const char *name, bool has_lines) {
    char *path = string_format("%s/%s", writer->folder, name);
    int fd = os_create(path);
    free(path);
    note_status(writer, name, fd);
    ARRAY_PUSH(&writer->files, (struct open_file){.name = string_copy(name),
                                                  .appender = appender_create(fd),
                                                  .has_lines = has_lines});
    return ARRAY_LAST(&writer->files)->appender;
}

static int make_subfolder(const char *folder, const char *name) {
    char *path = string_format("%s/%s", folder, name);
    int status = os_make_folder(path);
    free(path);
    return status;
}

struct writer *writer_create(const char *folder, json_t *run, struct error *error) {
    if (!writer_check_folder(folder, error))
        return NULL;
    // Of two recorders that both found the folder empty, only one can make samples/.
    int status = os_make_private_folder(folder);
    status = status < 0 ? status : make_subfolder(folder, "samples");
    if (status == 0 && (status = make_subfolder(folder, "raw")) < 0) {
        char *samples = string_format("%s/samples", folder);
        os_remove_folder(samples); // or it would block the next try
        free(samples);
    }
    if (status < 0) {
        error_set(error, "cannot create the recording in %s: %s", folder, os_error_text(status));
        return NULL;
    }
    struct writer *writer = alloc_zeroed(1, sizeof *writer);
    writer->folder = string_copy(folder);
    writer->run = json_incref(run);
    json_put(run, "sources", json_array());
    json_put(run, "channels", json_array());
    writer->events = add_file(writer, FILE_EVENTS, true);
    return writer;
}

struct appender *writer_add_log(struct writer *writer, const char *name) {
    struct appender *log = add_file(writer, name, false);
    appender_mask_keys(log);
    return log;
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
    struct table_writer *table = alloc_zeroed(1, sizeof *table);
    *table = (struct table_writer){add_file(writer, file_name, true), channels->count,
                                   alloc_zeroed(channels->count + 1, CELL_MAX_BYTES)};
    ARRAY_LAST(&writer->files)->table = table;
    free(file_name);

    struct text header = {0};
    text_add(&header, "t_ns");
    for (size_t i = 0; i < channels->count; i++)
        text_add_item(&header, ",", channels->items[i].name);
    text_add(&header, "\n");
    appender_add(table->file, header.data, header.length);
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
    appender_add(table->file, table->row, (size_t)(end - table->row));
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
        const struct open_file *file = &writer->files.items[i];
        note_status(writer, file->name, appender_flush(file->appender).status);
    }
    return report_failure(writer, error);
}

bool writer_finish(struct writer *writer, struct error *error) {
    json_t *lengths = json_object();
    for (size_t i = 0; i < writer->files.count; i++) {
        const struct open_file *file = &writer->files.items[i];
        struct appender_state state = appender_finish(file->appender);
        note_status(writer, file->name, state.status);
        if (file->has_lines)
            json_put(lengths, file->name,
                     json_pack("{s:I,s:I}", "lines", (json_int_t)state.records, "bytes",
                               (json_int_t)state.bytes));
    }
    json_put(writer->run, "files", lengths);
    json_put_text(writer->run, "write_error", writer->cause);
    save_run(writer, FILE_RUN);
    return report_failure(writer, error);
}

void writer_free(struct writer *writer) {
    if (!writer)
        return;
    for (size_t i = 0; i < writer->files.count; i++) {
        struct open_file *file = &writer->files.items[i];
        appender_free(file->appender);
        if (file->table)
            free(file->table->row);
        free(file->table);
        free(file->name);
    }
    free(writer->files.items);
    free(writer->folder);
    free(writer->cause);
    json_decref(writer->run);
    free(writer);
}
