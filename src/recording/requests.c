// Writes and reads the events of a soak.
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
    enum { FLAG, TIME, NUMBER, INDEX } type;
    size_t offset;
} FIELDS[] = {
    FIELD(FLAG, includes_load),
    FIELD(NUMBER, tokens),
    FIELD(FLAG, is_from_server),
    FIELD(FLAG, has_reasoning),
    FIELD(FLAG, has_stopped),
    FIELD(FLAG, was_capped),
    FIELD(TIME, first_token_ns),
    FIELD(TIME, first_answer_ns),
    FIELD(TIME, last_token_ns),
    FIELD(TIME, finish_ns),
    FIELD(NUMBER, chunks),
    FIELD(NUMBER, text_bytes),
    FIELD(NUMBER, reasoning_tokens),
    FIELD(NUMBER, prompt_tokens),
    FIELD(NUMBER, cached_tokens),
    FIELD(NUMBER, server_prefill_s),
    FIELD(NUMBER, server_decode_s),
    FIELD(NUMBER, server_queue_s),
    FIELD(NUMBER, other_requests),
    FIELD(NUMBER, upkeep_s),
    FIELD(FLAG, is_tagged),
    FIELD(FLAG, is_uncached),
    FIELD(FLAG, exceeds_context),
    FIELD(FLAG, was_unavailable),
    FIELD(FLAG, has_long_chunks),
    FIELD(NUMBER, first_chunk_bytes),
    FIELD(FLAG, has_doubtful_zero),
    FIELD(NUMBER, longest_pause_s),
    FIELD(INDEX, lane),
    FIELD(INDEX, conversation),
    FIELD(INDEX, turn),
    FIELD(FLAG, is_generated),
    FIELD(FLAG, was_cut_off),
    FIELD(NUMBER, asked_prompt_tokens),
    FIELD(NUMBER, asked_output_tokens),
    FIELD(NUMBER, first_token_lag_s),
    FIELD(NUMBER, lag_s),
    FIELD(TIME, batch_from_ns),
    FIELD(TIME, batch_to_ns),
    FIELD(NUMBER, batch_chunks),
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
        else if (field->type == INDEX)
            *(uint32_t *)value = number >= 0 && number <= INT32_MAX ? (uint32_t)number : 0;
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
    if (request->due_ns && request->due_ns < request->sent_ns)
        json_put(json, "due_ns", json_integer(request->due_ns));

    for (const struct field *field = FIELDS; field < FIELDS + COUNT_OF(FIELDS); field++) {
        const void *value = (const char *)request + field->offset;
        if (field->type == FLAG && *(const bool *)value)
            json_put(json, field->key, json_true());
        else if (field->type == TIME && *(const int64_t *)value)
            json_put(json, field->key, json_integer(*(const int64_t *)value));
        else if (field->type == INDEX && *(const uint32_t *)value)
            json_put(json, field->key, json_integer(*(const uint32_t *)value));
        else if (field->type == NUMBER && !isnan(*(const double *)value))
            json_put_number(json, field->key, *(const double *)value);
    }

    json_put_text(json, request->error ? "error" : "output",
                  request->error ? request->error : request->output);
    if (request->cause)
        json_put_text(json, "cause", request->cause);
    return json;
}

static void put_setting(json_t *json, const char *key, double value) {
    if (value > 0)
        json_put_number(json, key, value);
}

static double setting_at(const json_t *json, const char *key) {
    return fmax(0, json_number_at(json, key));
}

void traffic_to_json(const struct traffic *traffic, json_t *plan) {
    put_setting(plan, "concurrency", traffic->concurrency);
    put_setting(plan, "rate_per_s", traffic->rate_per_s);
    put_setting(plan, "turns", traffic->turns);
    put_setting(plan, "min_prompt_tokens", traffic->prompt_tokens.min);
    put_setting(plan, "max_prompt_tokens", traffic->prompt_tokens.max);
    put_setting(plan, "min_output_tokens", traffic->output_tokens.min);
    put_setting(plan, "max_output_tokens", traffic->output_tokens.max);
    put_setting(plan, "slo_ttft_s", seconds_of(traffic->slo.ttft_ns));
    put_setting(plan, "slo_itl_s", seconds_of(traffic->slo.itl_ns));
    put_setting(plan, "slo_latency_s", seconds_of(traffic->slo.latency_ns));
}

