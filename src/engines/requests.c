// What a soak's requests say about tokens and phases.
#include "engines/requests.h"

#include <math.h>
#include <stdlib.h>

// How late a busy machine may read a first token.
static const double DELIVERY_SLACK_S = 0.1;
// A prompt this long is read at about an engine's full speed.
enum { FULL_SPEED_TOKENS = 128 };

double request_tokens(const struct request *request) {
    if (request->error)
        return NAN;
    if (isnan(request->tokens))
        return request->has_long_chunks ? NAN : request->chunks;
    // Most servers count reasoning within the completion, but some beside it.
    double beside = request->reasoning_tokens > request->tokens ? request->reasoning_tokens : 0;
    return fmax(request->tokens + beside, request->chunks);
}

double request_tokens_made(const struct request *request, double tokens_per_chunk) {
    if (request->was_cut_off)
        return round(fmax(0, request->chunks) * tokens_per_chunk);
    return request->error ? 0 : request_tokens(request);
}

double requests_tokens_per_chunk(const struct requests *requests) {
    double tokens = 0, chunks = 0;
    for (size_t i = 0; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        if (request->chunks > 0 && request_tokens(request) > 0) {
            tokens += request_tokens(request);
            chunks += request->chunks;
        }
    }
    return chunks > 0 ? tokens / chunks : 1;
}

double request_prompt_length(const struct request *request) {
    return request->prompt_tokens + fmax(0, request->cached_tokens);
}

double request_input_tokens(const struct request *request) {
    return request->is_uncached || !isnan(request->cached_tokens) ? request->prompt_tokens : NAN;
}

// The time for a few tokens after a cached start is that of any request, whatever their number.
double request_prefill_tokens(const struct request *request) {
    double tokens = request_input_tokens(request);
    return tokens < request->cached_tokens && tokens < FULL_SPEED_TOKENS ? NAN : tokens;
}

struct window request_window(const struct request *request) {
    return (struct window){request->due_ns, request->done_ns};
}

int64_t request_start_ns(const struct request *request) {
    return request->includes_load ? request->done_ns : request->due_ns;
}

int64_t requests_last_sent_ns(const struct requests *requests) {
    int64_t last_ns = 0;
    for (size_t i = 0; i < requests->count; i++)
        last_ns = max_ns(last_ns, requests->items[i].sent_ns);
    return last_ns;
}

int64_t requests_load_end_ns(const struct recording *recording) {
    const struct requests *requests = &recording->requests;
    int64_t start_ns = LONGEST_NS, active_ns = 0, done_ns = 0;
    bool has_answer = false;
    for (size_t i = 0; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        if (request->pass == 0)
            continue;

        start_ns = min_ns(start_ns, request->due_ns);
        done_ns = request->done_ns;
        active_ns = max_ns(active_ns, max_ns(request->sent_ns, request->last_token_ns));
        if (!request->error)
            active_ns = max_ns(active_ns, done_ns);
        has_answer |= !request->error;
    }

    if (!has_answer)
        return LONGEST_NS;
    double planned_s = fmax(0, json_number_at(recording_soak_plan(recording), "duration_s"));
    return min_ns(done_ns, max_ns(active_ns, start_ns + ns_of(planned_s)));
}

bool request_has_failed(const struct request *request) {
    return request->error && !request->was_cut_off;
}

bool request_has_output(const struct request *request) {
    return !request->error && !request->is_generated && isnan(request->asked_output_tokens);
}

bool request_was_queued(const struct request *request) {
    double wait_s =
               seconds_of(request->first_token_ns - request->sent_ns) - request->server_prefill_s,
           longest_usual_s =
               DELIVERY_SLACK_S + (request->server_prefill_s + request->server_decode_s) / 10;
    return request->server_queue_s > longest_usual_s && wait_s > longest_usual_s;
}

bool request_is_timed(const struct request *request) {
    return !request->error && !request->includes_load && !request->was_paused;
}

// A proxy, or a server that only pretends to stream, sends in a burst what was made before.
static bool came_at_once(const struct request *request, const struct decoding *decoding) {
    double length_s = window_length_s(decoding->window),
           wait_s = seconds_of(request->first_token_ns - request->sent_ns),
           token_s = length_s / decoding->tokens;
    if (!(decoding->tokens > 0))
        return false;
    if (length_s == 0)
        return true;
    if (decoding->state == DECODING_SEEN && !isnan(request->server_decode_s))
        return 2 * token_s * (decoding->tokens + 1) + DELIVERY_SLACK_S < request->server_decode_s;

    // Without the server's timings, a burst is over 1000 tokens/s after a wait ten times as long.
    // No engine takes longer to read a token than to make one.
    bool prompt_explains_wait = 2 * token_s * request->prompt_tokens > wait_s;
    return token_s < 0.001 && 10 * length_s < wait_s && !prompt_explains_wait;
}

