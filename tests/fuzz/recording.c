// A recording, through the reader and on to the report. A form feed ends each of its files.
#include <string.h>

#include "cli/command_line.h"
#include "devices/load.h"
#include "fuzz.h"
#include "os/file.h"
#include "redact/redact.h"
#include "session/formats.h"

static const char *const FILES[] = {"run.json",      "events.jsonl",  "samples/0.csv",
                                    "samples/1.csv", "samples/2.csv", "samples/3.csv"};

static void redact(struct recording *recording) {
    struct redaction redaction = {command_line_redact};
    struct summary summary = {0};
    struct error error;
    struct text page = {0};
    if (summary_make_redacted(&redaction, recording, &summary, &error))
        report_format_named("md")->write(&summary, STYLE_PLAIN, &page);
    free(page.data);
    summary_free(&summary);
    redaction_free(&redaction);
}

void fuzz(const char *bytes, size_t size) {
    char *samples = string_format("%s/samples", fuzz_folder());
    REQUIRE(os_make_folders(samples) == 0);
    free(samples);
    const char *at = bytes, *end = bytes + size;
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        const char *stop = memchr(at, '\f', (size_t)(end - at));
        fuzz_file(FILES[i], at, (size_t)((stop ? stop : end) - at));
        at = stop ? stop + 1 : end;
    }
    struct recording recording;
    struct error error;
    if (recording_load(fuzz_folder(), &recording, &error)) {
        fuzz_report(&recording, size);
        redact(&recording);
    }
    recording_free(&recording);
}
