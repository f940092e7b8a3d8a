// The options of `bench`, and the plan that they make.
#include <stdlib.h>

#include "bench/engine.h"
#include "cli/bench_models.h"
#include "cli/groups.h"
#include "cli/options.h"
#include "os/user.h"

struct bench_options {
    struct bench_plan plan;
    const char *depths, *users, *only, *llama_server, *reference;
    bool resumes;
};

static const struct bench_options DEFAULTS = {{BENCH_DEFAULTS}};

#define AT(field) offsetof(struct bench_options, field)

static const struct option_spec ENGINE_ROWS[] = {
    {"llama-server", 0, OPTION_TEXT, AT(llama_server), "PATH",
     "start this llama-server (default: the one in PATH)", .privacy = PRIVACY_MODEL},
    {"url", 0, OPTION_TEXT, AT(plan.session.server_url), "URL",
     "in place of a MODEL, measure the server at this address, such as http://127.0.0.1:8080/v1",
     .privacy = PRIVACY_URL},
    {"served-model", 0, OPTION_TEXT, AT(plan.served_model), "NAME",
     "with --url, the model to ask for (default: the only one that it lists)",
     .privacy = PRIVACY_MODEL},
    {"api-key-env", 0, OPTION_TEXT, AT(plan.session.key_variable), "NAME",
     "the variable that holds the server's API key (default OPENAI_API_KEY)",
     .privacy = PRIVACY_VARIABLE_NAME},
    {"load-timeout", 0, OPTION_DURATION, AT(plan.timeouts.load_ns), "TIME",
     "give up if the model has not loaded after this long (default 10m)"},
    {"request-timeout", 0, OPTION_DURATION, AT(plan.timeouts.request_ns), "TIME",
     "give up if one request takes longer than this (default 5m)"},
    {0}};
static const struct option_group ENGINE_OPTIONS = {"The engine:", ENGINE_ROWS};

static const struct option_spec TEST_ROWS[] = {
    {"depth", 0, OPTION_TEXT, AT(depths), "N,...",
     "time decode after so many tokens (default: as deep as the context and the time allow)",
     .privacy = PRIVACY_PUBLIC},
    {"concurrency", 0, OPTION_TEXT, AT(users), "N,...",
     "time decode for so many users at once (default: until more add little)",
     .privacy = PRIVACY_PUBLIC},
    {"only", 0, OPTION_TEXT, AT(only), "TEST,...",
     "run just these tests: prefill, decode, tasks, agreement, or one with a length that is never "
     "shortened, such as pp2048 or tg32",
     .privacy = PRIVACY_PUBLIC},
    {"quick", 0, OPTION_FLAG, AT(plan.is_quick), NULL, "take about 20 seconds for each model"},
    {"duration", 0, OPTION_DURATION, AT(plan.duration_ns), "TIME",
     "time each model for at most about this long, once it has loaded (default 2m)"},
    {"no-quality", 0, OPTION_FLAG, AT(plan.skips_quality), NULL,
     "ask no tasks, and compare no predictions"},
    {0}};
static const struct option_group TEST_OPTIONS = {"The tests:", TEST_ROWS};

static const struct option_spec COMPARING_ROWS[] = {
    {"as-reference", 0, OPTION_FLAG, AT(plan.is_reference), NULL,
     "record the model's predictions, so that later benches can be compared with it"},
    {"reference", 0, OPTION_TEXT, AT(reference), "DIR",
     "compare the predictions with those in this recording (default: with the first MODEL's)",
     .privacy = PRIVACY_FOLDER},
    {"resume", 0, OPTION_FLAG, AT(resumes), NULL,
     "with several models, make the runs that are still missing from the folder of -o"},
    {0}};
static const struct option_group COMPARING_OPTIONS = {"Comparing models:", COMPARING_ROWS};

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

// A name such as pp2048.
static bool parse_test(const char *word, const char *prefix, double *tokens) {
    const char *length = string_after(word, prefix);
    return length && parse_count(length, tokens) && *tokens >= 8 && *tokens <= BENCH_DEEPEST_TOKENS;
}

static bool select_test(const char *word, struct bench_selection *only) {
    only->may_halve_prefill |= string_equal(word, "prefill");
    only->may_halve_decode |= string_equal(word, "decode");

    if (string_equal(word, "prefill"))
        only->prefill_tokens = BENCH_PROMPT_TOKENS;
    else if (string_equal(word, "decode"))
        only->decode_tokens = BENCH_ANSWER_TOKENS;
    else if (string_equal(word, "tasks"))
        only->has_tasks = true;
    else if (string_equal(word, "agreement"))
        only->has_agreement = true;
    else
        return parse_test(word, "pp", &only->prefill_tokens) ||
               parse_test(word, "tg", &only->decode_tokens);
    return true;
}

