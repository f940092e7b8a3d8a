// What a soak's counted requests add up to. Unknown numbers are NaN.
#pragma once

#include "analysis/cause.h"
#include "recording/timeline.h"

struct summary;

struct spread {
    double mean, p50, p95, p99;
};

// A window, a pass, or the whole soak.
struct stretch {
    struct window window;
    size_t first, count; // the recording's requests that ended in it
    size_t failed;
    size_t pass; // its number, if it is one
    bool is_complete;
    struct spread latency_ms;
    // A request that crosses an edge counts by the share of its time that lies inside.
    double requests_per_s, tokens_per_s, j_per_request, j_per_token, power_w;
    double decode_tokens_per_s;                              // of the requests that ended in it
    double min_temperature_c, temperature_c, clock_mhz, fan; // the highest, the mean, the highest
    struct strings limits;                                   // what held the clock down
};

struct stretches {
    ARRAY_OF(struct stretch);
};

// The channels that speak for the device that did the work. A missing one has no readings.
struct soak_gauges {
    enum component component;
    struct series temperature, fan;
    struct {
        ARRAY_OF(struct series);
    } clocks;
    bool clock_is_requested; // the hardware may have run slower
};

// Percentages, with their 95% interval.
struct score {
    size_t scored, right;
    double pct, low_pct, high_pct;
};

struct accuracy {
    const char *set; // NULL for all sets together
    size_t count;
    struct score exact, action;
};

struct wrong_answer {
    const struct request *request;
    bool is_near; // wrong only in letter case or in the blanks around it
};

struct changed_answer {
    const struct request *first, *later;
};

struct failure {
    const char *reason;
    size_t count;
};

enum trend_kind { TREND_UNKNOWN, TREND_STEADY, TREND_FELL, TREND_ROSE };

struct sustained {
    enum trend_kind trend;
    const char *unit; // "tokens/s", or "requests/s" where tokens are not counted
    double first_speed, speed, change_pct;
    struct window before, after;  // over which those two speeds held, even in the warm-up
    double low_speed, high_speed; // a tenth of the time was slower, and a tenth faster
    double late_speed;            // of a steady soak whose speed fell just before its end
    struct window late;
    bool is_settled;
    enum slowdown_cause cause;
    char *sentence;
};

struct asked_prompt {
    const struct request *first_asked;
    bool is_cut;         // it did not fit the server's context
    bool shares_opening; // with other prompts, and so much of one that a cache would matter
};

struct soak {
    struct stretch whole;
    struct stretches windows, passes; // of very many passes, an even sample
    struct spread ttft_ms, first_answer_ms, itl_ms;
    double output_tokens;
    bool tokens_are_inferred;
    double server_prefill_tokens_per_s, server_decode_tokens_per_s; // by its own timings
    double load_s, idle_temperature_c, idle_clock_mhz;
    size_t restarts;
    struct asked_prompt *prompts; // as many as the recording has
    double context_tokens;
    bool allows_prompt_cache, repeats_are_as_slow;
    size_t unanswered_prompts; // not scored, because the server was unavailable
    struct soak_gauges gauges;
    struct sustained sustained;

    struct accuracy accuracy;
    struct {
        ARRAY_OF(struct accuracy);
    } sets; // those with something to score, by name
    struct {
        ARRAY_OF(struct wrong_answer);
    } wrong; // by set and line
    struct {
        ARRAY_OF(struct changed_answer);
    } changed; // the first change of each prompt
    struct {
        ARRAY_OF(struct failure);
    } failures; // the most frequent first
};

// Sets summary->soak if the recording is one. Needs the summary's figures.
void soak_measure(struct summary *summary);
void soak_free(struct soak *soak);

// The steps of soak_measure, a file each.
void soak_judge_prompts(const struct recording *recording, struct soak *soak);
// False where the server's cache may have hastened it, and the user did not ask for that.
bool soak_first_token_counts(const struct soak *soak, const struct request *request);
void soak_score(const struct requests *requests, struct soak *soak);
void soak_judge_speed(struct summary *summary);
void soak_explain_speed(struct summary *summary);
