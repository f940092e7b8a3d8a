#include <stdlib.h>
#include <string.h>

#include "recorder/line_filter.h"
#include "support/unit.h"

static char *prefix_items[] = {"#hide", NULL};
static const struct strings PREFIXES = {prefix_items, 1, 2};

static bool note_line(void *context, const struct text *line) {
    text_addf(context, "<%s>", line->data);
    return string_starts(line->data, "#hide ");
}

TEST(chunking_changes_nothing) {
    static const char INPUT[] = "a\n#hide 1\r\n\n#hid\r50%\r#hide 2\n#hidex\r\n #hide 3\n#hide 4";
    for (uint64_t seed = 0; seed < 500; seed++) {
        struct text lines = {0};
        struct line_filter filter = {&PREFIXES, note_line, &lines};
        uint64_t random = seed;
        for (size_t at = 0, length; at < strlen(INPUT); at += length) {
            length = (size_t)random_between(&random, 1, fmin(12, (double)(strlen(INPUT) - at + 1)));
            filter_feed(&filter, INPUT + at, length);
        }
        filter_finish(&filter);
        assert_string_equal(filter.shown.data, "a\n\n#hid\r50%\r#hidex\r\n #hide 3\n");
        assert_string_equal(lines.data,
                            "<a><#hide 1><#hid><50%><#hide 2><#hidex>< #hide 3><#hide 4>");
        filter_free(&filter);
        free(lines.data);
    }
}

TEST(a_prompt_passes_at_once_and_a_possible_mark_on_release) {
    struct text lines = {0};
    struct line_filter filter = {&PREFIXES, note_line, &lines};
    filter_feed(&filter, "name? ", 6);
    assert_string_equal(filter.shown.data, "name? ");
    filter_feed(&filter, "\n#h", 3);
    assert_string_equal(filter.shown.data, "name? \n");
    filter_release(&filter);
    filter_feed(&filter, "ide 1\n", 6);
    assert_string_equal(filter.shown.data, "name? \n#hide 1\n");
    filter_free(&filter);
    free(lines.data);
}

TEST(an_endless_line_is_shown_whatever_it_starts_with) {
    static char filler[LINE_LIMIT_BYTES];
    struct line_filter filter = {.hidden_prefixes = &PREFIXES};
    filter_feed(&filter, "#hide ", 6);
    for (int i = 0; i < 3; i++)
        filter_feed(&filter, filler, sizeof filler);
    assert_int_equal(filter.shown.length, 6 + 3 * sizeof filler);
    assert_int_equal(filter.line.length, LINE_LIMIT_BYTES);
    filter_free(&filter);
}

int run_line_filter_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chunking_changes_nothing),
        cmocka_unit_test(a_prompt_passes_at_once_and_a_possible_mark_on_release),
        cmocka_unit_test(an_endless_line_is_shown_whatever_it_starts_with),
    };
    return cmocka_run_group_tests_name("line filter", tests, NULL, NULL);
}
