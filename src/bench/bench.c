// Makes a bench of a soak's session, which finds or starts the server, by giving it other loads.
#include <math.h>
#include <stdlib.h>

#include "bench/survey.h"
#include "session/workload.h"
#include "soak/soak.h"

static const int64_t USUAL_DURATION_NS = 120 * SECOND, QUICK_DURATION_NS = 20 * SECOND;

struct bench_job {
    struct experiment experiment;
    struct soak_script script;
    struct soak_plan soak;
    struct soak_job *soak_job;
};

static bool send_loads(void *context, struct client *client, struct endpoint *endpoint,
                       const struct workload *workload) {
    struct experiment *experiment = &((struct bench_job *)context)->experiment;
    experiment->client = client;
    experiment->endpoint = endpoint;
    experiment->model_paths = &workload->model_paths;
    return experiment_run(experiment);
}

static void survey(void *context) {
    struct bench_job *job = context;
    survey_record(&job->experiment);
    experiment_predict(&job->experiment, job->soak.body);
}

int64_t bench_duration_ns(const struct bench_plan *plan) {
    if (plan->duration_ns)
        return plan->duration_ns;
    return plan->is_quick ? QUICK_DURATION_NS : USUAL_DURATION_NS;
}

// A soak's plan has the heaviest load, and the fields that are the same in every request.
static struct soak_plan plan_soak(const struct bench_plan *plan) {
    double most_users =
        plan->users.count ? numbers_range(&plan->users).max : BENCH_MOST_CHOSEN_USERS;
    json_t *body =
        json_pack("{s:[],s:b,s:{s:b},s:i,s:b}", "messages", "stream", true, "stream_options",
                  "include_usage", true, "temperature", 0, "cache_prompt", false);
    if (plan->context_tokens > 0)
        json_put_number(body, "num_ctx", plan->context_tokens);

    return (struct soak_plan){plan->session,
                              .traffic = {.concurrency = most_users, .prompt_tokens = {1, 1}},
                              .timeouts = plan->timeouts,
                              .duration_ns = bench_duration_ns(plan),
                              .most_failures = 1,
                              .served_model = plan->served_model,
                              .body = body,
                              .options = plan->options};
}

struct bench_job *bench_attach(struct bench_plan *plan) {
    struct bench_job *job = alloc_zeroed(1, sizeof *job);
    job->experiment =
        (struct experiment){plan, .duration_ns = bench_duration_ns(plan), .length_scale = 1};
    job->script = (struct soak_script){send_loads, survey, job};
    job->soak = plan_soak(plan);
    job->soak.script = &job->script;

    job->soak_job = soak_attach(&job->soak);
    plan->session.driver = job->soak.session.driver;
    return job;
}

void bench_job_free(struct bench_job *job) {
    soak_job_free(job->soak_job);
    json_decref(job->soak.body);
    free(job);
}
