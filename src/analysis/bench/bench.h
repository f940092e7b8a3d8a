// What the tests of a bench add up to. Unknown numbers are NaN.
#pragma once

#include "analysis/bench/diagnosis.h"
#include "analysis/figure_table.h"
#include "recording/bench/tests.h"

struct phase;
struct summary;

// Most people read more slowly than this, and wait no longer for an answer to begin.
enum { READABLE_TOKENS_PER_S = 10, READABLE_TTFT_MS = 10000 };

// The result of one test.
struct bench_point {
    const struct phase *phase; // has its name, its windows, its memory and its throttling
    double depth_tokens, users;
    double requests;
    double prompt_tokens, answer_tokens; // the means, by the server's count
    double tokens_per_s;                 // of all users together
    double tokens_per_s_error;           // half the width of its 95% interval
    double user_tokens_per_s;            // what one user sees
    double ttft_ms;              // the median; users who arrive together wait for each other
    double j_per_token, power_w; // of the rails in scope
    double cost_per_million_tokens;
};

// Only tests that gave a speed, in rising order.
struct bench_points {
    ARRAY_OF(struct bench_point);
};

// A test that has no result.
struct dropped_test {
    const char *name;
    enum drop_reason reason;
    const char *explanation; // a constant that completes "NAME was left out, because ..."
};

struct bench {
    // pp512 and tg128. Without a result, `phase` is NULL and each figure is NaN. A slow machine
    // gets a shorter prompt, so show the name of the phase.
    struct bench_point prefill, decode;
    double ttft_ms;                  // for the prompt of the prefill test
    double cold_load_s, warm_load_s; // from storage, and from the page cache

    struct bench_points depths, users; // each starts with `decode`, if there is that
    double knee_users;     // more users add little speed; NaN if the speed rose until the last test
    double readable_users; // the most that were tested and each served readably; may be 0
    bool may_serve_more;   // no test had more users than that

    // The first test, again at the end.
    struct bench_point repeat;
    double drift_pct; // the change of its speed
    bool has_drifted; // by more than the noise explains, and enough to matter

    double context_tokens, slots; // as the server tells them
    struct {
        ARRAY_OF(struct dropped_test);
    } dropped;
    struct strings dropped_names; // owns them

    struct diagnosis diagnosis;
};

// The figures of a struct bench_point, and the headline figures of a struct bench.
extern const struct figure BENCH_POINT_FIGURES[], BENCH_FIGURES[];

// Sets summary->bench. Needs the summary's figures.
void bench_measure(struct summary *summary);
// NULL if the test has none.
const struct phase *bench_find_phase(const struct summary *summary, const struct bench_test *test);
void bench_free(struct bench *bench);
