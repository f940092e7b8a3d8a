// The small readers and writers of text.
#include <stdlib.h>
#include <string.h>

#include "base/keywords.h"
#include "base/parse/parse.h"
#include "base/privacy/secrets.h"
#include "base/stats.h"
#include "base/unicode.h"
#include "base/units.h"
#include "os/terminal.h"
#include "recording/cell.h"
#include "recording/samples.h"
#include "support/unit.h"

static void assert_made(char *made, const char *wanted) {
    assert_string_equal(made, wanted);
    free(made);
}

TEST(durations) {
    static const char *const refused[] = {"",     "5",    "ms",  "-1s", "1 s",     "1e3s",
                                          "0x1s", "infs", "1s2", "1d",  "9999999h"};
    int64_t ns = 1;
    assert_true(parse_duration("0", &ns) && ns == 0);
    assert_true(parse_duration("0.5ms", &ns) && ns == 500 * US);
    assert_true(parse_duration("1h2m3.5s", &ns) && ns == 3723500 * MS);
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(parse_duration(refused[i], &ns));
}

TEST(lists_of_words) {
    assert_true(string_is_listed("GPU", "cpu gpu") && string_is_listed("µs", "ms µs"));
    assert_false(string_is_listed("gp", "cpu gpu") || string_is_listed("cpu gpu", "cpu gpu"));
    assert_false(string_is_listed("", "cpu  gpu ") || string_is_listed(NULL, "cpu"));
    assert_true(string_starts_any("hf_x", "sk- hf_") && !string_starts_any("xhf_", "sk- hf_"));
    assert_true(string_ends_any("apikey", "token key") && !string_ends_any("keys", "token key"));
    assert_true(string_contains_any("1.mali0", "gpu mali") && !string_contains_any("npu", "gpu"));
}

TEST(quantities_for_people) {
    assert_string_equal(show_number(99.97).text, "100");
    assert_string_equal(show_number(7337.6).text, "7338");
    assert_string_equal(show_number(0.011626).text, "0.0116");
    assert_string_equal(show_seconds(0.99999).text, "1.00 s");
    assert_string_equal(show_seconds(600).text, "10.0 min");
    assert_string_equal(show_bytes(1020 * MIB).text, "0.996 GiB");
    assert_string_equal(show_bytes(NAN).text, "");
    assert_string_equal(show_utc(1790456274134377587).text, "2026-09-26T20:57:54.134377Z");
}

TEST(cells_come_back_as_written) {
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        char cell[CELL_MAX_BYTES + 1];
        double value = random_between(&seed, -1, 1) * pow(10, i % 18 - 3), back;
        *cell_write_number(cell, value) = '\0';
        assert_non_null(cell_read(cell, &back));
        assert_near(back, value, 0.51e-6 + fabs(value) * 1e-15);
        assert_true(back == strtod(cell, NULL));
    }
}

TEST(medians) {
    struct numbers even = {(double[]){9, 1, 7, 1, 3, 8}, 6}, odd = {(double[]){2, 2, 5}, 3};
    assert_near(numbers_median(&even), 5, 0);
    assert_near(numbers_median(&odd), 2, 0);
    assert_true(isnan(numbers_median(&(struct numbers){0})));
}

TEST(any_bytes_become_text) {
    assert_made(unicode_repair("é\0\xC0\x80\xED\xA0\x80z\xE2\x82", 11), "é������z��");
    assert_made(unicode_printable("a\033[1m\xC2\x9B"), "a\\x1b[1m\\x9b");
    assert_int_equal(os_text_width("°解"), 3);
    assert_int_equal(os_text_fit("°解x", 2), strlen("°"));
    assert_int_equal(unicode_prefix_length("°解x", 2), strlen("°解"));
}

TEST(escape_sequences) {
    char line[] = "\033[1;32ma\033]0;title\ab\033(B\033[?25lc\033[";
    assert_false(ansi_leaves_line(line, strlen(line)));
    assert_true(ansi_leaves_line("x\033[2A", 5));
    ansi_strip(line);
    assert_string_equal(line, "abc");
}

