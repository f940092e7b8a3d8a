// Connects a bench to its server in the way of a soak.
#include <stdlib.h>

#include "bench/plan.h"
#include "soak/soak.h"

struct bench_job {
    struct soak_plan soak;
    struct soak_job *soak_job;
};

struct bench_job *bench_attach(struct bench_plan *plan) {
    struct bench_job *job = alloc_zeroed(1, sizeof *job);
    job->soak =
        (struct soak_plan){plan->session,
                           .traffic = {.prompt_tokens = {512, 512}, .output_tokens = {128, 128}},
                           .timeouts = plan->timeouts,
                           .window_ns = 60 * SECOND,
                           .requests = 2,
                           .served_model = plan->served_model,
                           .body = json_pack("{s:[],s:b,s:{s:b},s:i,s:b}", "messages", "stream",
                                             true, "stream_options", "include_usage", true,
                                             "temperature", 0, "cache_prompt", false),
                           .options = plan->options};
    job->soak_job = soak_attach(&job->soak);
    plan->session.driver = job->soak.session.driver;
    return job;
}

void bench_job_free(struct bench_job *job) {
    soak_job_free(job->soak_job);
    json_decref(job->soak.body);
    free(job);
}
