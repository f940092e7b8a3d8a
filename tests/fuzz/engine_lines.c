// What llama.cpp, MLX and Ollama print, as it is judged live and as it is read afterwards.
#include "base/unicode.h"
#include "engines/live.h"
#include "fuzz.h"

void fuzz(const char *bytes, size_t size) {
    char *lines = unicode_repair(bytes, size);
    struct recording recording;
    fuzz_record(size % 2 ? "llama-bench" : "script", lines, &recording);

    struct live_rules live;
    struct error error;
    REQUIRE(live_rules_init(&live, &recording.settings, &error));
    for (size_t i = 0; i < recording.lines.count; i++)
        live.rules.judge(&live, recording.lines.items[i].stream, recording.lines.items[i].text,
                         &(struct line_verdict){0});
    live_rules_free(&live);

    fuzz_report(&recording, size / 2);
    recording_free(&recording);
    free(lines);
}