static bool parse_selection(const char *text, struct bench_selection *only, struct error *error) {
    if (!text)
        return true;

    struct strings words = {0};
    strings_add_split(&words, text, ", ");
    only->is_made = words.count > 0;
    for (size_t i = 0; only->is_made && i < words.count; i++)
        only->is_made = select_test(words.items[i], only);
    strings_free(&words);

    return only->is_made ||
           FAIL(error,
                "--only takes prefill, decode, tasks, agreement, or a test of 8 tokens or more "
                "such as pp2048 or tg32, with commas between, not '%s'",
                text);
}

// The caller frees the plan's two lists.
static bool read_lists(const struct bench_options *options, struct bench_plan *plan,
                       struct error *error) {
    return parse_list("--depth", options->depths, (struct range){.max = BENCH_DEEPEST_TOKENS},
                      &plan->depths, error) &&
           parse_list("--concurrency", options->users, (struct range){1, .max = BENCH_MOST_USERS},
                      &plan->users, error) &&
           parse_selection(options->only, &plan->only, error);
}

static bool check_url(const struct invocation *call, struct error *error) {
    const struct bench_options *options = call->options;
    if (call->operands.count)
        return FAIL(error, "give either a MODEL or --url, but not both. A server's command goes "
                           "after --, and its model's name after --served-model.");
    if (options->llama_server)
        return FAIL(
            error, "--llama-server needs a MODEL. With --url, the server's command goes after --.");

    struct endpoint endpoint = {0};
    bool ok = endpoint_parse(options->plan.session.server_url, &endpoint, error);
    endpoint_free(&endpoint);
    return ok;
}

static bool check_flags(const struct invocation *call, enum model_kind kind, struct error *error) {
    const struct bench_options *options = call->options;
    const struct strings *flags = &call->passed;
    if (options->plan.served_model)
        return FAIL(error, "--served-model needs --url, because a MODEL already names the model");
    if (kind == MODEL_OLLAMA &&
        (flags->count || (options->llama_server && call->operands.count == 1)))
        return FAIL(error, "an ollama: model runs in your Ollama, so it takes neither "
                           "--llama-server nor flags after --. Put its settings into a Modelfile.");

    if (flags->count && *flags->items[0] != '-')
        return FAIL(error,
                    "after a MODEL, -- takes flags for llama-server, such as `-- -t 4`, not '%s'. "
                    "To name the program, use --llama-server PATH.",
                    flags->items[0]);
    for (size_t i = 0; i < flags->count; i++)
        if (string_is_listed(flags->items[i], "-m --model -hf -hfr --hf-repo -mu --model-url"))
            return FAIL(error, "leave out %s after --, because the MODEL already names the model",
                        flags->items[i]);
    return true;
}

static bool open_model(const struct invocation *call, size_t index, struct bench_model *model,
                       struct error *error) {
    const struct bench_options *options = call->options;
    return bench_model_open_as_user(call->operands.items[index], options->plan.session.keeps_root,
                                    model, error);
}

// A mistake in the last model is refused now, and not after the others have run.
static bool check_models(const struct invocation *call, struct error *error) {
    enum { MOST_MODELS = 100 };
    const struct strings *typed = &call->operands;
    if (typed->count > MOST_MODELS)
        return FAIL(error, "bench takes at most %d models, but got %zu", MOST_MODELS, typed->count);

    bool ok = true;
    for (size_t i = 0; ok && i < typed->count; i++) {
        for (size_t j = 0; j < i; j++)
            if (string_equal(typed->items[j], typed->items[i]))
                return FAIL(error, "%s is named twice", typed->items[i]);

        struct bench_model model = {0};
        ok = open_model(call, i, &model, error) && check_flags(call, model.kind, error);
        bench_model_free(&model);
    }
    return ok;
}

// With options, the user meant to measure something, and a script must not take a list for that.
static bool check_listing(const struct invocation *call, struct error *error) {
    bool has_options = call->given.count > (size_t)strings_contain(&call->given, "sysroot");
    return (!has_options && !call->passed.count) ||
           FAIL(error, "bench needs a MODEL or --url, as in: infermeter bench model.gguf. "
                       "`infermeter bench` alone lists the models that you have.");
}

// Under sudo, the recording must be one that the user may read.
static bool read_reference(const struct bench_options *options, struct predictions *reference,
                           struct error *error) {
    if (!options->reference)
        return true;

    bool ok = (options->plan.session.keeps_root || os_user_borrow(error)) &&
              bench_read_reference(options->reference, reference, error);
    os_user_return();
    return ok || FAIL(error, "--reference takes a bench that was made with --as-reference, but %s",
                      error->message);
}