TEST(secrets_are_masked_and_nothing_else) {
    static const char *const cases[][2] = {
        {"--api-key abc -n 5", "--api-key *** -n 5"},
        {"--password=two words", "--password=***"},
        {"HF_TOKEN='a b' ./engine", "HF_TOKEN='***' ./engine"},
        {"Authorization: Bearer abc.def", "Authorization: Bearer ***"},
        {"{\"api_key\": \"abc\", \"max_tokens\": 5}", "{\"api_key\": \"***\", \"max_tokens\": 5}"},
        {"https://me:p@ss@host/v1?key=abc&n=1", "https://***@host/v1?key=***&n=1"},
        {"use hf_AbCdEfGhIjKlMnOpQr now", "use *** now"},
        {"--max-tokens 5 --tokenizer t --api-key-file f --eos-token x", NULL},
        {"the key to it is a token of hf_transfer_speed_test", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_made(secrets_mask_text(cases[i][0], NULL), cases[i][cases[i][1] != NULL]);
}

TEST(a_keyword_is_found_at_any_place_and_only_whole) {
    static const char *const words[] = {"@infermeter ", "eval time =", "abcd", "{"};
    struct keywords keywords = {0};
    for (size_t added = 0; added < COUNT_OF(words); added++) {
        keywords_add(&keywords, &(struct strings){(char *[]){(char *)words[added]}, 1});
        for (size_t i = 0; i <= added; i++) {
            for (int before = 0; before < 24; before++) {
                char *text = string_format("%.*s%s", before, "eval time @infermeter_abc", words[i]);
                assert_true(keywords_found_in(&keywords, text, strlen(text)));
                assert_false(keywords_found_in(&keywords, text, strlen(text) - 1));
                free(text);
            }
        }
    }
    keywords_free(&keywords);
}

TEST(a_long_lists_range_is_exact_whatever_its_order) {
    enum { COUNT = 100001 };
    double *values = alloc_zeroed(COUNT, sizeof *values);
    uint64_t seed = 1;
    for (int shape = 0; shape < 60; shape++) {
        struct numbers all = {0};
        for (size_t i = 0; i < COUNT; i++) {
            // Some of these periods fall in step with the sample, and so mislead it.
            values[i] = i % 1000 == 7            ? NAN
                        : shape < 2              ? round(random_between(&seed, 0, shape ? 1e6 : 2))
                        : i % (size_t)shape == 0 ? 1e6 + (double)i
                                                 : -(double)i;
            if (!isnan(values[i]) && i >= (size_t)shape)
                ARRAY_PUSH(&all, values[i]);
        }
        struct range range =
            numbers_range(&(struct numbers){values + shape, COUNT - (size_t)shape});
        assert_true(range.count == all.count && range.median == numbers_median(&all));
        assert_true(range.min == numbers_quantile(&all, 0) &&
                    range.max == numbers_quantile(&all, 1));
        free(all.items);
    }
    free(values);
}

TEST(packed_readings_come_back_exactly) {
    enum { ROWS = 3 * BLOCK_ROWS + 7 };
    static double wanted[ROWS], copied[ROWS];
    uint64_t seed = 1;
    for (int shape = 0; shape < 200; shape++) {
        double divisor = power_of_ten(shape % 8), reach = power_of_ten(shape % 13);
        double middle = shape % 3 ? random_between(&seed, -1e12, 1e12) : 0;
        struct samples samples = {.rest = alloc_zeroed(ROWS, sizeof(double))};
        for (size_t i = 0; i < ROWS; i++) {
            bool is_missing = i % 97 == 5 || (shape % 10 == 0 && i < BLOCK_ROWS);
            wanted[i] = round(middle + random_between(&seed, -reach, reach)) / divisor;
            samples.rest[i] = wanted[i] = is_missing ? NAN : wanted[i];
        }

        samples_pack(&samples, ROWS);
        samples_copy(&samples, 3, ROWS - 3, copied + 3);
        for (size_t i = 3; i < ROWS; i++)
            assert_true(isnan(wanted[i])
                            ? isnan(copied[i]) && isnan(samples_at(&samples, i))
                            : copied[i] == wanted[i] && samples_at(&samples, i) == wanted[i]);
        struct extremes extremes = {INFINITY, -INFINITY};
        struct range range = numbers_range(&(struct numbers){wanted + 3, ROWS - 3});
        samples_widen(&samples, 3, ROWS, &extremes);
        assert_true(extremes.low == range.min && extremes.high == range.max);
        samples_free(&samples);
    }
}

int run_text_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations),
        cmocka_unit_test(lists_of_words),
        cmocka_unit_test(quantities_for_people),
        cmocka_unit_test(packed_readings_come_back_exactly),
        cmocka_unit_test(cells_come_back_as_written),
        cmocka_unit_test(medians),
        cmocka_unit_test(a_long_lists_range_is_exact_whatever_its_order),
        cmocka_unit_test(a_keyword_is_found_at_any_place_and_only_whole),
        cmocka_unit_test(any_bytes_become_text),
        cmocka_unit_test(escape_sequences),
        cmocka_unit_test(secrets_are_masked_and_nothing_else),
    };
    return cmocka_run_group_tests_name("text", tests, NULL, NULL);
}