// A server that gathers tokens before it sends them has made several by its first chunk.
static double first_chunk_tokens(const struct request *request, double tokens) {
    if (!(request->chunks > 1 && tokens > request->chunks))
        return 1;
    double by_length = round(tokens * request->first_chunk_bytes / request->text_bytes);
    return fmin(fmax(1, by_length), tokens - request->chunks + 1);
}

struct decoding request_decoding(const struct request *request) {
    struct decoding decoding = {DECODING_SEEN, {request->first_token_ns, request->last_token_ns}};
    double tokens = request_tokens(request);
    if (request->reasoning_tokens > 0 && !request->has_reasoning) {
        decoding.state = DECODING_AFTER_HIDDEN;
        tokens -= request->reasoning_tokens;
    }

    // The token that ends an answer is counted but has no text: it comes as the finish reason.
    if (request->has_stopped && tokens == request->chunks + 1)
        decoding.window.to_ns = max_ns(decoding.window.to_ns, request->finish_ns);
    decoding.tokens = tokens - first_chunk_tokens(request, tokens);

    int64_t length_ns = decoding.window.to_ns - decoding.window.from_ns;
    // A token is at least a byte, so the rest were made in the silence before.
    bool hides_unknown_part =
        tokens > request->text_bytes + 8 && request->first_token_ns - request->sent_ns > length_ns;
    if (!request->first_token_ns || length_ns < 0 || !(tokens >= 1) || hides_unknown_part ||
        came_at_once(request, &decoding))
        decoding.state = DECODING_UNSEEN;
    return decoding;
}

struct builder {
    struct timeline *timeline;
    int64_t cursor_ns;
    size_t pass; // of the last span
    bool is_load;
    int64_t traffic_end_ns;
    double tokens_per_chunk;
};

static void place(struct builder *builder, const char *phase, enum phase_role role,
                  struct window window, double tokens) {
    window.from_ns = max_ns(window.from_ns, builder->cursor_ns);
    window.to_ns = min_ns(window.to_ns, builder->timeline->command.to_ns);
    // Two marks that were read in one piece still have their count.
    if (window.to_ns < window.from_ns || (window.to_ns == window.from_ns && !(tokens > 0)))
        return;
    timeline_place(builder->timeline, phase, role, window, tokens);
    builder->cursor_ns = window.to_ns;
}

// Requests that follow each other within a pass are one span, or a day would have millions.
static void extend(struct builder *builder, const char *phase, enum phase_role role,
                   const struct request *request, double tokens) {
    struct timeline *timeline = builder->timeline;
    struct span *last = timeline->spans.count ? ARRAY_LAST(&timeline->spans) : NULL;
    if (!last || !string_equal(last->phase, phase) || builder->pass != request->pass ||
        request->done_ns > timeline->command.to_ns) {
        place(builder, phase, role, (struct window){request->sent_ns, request->done_ns}, tokens);
    } else {
        builder->cursor_ns = last->window.to_ns = request->done_ns;
        last->duration_s = window_length_s(last->window);
        last->tokens += tokens;
    }
    builder->pass = request->pass;
}

// Under load the server reads some prompts while it answers others, and we cannot see when. So all
// the time in which any request is open is one phase. Requests come in the order of their ends.
static void place_overlapping(struct builder *builder, const struct request *request) {
    struct timeline *timeline = builder->timeline;
    struct window window = {request->sent_ns, min_ns(request->done_ns, builder->traffic_end_ns)};
    enum phase_role role = request->pass ? ROLE_REQUEST : ROLE_WARMUP;
    double tokens = request->pass ? request_tokens_made(request, builder->tokens_per_chunk) : NAN;

    while (timeline->spans.count) {
        const struct span *last = ARRAY_LAST(&timeline->spans);
        if (last->role != role || last->window.to_ns < window.from_ns)
            break;

        window.from_ns = min_ns(window.from_ns, last->window.from_ns);
        tokens += last->tokens;
        timeline->spans.count--;
    }

    builder->cursor_ns = timeline->command.from_ns;
    if (timeline->spans.count)
        builder->cursor_ns = ARRAY_LAST(&timeline->spans)->window.to_ns;
    place(builder, request->pass ? "requests" : "warmup", role, window, tokens);
}

// Ollama's time to a first token also holds its queue, and tens of milliseconds to find the model.
static int64_t prefill_start_ns(const struct request *request) {
    if (isnan(request->server_queue_s + request->server_prefill_s))
        return request->sent_ns;
    return max_ns(request->sent_ns, request->first_token_ns - ns_of(request->server_prefill_s));
}

