// Reads the chunks of a chat completion, in all the forms that servers give them.
#include "client/reply.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/json_text.h"
#include "base/unicode.h"
#include "client/transport.h"
#include "recording/keys.h"

#define BLANKS " \t\r\n"
#define CONTENT_KEY "\"content\""
#define OPEN_THOUGHTS "<think>"
#define CLOSE_THOUGHTS "</think>"

static void fail(struct reply *reply, const char *cause, json_t *quote) {
    struct error words;
    json_t *masked = keys_mask_json(quote); // before the words are cut short
    json_describe_error(masked, &words);
    json_decref(masked);

    fault_set(&reply->fault, quote ? words.message : NULL, "%s", cause);
    reply->is_over = true;
}

// A server without a parser for the model's reasoning leaves it in the content. Some templates end
// the prompt with the opening tag, so that only the closing one is sent.
static void skip_thoughts(struct reply *reply) {
    const char *content = reply->content.data,
               *end = strstr(content + reply->searched_bytes, CLOSE_THOUGHTS);
    size_t length = reply->content.length, overlap = strlen(CLOSE_THOUGHTS);
    reply->searched_bytes = length > overlap ? length - overlap : 0;

    bool opens = string_starts(content + strspn(content, BLANKS), OPEN_THOUGHTS);
    if (!opens && (!end || reply->request->has_reasoning || strstr(content, OPEN_THOUGHTS)))
        return;

    reply->request->has_reasoning = true;
    reply->request->first_answer_ns = 0;
    reply->has_left_thoughts = end;
    reply->answer_at = end ? (size_t)(end - content) + overlap : length;
}

static void find_answer(struct reply *reply) {
    if (!reply->has_left_thoughts)
        skip_thoughts(reply);
    if (reply->has_left_thoughts || reply->has_reasoning_field)
        reply->answer_at += strspn(reply->content.data + reply->answer_at, BLANKS);
    if (reply->answer_at == reply->content.length)
        reply->request->first_answer_ns = 0;
    else if (!reply->request->first_answer_ns)
        reply->request->first_answer_ns = reply->t_ns;
}

static void add_content(struct reply *reply, const char *text) {
    text_add(&reply->content, text ? text : "");
}

// A call reads `name {"arguments": ...}`, so that its name is the answer's action.
static void add_tool_call(struct reply *reply, const json_t *call) {
    const json_t *inner = json_object_get(call, "function"), *function = inner ? inner : call;
    const char *name = json_text_at(function, "name");
    const json_t *arguments = json_object_get(function, "arguments");

    // Some servers repeat the name with each piece of the arguments. A new call opens a brace.
    const char *piece = json_string_value(arguments);
    bool continues = reply->has_call && piece && *piece && *piece != '{';
    if (name && *name && !continues) {
        reply->has_call = true;
        const char *answer = reply->content.data + reply->answer_at;
        if (!answer[strspn(answer, BLANKS)])
            reply->answer_at = reply->content.length;
        text_addf(&reply->content, "%s%s ", reply->content.length > reply->answer_at ? "\n" : "",
                  name);
    }

    char *written = json_dumps(arguments, JSON_COMPACT | JSON_REAL_PRECISION(15)); // of an object
    add_content(reply, written ? written : piece);
    free(written);
}

// Some servers send one call without the list around it, or under its older name.
static void add_tool_calls(struct reply *reply, const json_t *delta) {
    const json_t *calls = json_object_get(delta, "tool_calls");
    size_t index;
    json_t *call;
    json_array_foreach (calls, index, call)
        add_tool_call(reply, call);
    add_tool_call(reply, calls);
    if (json_array_size(calls) == 0 && !json_is_object(calls))
        add_tool_call(reply, json_object_get(delta, "function_call"));
}

// Of a text, or of the texts in a part or in a list of parts.
// NOLINTNEXTLINE(misc-no-recursion): Jansson bounds the depth
static size_t count_text_bytes(const json_t *json) {
    size_t index, bytes = json_string_length(json);
    json_t *part;
    json_array_foreach (json, index, part)
        bytes += count_text_bytes(part);
    return bytes + json_string_length(json_object_get(json, "text"));
}

