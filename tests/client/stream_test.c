// Server-sent events, and the replies that they carry.
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "client/reply.h"
#include "support/unit.h"

static void collect(void *events, const struct text *data, bool is_error) {
    text_addf(events, "%s[%s]", is_error ? "!" : "", data->data);
}

TEST(events_follow_the_standard_in_pieces_of_any_size) {
    const char stream[] = "\xEF\xBB\xBF"
                          "data: a\n\n: comment\r\n\r\nid: 1\rretry: 5\rdata:b\r\r"
                          "data: c\r\ndata\r\ndata:  d: e\r\n\r\nevent: error\n\ndata: f\n\n"
                          "event: error\ndata: g\n\nerror: h\n\nData: no\n\ndata: cut\n";
    for (size_t size = 1; size < sizeof stream; size++) {
        struct text events = {0};
        struct sse_parser parser = {collect, &events};
        for (size_t at = 0; at < strlen(stream); at += size)
            sse_feed(&parser, stream + at, strnlen(stream + at, size));
        assert_string_equal(events.data, "[a][b][c\n\n d: e][f]![g]![h]");
        sse_free(&parser);
        free(events.data);
    }
}

static void send_delta(struct reply *reply, int64_t t_ns, const char *delta) {
    char *event = string_format("data: {\"choices\":[{\"delta\":{%s}}]}\n\n", delta);
    reply_feed(reply, t_ns, event, strlen(event));
    free(event);
}

static void send_done(struct reply *reply) {
    reply_feed(reply, 9000, "data: [DONE]\n\n", 14);
    reply_finish(reply);
}

TEST(a_role_is_no_token_and_reasoning_is_no_answer) {
    struct request request = request_blank();
    struct reply reply;
    reply_init(&reply, &request);
    send_delta(&reply, 10, "\"role\":\"assistant\",\"content\":\"\"");
    send_delta(&reply, 100, "\"reasoning_content\":\"hm\",\"content\":null");
    send_delta(&reply, 2000, "\"content\":\"yes\"");
    send_delta(&reply, 2500, "\"content\":\"\"");
    send_done(&reply);
    assert_string_equal(request.output, "yes");
    assert_int_equal(request.first_token_ns, 100);
    assert_int_equal(request.first_answer_ns, 2000);
    assert_int_equal(request.last_token_ns, 2000);
    reply_free(&reply);
}

TEST(thoughts_in_the_content_are_reasoning_wherever_their_tags_are_split) {
    const char content[] = " <think>a < b</think>  the answer";
    for (size_t size = 1; size < sizeof content; size++) {
        struct request request = request_blank();
        struct reply reply;
        reply_init(&reply, &request);
        for (size_t at = 0; at < strlen(content); at += size) {
            char *delta = string_format("\"content\":\"%.*s\"", (int)size, content + at);
            send_delta(&reply, 1 + (int64_t)(at / size), delta);
            free(delta);
        }
        send_done(&reply);
        assert_string_equal(request.output, "the answer");
        assert_int_equal(request.first_answer_ns,
                         1 + (size_t)(strstr(content, "the") - content) / size);
        reply_free(&reply);
    }
}

// With a number of its own in each chunk, none can be read by the pattern of the one before.
static char *read_random_stream(uint64_t seed, bool numbers_chunks) {
    static const char *const forms[] = {
        "\"delta\":{\"content\":\"@\"}",
        "\"delta\": {\"content\" : \"@\"}, \"finish_reason\": null",
        "\"delta\":{\"content\":\"@\",\"reasoning\":\"hm\"}",
        "\"delta\":{\"content\":\"@\",\"refusal\":\"no\"}",
        "\"logprobs\":{\"content\":\"@\"},\"delta\":{\"content\":\"a\"}",
        "\"x\":{\"content\":\"@\"},\"delta\":{\"\\u0063ontent\":\"a\"}",
        "\"x\":{\"content\":\"@\"},\"text\":\"a\"",
        "\"index\":1,\"delta\":{\"content\":\"@\"}"};
    static const char *const texts[] = {"a",
                                        "a",
                                        " b c",
                                        "",
                                        "\xC3\xA9",
                                        "\xC3",
                                        "\\n",
                                        "\\\"",
                                        "<think>",
                                        "</think>",
                                        "a\",\"reasoning\":\"b",
                                        "NaN"};

    struct request request = request_blank();
    struct reply reply;
    reply_init(&reply, &request);
    const char *form = forms[0];
    for (int i = 1; i <= 40; i++) {
        if (random_next(&seed) % 4 == 0)
            form = forms[random_next(&seed) % COUNT_OF(forms)];
        const char *hole = strchr(form, '@');
        char *event = string_format("data: {\"n\":%d,\"choices\":[{%.*s%s%s}]}\n\n",
                                    numbers_chunks ? i : 0, (int)(hole - form), form,
                                    texts[random_next(&seed) % COUNT_OF(texts)], hole + 1);
        reply_feed(&reply, (int64_t)i * i, event, strlen(event));
        free(event);
    }
    send_done(&reply);

    json_t *json = request_to_json(&request);
    char *line = json_dumps(json, 0);
    json_decref(json);
    reply_free(&reply);
    return line;
}

TEST(a_chunk_reads_the_same_by_the_pattern_as_by_the_parser) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        char *quick = read_random_stream(seed, false), *parsed = read_random_stream(seed, true);
        assert_string_equal(quick, parsed);
        free(quick);
        free(parsed);
    }
}

int run_stream_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_follow_the_standard_in_pieces_of_any_size),
        cmocka_unit_test(a_role_is_no_token_and_reasoning_is_no_answer),
        cmocka_unit_test(thoughts_in_the_content_are_reasoning_wherever_their_tags_are_split),
        cmocka_unit_test(a_chunk_reads_the_same_by_the_pattern_as_by_the_parser),
    };
    return cmocka_run_group_tests_name("streams", tests, NULL, NULL);
}
