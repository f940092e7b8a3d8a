// Writes an imported log as a recording of its own.
#include "import/import.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "os/file.h"
#include "os/system.h"
#include "recording/format.h"
#include "recording/writer.h"

// The machine that imports a log need not be the one that wrote it, so none is described.
static json_t *describe(const struct import *import, const struct settings *settings) {
    const struct recording *recording = &import->recording;
    json_t *run = json_object(), *chosen = json_object(), *exit = json_object();
    json_put_number(chosen, "idle_s", 0);
    settings_to_json(settings, chosen);
    json_put_number(exit, "code", recording->exit_code);
    json_put_number(exit, "start_ns", (double)recording->start_ns);
    json_put_number(exit, "exit_ns", (double)recording->exit_ns);

    json_put_number(run, "format", RECORDING_FORMAT);
    json_put_text(run, "infermeter", INFERMETER_VERSION);
    json_put(run, "command", json_of_strings(&recording->command));
    json_put(run, "labels", json_object());
    json_put(run, "settings", chosen);
    json_put(run, "imports", json_pack("[o]", import_describe(import)));
    json_put_text(run, "start_utc",
                  import->why_undated ? NULL : show_utc(import->zero_unix_ns).text);
    json_put(run, "missing", absences_to_json(&recording->absences));
    json_put(run, "exit", exit);
    return run;
}

static void write_events(struct writer *writer, const struct recording *recording) {
    writer_add_event(writer, recording->start_ns, "start", NULL);
    for (size_t i = 0; i < recording->lines.count; i++) {
        const struct output_line *line = &recording->lines.items[i];
        json_t *fields = json_object();
        json_put_text(fields, "stream", line->stream == STREAM_STDOUT ? "stdout" : "stderr");
        json_put_text(fields, "text", line->text);
        writer_add_event(writer, line->t_ns, "line", fields);
    }

    writer_add_event(writer, recording->exit_ns, "exit",
                     json_pack("{s:o}", "code", json_of_number(recording->exit_code)));
}

static void list_missing(const char *folder, struct strings *missing) {
    char *path = string_copy(folder);
    while (*path && !os_exists(path)) {
        strings_add(missing, path);
        size_t length = strlen(path) - 1;
        while (length && !strchr(OS_SEPARATORS, path[length]))
            length--;
        path[length] = '\0';
    }
    free(path);
}

bool import_save(const struct import *import, const struct settings *settings, const char *folder,
                 struct saved *saved, struct error *error) {
    *saved = (struct saved){0};
    list_missing(folder, &saved->new_folders);
    json_t *run = describe(import, settings);
    struct writer *writer = writer_create(folder, run, error);
    json_decref(run);
    if (!writer)
        return false;

    saved->folder = folder;
    write_events(writer, &import->recording);
    for (size_t i = 0; i < import->attachments.count; i++) {
        const struct attachment *file = &import->attachments.items[i];
        writer_save(writer, file->name, file->content.data, file->content.length);
    }

    bool ok = store_tables(writer, &import->recording, 0, error) && writer_finish(writer, error);
    writer_free(writer);
    return ok;
}

void import_keep(struct saved *saved) {
    strings_free(&saved->new_folders);
}

void import_discard(struct saved *saved) {
    if (saved->folder)
        store_discard(saved->folder);
    for (size_t i = 0; i < saved->new_folders.count; i++)
        os_remove_folder(saved->new_folders.items[i]);
    strings_free(&saved->new_folders);
}
