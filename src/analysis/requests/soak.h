// What a soak's counted requests add up to. Unknown numbers are NaN.
#pragma once

#include "analysis/cause.h"
#include "analysis/figure_table.h"
#include "analysis/score.h"
#include "recording/timeline.h"

struct bins;
struct summary;

struct spread {
    double mean, p50, p95, p99;
};

// A window, a pass, or the whole soak.
struct stretch {
    struct window window;
    size_t first, end;    // the recording's requests that ended in it
    size_t count, failed; // of those, leaving out any that a stop cut off
    size_t pass;          // its number, if it is one
    bool is_complete;
    struct spread latency_ms;
    // A request that crosses an edge counts by the share of its time that lies inside.
    double requests_per_s, tokens_per_s, j_per_request, j_per_token, power_w;
    double decode_tokens_per_s;                              // of one answer that ended in it
    double min_temperature_c, temperature_c, clock_mhz, fan; // the highest, the mean, the highest
    struct strings limits;                                   // what held the clock down
};

struct stretches {
    ARRAY_OF(struct stretch);
};

// The channels of the device that did the work. A missing one has no readings.
struct soak_gauges {
    enum component component;
    struct series temperature, fan;
    struct {
        ARRAY_OF(struct series);
    } clocks;
    bool clock_is_requested; // the hardware may have run slower
};

struct accuracy {
    const char *set; // NULL for all sets together
    size_t count;
    const char *match;  // the name of its prompts' matcher, "mixed", or NULL without targets
    struct score right; // by their matchers
    struct score exact; // the answer, or the number, label or JSON in it, equals the target
    struct score action;
};

struct wrong_answer {
    const struct request *request;
    bool misses_target; // and not only the action
    bool is_near;       // wrong only in letter case or in the blanks around it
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
    const char *unit;   // "tokens/s", or "requests/s" where tokens are not counted
    bool is_per_answer; // under random arrivals, which set the total speed themselves
    double first_speed, speed, change_pct;
    struct window before, after;  // over which those two speeds held, even in the warm-up
    double low_speed, high_speed; // a tenth of the time was slower, and a tenth faster
    double late_speed;            // of a steady soak whose speed fell just before its end
    struct window late;
    bool is_settled;
    bool has_shifting_work; // the later requests were too unlike the first to be compared
    enum slowdown_cause cause;
    char *sentence;
};

struct asked_prompt {
    const struct request *first_asked;
    bool is_cut;         // it did not fit the server's context
    bool shares_opening; // with other prompts, and so much of one that a cache would matter
};

// The joules that one more token adds, with half the width of their 95% interval.
struct marginal {
    double input_j, input_error_j, output_j, output_error_j;
    const char *reason; // why one or both are unknown, or NULL
};

struct soak {
    struct traffic traffic;
    bool is_load; // its requests overlap

    struct stretch whole;
    struct stretches windows, passes; // of very many passes, an even sample; none under load
    struct spread ttft_ms, first_answer_ms, itl_ms, chunk_gap_ms;
    double longest_pause_ms, goodput_per_s, slo_met_pct;
    struct spread client_lag_ms;
    bool client_lagged; // by so much that some figure is withheld

    double input_tokens, cached_tokens, output_tokens;
    double mean_prompt_tokens, mean_output_tokens, tokens_per_chunk;
    bool tokens_are_inferred;
    double user_tokens_per_s;
    double server_prefill_tokens_per_s, server_decode_tokens_per_s; // by its own timings
    double cost_per_million_tokens;
    struct marginal marginal;

    double offered_per_s, mean_open_requests;
    double first_latency_ms, last_latency_ms; // the medians of the first and the last arrivals
    bool is_overloaded;

    double load_s, idle_temperature_c, idle_clock_mhz;
    size_t restarts;
    struct soak_gauges gauges;
    struct sustained sustained;

    struct asked_prompt *prompts; // as many as the recording has
    double context_tokens;
    bool allows_prompt_cache, repeats_are_as_slow;
    bool asked_every_prompt;
    size_t unanswered_prompts; // not scored, because the server was unavailable
    struct accuracy accuracy;
    struct grades grades, action_grades;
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

// The figures of a struct stretch, and those of a struct soak, which begin with its whole
// stretch's.
extern const struct figure STRETCH_FIGURES[], SOAK_FIGURES[];

// Sets summary->soak if the recording is one. Needs the summary's figures.
void soak_measure(struct summary *summary);
void soak_free(struct soak *soak);

// False where the server's cache may have hastened it, and the user did not ask for that.
bool soak_first_token_counts(const struct soak *soak, const struct request *request);
// Of one request. NaN where it does not count, or the client's delay may have changed it.
double soak_ttft_ms(const struct soak *soak, const struct request *request);
// Adds a request's output tokens to the bins in which they were made.
void soak_add_tokens(const struct soak *soak, const struct request *request, struct bins *tokens);

struct gauge_range {
    double min, mean, max;
};

// A window between two readings takes the one before it. NaN without any.
struct gauge_range gauge_range(const struct series *series, struct window window);
