// The options of `soak`, and the plan that they make.
#include "soak/soak.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/privacy/secrets.h"
#include "cli/groups.h"
#include "cli/options.h"
#include "client/endpoint.h"

enum { LONGEST_LENGTH_TOKENS = 1 << 21, USUAL_TURN_TOKENS = 128, HIGHEST_RATE_PER_S = 10000 };
enum { USUAL_MAX_TOKENS = 256 };

struct soak_options {
    struct soak_plan plan;
    const char *prompt_tokens, *output_tokens, *slo, *temperature, *system, *body;
    double pid, max_tokens;
};

static const struct soak_options DEFAULTS = {
    {{SESSION_DEFAULTS},
     .timeouts = {.load_ns = 600 * SECOND, .request_ns = 300 * SECOND},
     .duration_ns = 600 * SECOND,
     .window_ns = 60 * SECOND,
     .warmup_requests = 20}};

#define AT(field) offsetof(struct soak_options, field)

static const struct option_spec SOAK_ROWS[] = {
    {"duration", 0, OPTION_DURATION, AT(plan.duration_ns), "TIME",
     "send requests for this long, and each prompt at least once (default 10m)"},
    {"requests", 0, OPTION_COUNT, AT(plan.requests), "N", "send exactly this many instead"},
    {"window", 0, OPTION_DURATION, AT(plan.window_ns), "TIME",
     "the time that one row of the table covers (default 60s)"},
    {"warmup", 0, OPTION_WHOLE, AT(plan.warmup_requests), "N",
     "requests that come first and are not counted (default 20)"},
    {"seed", 0, OPTION_WHOLE, AT(plan.seed), "N",
     "for the order of the prompts, and for random lengths and arrivals (default 0)"},
    {"request-timeout", 0, OPTION_DURATION, AT(plan.timeouts.request_ns), "TIME",
     "a request that takes longer has failed (default 5m)"},
    {"load-timeout", 0, OPTION_DURATION, AT(plan.timeouts.load_ns), "TIME",
     "how long a worker or server may take to get ready (default 10m)"},
    {"max-failures", 0, OPTION_COUNT, AT(plan.most_failures), "N",
     "this many failures in a row end the soak (default: 10, but an outage may last as long as "
     "--load-timeout)"},
    {0}};

static const struct option_spec LOAD_ROWS[] = {
    {"concurrency", 0, OPTION_COUNT, AT(plan.traffic.concurrency), "N",
     "keep this many requests open, as so many users would (default 1, at most 4096)"},
    {"rate", 0, OPTION_NUMBER, AT(plan.traffic.rate_per_s), "PER_SECOND",
     "instead, send requests at random times, without waiting for answers"},
    {"prompt-tokens", 0, OPTION_TEXT, AT(prompt_tokens), "N",
     "generate prompts of this length, or of a range such as 100-400", .privacy = PRIVACY_PUBLIC},
    {"output-tokens", 0, OPTION_TEXT, AT(output_tokens), "N",
     "make answers of this length, or of a range such as 100-400", .privacy = PRIVACY_PUBLIC},
    {"turns", 0, OPTION_COUNT, AT(plan.traffic.turns), "N",
     "hold conversations of this many turns, with the prompt cache on"},
    {"slo", 0, OPTION_TEXT, AT(slo), "LIMITS",
     "count the requests that meet limits such as ttft=500ms,itl=50ms,latency=10s",
     .privacy = PRIVACY_PUBLIC},
    {0}};

static const struct option_spec SET_ROWS[] = {
    {"data", 0, OPTION_LIST, AT(plan.set_paths), "PATH",
     "an eval set in JSON Lines or CSV, or a folder of them; repeatable (default: built-in "
     "prompts, not scored)",
     .privacy = PRIVACY_MODEL},
    {"text-field", 0, OPTION_TEXT, AT(plan.set_fields[FIELD_TEXT]), "NAME",
     "the field that holds the prompt (default text)"},
    {"target-field", 0, OPTION_TEXT, AT(plan.set_fields[FIELD_TARGET]), "NAME",
     "the field that holds the right answer (default target)"},
    {"match", 0, OPTION_TEXT, AT(plan.match), "HOW",
     "how an answer is compared with its target (default: by the target's form)",
     .list_choices = match_names},
    {"action-field", 0, OPTION_TEXT, AT(plan.set_fields[FIELD_ACTION]), "NAME",
     "the field that holds the answer's first word (default action)"},
    {0}};