// The length of the reasoning that comes apart from the answer.
static size_t take_reasoning(struct reply *reply, const json_t *delta) {
    static const char *const names[] = {"reasoning_content", "reasoning", "thinking",
                                        "reasoning_text", "reasoning_details"};
    size_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(names) && bytes == 0; i++) {
        const json_t *field = json_object_get(delta, names[i]);
        bytes = count_text_bytes(field);
        reply->has_reasoning_field |= bytes || json_is_string(field);
    }
    return bytes;
}

// Content may be a list of parts. Returns the length of those that are reasoning.
static size_t add_parts(struct reply *reply, const json_t *parts) {
    size_t index, reasoning_bytes = 0;
    json_t *part;
    json_array_foreach (parts, index, part) {
        add_content(reply, json_text_at(part, "text"));
        reasoning_bytes += take_reasoning(reply, part);
    }
    return reasoning_bytes;
}

// `bytes` of text have come, as reasoning or at the end of the content.
static void count_chunk(struct reply *reply, size_t bytes) {
    struct request *request = reply->request;
    find_answer(reply);

    if (request->first_token_ns) {
        int64_t gap_ns = reply->t_ns - request->last_token_ns;
        request->longest_pause_s = fmax(request->longest_pause_s, seconds_of(gap_ns));
        if (reply->gaps)
            gaps_add(reply->gaps, gap_ns);
    } else {
        request->first_token_ns = reply->t_ns;
        if (prompt_count_words(reply->content.data) > 1)
            request->first_chunk_bytes = (double)bytes;
    }

    request->last_token_ns = reply->t_ns;
    request->chunks++;
    request->text_bytes += (double)bytes;
}

static void take_text(struct reply *reply, const json_t *choice) {
    const json_t *delta = json_object_get(choice, reply->form == REPLY_WHOLE ? "message" : "delta");
    size_t before = reply->content.length;
    size_t reasoning =
        take_reasoning(reply, delta) + add_parts(reply, json_object_get(delta, "content"));
    add_content(reply, delta ? json_text_at(delta, "content") : json_text_at(choice, "text"));
    add_content(reply, json_text_at(delta, "refusal"));
    add_tool_calls(reply, delta);

    size_t bytes = reasoning + reply->content.length - before;
    if (bytes > 0)
        count_chunk(reply, bytes);
    reply->request->has_reasoning |= reasoning > 0;
}

static void take_choice(struct reply *reply, const json_t *choice) {
    const char *reason = json_text_at(choice, "finish_reason");
    take_text(reply, choice);
    if (!reason || !*reason || reply->request->finish_ns)
        return;
    reply->request->finish_ns = reply->t_ns;
    reply->request->was_capped = string_equal(reason, "length");
    reply->request->has_stopped = !reply->request->was_capped;
    if (string_equal(reason, "error") || string_equal(reason, "abort"))
        fail(reply, "the server gave the answer up", json_object_get(choice, "finish_reason"));
}

static void take_count(double *count, double value) {
    if (value >= 0 && value <= INT32_MAX)
        *count = value;
}

// `timings` come last, because they tell what was really processed.
static void take_counts(struct request *request, const json_t *chunk) {
    const json_t *usage = json_object_get(chunk, "usage"),
                 *timings = json_object_get(chunk, "timings");
    double prompt_tokens = json_number_at(usage, "prompt_tokens");
    take_count(&request->tokens, json_number_at(timings, "predicted_n"));
    take_count(&request->tokens, json_number_at(usage, "completion_tokens"));
    take_count(
        &request->reasoning_tokens,
        json_number_at(json_object_get(usage, "completion_tokens_details"), "reasoning_tokens"));

    take_count(&request->cached_tokens, prompt_tokens - json_number_at(timings, "prompt_n"));
    take_count(&request->cached_tokens,
               json_number_at(json_object_get(usage, "prompt_tokens_details"), "cached_tokens"));
    take_count(&request->cached_tokens, json_number_at(timings, "cache_n"));
    take_count(&request->prompt_tokens, prompt_tokens - fmax(0, request->cached_tokens));
    take_count(&request->prompt_tokens, json_number_at(timings, "prompt_n"));

    take_count(&request->server_prefill_s, json_number_at(timings, "prompt_ms") / 1000);
    take_count(&request->server_decode_s, json_number_at(timings, "predicted_ms") / 1000);
    take_count(&request->server_queue_s, json_number_at(timings, "queue_ms") / 1000);
}

