// Writes tables from memory to a new recording or to one on disk.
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

// Removes the files in the folder, and then the folder unless it `is_kept`.
static void remove_files(const char *folder, const char *subfolder, bool is_kept) {
    char *path = string_format("%s/%s", folder, subfolder);
    struct strings names = {0};
    os_list_folder(path, &names);
    for (size_t i = 0; i < names.count; i++) {
        char *file = string_format("%s/%s", path, names.items[i]);
        os_remove_file(file);
        free(file);
    }

    if (!is_kept)
        os_remove_folder(path);
    strings_free(&names);
    free(path);
}

void store_discard(const char *folder) {
    remove_files(folder, "samples", false);
    remove_files(folder, "raw", false);
    remove_files(folder, ".", true);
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
    int status = os_make_unique_folder(draft);
    if (status < 0) {
        free(draft);
        return FAIL(error, "cannot write in %s: %s", folder, os_error_text(status));
    }

    json_t *added = json_object();
    struct writer *writer = writer_create(draft, added, error);
    bool ok =
        writer && store_tables(writer, recording, first, error) && writer_finish(writer, error);
    writer_free(writer);

    if (ok)
        status = move_tables(draft, folder, recording, first);
    if (ok && status == 0)
        status = save_run(folder, recording->run, added);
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
