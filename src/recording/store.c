#include "recording/writer.h"

#include <stdlib.h>
#include <string.h>

#include "os/file.h"
#include "recording/format.h"

bool store_tables(struct writer *writer, const struct recording *recording, size_t first,
                  struct error *error) {
    for (size_t i = first; i < recording->tables.count; i++) {
        const struct table *table = &recording->tables.items[i];
        struct table_writer *file =
            writer_add_table(writer, table->name, table->period_ns, &table->channels);
        double *values = alloc_zeroed(table->channels.count + 1, sizeof *values);
        for (size_t row = 0; row < table->rows; row++) {
            for (size_t column = 0; column < table->channels.count; column++)
                values[column] = samples_at(&table->columns[column], row);
            writer_add_row(file, table->t_ns[row], values);
        }
        free(values);
    }
    return writer_start(writer, error);
}

static void remove_files(const char *folder) {
    struct strings names = {0};
    os_list_folder(folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        char *path = string_format("%s/%s", folder, names.items[i]);
        os_remove_file(path);
        free(path);
    }
    strings_free(&names);
}

void store_discard(const char *folder) {
    static const char *const subfolders[] = {"samples", "raw"};
    for (size_t i = 0; i < COUNT_OF(subfolders); i++) {
        char *path = string_format("%s/%s", folder, subfolders[i]);
        remove_files(path);
        os_remove_folder(path);
        free(path);
    }
    remove_files(folder);
}

static bool write_draft(const char *draft, json_t *run, const struct recording *recording,
                        size_t first, struct error *error) {
    struct writer *writer = writer_create(draft, run, error);
    bool ok =
        writer && store_tables(writer, recording, first, error) && writer_finish(writer, error);
    writer_free(writer);
    return ok;
}

// Stops at the first failure.
static int move_tables(const char *from, const char *to, const struct recording *recording,
                       size_t first) {
    int status = 0;
    for (size_t i = first; status == 0 && i < recording->tables.count; i++) {
        const char *name = recording->tables.items[i].name;
        char *old = string_format("%s/" FILE_SAMPLES_FORMAT, from, name);
        char *new = string_format("%s/" FILE_SAMPLES_FORMAT, to, name);
        status = os_rename(old, new);
        free(old);
        free(new);
    }
    return status;
}

static int save_run(const char *folder, json_t *run, json_t *added) {
    json_array_extend(json_object_get(run, "sources"), json_object_get(added, "sources"));
    json_array_extend(json_object_get(run, "channels"), json_object_get(added, "channels"));
    json_object_del(json_object_get(added, "files"), FILE_EVENTS);
    json_object_update(json_object_get(run, "files"), json_object_get(added, "files"));
    char *path = string_format("%s/" FILE_RUN, folder), *document = json_document(run);
    int status = os_replace_file(path, document, strlen(document));
    free(path);
    free(document);
    return status;
}

// A samples file counts only once run.json lists it, so replacing that comes last.
bool store_extend(const char *folder, const struct recording *recording, size_t first,
                  struct error *error) {
    char *draft = string_format("%s/import-XXXXXX", folder);
    int made = os_make_unique_folder(draft);
    if (made < 0) {
        free(draft);
        return FAIL(error, "cannot write in %s: %s", folder, os_error_text(made));
    }
    json_t *added = json_object();
    bool ok = write_draft(draft, added, recording, first, error);
    int status = ok ? move_tables(draft, folder, recording, first) : 0;
    status = ok && status == 0 ? save_run(folder, recording->run, added) : status;
    if (status < 0) {
        move_tables(folder, draft, recording, first);
        ok = FAIL(error, "cannot write in %s: %s", folder, os_error_text(status));
    }
    store_discard(draft);
    os_remove_folder(draft);
    json_decref(added);
    free(draft);
    return ok;
}
