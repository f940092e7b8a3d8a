// The commands that made a recording.
#include "report/setup.h"

#include <stdlib.h>

#include "draw/style.h"
#include "engines/command.h"

static void add_line(struct text *out, const char *program, const struct strings *words) {
    char *line = shell_words(words);
    if (words->count)
        text_addf(out, "%s%s %s", out->length ? " && " : "", program, line);
    free(line);
}

char *setup_repeat_command(const struct summary *summary) {
    const json_t *run = summary->recording->run;
    struct text lines = {0};
    struct strings words = {0};
    repeat_run_words(summary->recording, &words);
    add_line(&lines, json_object_get(run, "clocks") ? "sudo infermeter" : "infermeter", &words);
    strings_free(&words);

    size_t index;
    json_t *import;
    json_array_foreach (json_object_get(run, "imports"), index, import) {
        json_strings_at(import, "command_line", &words);
        add_line(&lines, "infermeter", &words);
        strings_free(&words);
    }
    return lines.data;
}