static bool check_comparing(const struct invocation *call, struct error *error) {
    const struct bench_options *options = call->options;
    const struct bench_plan *plan = &options->plan;
    if (plan->skips_quality + plan->is_reference + (options->reference != NULL) > 1)
        return FAIL(error, "give only one of --no-quality, --as-reference and --reference");
    if (options->resumes && (call->operands.count < 2 || !plan->session.folder))
        return FAIL(error, "--resume takes the whole command of a bench of several models again, "
                           "with its folder after -o");

    struct predictions reference = {0};
    bool ok = read_reference(options, &reference, error);
    predictions_free(&reference);
    return ok;
}

static bool check(struct invocation *call, struct error *error) {
    const struct bench_options *options = call->options;
    struct bench_plan plan = {0};
    bool ok = read_lists(options, &plan, error) && check_comparing(call, error);
    free(plan.depths.items);
    free(plan.users.items);
    if (!ok)
        return false;

    bool is_timed = !plan.only.is_made || plan.only.prefill_tokens + plan.only.decode_tokens > 0;
    if (!is_timed && options->plan.skips_quality)
        return FAIL(error, "--no-quality leaves out all that --only names, so no test would run");

    if (options->plan.session.server_url)
        return check_url(call, error);
    return call->operands.count ? check_models(call, error) : check_listing(call, error);
}

static int list_models(const char *sysroot) {
    struct error error;
    if (!os_user_drop_root(&error))
        return complain(EXIT_FAILED, "%s", error.message);

    struct text out = {0};
    catalog_write(sysroot, &out);
    return deliver(&out, NULL);
}

// `engine` is NULL for a server at --url.
static int measure(const struct invocation *call, struct bench_plan *plan,
                   struct bench_engine *engine) {
    const struct bench_options *options = call->options;
    struct predictions reference = {0};
    struct error error;
    if (!read_reference(options, &reference, &error)) {
        predictions_free(&reference);
        return complain(EXIT_FAILED, "%s", error.message);
    }
    plan->reference = options->reference ? &reference : NULL;

    struct bench_job *job = bench_attach(plan);
    if (engine)
        bench_engine_attach(engine);

    struct invocation with_command = *call;
    with_command.operands = plan->session.command;
    int exit_code = run_session(&with_command, &plan->session);
    bench_job_free(job);
    predictions_free(&reference);
    return exit_code;
}

static int measure_model(const struct invocation *call, struct bench_plan *plan) {
    const struct bench_options *options = call->options;
    struct bench_model model = {0};
    struct bench_engine engine = {&model, options->llama_server, &call->passed};
    struct error error;
    int exit_code = open_model(call, 0, &model, &error) && bench_engine_plan(&engine, plan, &error)
                        ? measure(call, plan, &engine)
                        : complain(EXIT_FAILED, "%s", error.message);

    bench_engine_free(&engine);
    bench_model_free(&model);
    return exit_code;
}

static int run(struct invocation *call) {
    const struct bench_options *options = call->options;
    struct bench_plan plan = options->plan;
    if (!plan.session.server_url && !call->operands.count)
        return list_models(plan.session.sensors.sysroot);

    struct error checked;
    read_lists(options, &plan, &checked);
    options_spell(&TEST_OPTIONS, options, &DEFAULTS, &plan.options);
    plan.session.command = call->passed;

    int exit_code;
    if (call->operands.count > 1 && !plan.session.is_dry_run)
        exit_code = bench_models(call, &plan);
    else
        exit_code = call->operands.count ? measure_model(call, &plan) : measure(call, &plan, NULL);

    strings_free(&plan.options);
    free(plan.depths.items);
    free(plan.users.items);
    return exit_code;
}

const struct command command_bench = {
    .name = "bench",
    .summary = "Find out how fast a model is, and what its tokens cost.",
    .usage = "[OPTIONS] [MODEL... [-- FLAGS] | --url URL [-- SERVER]]",
    .examples = "  infermeter bench\n"
                "  infermeter bench model.gguf\n"
                "  infermeter bench --quick model.gguf -- -t 4 -ngl 99\n"
                "  infermeter bench ollama:qwen3:8b\n"
                "  infermeter bench f16.gguf q8_0.gguf q4_0.gguf\n"
                "  infermeter bench hf:Qwen/Qwen3-8B-GGUF:Q4_K_M\n"
                "  infermeter bench --url http://127.0.0.1:8000/v1 -- vllm serve Qwen/Qwen3-8B\n",
    .groups = (const struct option_place[]){{&TEST_OPTIONS},
                                            {&COMPARING_OPTIONS},
                                            {&ENGINE_OPTIONS},
                                            SESSION_OPTIONS(AT(plan.session)),
                                            {0}},
    .takes_models = true,
    .options_size = sizeof DEFAULTS,
    .defaults = &DEFAULTS,
    .unknown_option_hint = "flags for llama-server go after --",
    .check = check,
    .run = run,
};