struct traffic traffic_from_json(const json_t *plan) {
    return (struct traffic){
        setting_at(plan, "concurrency"),
        setting_at(plan, "rate_per_s"),
        setting_at(plan, "turns"),
        {setting_at(plan, "min_prompt_tokens"), setting_at(plan, "max_prompt_tokens")},
        {setting_at(plan, "min_output_tokens"), setting_at(plan, "max_output_tokens")},
        {ns_of(setting_at(plan, "slo_ttft_s")), ns_of(setting_at(plan, "slo_itl_s")),
         ns_of(setting_at(plan, "slo_latency_s"))}};
}

// Bucket N holds the gaps of about 1.01^N microseconds. The last one stands for 53 minutes or more.
static const double GAP_BUCKET_RATIO = 1.01;

void gaps_add(struct gaps *gaps, int64_t gap_ns) {
    double bucket = log(fmax(1, (double)gap_ns / 1000)) / log(GAP_BUCKET_RATIO);
    gaps->counts[(size_t)fmin(bucket + 0.5, GAP_BUCKETS - 1)]++;
}

double gaps_bucket_s(size_t bucket) {
    return pow(GAP_BUCKET_RATIO, (double)bucket) / 1e6;
}

json_t *gaps_to_json(const struct gaps *gaps) {
    json_t *buckets = json_array();
    for (int i = 0; i < GAP_BUCKETS; i++)
        if (gaps->counts[i] > 0)
            json_array_append_new(buckets, json_pack("[i,I]", i, (json_int_t)gaps->counts[i]));
    return json_pack("{s:o}", "buckets", buckets);
}

static void take_gaps(struct requests *requests, const json_t *event) {
    if (!requests->gaps)
        requests->gaps = alloc_zeroed(1, sizeof *requests->gaps);

    size_t index;
    json_t *pair;
    json_array_foreach (json_object_get(event, "buckets"), index, pair) {
        json_int_t bucket, count;
        if (json_unpack(pair, "[II]", &bucket, &count) == 0 && bucket >= 0 &&
            bucket < GAP_BUCKETS && count > 0)
            requests->gaps->counts[bucket] += (double)count;
    }
}

json_t *prompt_to_json(const struct prompt *prompt) {
    json_t *json = json_object();
    json_put_text(json, "set", prompt->set);
    json_put_number(json, "line", (double)prompt->line);
    json_put_text(json, "text", prompt->text);
    json_put_text(json, "target", prompt->target);
    json_put_text(json, "action", prompt->action);
    if (prompt->match != MATCH_EXACT)
        json_put_text(json, "match", match_name(prompt->match));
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
    const char *text = json_text_at(event, "text"), *target = json_text_at(event, "target"),
               *matcher = json_text_at(event, "match");
    enum match match = matcher ? match_named(matcher) : MATCH_EXACT;
    if (!json_text_at(event, "set") || !text)
        return FAIL(error, "a prompt needs its set and its text");
    if (match == MATCH_COUNT)
        return FAIL(error, "the prompt's matcher is unknown");

    uint64_t hash = string_hash(text) + 3 * string_hash(target) + match;
    ARRAY_PUSH(&requests->prompts,
               (struct prompt){string_copy(json_text_at(event, "set")),
                               (size_t)fmin(fmax(0, json_number_at(event, "line")), INT32_MAX),
                               string_copy(text), string_copy(target),
                               string_copy(json_text_at(event, "action")), match, hash,
                               (double)strlen(text), prompt_count_words(text),
                               fmax(0, json_number_at(event, "shared_bytes"))});
    return true;
}

// A day's soak gives the same few answers millions of times.
static const char *intern(struct requests *requests, const char *text) {
    if (!requests->texts)
        requests->texts = json_object();
    if (!json_object_iter_at(requests->texts, text))
        json_object_set_new_nocheck(requests->texts, text, json_null());
    return json_object_iter_key(json_object_iter_at(requests->texts, text));
}

// The end of a longer run of letters, which all answers of about that length share.
static const char *filler(struct requests *requests, size_t length) {
    size_t size = 1;
    while (size < length)
        size *= 2;

    char *letters = memset(alloc_zeroed(size + 1, 1), 'x', size);
    const char *shared = intern(requests, letters);
    free(letters);
    return shared + size - length;
}

