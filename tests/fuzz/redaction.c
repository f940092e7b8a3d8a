// Command lines, one word a line, through masking and redaction; and output through the key filter.
#include <string.h>

#include "cli/command_line.h"
#include "fuzz.h"
#include "recording/keys.h"
#include "redact/values.h"

#define LONG_KEY "long/key+0123"

static void read_line(const char *text) {
    struct strings words = {0}, found = {0}, masked = {0};
    strings_add_split(&words, text, "\n");
    command_line_mask(&words, &found, &masked);
    REQUIRE(masked.count == words.count);
    command_line_redact(&masked, NULL);
    REQUIRE(masked.count == words.count);

    free(redact_note(text, &words));

    free(redact_label("note", text));
    strings_free(&masked);
    strings_free(&found);
    strings_free(&words);
}

static char *filter_in_pieces(const char *text, size_t piece) {
    struct key_filter filter = {0};
    struct text out = {0};
    for (size_t left = strlen(text), is_last = false; !is_last;) {
        size_t taken = left < piece ? left : piece, length = taken;
        is_last = left == 0;
        const char *passed = key_filter_pass(&filter, text, &length, is_last);
        text_add_bytes(&out, passed, length);
        text += taken;
        left -= taken;
    }
    key_filter_free(&filter);
    return text_take(&out);
}

void fuzz(const char *bytes, size_t size) {
    keys_add_all(&(struct strings){(char *[]){LONG_KEY, "wordy", "42"}, 3});
    read_line(bytes);

    // Where the reads happen to end changes nothing.
    char *whole = filter_in_pieces(bytes, SIZE_MAX),
         *split = filter_in_pieces(bytes, 1 + size % 17);
    REQUIRE(string_equal(whole, split) && !strstr(whole, LONG_KEY));
    free(whole);
    free(split);
}
