// A server's reply to a chat completion, which must be an answer or an error, and recordable.
#include "base/parse/parse.h"
#include "base/units.h"
#include "client/reply.h"
#include "fuzz.h"

extern const struct server_dialect dialect_ollama;

void fuzz(const char *bytes, size_t size) {
    struct request request = request_blank();
    struct reply reply;
    reply_init(&reply, &request);
    if (size % 3 == 0)
        reply_expect(&reply, dialect_ollama.native, size % 5);
    for (const char *at = bytes, *end = bytes + size; at < end; at += fuzz_piece(at, end))
        reply_feed(&reply, (at - bytes + 1) * MS, at, fuzz_piece(at, end));
    if (size % 8 == 0 && !reply.is_over)
        fault_set(&reply.fault, NULL, "the connection was closed");
    reply_finish(&reply);
    REQUIRE(!request.output != !request.error);

    json_t *event = request_to_json(&request);
    char *line = json_dumps(event, 0);
    REQUIRE(line && json_text_at(event, request.output ? "output" : "error"));
    free(line);
    json_decref(event);
    reply_free(&reply);

    char *page = string_slice(bytes, size);
    gauges_sum(page, "vllm:num_requests_running");
    free(page);
}
