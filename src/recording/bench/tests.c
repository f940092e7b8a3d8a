// Names, writes and reads the tests of a bench.
#include "recording/bench/tests.h"

#include <math.h>
#include <stdio.h>

static const char *const KINDS[TEST_KINDS] = {"warmup", "prefill", "decode",
                                              "repeat", "load",    "tasks"};
static const char *const REASONS[DROP_REASONS] = {NULL,     "time",    "context", "slots",
                                                  "failed", "stopped", "length",  "untimed"};

// Reading a model's header leaves a little of it cached, and a little may be reclaimed at any time.
static const double COLD_SHARE = 0.1, WARM_SHARE = 0.9;

bool test_is_cold(const struct bench_test *load) {
    return load->cached_share <= COLD_SHARE;
}

// Where the system hides what is cached, a model that has just been loaded is taken to be.
bool test_is_warm(const struct bench_test *load) {
    return load->cached_share >= WARM_SHARE || (load->is_reload && isnan(load->cached_share));
}

static const char *load_name(const struct bench_test *load) {
    if (!load->is_reload)
        return "load";
    if (test_is_cold(load))
        return "cold_load";
    return test_is_warm(load) ? "warm_load" : "reload";
}

struct test_name test_name(const struct bench_test *test) {
    struct test_name name;
    char *text = name.text;
    const size_t size = sizeof name.text;

    if (test->kind == TEST_LOAD)
        snprintf(text, size, "%s", load_name(test));
    else if (test->kind == TEST_WARMUP || test->kind == TEST_TASKS)
        snprintf(text, size, "%s", KINDS[test->kind]);
    else if (test->kind != TEST_DECODE)
        snprintf(text, size, "pp%d%s", (int)test->prompt_tokens,
                 test->kind == TEST_REPEAT ? "@end" : "");
    else if (test->is_deep)
        snprintf(text, size, "tg%d@d%d", (int)test->output_tokens, (int)test->prompt_tokens);
    else if (test->users > 1)
        snprintf(text, size, "tg%dx%d", (int)test->output_tokens, (int)test->users);
    else
        snprintf(text, size, "tg%d", (int)test->output_tokens);

    return name;
}

const char *drop_reason_name(enum drop_reason reason) {
    return REASONS[reason];
}

json_t *test_to_json(const struct bench_test *test) {
    json_t *json = json_pack("{s:s}", "kind", KINDS[test->kind]);
    if (test->kind == TEST_LOAD) {
        json_put(json, "is_reload", json_boolean(test->is_reload));
        json_put_number(json, "cached_share", test->cached_share);
    } else if (test->kind != TEST_TASKS) {
        json_put_number(json, "prompt_tokens", test->prompt_tokens);
        json_put_number(json, "output_tokens", test->output_tokens);
        json_put_number(json, "users", test->users);
        json_put(json, "is_deep", json_boolean(test->is_deep));
        json_put(json, "is_bare", json_boolean(test->is_bare));
    }

    json_put(json, "is_optional", json_boolean(test->is_optional));
    json_put_text(json, "dropped", REASONS[test->dropped]);
    return json;
}

// `count` if the name is not among them.
static size_t index_of(const char *name, const char *const *names, size_t count) {
    size_t index = 0;
    while (index < count && !string_equal(name, names[index]))
        index++;
    return index;
}

static double count_at(const json_t *event, const char *key) {
    return floor(fmin(fmax(1, json_number_at(event, key)), INT32_MAX));
}

bool tests_take_event(struct bench_tests *tests, const json_t *event, int64_t t_ns,
                      struct error *error) {
    if (!string_equal(json_text_at(event, "type"), "test"))
        return true;

    const char *dropped = json_text_at(event, "dropped");
    size_t kind = index_of(json_text_at(event, "kind"), KINDS, TEST_KINDS),
           reason = dropped ? index_of(dropped, REASONS, DROP_REASONS) : NOT_DROPPED;
    if (kind == TEST_KINDS || reason == DROP_REASONS)
        return FAIL(error, "the test's kind, or its reason for being dropped, is unknown");
    if (tests->count && t_ns < ARRAY_LAST(tests)->from_ns)
        return FAIL(error, "the test starts before the one above it");

    ARRAY_PUSH(tests, (struct bench_test){.kind = (enum test_kind)kind,
                                          .prompt_tokens = count_at(event, "prompt_tokens"),
                                          .output_tokens = count_at(event, "output_tokens"),
                                          .users = count_at(event, "users"),
                                          .is_deep = json_true_at(event, "is_deep"),
                                          .is_bare = json_true_at(event, "is_bare"),
                                          .is_optional = json_true_at(event, "is_optional"),
                                          .is_reload = json_true_at(event, "is_reload"),
                                          .cached_share = json_number_at(event, "cached_share"),
                                          .dropped = (enum drop_reason)reason,
                                          .from_ns = t_ns});
    return true;
}