static void place_request(struct builder *builder, const struct request *request) {
    if (builder->is_load) {
        place_overlapping(builder, request);
        return;
    }

    struct decoding decoding = request_decoding(request);
    if (request->pass == 0) {
        extend(builder, "warmup", ROLE_WARMUP, request, NAN);
    } else if (request->error) {
        extend(builder, "failed", ROLE_OVERHEAD, request, NAN);
    } else if (decoding.state == DECODING_UNSEEN) {
        extend(builder, "requests", ROLE_REQUEST, request, request_tokens(request));
    } else {
        struct window wait = {prefill_start_ns(request), decoding.window.from_ns};
        if (decoding.state == DECODING_SEEN)
            place(builder, "prefill", ROLE_INPUT, wait, request_prefill_tokens(request));
        else
            place(builder, "prefill+reasoning", ROLE_REQUEST, wait, NAN);

        if (decoding.tokens > 0)
            place(builder, "decode", ROLE_OUTPUT, decoding.window, decoding.tokens);
    }
}

// The first counted request waits in the pipe while a worker loads, so its first span may begin
// before we know that the load is over: just before we read the ready line, or long before the
// answer that stands in for one. Returns when that span began, or else the load's end.
static int64_t load_end_ns(const struct load *load, const struct request *next,
                           const struct timeline *marked) {
    int64_t from_ns = load->from_ns;
    if (load->state == LOAD_SEEN)
        from_ns = max_ns(from_ns, load->to_ns - ns_of(DELIVERY_SLACK_S));

    for (size_t i = 0; next && next->pass > 0 && i < marked->spans.count; i++) {
        const struct span *span = &marked->spans.items[i];
        bool is_work = span->tokens > 0 || span->role == ROLE_INPUT || span->role == ROLE_OUTPUT;
        if (span->window.from_ns >= load->to_ns)
            break;
        if (is_work && span->role != ROLE_LOAD && span->role != ROLE_WARMUP &&
            span->window.from_ns >= from_ns)
            return span->window.from_ns;
    }
    return load->to_ns;
}

static void place_load(struct builder *builder, const struct load *load, bool is_first,
                       const struct request *next, const struct timeline *marked) {
    const char *phase = is_first ? "load" : "restart";
    int64_t to_ns = load->state == LOAD_OPEN ? builder->timeline->command.to_ns
                                             : load_end_ns(load, next, marked);
    place(builder, phase, is_first ? ROLE_LOAD : ROLE_OVERHEAD,
          (struct window){load->from_ns, to_ns}, NAN);
    if (load->state == LOAD_INFERRED && is_first && to_ns == load->to_ns)
        warn(builder->timeline->warnings, WARNING_INFERRED, phase,
             "It includes the first answer, because the worker did not print {\"ready\": true} "
             "when it had loaded.");
}

// Places loads and requests, but stops at the first counted request if marks came during or after
// it. Returns whether it did.
static bool place_until_marks(struct builder *builder, const struct requests *requests,
                              const struct timeline *marked) {
    size_t next_load = 0;
    for (size_t i = 0; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        for (; next_load < requests->loads.count &&
               requests->loads.items[next_load].from_ns <= request->sent_ns;
             next_load++)
            place_load(builder, &requests->loads.items[next_load], next_load == 0, request, marked);

        int64_t from_ns = min_ns(request->sent_ns, builder->cursor_ns);
        if (request->pass > 0 && marked->spans.count &&
            ARRAY_LAST(&marked->spans)->window.from_ns >= from_ns)
            return true;
        if (!request->includes_load && (builder->is_load || !request->was_paused))
            place_request(builder, request);
    }

    for (; next_load < requests->loads.count; next_load++)
        place_load(builder, &requests->loads.items[next_load], next_load == 0, NULL, marked);
    return false;
}

void requests_read(const struct recording *recording, struct timeline *timeline) {
    const struct requests *requests = &recording->requests;
    struct traffic traffic = traffic_from_json(recording_soak_plan(recording));
    struct builder builder = {timeline, timeline->command.from_ns,
                              .is_load = traffic_overlaps(&traffic),
                              .traffic_end_ns = requests_load_end_ns(recording),
                              .tokens_per_chunk = requests_tokens_per_chunk(requests)};
    struct timeline marked = {.spans = timeline->spans};
    timeline->spans = (struct timeline){0}.spans;

    bool follows_marks = place_until_marks(&builder, requests, &marked);
    for (size_t i = 0; follows_marks && i < marked.spans.count; i++) {
        const struct span *span = &marked.spans.items[i];
        // Stdout is read apart from the marks, so one may be stamped just before the ready line.
        if (span->window.to_ns - builder.cursor_ns >= builder.cursor_ns - span->window.from_ns)
            place(&builder, span->phase, span->role, span->window, span->tokens);
    }
    timeline_free(&marked);

    double tokens = 0;
    for (size_t i = 0; i < requests->count; i++)
        tokens += request_tokens_made(&requests->items[i], builder.tokens_per_chunk);
    timeline->generated_tokens = tokens > 0 ? tokens : NAN;

    const char *server = json_text_at(requests->info, "server");
    if (server && requests->count && requests->items[0].is_from_server) {
        timeline->engine = server;
        timeline->engine_version = string_copy(json_text_at(requests->info, "version"));
    }
}
