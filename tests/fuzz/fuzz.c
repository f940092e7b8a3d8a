#include "fuzz.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "os/file.h"
#include "session/formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *bytes = alloc_zeroed(size + 1, 1);
    memcpy(bytes, data, size);
    fuzz(bytes, size);
    free(bytes);
    return 0;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void) {
    nftw(fuzz_folder(), remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *fuzz_folder(void) {
    static char folder[] = "/dev/shm/infermeter-fuzz-XXXXXX";
    if (string_ends(folder, "XXXXXX"))
        REQUIRE(os_make_unique_folder(folder) == 0 && atexit(remove_folder) == 0);
    return folder;
}

const char *fuzz_file(const char *name, const char *bytes, size_t size) {
    static char path[256];
    snprintf(path, sizeof path, "%s/%s", fuzz_folder(), name);
    REQUIRE(os_overwrite_file(path, bytes, size) == 0);
    return path;
}

size_t fuzz_piece(const char *at, const char *end) {
    size_t wanted = 1 + (unsigned char)*at % 61, left = (size_t)(end - at);
    return wanted < left ? wanted : left;
}

void fuzz_record(const char *program, const char *lines, struct recording *recording) {
    *recording = (struct recording){
        .run = json_object(), .has_started = true, .has_exited = true, .was_finished = true};
    strings_add(&recording->command, program);
    struct strings texts = {0};
    strings_add_split(&texts, lines, "\n");
    for (size_t i = 0; i < texts.count; i++) {
        bool is_stdout = strchr("|[ ", *texts.items[i]); // llama-bench's tables and JSON
        ARRAY_PUSH(&recording->lines,
                   (struct output_line){10 * SECOND + (int64_t)i * 100 * MS,
                                        is_stdout ? STREAM_STDOUT : STREAM_STDERR, i,
                                        string_copy(texts.items[i])});
    }
    recording->exit_ns = 11 * SECOND + (int64_t)texts.count * 100 * MS;
    strings_free(&texts);

    // Splitting energy takes far longer than parsing, so most inputs go without.
    if (strlen(lines) % 16 != 0)
        return;
    struct channel energy = {.name = "gpu0.energy_uj",
                             .kind = CHANNEL_COUNTER,
                             .rail = "gpu0",
                             .component = COMPONENT_GPU,
                             .update_ns = MS};
    struct table *table = recording_add_table(recording, "gpu", 0, &(struct channels){&energy, 1});
    for (int row = 0; row <= 10; row++)
        table_add_row(table, recording->exit_ns / 10 * row, &(double){1e8 * row});
}

void fuzz_report(const struct recording *recording, size_t choice) {
    struct summary summary;
    struct error error;
    if (summary_make(recording, &summary, &error)) {
        struct text out = {0};
        report_format_named("json")->write(&summary, STYLE_PLAIN, &out);
        json_t *json = json_loads(out.data, 0, NULL);
        REQUIRE(json);
        json_decref(json);

        char *listed = report_format_names();
        struct strings names = {0};
        strings_add_split(&names, listed, ", ");
        const struct report_format *format = report_format_named(names.items[choice % names.count]);
        if (!format->refusal || !format->refusal(&summary))
            format->write(&summary, STYLE_PLAIN, &out);
        strings_free(&names);
        free(listed);
        free(out.data);
    }
    summary_free(&summary);
}
