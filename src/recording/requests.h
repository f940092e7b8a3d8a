// What a soak asked and was answered, and its form in events.jsonl.
#pragma once

#include <stdint.h>

#include "base/json.h"
#include "recording/answers/match.h"

struct prompt {
    char *set;
    size_t line; // in the set's file
    char *text;
    char *target, *action; // NULL where the set has none
    enum match match;      // how an answer is compared with the target
    uint64_t hash;         // of its text, target and matcher, once it has been read back
    double bytes, words;   // of its text, once it has been read back
    double shared_bytes;   // at its start, with another prompt
    size_t kept_answers;   // different ones, when it has been read back
};

struct prompts {
    ARRAY_OF(struct prompt);
};

// Both are 0 where the user asked for no length.
struct token_range {
    double min, max;
};

// The load that a soak puts on a server. All zero for one request at a time with no lengths asked.
struct traffic {
    double concurrency; // requests that are kept open
    double rate_per_s;  // random arrivals, which do not wait for the server
    double turns;       // of each conversation
    struct token_range prompt_tokens, output_tokens;
    struct slo {
        int64_t ttft_ns, itl_ns, latency_ns; // 0 for no limit
    } slo;
};

// What was seen, not what it means. A time is 0 and a count NaN where there was none.
struct request {
    size_t prompt; // its place in the order of asking
    size_t pass;   // from 1; 0 for the warm-up
    int64_t sent_ns, done_ns;
    int64_t due_ns;     // its arrival under --rate, from which it is timed; otherwise sent_ns
    bool includes_load; // the worker did not say when it was ready
    bool was_paused;    // we were stopped during it or just before; found on reading
    const char *output, *error; // exactly one is set
    const char *cause;          // the start of `error` that is in our own words, or NULL
    double tokens;              // generated, by the engine's own count

    // Of a server's reply only.
    bool is_from_server, has_reasoning;
    bool has_stopped, was_capped; // by the model's own choice; by the limit on tokens
    bool is_tagged, is_uncached;  // digits went before the prompt; no cache can have helped
    bool has_long_chunks;         // they held more words than one token each could
    bool has_doubtful_zero;       // of cached tokens, from a server not known to count them
    bool exceeds_context;         // the server said so
    bool was_unavailable;         // its failure says nothing about the prompt
    int64_t first_token_ns, first_answer_ns, last_token_ns, finish_ns;
    double chunks, text_bytes; // of all that held text
    double first_chunk_bytes;  // if it held several words
    double reasoning_tokens;
    double prompt_tokens, cached_tokens; // those processed, and those taken from a cache instead
    double server_prefill_s, server_decode_s, server_queue_s;
    double other_requests;  // that the server held just before, besides ours
    double upkeep_s;        // spent just before it on asking that, and on evicting the cache
    double longest_pause_s; // between two chunks of text

    // Under load only.
    uint32_t lane;               // from 0; the requests of one lane never overlap
    uint32_t conversation, turn; // from 1; 0 without --turns
    bool is_generated;           // its prompt is new, and neither that nor its output is recorded
    bool was_cut_off; // it was open when the soak was stopped: it has an error, but did not fail
    double asked_prompt_tokens, asked_output_tokens; // the first is unknown after the first turn
    // How late our own work can have made its first token, by writing or reading late; and any
    // chunk.
    double first_token_lag_s, lag_s;
    // In a bench: two of its chunks between which all users were answered, and the chunks after the
    // first up to the second.
    int64_t batch_from_ns, batch_to_ns;
    double batch_chunks;
};

// The times between two chunks of one answer, in buckets that are 1% wide.
enum { GAP_BUCKETS = 2200 };

struct gaps {
    double counts[GAP_BUCKETS];
};

// So many failures of a server in a row are unlikely to be the fault of their prompts.
enum { FAILURES_OF_AN_OUTAGE = 3 };

// From a worker's or server's start until it could answer.
struct load {
    int64_t from_ns, to_ns;
    enum load_state { LOAD_OPEN, LOAD_FAILED, LOAD_SEEN, LOAD_INFERRED } state;
};

// Each open request has a lane, a connection and about 50 KiB of memory.
enum { MOST_LANES = 4096 };

struct lane_end {
    int64_t done_ns;
    size_t pass;
};

struct requests {
    ARRAY_OF(struct request); // in the order of their ends, and the whole warm-up comes first
    struct gaps *gaps;        // of the counted requests under load, or NULL
    struct {
        ARRAY_OF(struct lane_end);
    } lanes;
    struct prompts prompts;
    struct {
        ARRAY_OF(struct load);
    } loads;
    bool was_out_of_step; // counted answers may have been taken for the wrong prompts
    json_t *info;         // what the engine said of itself, or NULL
    char *stop_reason;    // why the soak ended early, or NULL
    char *stop_cause;     // the start of that which is in our own words, or NULL
    json_t *texts;        // owns every output and error, as keys, once each
};

// These two add to a soak's plan in run.json, and read from it.
void traffic_to_json(const struct traffic *traffic, json_t *plan);
struct traffic traffic_from_json(const json_t *plan);

static inline bool traffic_overlaps(const struct traffic *traffic) {
    return traffic->concurrency > 1 || traffic->rate_per_s > 0;
}

void gaps_add(struct gaps *gaps, int64_t gap_ns);
// The middle of a bucket.
double gaps_bucket_s(size_t bucket);
json_t *gaps_to_json(const struct gaps *gaps);

// With every count unknown.
struct request request_blank(void);
json_t *request_to_json(const struct request *request);
json_t *prompt_to_json(const struct prompt *prompt);
// A tokenizer makes at least about as many tokens. A long word counts as several.
double prompt_count_words(const char *text);
void prompts_free(struct prompts *prompts);

// Ignores the events that are not a soak's.
bool requests_take_event(struct requests *requests, const json_t *event, int64_t t_ns,
                         struct error *error);
void requests_free(struct requests *requests);
