#include "recording/requests.h"

#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

#define FIELD(type, name)                                                                          \
    { #name, type, offsetof(struct request, name) }

// A request's optional keys. Each is left out of its event when it has no value.
static const struct field {
    const char *key;
    enum { FLAG, TIME, NUMBER } type;
    size_t offset;
} FIELDS[] = {
    FIELD(FLAG, includes_load),      FIELD(NUMBER, tokens),
    FIELD(FLAG, is_from_server),     FIELD(FLAG, has_reasoning),
    FIELD(FLAG, has_stopped),        FIELD(FLAG, was_capped),
    FIELD(TIME, first_token_ns),     FIELD(TIME, first_answer_ns),
    FIELD(TIME, last_token_ns),      FIELD(TIME, finish_ns),
    FIELD(NUMBER, chunks),           FIELD(NUMBER, text_bytes),
    FIELD(NUMBER, reasoning_tokens), FIELD(NUMBER, prompt_tokens),
    FIELD(NUMBER, cached_tokens),    FIELD(NUMBER, server_prefill_s),
    FIELD(NUMBER, server_decode_s),  FIELD(NUMBER, server_queue_s),
    FIELD(NUMBER, other_requests),   FIELD(NUMBER, upkeep_s),
    FIELD(FLAG, is_tagged),          FIELD(FLAG, is_uncached),
    FIELD(FLAG, exceeds_context),    FIELD(FLAG, was_unavailable),
    FIELD(FLAG, has_long_chunks),    FIELD(NUMBER, first_chunk_bytes),
    FIELD(FLAG, has_doubtful_zero),
};

// Also sets the fields that the event lacks. A time outside the request is no time.
static void read_fields(const json_t *event, struct request *request) {
    for (const struct field *field = FIELDS; field < FIELDS + COUNT_OF(FIELDS); field++) {
        void *value = (char *)request + field->offset;
        double number = json_number_at(event, field->key);
        bool is_inside = number >= (double)request->sent_ns && number <= (double)request->done_ns;
        if (field->type == FLAG)
            *(bool *)value = json_true_at(event, field->key);
        else if (field->type == TIME)
            *(int64_t *)value = is_inside ? (int64_t)number : 0;
        else
            *(double *)value = number >= 0 ? number : NAN;
    }
}

struct request request_blank(void) {
    struct request request = {0};
    read_fields(NULL, &request);
    return request;
}

json_t *request_to_json(const struct request *request) {
    json_t *json = json_pack("{s:I,s:I,s:I}", "sent_ns", (json_int_t)request->sent_ns, "pass",
                             (json_int_t)request->pass, "prompt", (json_int_t)request->prompt);
    for (const struct field *field = FIELDS; field < FIELDS + COUNT_OF(FIELDS); field++) {
        const void *value = (const char *)request + field->offset;
        if (field->type == FLAG && *(const bool *)value)
            json_put(json, field->key, json_true());
        else if (field->type == TIME && *(const int64_t *)value)
            json_put(json, field->key, json_integer(*(const int64_t *)value));
        else if (field->type == NUMBER && !isnan(*(const double *)value))
            json_put_number(json, field->key, *(const double *)value);
    }
    json_put_text(json, request->error ? "error" : "output",
                  request->error ? request->error : request->output);
    return json;
}

json_t *prompt_to_json(const struct prompt *prompt) {
    json_t *json = json_object();
    json_put_text(json, "set", prompt->set);
    json_put_number(json, "line", (double)prompt->line);
    json_put_text(json, "text", prompt->text);
    json_put_text(json, "target", prompt->target);
    json_put_text(json, "action", prompt->action);
    return json;
}

double prompt_count_words(const char *text) {
    enum { LONGEST_WORD_BYTES = 12 };
    size_t words = 0;
    for (const char *at = text; *(at += strspn(at, " \t\r\n"));) {
        size_t length = strcspn(at, " \t\r\n");
        words += length < LONGEST_WORD_BYTES ? 1 : length / LONGEST_WORD_BYTES;
        at += length;
    }
    return (double)words;
}

void prompts_free(struct prompts *prompts) {
    for (size_t i = 0; i < prompts->count; i++) {
        free(prompts->items[i].set);
        free(prompts->items[i].text);
        free(prompts->items[i].target);
        free(prompts->items[i].action);
    }
    free(prompts->items);
}

static bool take_prompt(struct requests *requests, const json_t *event, struct error *error) {
    if (!json_text_at(event, "set") || !json_text_at(event, "text"))
        return FAIL(error, "a prompt needs its set and its text");
    ARRAY_PUSH(&requests->prompts,
               (struct prompt){string_copy(json_text_at(event, "set")),
                               (size_t)fmin(fmax(0, json_number_at(event, "line")), INT32_MAX),
                               string_copy(json_text_at(event, "text")),
                               string_copy(json_text_at(event, "target")),
                               string_copy(json_text_at(event, "action")),
                               (double)strlen(json_text_at(event, "text")),
                               prompt_count_words(json_text_at(event, "text")),
                               fmax(0, json_number_at(event, "shared_bytes"))});
    return true;
}

// A day's soak gives the same few answers millions of times.
static const char *intern(struct requests *requests, const char *text) {
    requests->texts = requests->texts ? requests->texts : json_object();
    if (!json_object_iter_at(requests->texts, text))
        json_object_set_new_nocheck(requests->texts, text, json_null());
    return json_object_iter_key(json_object_iter_at(requests->texts, text));
}

static void end_load(struct requests *requests, int64_t t_ns, enum load_state state) {
    struct load *load = requests->loads.count ? ARRAY_LAST(&requests->loads) : NULL;
    if (load && load->state == LOAD_OPEN)
        *load = (struct load){load->from_ns, max_ns(load->from_ns, t_ns), state};
}

static bool take_request(struct requests *requests, const json_t *event, int64_t t_ns,
                         struct error *error) {
    const struct request *last = requests->count ? ARRAY_LAST(requests) : &(struct request){0};
    double sent_ns = json_number_at(event, "sent_ns"), pass = json_number_at(event, "pass"),
           prompt = json_number_at(event, "prompt");
    const char *output = json_text_at(event, "output"), *failure = json_text_at(event, "error");
    if (!(sent_ns >= (double)last->done_ns && sent_ns <= (double)t_ns) ||
        !(pass >= (double)last->pass && pass <= INT32_MAX))
        return FAIL(error, "the request's sent_ns or pass is missing or out of order");
    if (!(prompt >= 0 && prompt < (double)requests->prompts.count))
        return FAIL(error, "the request's prompt is not among the events before it");
    if (!output && !failure)
        return FAIL(error, "the request has neither an output nor an error");
    struct request request = {(size_t)prompt, (size_t)pass, (int64_t)sent_ns, t_ns};
    *(failure ? &request.error : &request.output) = intern(requests, failure ? failure : output);
    read_fields(event, &request);
    if (request.has_doubtful_zero)
        request.cached_tokens = NAN;
    ARRAY_PUSH(requests, request);
    if (request.includes_load)
        end_load(requests, t_ns, failure ? LOAD_FAILED : LOAD_INFERRED);
    return true;
}

bool requests_take_event(struct requests *requests, const json_t *event, int64_t t_ns,
                         struct error *error) {
    const char *type = json_text_at(event, "type");
    if (string_equal(type, "request"))
        return take_request(requests, event, t_ns, error);
    if (string_equal(type, "prompt"))
        return take_prompt(requests, event, error);
    if (string_equal(type, "launch") || string_equal(type, "loading")) {
        end_load(requests, t_ns, LOAD_FAILED);
        ARRAY_PUSH(&requests->loads, (struct load){t_ns, t_ns, LOAD_OPEN});
    } else if (string_equal(type, "ready")) {
        end_load(requests, t_ns, LOAD_SEEN);
        if (!requests->info)
            requests->info = json_incref(json_object_get(event, "info"));
    } else if (string_equal(type, "out_of_step")) {
        requests->was_out_of_step |= requests->count && ARRAY_LAST(requests)->pass > 0;
    } else if (string_equal(type, "stop") && !requests->stop_reason) {
        end_load(requests, t_ns, LOAD_FAILED);
        requests->stop_reason = string_copy(json_text_at(event, "reason"));
    }
    return true;
}

void requests_free(struct requests *requests) {
    prompts_free(&requests->prompts);
    free(requests->items);
    free(requests->loads.items);
    free(requests->stop_reason);
    json_decref(requests->info);
    json_decref(requests->texts);
}
