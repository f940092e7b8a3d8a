// A soak: one session in which a worker or a server is warmed up, and then kept under a load.
#pragma once

#include "client/sets/sets.h"
#include "client/transport.h"
#include "session/plan.h"

struct client;
struct endpoint;

// A bench, which uses a soak's server and session but sends loads of its own.
struct soak_script {
    // False if it ended early; the client's fault then says why, unless it was stopped.
    bool (*send_loads)(void *context, struct client *client, struct endpoint *endpoint,
                       const struct workload *workload);
    // Called after the measured time, while the server still runs.
    void (*survey)(void *context);
    void *context;
};

// It only borrows what it points to.
struct soak_plan {
    struct session_plan session; // without a server_url, its command is a worker
    struct traffic traffic;
    struct timeouts timeouts;
    int64_t duration_ns, window_ns;
    double requests; // in place of the duration, unless 0
    double warmup_requests, seed;
    double most_failures; // in a row; 0 lets an outage last as long as the timeout for loading
    struct strings set_paths;
    const char *set_fields[FIELD_COUNT]; // NULL for the usual name
    const char *match;                   // as in struct sets_plan

    // For a server.
    const char *served_model; // or NULL
    json_t *body;             // of every request, less its model and the prompt
    bool has_usual_limit;     // on the tokens of an answer, which the user has not set
    bool allows_prompt_cache;

    const struct soak_script *script; // or NULL
    struct strings options;           // as they would be typed, with secrets masked
};

struct soak_job;

// Sets the driver of the plan's session. Run that session, and then free the job.
struct soak_job *soak_attach(struct soak_plan *plan);
void soak_job_free(struct soak_job *job);
