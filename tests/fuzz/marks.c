// A command's output, through the filter that hides marks and on to the report.
#include <string.h>

#include "base/parse/parse.h"
#include "base/unicode.h"
#include "fuzz.h"
#include "recorder/line_filter.h"
#include "recording/mark.h"

static bool keep_line(void *lines, const struct text *line) {
    struct mark mark;
    char *text = unicode_repair(line->data, line->length);
    ansi_strip(text);
    text_addf(lines, "%s\n", text);
    bool is_mark = mark_parse(text, &mark);
    free(text);
    return is_mark;
}

void fuzz(const char *bytes, size_t size) {
    const struct strings prefixes = {(char *[]){MARK_PREFIX}, 1};
    struct text whole_lines = {0}, pieced_lines = {0};
    struct line_filter whole = {&prefixes, keep_line, &whole_lines};
    struct line_filter pieced = {&prefixes, keep_line, &pieced_lines};
    filter_feed(&whole, bytes, size);
    for (const char *at = bytes, *end = bytes + size; at < end; at += fuzz_piece(at, end))
        filter_feed(&pieced, at, fuzz_piece(at, end));
    filter_finish(&whole);
    filter_finish(&pieced);
    REQUIRE(whole.shown.length == pieced.shown.length && whole.shown.length <= size);
    REQUIRE(!whole.shown.length ||
            !memcmp(whole.shown.data, pieced.shown.data, whole.shown.length));

    char *lines = text_take(&whole_lines);
    struct recording recording;
    fuzz_record("engine", lines, &recording);
    if (size % 2) {
        strings_add(&recording.settings.phases, "decode=^Answer");
        recording.settings.tokens_from = string_copy("([0-9]+) tokens");
    }
    fuzz_report(&recording, size / 2);
    recording_free(&recording);
    free(lines);
    free(pieced_lines.data);
    filter_free(&whole);
    filter_free(&pieced);
}