static const struct option_spec SERVER_ROWS[] = {
    {"url", 0, OPTION_TEXT, AT(plan.session.server_url), "URL",
     "its address, such as http://127.0.0.1:8080/v1", .privacy = PRIVACY_URL},
    {"served-model", 0, OPTION_TEXT, AT(plan.served_model), "NAME",
     "the model to ask for (default: the only one that it lists)", .privacy = PRIVACY_MODEL},
    {"pid", 0, OPTION_COUNT, AT(pid), "PID",
     "measure this process tree, for a server that is already running"},
    {"max-tokens", 0, OPTION_COUNT, AT(max_tokens), "N",
     "the limit for each answer (default 256, or 1024 if targets are numbers)"},
    {"temperature", 0, OPTION_TEXT, AT(temperature), "T", "for sampling (default 0)",
     .privacy = PRIVACY_PUBLIC},
    {"system", 0, OPTION_TEXT, AT(system), "TEXT", "a system prompt"},
    {"body", 0, OPTION_TEXT, AT(body), "JSON",
     "an object of more fields for each request; null removes one"},
    {"prompt-cache", 0, OPTION_FLAG, AT(plan.allows_prompt_cache), NULL,
     "let the server reuse its work on earlier prompts"},
    {"api-key-env", 0, OPTION_TEXT, AT(plan.session.key_variable), "NAME",
     "the variable that holds the key (default OPENAI_API_KEY)", .privacy = PRIVACY_VARIABLE_NAME},
    {0}};

static const struct option_group SOAK_OPTIONS = {"The soak:", SOAK_ROWS},
                                 LOAD_OPTIONS = {"Many users, and the lengths of requests:",
                                                 LOAD_ROWS},
                                 SET_OPTIONS = {"Prompts and answers:", SET_ROWS},
                                 SERVER_OPTIONS = {"An OpenAI-compatible server:", SERVER_ROWS};

static bool parse_range(const char *option, const char *text, struct token_range *range,
                        struct error *error) {
    if (!text)
        return true;

    size_t length = strcspn(text, "-");
    char *low = string_slice(text, length);
    bool ok = parse_count(low, &range->min) &&
              parse_count(text[length] ? text + length + 1 : low, &range->max);
    free(low);

    return (ok && range->min >= 1 && range->min <= range->max &&
            range->max <= LONGEST_LENGTH_TOKENS) ||
           FAIL(error, "%s takes a number from 1 to %d, or a range such as 100-400, not '%s'",
                option, LONGEST_LENGTH_TOKENS, text);
}

static bool parse_limit(const char *text, const char *prefix, int64_t *limit_ns) {
    const char *value = string_after(text, prefix);
    return value && !*limit_ns && parse_duration(value, limit_ns) && *limit_ns > 0;
}

static bool parse_slo(const char *text, struct slo *slo, struct error *error) {
    if (!text)
        return true;

    struct strings limits = {0};
    strings_add_split(&limits, text, ", ");
    bool ok = limits.count > 0;
    for (size_t i = 0; ok && i < limits.count; i++)
        ok = parse_limit(limits.items[i], "ttft=", &slo->ttft_ns) ||
             parse_limit(limits.items[i], "itl=", &slo->itl_ns) ||
             parse_limit(limits.items[i], "latency=", &slo->latency_ns);
    strings_free(&limits);

    return ok ||
           FAIL(error,
                "--slo takes ttft, itl and latency, each at most once and with a time, such as "
                "ttft=500ms,itl=50ms, not '%s'",
                text);
}

