#include "selftest/capture.h"

#include <stdlib.h>

#include "devices/load.h"
#include "os/file.h"
#include "os/process.h"
#include "recording/format.h"
#include "recording/writer.h"
#include "redact/redact.h"
#include "report/self_test.h"
#include "session/output.h"

#define FOLDER_TRACE "recording"
#define FILE_RESULT "self-test.json"
#define FILE_ARCHIVE "capture.tar.gz"

enum { LARGEST_ARCHIVE_MIB = 256 };

bool capture_check(const char *path, struct error *error) {
    char *tar = NULL;
    int status = os_find_program("tar", NULL, &tar);
    free(tar);
    if (status < 0)
        return FAIL(error, "a capture is packed by tar, which is not in PATH");

    struct os_file_info info;
    if (os_file_info(path, &info) == 0)
        return !info.is_folder || FAIL(error, "cannot write %s: it is a folder", path);

    int fd = os_create(path);
    if (fd < 0)
        return FAIL(error, "cannot write %s: %s", path, os_error_text(fd));
    os_close(fd);
    os_remove_file(path);
    return true;
}

// Nothing is kept of the command, its environment or its output.
static json_t *describe_run(const struct recording *recording) {
    static const char *const kept[] = {"format", "infermeter", "machine", "devices"};
    json_t *run = json_object();
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        json_object_set(run, kept[i], json_object_get(recording->run, kept[i]));

    json_put(run, "command", json_pack("[s]", "self-test"));
    json_put(run, "missing", absences_to_json(&recording->absences));
    return run;
}

// Keeps the tables that are about the hardware, and of their origins those that are in /sys.
static void keep_hardware(struct recording *recording, const struct strings *left_out,
                          struct recording *trace) {
    for (size_t i = 0; i < recording->tables.count; i++) {
        struct table *table = &recording->tables.items[i];
        bool is_kept = !string_is_listed(table->name, "process model");
        for (size_t j = 0; j < table->channels.count; j++) {
            char **origin = &table->channels.items[j].origin;
            is_kept &= !*origin || !strings_contain(left_out, *origin);
            if (*origin && !string_starts(*origin, "/sys/"))
                string_replace(origin, NULL);
        }
        if (is_kept)
            ARRAY_PUSH(&trace->tables, *table);
    }
}

static void write_events(struct writer *writer, const struct self_test *test) {
    writer_add_event(writer, test->recording->start_ns, "start", NULL);
    for (const struct turn *turn = test->turns.items; turn <= ARRAY_LAST(&test->turns); turn++)
        writer_add_event(writer, turn->window.from_ns, "mark", turn_mark(turn->kind));
    writer_add_event(writer, test->recording->exit_ns, "exit", json_pack("{s:i}", "code", 0));
}

static bool write_trace(const char *folder, struct recording *recording,
                        const struct sys_copy *copy, const struct self_test *test,
                        struct error *error) {
    struct redaction redaction = {0};
    redact_recording(&redaction, recording);
    redact_measured_texts(recording);
    redaction_free(&redaction);

    struct recording trace = {0}; // it borrows the tables
    keep_hardware(recording, &copy->left_out, &trace);
    json_t *run = describe_run(recording);

    struct writer *writer = writer_create(folder, run, error);
    bool ok = writer && store_tables(writer, &trace, 0, error);
    if (ok)
        write_events(writer, test);
    ok = ok && writer_finish(writer, error);

    writer_free(writer);
    json_decref(run);
    free(trace.tables.items);
    return ok;
}

// It is judged from the trace, so it names nothing that was left out of that.
static bool write_result(const char *trace_folder, const char *scratch, struct error *error) {
    struct recording trace;
    struct self_test test = {0};
    struct text json = {0};
    bool ok = recording_load(trace_folder, &trace, error) && self_test_judge(&trace, &test, error);
    if (ok)
        self_test_json(&test, &json);
    ok = ok && save_file(scratch, FILE_RESULT, &json, error);

    free(json.data);
    self_test_free(&test);
    recording_free(&trace);
    return ok;
}

static bool pack(const char *scratch, const char *archive, const char *path, struct error *error) {
    const char *const words[] = {"tar", "--numeric-owner", "-czf",     archive, "-C", scratch,
                                 "sys", FOLDER_TRACE,      FILE_RESULT};
    struct strings command = {0};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        strings_add(&command, words[i]);

    struct text output = {0}, bytes = {0};
    bool ok = os_capture(&command, NULL, 60 * SECOND, &output) == 0 ||
              FAIL(error, "tar could not pack the capture: %s", string_trim(output.data));
    ok = ok && os_load_file(archive, LARGEST_ARCHIVE_MIB, &bytes, error) == 0;
    int status = ok ? os_overwrite_file(path, bytes.data, bytes.length) : 0;

    free(bytes.data);
    free(output.data);
    strings_free(&command);
    return status < 0 ? FAIL(error, "cannot write %s: %s", path, os_error_text(status)) : ok;
}

bool capture_save(const char *path, const struct sys_copy *copy, struct recording *recording,
                  const struct self_test *test, const char *scratch, struct error *error) {
    char *trace = string_format("%s/" FOLDER_TRACE, scratch);
    char *archive = string_format("%s/" FILE_ARCHIVE, scratch);
    int status = sys_copy_write(copy, scratch);
    bool ok =
        (status == 0 || FAIL(error, "cannot write in %s: %s", scratch, os_error_text(status))) &&
        write_trace(trace, recording, copy, test, error) && write_result(trace, scratch, error) &&
        pack(scratch, archive, path, error);

    sys_copy_remove(copy, scratch);
    store_discard(trace);
    os_remove_folder(trace);
    free(archive);
    free(trace);
    return ok;
}