// Under load a server seldom gives the same answer twice. The analysis needs a prompt's first
// answer and its first change, and of the others only whether they are right, blank or short.
static const char *keep_answer(struct requests *requests, const struct request *request,
                               const char *answer) {
    enum { MOST_KEPT_ANSWERS = 4 };
    struct prompt *prompt = &requests->prompts.items[request->prompt];
    bool is_new = !json_object_iter_at(requests->texts, answer) && request->pass > 0 &&
                  !string_equal(answer, prompt->target) && answer[strspn(answer, " \t\r\n")];

    if (is_new && prompt->kept_answers == MOST_KEPT_ANSWERS)
        return filler(requests, strlen(answer));
    prompt->kept_answers += is_new;
    return intern(requests, answer);
}

static void end_load(struct requests *requests, int64_t t_ns, enum load_state state) {
    struct load *load = requests->loads.count ? ARRAY_LAST(&requests->loads) : NULL;
    if (load && load->state == LOAD_OPEN)
        *load = (struct load){load->from_ns, max_ns(load->from_ns, t_ns), state};
}

// A request is written once its connection is free again, so a later one may be written first.
static void insert_by_end(struct requests *requests, const struct request *request) {
    ARRAY_PUSH(requests, *request);
    struct request *at = ARRAY_LAST(requests);
    for (; at > requests->items && at[-1].done_ns > request->done_ns; at--)
        *at = at[-1];
    *at = *request;
}

static bool is_in_order(struct requests *requests, const struct request *request) {
    const struct request *last = requests->count ? ARRAY_LAST(requests) : &(struct request){0};
    bool overlaps_warm_up = request->pass && !last->pass && request->sent_ns < last->done_ns;
    if (request->lane >= MOST_LANES || overlaps_warm_up || (last->pass && !request->pass))
        return false;

    while (requests->lanes.count <= request->lane)
        ARRAY_PUSH(&requests->lanes, (struct lane_end){0});
    struct lane_end *lane = &requests->lanes.items[request->lane];
    bool follows = request->sent_ns >= lane->done_ns && request->pass >= lane->pass;
    *lane = (struct lane_end){request->done_ns, request->pass};
    return follows;
}

static bool take_request(struct requests *requests, const json_t *event, int64_t t_ns,
                         struct error *error) {
    static const char DISORDER[] = "the request's sent_ns or pass is missing or out of order";
    double sent_ns = json_number_at(event, "sent_ns"), due_ns = json_number_at(event, "due_ns"),
           pass = json_number_at(event, "pass"), prompt = json_number_at(event, "prompt");
    const char *output = json_text_at(event, "output"), *failure = json_text_at(event, "error");
    if (!(sent_ns >= 0 && sent_ns <= (double)t_ns && pass >= 0 && pass <= INT32_MAX))
        return FAIL(error, "%s", DISORDER);
    if (!(prompt >= 0 && prompt < (double)requests->prompts.count))
        return FAIL(error, "the request's prompt is not among the events before it");
    if (!output && !failure)
        return FAIL(error, "the request has neither an output nor an error");

    struct request request = {(size_t)prompt, (size_t)pass, (int64_t)sent_ns, t_ns};
    request.due_ns = (int64_t)(due_ns >= 0 && due_ns < sent_ns ? due_ns : sent_ns);
    read_fields(event, &request);
    if (!is_in_order(requests, &request))
        return FAIL(error, "%s", DISORDER);

    if (failure)
        request.error = intern(requests, failure);
    else
        request.output = keep_answer(requests, &request, output);
    if (failure && json_text_at(event, "cause"))
        request.cause = intern(requests, json_text_at(event, "cause"));
    if (request.has_doubtful_zero)
        request.cached_tokens = NAN;
    insert_by_end(requests, &request);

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

    if (string_equal(type, "gaps")) {
        take_gaps(requests, event);
    } else if (string_equal(type, "launch") || string_equal(type, "loading")) {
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
        requests->stop_cause = string_copy(json_text_at(event, "cause"));
    }
    return true;
}

void requests_free(struct requests *requests) {
    prompts_free(&requests->prompts);
    free(requests->items);
    free(requests->gaps);
    free(requests->lanes.items);
    free(requests->loads.items);

    free(requests->stop_reason);
    free(requests->stop_cause);
    json_decref(requests->info);
    json_decref(requests->texts);
}