static bool read_traffic(struct soak_options *options, struct error *error) {
    struct traffic *traffic = &options->plan.traffic;
    if (!parse_range("--prompt-tokens", options->prompt_tokens, &traffic->prompt_tokens, error) ||
        !parse_range("--output-tokens", options->output_tokens, &traffic->output_tokens, error) ||
        !parse_slo(options->slo, &traffic->slo, error))
        return false;

    if (traffic->concurrency > 0 && traffic->rate_per_s > 0)
        return FAIL(error, "give --concurrency or --rate, not both: the first waits for answers, "
                           "and the second does not");

    if (traffic->concurrency > MOST_LANES)
        return FAIL(
            error,
            "--concurrency can be at most %d, the limit of streams that infermeter keeps open",
            MOST_LANES);

    if (traffic->rate_per_s > HIGHEST_RATE_PER_S)
        return FAIL(error, "--rate can be at most %d requests a second", HIGHEST_RATE_PER_S);

    if (traffic->turns > 0 && !options->prompt_tokens)
        traffic->prompt_tokens = (struct token_range){USUAL_TURN_TOKENS, USUAL_TURN_TOKENS};
    return traffic->prompt_tokens.max == 0 || options->plan.set_paths.count == 0 ||
           FAIL(error, "--prompt-tokens and --turns generate their own prompts, so they cannot be "
                       "used with --data");
}

static bool add_extra_fields(const char *text, json_t *body, struct error *error) {
    json_error_t problem;
    json_t *extra = json_loads(text, JSON_DECODE_ANY, &problem), *value;
    bool ok = json_is_object(extra) ||
              FAIL(error, "--body takes a JSON object, such as '{\"top_k\": 1}'%s%s",
                   extra ? "" : ": ", extra ? "" : problem.text);

    const char *key;
    json_object_foreach (extra, key, value) {
        if (string_equal(key, "messages") || string_equal(key, "model"))
            ok =
                FAIL(error, "--body cannot set '%s'; see --data, --system and --served-model", key);
        if (json_is_null(value))
            json_object_del(body, key);
        else
            json_object_set(body, key, value);
    }

    if (!json_true_at(body, "stream") && !json_object_get(extra, "stream_options"))
        json_object_del(body, "stream_options"); // servers refuse it without a stream
    json_decref(extra);
    return ok;
}

// NULL for a bad option.
static json_t *make_body(const struct soak_options *options, struct error *error) {
    const struct traffic *traffic = &options->plan.traffic;
    const char *typed = options->temperature ? options->temperature : "0";
    char *end;
    double temperature = strtod(typed, &end);

    json_t *body = json_pack("{s:[],s:b,s:{s:b}}", "messages", "stream", true, "stream_options",
                             "include_usage", true);
    if (options->system)
        json_array_append_new(
            json_object_get(body, "messages"),
            json_pack("{s:s,s:o}", "role", "system", "content", json_of_text(options->system)));

    double limit = options->output_tokens ? traffic->output_tokens.max : options->max_tokens;
    json_put_number(body, "max_tokens", limit > 0 ? limit : USUAL_MAX_TOKENS);
    json_put_number(body, "temperature", temperature);
    if (!options->plan.allows_prompt_cache && traffic->turns == 0)
        json_put(body, "cache_prompt", json_false());

    if (*end || !isfinite(temperature) || temperature < 0)
        error_set(error, "--temperature takes a number from 0 up, such as 0.7, not '%s'", typed);
    else if (!options->body || add_extra_fields(options->body, body, error))
        return body;
    json_decref(body);
    return NULL;
}

static bool check_server(const struct soak_options *options, struct error *error) {
    if (options->pid > 0 && options->plan.session.command.count)
        return FAIL(error,
                    "--pid is for a server that is already running; leave out it or the command");
    if (options->output_tokens && options->max_tokens > 0)
        return FAIL(error, "give --output-tokens or --max-tokens, not both: the first sets the "
                           "length of each answer, and the second only limits it");

    struct endpoint endpoint = {0};
    json_t *body = make_body(options, error);
    bool ok = body && endpoint_parse(options->plan.session.server_url, &endpoint, error);
    endpoint_free(&endpoint);
    json_decref(body);
    return ok;
}

static bool refuse_any(const struct option_group *group, const struct soak_options *options,
                       const char *missing, struct error *error) {
    struct strings words = {0};
    options_spell(group, options, &DEFAULTS, &words);
    bool ok = words.count == 0 || FAIL(error, "%s needs %s", words.items[0], missing);
    strings_free(&words);
    return ok;
}

