// The tests of a bench, and their form in events.jsonl. They hold no text, so they are safe to
// post.
#pragma once

#include <stdint.h>

#include "base/json.h"

enum test_kind {
    TEST_WARMUP,
    TEST_PREFILL,
    TEST_DECODE,
    TEST_REPEAT,
    TEST_LOAD,
    TEST_TASKS,
    TEST_KINDS
};

// The generated tasks come in groups that have one of each kind and one of each level.
enum { TASKS_IN_GROUP = 5 };

// Why a test has no result.
enum drop_reason {
    NOT_DROPPED,
    DROPPED_TIME,
    DROPPED_CONTEXT,
    DROPPED_SLOTS,
    DROPPED_FAILED,
    DROPPED_STOP,
    DROPPED_LENGTH,
    DROPPED_UNTIMED,
    DROP_REASONS,
};

// It lasts until the next one starts, and the requests that are sent meanwhile belong to it.
struct bench_test {
    enum test_kind kind;
    double prompt_tokens, output_tokens, users;
    bool is_deep;     // a decode test whose prompt is its depth, and so must have its length
    bool is_bare;     // its prompt is a few tokens, without the chat template
    bool is_optional; // the bench chose it itself, to see how far a curve goes

    // Of a load.
    bool is_reload;
    double cached_share; // of the model's files just before it, or NaN

    enum drop_reason dropped; // set only if it was not even tried
    int64_t from_ns;
};

struct bench_tests {
    ARRAY_OF(struct bench_test);
};

struct test_name {
    char text[48];
};

// The name of its phase, such as "tg128@d2048".
struct test_name test_name(const struct bench_test *test);
// One word, as JSON has it.
const char *drop_reason_name(enum drop_reason reason);

// Whether a load found nearly none of the model in the page cache, or nearly all of it.
bool test_is_cold(const struct bench_test *load);
bool test_is_warm(const struct bench_test *load);

json_t *test_to_json(const struct bench_test *test);
// Ignores the events that are not tests.
bool tests_take_event(struct bench_tests *tests, const json_t *event, int64_t t_ns,
                      struct error *error);
