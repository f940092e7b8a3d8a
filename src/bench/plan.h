// A bench: one session in which a server is put through a fixed series of tests.
//
//     struct bench_plan plan = {BENCH_DEFAULTS};
//     plan.session.server_url = "http://127.0.0.1:8080/v1";
//     struct bench_job *job = bench_attach(&plan);
//     int exit_code = session_run(&plan.session);
//     bench_job_free(job);
#pragma once

#include "base/stats.h"
#include "client/transport.h"
#include "recording/bench/predictions.h"
#include "session/plan.h"

// llama-bench's lengths.
enum { BENCH_PROMPT_TOKENS = 512, BENCH_ANSWER_TOKENS = 128 };

// Some of the tests, for comparing one bench with another. Only the curves that the plan lists are
// added.
struct bench_selection {
    bool is_made;                             // otherwise the bench is whole
    double prefill_tokens, decode_tokens;     // 0 leaves that test out
    bool may_halve_prefill, may_halve_decode; // until one round fits into the whole duration
    bool has_tasks, has_agreement;
};

// It only borrows what it points to.
struct bench_plan {
    // Its server_url is required. Its command starts that server, or is empty if it is running.
    struct session_plan session;
    const char *served_model; // or NULL for the only one that the server lists
    struct timeouts timeouts;

    // Whole numbers in any order. An empty list lets the bench choose.
    struct numbers depths; // tokens that are in the context before decode is timed
    struct numbers users;

    struct bench_selection only;
    bool is_quick;
    int64_t duration_ns;   // once the model has loaded; 0 for two minutes, or 20 s if it is quick
    double context_tokens; // for a server that is told with each request; 0 leaves that to it

    bool skips_quality;
    bool is_reference;                   // its predictions are recorded for later benches
    const struct predictions *reference; // an earlier bench's, to compare them with; or NULL

    struct strings options; // the bench's own, as they would be typed, with secrets masked
};

#define BENCH_DEFAULTS                                                                             \
    .session = {SESSION_DEFAULTS}, .timeouts = {.load_ns = 600 * SECOND, .request_ns = 300 * SECOND}

// The limits of the two lists, for whoever reads them from a user.
enum { BENCH_DEEPEST_TOKENS = 1 << 20, BENCH_MOST_USERS = 1024 };

int64_t bench_duration_ns(const struct bench_plan *plan);
// Takes the predictions from a bench's recording. Free them whatever this returns.
bool bench_read_reference(const char *folder, struct predictions *reference, struct error *error);

struct bench_job;

// Sets the driver of the plan's session. Run that session, and then free the job. The plan must
// be complete, and stay where it is.
struct bench_job *bench_attach(struct bench_plan *plan);
void bench_job_free(struct bench_job *job);