static json_t *parse_chunk(const struct reply *reply, const struct text *data) {
    json_t *json = json_parse_leniently(data->data, data->length);
    if (!reply->native || !json_is_object(json))
        return json;
    json_t *chunk = reply->native->translate_line(json);
    json_decref(json);
    return chunk;
}

// Most chunks differ from the one before only in their text, and parsing each would take half of
// our time under load. So a chunk that added just its one "content" is kept as a pattern.
static void learn_pattern(struct reply *reply, const struct text *data, const json_t *chunk,
                          double added_bytes) {
    const json_t *choices = json_object_get(chunk, "choices");
    const char *text =
        json_text_at(json_object_get(json_array_get(choices, 0), "delta"), "content");
    const char *key = strstr(data->data, CONTENT_KEY);

    reply->before_text.length = reply->after_text.length = 0;
    if (reply->native || json_array_size(choices) != 1 || !text || !*text ||
        (double)strlen(text) != added_bytes ||
        json_number_at(json_array_get(choices, 0), "index") > 0)
        return;
    // Without escapes, the key's only spelling is this one.
    if (strcspn(data->data, "\\") != data->length || !key || strstr(key + 1, CONTENT_KEY))
        return;

    const char *start = strchr(key + strlen(CONTENT_KEY), '"') + 1;
    text_add_bytes(&reply->before_text, data->data, (size_t)(start - data->data));
    text_add(&reply->after_text, strchr(start, '"'));
}

// False unless the chunk is the pattern around a text that needs no decoding.
static bool take_by_pattern(struct reply *reply, const struct text *data) {
    const struct text *before = &reply->before_text, *after = &reply->after_text;
    if (before->length == 0 || data->length <= before->length + after->length)
        return false;

    const char *text = data->data + before->length;
    size_t length = data->length - before->length - after->length;
    if (memcmp(data->data, before->data, before->length) != 0 ||
        memcmp(text + length, after->data, after->length) != 0 ||
        unicode_valid_length(text, length) != length)
        return false;
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)text[i] < ' ' || text[i] == '"' || text[i] == '\\')
            return false;

    text_add_bytes(&reply->content, text, length);
    count_chunk(reply, length);
    return true;
}

static void take_chunk(struct reply *reply, const struct text *data, bool is_error) {
    json_t *chunk = parse_chunk(reply, data), *choice;
    const json_t *error = json_object_get(chunk, "error");
    if (is_error || (error && !json_is_null(error)) ||
        string_equal(json_text_at(chunk, "object"), "error")) {
        if (!chunk)
            chunk = json_of_text(data->data);
        fail(reply, "the server sent an error", chunk);
    } else if (!json_is_object(chunk)) {
        fail(reply, "the server sent something that is not a JSON object", NULL);
    }

    double earlier_bytes = reply->request->text_bytes;
    size_t index;
    json_array_foreach (json_object_get(chunk, "choices"), index, choice)
        if (!reply->is_over && !(json_number_at(choice, "index") > 0))
            take_choice(reply, choice);
    take_counts(reply->request, chunk);
    reply->has_cache_count |= json_number_at(json_object_get(chunk, "timings"), "cache_n") >= 0;

    learn_pattern(reply, data, chunk, reply->request->text_bytes - earlier_bytes);
    json_decref(chunk);
}

static void on_event(void *context, const struct text *data, bool is_error) {
    struct reply *reply = context;
    const char *start = data->data + strspn(data->data, BLANKS);
    if (reply->is_over || (!*start && !is_error))
        return;
    reply->is_over = string_starts(start, "[DONE]");
    if (!reply->is_over && (is_error || !take_by_pattern(reply, data)))
        take_chunk(reply, data, is_error);
}

