// What the relay makes of the bytes that pass, in whatever pieces they come.
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "support/unit.h"
#include "watch/net/address.h"
#include "watch/net/tap.h"

// A conversation is a list of steps. Each starts with > from the client, or < from the server, and
// that sign alone is the side's end. A | stands for the length of the body that follows it.
#define POST(path) ">POST " path " HTTP/1.1\r\nHost: a\r\n|{}"
#define CHAT(body) ">POST /api/chat HTTP/1.1\r\n|" body, REPLY("200 OK", LAST_LINE)
#define REPLY(status, body) "<HTTP/1.1 " status "\r\n|" body
#define STREAM "<HTTP/1.1 200 OK\r\n\r\n"

#define LINE "{\"response\":\"a\",\"done\":false}\n"
#define DONE "\"done\":true,\"prompt_eval_count\":5,\"eval_count\":7"
#define LAST_LINE "{" DONE "}"
#define CHUNK "data: {\"choices\":[{\"delta\":{\"content\":\"a\"}}]}\n\n"
#define FINISH "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\n"
#define USAGE "\"usage\":{\"prompt_tokens\":5,\"completion_tokens\":7}"
#define TYPED_USAGE "\"usage\":{\"input_tokens\":5,\"output_tokens\":7}"
#define MESSAGE_START                                                                              \
    "event: message_start\ndata: {\"type\":\"message_start\",\"message\":{\"usage\":"              \
    "{\"input_tokens\":5,\"output_tokens\":1}}}\n\ndata: {\"type\":\"content_block_delta\"}\n\n"

#define WHOLE "(counted 5 7)"
#define STREAMED "(counted 5 7 timed)"
#define UNREAD "(unread)"
#define CUT "(unread timed)"

static const struct conversation {
    const char *told, *steps[8];
} CONVERSATIONS[] = {
    {STREAMED, {POST("/api/generate"), STREAM LINE LINE LAST_LINE "\n", ">"}},
    {WHOLE, {POST("/prefix/api/generate?a=/b"), REPLY("200 OK", LAST_LINE)}},
    {WHOLE, {POST("/api/generate"), REPLY("200 OK", "{\"response\":\"a\"," DONE "}\n")}},
    {"(counted 0 0)",
     {POST("/api/chat"), REPLY("200 OK", "{\"done\":true,\"done_reason\":\"load\"}")}},
    {STREAMED, {POST("/v1/chat/completions"), STREAM CHUNK FINISH "data: {" USAGE "}\n\n", "<"}},
    {WHOLE,
     {POST("/v1/completions"), REPLY("200 OK", "{\"choices\":[{\"text\":\"a\"}]," USAGE "}")}},
    {WHOLE,
     {POST("/completion"), REPLY("200 OK", "{\"timings\":{\"prompt_n\":5,\"predicted_n\":7}}")}},
    {WHOLE, {POST("/v1/messages"), REPLY("200 OK", "{\"type\":\"message\"," TYPED_USAGE "}")}},
    {STREAMED,
     {POST("/v1/messages"), STREAM MESSAGE_START,
      "<data: {\"type\":\"message_delta\",\"usage\":{\"output_tokens\":7}}\n\n"}},
    {STREAMED,
     {POST("/v1/responses"), STREAM "data: {\"type\":\"response.output_text.delta\"}\n\n",
      "<data: {\"type\":\"response.completed\",\"response\":{" TYPED_USAGE "}}\n\n"}},
    {"(counted 0 0)", {POST("/api/embed"), REPLY("200 OK", "{\"embeddings\":[[1]]}")}},

    // A count that never came is not guessed.
    {CUT, {POST("/v1/chat/completions"), STREAM CHUNK CHUNK FINISH "data: [DONE]\n\n", "<"}},
    {CUT, {POST("/api/generate"), STREAM LINE LINE, ">", "<"}},
    {CUT, {POST("/api/generate"), STREAM LINE "{\"error\":\"out of memory\"}\n", "<"}},
    {CUT, {POST("/v1/messages"), STREAM MESSAGE_START, "<"}},
    {CUT, {POST("/v1/chat/completions"), STREAM CHUNK "data: {" USAGE "}\n\n" CHUNK, ">"}},
    {CUT, {POST("/v1/chat/completions"), STREAM CHUNK "data: {" USAGE "}\n\n" CHUNK, ">", "<"}},
    {UNREAD, {POST("/api/chat"), REPLY("200 OK", "\x1f\x8b\x08 packed")}},
    {UNREAD, {POST("/api/chat"), ">", REPLY("500 Error", "context canceled")}},
    {UNREAD, {POST("/api/chat")}},
    {UNREAD, {POST("/api/chat"), "<this is no HTTP\r\n\r\n", POST("/api/chat")}},
    {UNREAD,
     {">GET /ws HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n",
      "<HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n", "<\x81"}},
    {UNREAD, {">POST /api/chat HTTP/1.1\r\nbad header\r\n\r\n", REPLY("200 OK", LAST_LINE)}},

    {"(failed 0 0)", {POST("/api/chat"), ">", REPLY("404 Not Found", "no such model")}},
    {"(failed 0 0)",
     {">POST /api/chat HTTP/1.1\r\nContent-Length: 9\r\n\r\n", REPLY("413 No", "")}},
    {"", {">POST /api/chat HTTP/1.1\r\nContent-Length: 9\r\n\r\n{", ">", "<"}},
    {"", {">\x16\x03\x01 hello", REPLY("400 Bad Request", ""), "<"}},
    {"", {POST("/api/show"), REPLY("200 OK", LAST_LINE)}},

    // Only the request's own model decides whether it is answered here.
    {WHOLE, {CHAT("{\"model\":\"a/far\"}"), CHAT("{\"model\":\"near\"}")}},
    {"", {CHAT("{\"a\":[{\"model\":\"near\"},\"\\\"]}\\\\\"],\n \"model\" : \"a\\/far\"}")}},
    {WHOLE, {CHAT("{\"a\":{\"model\":\"a/far\"},\"b\":\"\\\"model\\\":\\\"a/far\"}")}},
    {WHOLE, {CHAT("{\"a\":\"model\",\"model\":null,\"a/far\":\"a/far\"}")}},
    {UNREAD,
     {">POST /api/chat HTTP/1.1\r\nContent-Encoding: zstd\r\n|packed", REPLY("200 OK", LAST_LINE)}},

    // Replies stay paired with their requests.
    {WHOLE,
     {">HEAD / HTTP/1.1\r\n\r\nGET /api/chat HTTP/1.1\r\n\r\n", POST("/api/chat"),
      "<HTTP/1.1 200 OK\r\nContent-Length: 17\r\n\r\n",
      "<HTTP/1.1 304 Same\r\nContent-Length: 17\r\n\r\n", REPLY("200 OK", LAST_LINE)}},
    {WHOLE,
     {">POST /api/chat HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n",
      "<HTTP/1.1 100 Continue\r\n\r\n", ">2\r\n{}\r\n0\r\n\r\n", REPLY("200 OK", LAST_LINE)}},
    {WHOLE WHOLE,
     {">POST /api/chat HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n|{}",
      REPLY("200 OK", LAST_LINE), POST("/api/chat"), REPLY("200 OK", LAST_LINE)}},
};