static bool check_worker(const struct soak_options *options, struct error *error) {
    const struct traffic *traffic = &options->plan.traffic;
    if (traffic_overlaps(traffic))
        return FAIL(error, "a worker takes one request at a time, so --concurrency and --rate need "
                           "a server at --url");
    if (traffic->prompt_tokens.max > 0 || traffic->output_tokens.max > 0)
        return FAIL(error, "a worker cannot be told a length or a conversation, so "
                           "--prompt-tokens, --output-tokens and --turns need a server at --url");
    if (traffic->slo.ttft_ns || traffic->slo.itl_ns)
        return FAIL(error,
                    "a worker does not stream its tokens, so its --slo can limit only the latency");
    return refuse_any(&SERVER_OPTIONS, options, "--url", error);
}

static bool check(struct invocation *call, struct error *error) {
    struct soak_options *options = call->options;
    struct soak_plan *plan = &options->plan;
    plan->session.command = call->operands;
    if (!plan->session.server_url && !call->operands.count && !plan->session.is_dry_run)
        return FAIL(error, "soak needs a server or a worker, as in: infermeter soak --url "
                           "http://127.0.0.1:8080/v1");
    if (plan->window_ns < MS || !plan->timeouts.request_ns || !plan->timeouts.load_ns)
        return FAIL(error, "--window, --request-timeout and --load-timeout must be at least 1ms");

    if (!read_traffic(options, error))
        return false;
    if (!plan->set_paths.count && !refuse_any(&SET_OPTIONS, options, "--data", error))
        return false;
    return plan->session.server_url ? check_server(options, error) : check_worker(options, error);
}

static int run(struct invocation *call) {
    const struct soak_options *options = call->options;
    struct soak_plan plan = options->plan;
    struct error checked;
    plan.body = plan.session.server_url ? make_body(options, &checked) : NULL;
    plan.has_usual_limit = plan.body && options->max_tokens == 0 &&
                           !(options->body && strstr(options->body, "max_tokens"));
    plan.allows_prompt_cache |= plan.traffic.turns > 0;
    plan.session.server_pid = (int)fmin(options->pid, INT_MAX);

    const struct option_group *const groups[] = {&SERVER_OPTIONS, &SET_OPTIONS, &LOAD_OPTIONS,
                                                 &SOAK_OPTIONS};
    struct strings words = {0};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        options_spell(groups[i], options, &DEFAULTS, &words);
    secrets_mask_command(&words, NULL, &plan.options);
    strings_free(&words);

    struct soak_job *job = soak_attach(&plan);
    int exit_code = run_session(call, &plan.session);
    soak_job_free(job);
    strings_free(&plan.options);
    json_decref(plan.body);
    return exit_code;
}

const struct command command_soak = {
    .name = "soak",
    .summary = "Keep a model busy, and report how fast, how hot and how right it stays.",
    .usage = "[OPTIONS] (--url URL [-- SERVER...] | -- WORKER...)",
    .examples = "  infermeter soak --url http://127.0.0.1:8080/v1 -- llama-server -m model.gguf\n"
                "  infermeter soak --url http://127.0.0.1:11434/v1 --served-model qwen3\n"
                "  infermeter soak --url http://127.0.0.1:8080/v1 --concurrency 8 --slo ttft=2s\n"
                "  infermeter soak --data sets/ -- python worker.py my_model:predict\n"
                "\nA worker answers each line on its stdin with one on its stdout:\n"
                "  {\"text\": \"Turn on the fan.\"}\n"
                "  {\"output\": \"start fan\", \"tokens\": 3}\n",
    .groups = (const struct option_place[]){{&SOAK_OPTIONS},
                                            {&LOAD_OPTIONS},
                                            {&SET_OPTIONS},
                                            {&SERVER_OPTIONS},
                                            SESSION_OPTIONS(AT(plan.session)),
                                            {0}},
    .wraps_command = true,
    .options_size = sizeof DEFAULTS,
    .defaults = &DEFAULTS,
    .check = check,
    .run = run,
};
