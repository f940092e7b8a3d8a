// A bench while it runs: what it has learnt of the server, and the steps that its design is made
// of.
#pragma once

#include "analysis/bench/rounds.h"
#include "bench/plan.h"
#include "client/endpoint.h"
#include "client/load.h"

// Where a curve of the bench's own choice ends, if it has had no knee by then.
enum { BENCH_MOST_CHOSEN_USERS = 128 };

struct experiment {
    const struct bench_plan *plan;
    struct client *client;
    struct endpoint *endpoint;
    const struct strings *model_paths;

    int64_t duration_ns, end_ns; // the second is 0 until the model has loaded
    int64_t cutoff_ns;           // open requests are given up then; 0 for never
    bool has_failed;             // the client's fault says why
    double length_scale;         // what to ask the client for, for each token of a prompt

    struct bench_test first_load;
    double first_load_s;
};

// What a test has measured.
struct test_result {
    enum drop_reason flaw; // NOT_DROPPED if it has a speed
    double tokens_per_s;
    double prompt_tokens;       // as the server counted them in the last round
    double prefill_s, decode_s; // of that round, until its first token and after it
};

// In design.c. Runs all tests, and returns false if the bench ended early.
bool experiment_run(struct experiment *experiment);

// In hold.c.
int64_t experiment_now_ns(const struct experiment *experiment);
bool experiment_is_over(const struct experiment *experiment);
// Records that a test starts, and shows it.
void experiment_begin(struct experiment *experiment, const struct bench_test *test);
struct test_result experiment_drop(struct experiment *experiment, struct bench_test test,
                                   enum drop_reason reason);
// Sends rounds until the test's speed and joules are known well enough, or the next would end
// after `limit_ns` from now. It sends one at least.
struct test_result experiment_hold(struct experiment *experiment, const struct bench_test *test,
                                   int64_t limit_ns);

// Sends one load of the test, whose `on_progress` sets the failure. That is cleared again.
void experiment_send(struct experiment *experiment, const struct bench_test *test,
                     const struct load_plan *load, struct fault *failure);

// In tasks.c. Asks for about `share_ns`. The speeds, which may be NaN, tell if that is worth
// trying.
void experiment_ask_tasks(struct experiment *experiment, int64_t share_ns,
                          double prefill_tokens_per_s, double decode_tokens_per_s);

// In loads.c. The first load finds the page cache as it is. The second is warm if that was cold,
// and cold if it was warm.
bool experiment_load(struct experiment *experiment);
void experiment_reload(struct experiment *experiment);
// The time to keep for the second load, or 0 if there will be none.
int64_t experiment_reload_ns(const struct experiment *experiment);

// In quality.c. Call it after the measured time. `body` has the fields of the other requests.
void experiment_predict(const struct experiment *experiment, json_t *body);
