// The options of `bench`, and the plan that they make.
#include <stdlib.h>

#include "bench/plan.h"
#include "cli/groups.h"
#include "client/endpoint.h"

struct bench_options {
    struct bench_plan plan;
    const char *depths, *users;
    bool skips_quality;
};

static const struct bench_options DEFAULTS = {{BENCH_DEFAULTS}};

#define AT(field) offsetof(struct bench_options, field)

static const struct option_spec ROWS[] = {
    {"url", 0, OPTION_TEXT, AT(plan.session.server_url), "URL",
     "the server's address, such as http://127.0.0.1:8080/v1", .privacy = PRIVACY_URL},
    {"served-model", 0, OPTION_TEXT, AT(plan.served_model), "NAME",
     "the model to ask for (default: the only one that it lists)", .privacy = PRIVACY_MODEL},
    {"depth", 0, OPTION_TEXT, AT(depths), "N,...",
     "time decode after so many tokens (default: as deep as the context and the time allow)",
     .privacy = PRIVACY_PUBLIC},
    {"concurrency", 0, OPTION_TEXT, AT(users), "N,...",
     "time decode for so many users at once (default: until more add little)",
     .privacy = PRIVACY_PUBLIC},
    {"quick", 0, OPTION_FLAG, AT(plan.is_quick), NULL, "take about 20 seconds"},
    {"duration", 0, OPTION_DURATION, AT(plan.duration_ns), "TIME",
     "take at most about this long, once the model has loaded (default 2m)"},
    {"no-quality", 0, OPTION_FLAG, AT(skips_quality), NULL,
     "changes nothing, since a bench measures no quality yet"},
    {0}};

static bool parse_list(const char *option, const char *text, struct range allowed,
                       struct numbers *list, struct error *error) {
    if (!text)
        return true;

    struct strings words = {0};
    strings_add_split(&words, text, ", ");
    bool ok = words.count > 0;
    for (size_t i = 0; ok && i < words.count; i++) {
        double value = 0;
        ok = parse_count(words.items[i], &value) && value >= allowed.min && value <= allowed.max;
        ARRAY_PUSH(list, value);
    }
    strings_free(&words);

    return ok || FAIL(error, "%s takes numbers from %.0f to %.0f with commas between, not '%s'",
                      option, allowed.min, allowed.max, text);
}

// The caller frees the plan's two lists.
static bool read_lists(const struct bench_options *options, struct bench_plan *plan,
                       struct error *error) {
    return parse_list("--depth", options->depths, (struct range){.max = BENCH_DEEPEST_TOKENS},
                      &plan->depths, error) &&
           parse_list("--concurrency", options->users, (struct range){1, .max = BENCH_MOST_USERS},
                      &plan->users, error);
}

static bool check(struct invocation *call, struct error *error) {
    struct bench_options *options = call->options;
    options->plan.session.command = call->operands;
    if (!options->plan.session.server_url)
        return FAIL(error, "bench needs a server, as in: infermeter bench --url "
                           "http://127.0.0.1:8080/v1");

    struct bench_plan plan = {0};
    struct endpoint endpoint = {0};
    bool ok = read_lists(options, &plan, error) &&
              endpoint_parse(options->plan.session.server_url, &endpoint, error);
    endpoint_free(&endpoint);
    free(plan.depths.items);
    free(plan.users.items);
    return ok;
}

static int run(struct invocation *call) {
    const struct bench_options *options = call->options;
    struct bench_plan plan = options->plan;
    struct error checked;
    read_lists(options, &plan, &checked);

    struct bench_job *job = bench_attach(&plan);
    int exit_code = run_session(call, &plan.session);
    bench_job_free(job);
    free(plan.depths.items);
    free(plan.users.items);
    return exit_code;
}

const struct command command_bench = {
    .name = "bench",
    .summary = "Find out how fast a model is, and what its tokens cost.",
    .usage = "[OPTIONS] --url URL [-- SERVER...]",
    .examples = "  infermeter bench --url http://127.0.0.1:8080/v1 -- llama-server -m model.gguf\n",
    .groups =
        (const struct option_place[]){{OWN_OPTIONS(ROWS)}, SESSION_OPTIONS(AT(plan.session)), {0}},
    .wraps_command = true,
    .options_size = sizeof DEFAULTS,
    .defaults = &DEFAULTS,
    .check = check,
    .run = run,
};