static void tell_begin(void *told) {
    text_add(told, "(");
}

static void tell_end(void *told, const struct tapped_request *request) {
    static const char *const outcomes[] = {"counted", "unread", "failed"};
    text_add(told, outcomes[request->outcome]);
    if (!isnan(request->output_tokens))
        text_addf(told, " %g %g", request->prompt_tokens, request->output_tokens);
    text_add(told, request->first_token_s > 0 ? " timed)" : ")");
}

static bool runs_elsewhere(void *told, const char *model) {
    (void)told;
    return string_equal(model, "a/far");
}

static char *bytes_of(const char *step) {
    const char *bar = strchr(step, '|');
    if (!bar)
        return string_copy(step + 1);
    return string_format("%.*sContent-Length: %zu\r\n\r\n%s", (int)(bar - step - 1), step + 1,
                         strlen(bar + 1), bar + 1);
}

static char *overhear(const char *const *steps, size_t piece_bytes) {
    struct text told = {0};
    struct tap *tap = tap_create((struct tap_events){tell_begin, tell_end, runs_elsewhere, &told});
    int64_t now_ns = SECOND;
    for (; *steps; steps++) {
        char *bytes = bytes_of(*steps);
        const char *at = bytes;
        do {
            size_t length = strnlen(at, piece_bytes);
            tap_feed(tap, **steps == '>' ? SIDE_CLIENT : SIDE_SERVER, now_ns += MS, at, length);
            at += length;
        } while (*at);
        free(bytes);
    }

    tap_free(tap, now_ns);
    return text_take(&told);
}

TEST(a_conversation_is_told_the_same_in_pieces_of_any_size) {
    for (size_t i = 0; i < COUNT_OF(CONVERSATIONS); i++) {
        for (size_t piece_bytes = 1; piece_bytes < 1000; piece_bytes += 1 + piece_bytes / 8) {
            char *told = overhear(CONVERSATIONS[i].steps, piece_bytes);
            if (!string_equal(told, CONVERSATIONS[i].told))
                fail_msg("conversation %d was told as '%s'", (int)i, told);
            free(told);
        }
    }
}

TEST(hosts_and_ports) {
    static const struct {
        const char *text, *host;
        int port;
    } cases[] = {
        {"Gpu-1.Lan:80", "gpu-1.lan", 80},
        {":9464", "", 9464},
        {"[::1]:1", "::1", 1},
        {"[::]", "::", NO_PORT},
        {"localhost", "localhost", NO_PORT},
        {"::1"},
        {"[localhost]"},
        {"["},
        {"a:"},
        {"a:65536"},
        {"a:-1"},
        {"a@localhost"},
        {"localhost:1,b"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct authority found;
        assert_int_equal(authority_parse(cases[i].text, strlen(cases[i].text), &found),
                         cases[i].host != NULL);
        if (cases[i].host) {
            assert_string_equal(found.host, cases[i].host);
            assert_int_equal(found.port, cases[i].port);
        }
    }
}

int run_tap_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_conversation_is_told_the_same_in_pieces_of_any_size),
        cmocka_unit_test(hosts_and_ports),
    };
    return cmocka_run_group_tests_name("tap", tests, NULL, NULL);
}