// The last line is the one that gives a reason for finishing.
static void feed_lines(struct reply *reply, const char *bytes, size_t length) {
    for (const char *at = bytes, *end = bytes + length; at < end && !reply->is_over;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        text_add_bytes(&reply->pending, at, (size_t)((newline ? newline : end) - at));
        if (!newline)
            return;
        on_event(reply, &reply->pending, false);
        reply->is_over |= reply->request->finish_ns != 0;
        text_clear(&reply->pending);
        at = newline + 1;
    }
}

void reply_init(struct reply *reply, struct request *request) {
    *reply = (struct reply){.request = request, .events = {on_event, reply}};
    text_clear(&reply->content);
    request->is_from_server = true;
    request->chunks = request->text_bytes = 0;
}

void reply_expect(struct reply *reply, const struct native_api *native, bool is_streamed) {
    reply->native = native;
    reply->form = is_streamed ? REPLY_LINES : REPLY_WHOLE;
}

void reply_feed(struct reply *reply, int64_t t_ns, const char *bytes, size_t length) {
    if (reply->is_over)
        return;

    for (size_t i = 0; i < length && reply->form == REPLY_EMPTY; i++)
        if (!strchr(BLANKS, bytes[i]))
            reply->form = bytes[i] == '{' ? REPLY_WHOLE : REPLY_EVENTS;

    reply->t_ns = t_ns;
    if (reply->form == REPLY_WHOLE)
        text_add_bytes(&reply->pending, bytes, length);
    else if (reply->form == REPLY_LINES)
        feed_lines(reply, bytes, length);
    else
        sse_feed(&reply->events, bytes, length);

    if (reply->content.length > LONGEST_ANSWER_BYTES ||
        reply->pending.length > LONGEST_ANSWER_BYTES ||
        sse_pending_bytes(&reply->events) > LONGEST_ANSWER_BYTES)
        fail(reply, "the answer, or one event of it, is over 1 MiB", NULL);
}

// A reply that is not streamed shows nothing of when its tokens were made.
static void take_whole(struct reply *reply) {
    struct request *request = reply->request;
    take_chunk(reply, &reply->pending, false);
    if (!reply->fault.text && !request->finish_ns && request->chunks == 0)
        fail(reply, "the reply is JSON, but no chat completion", NULL);

    request->first_token_ns = request->first_answer_ns = request->last_token_ns = 0;
    request->chunks = request->longest_pause_s = NAN;
    reply->is_over = true;
}

// The bytes have ended, but the stream has not said so.
static void take_rest(struct reply *reply) {
    const struct request *request = reply->request;
    if (reply->form == REPLY_LINES && request->chunks > 0)
        feed_lines(reply, "\n", 1);
    else if (reply->pending.length > 0) // one object, and no line end
        take_whole(reply);

    if (reply->is_over || request->finish_ns) // llama-box gives only the finish reason
        return;
    if (request->chunks > 0)
        fail(reply, "the stream ended in the middle of the answer", NULL);
    else
        fail(reply, "the reply ended without an answer", NULL);
}

void reply_finish(struct reply *reply) {
    struct request *request = reply->request;
    if (!reply->is_over && !reply->fault.text)
        take_rest(reply);

    // Some servers fill in 0 for what they do not count.
    if (request->tokens == 0 && request->text_bytes > 0)
        request->tokens = NAN;
    if (request->prompt_tokens == 0 && !(request->cached_tokens > 0))
        request->prompt_tokens = NAN;
    request->has_long_chunks = isnan(request->tokens) &&
                               prompt_count_words(reply->content.data) > 1.1 * request->chunks + 1;

    // Reasoning that was not sent leaves its blank lines behind too.
    if (request->reasoning_tokens > 0)
        reply->answer_at += strspn(reply->content.data + reply->answer_at, BLANKS);

    request->error = reply->fault.text;
    request->cause = reply->fault.cause;
    if (!request->error)
        request->output = reply->content.data + reply->answer_at;
}

void reply_free(struct reply *reply) {
    sse_free(&reply->events);
    free(reply->pending.data);
    free(reply->content.data);
    free(reply->before_text.data);
    free(reply->after_text.data);
    fault_clear(&reply->fault);
}
