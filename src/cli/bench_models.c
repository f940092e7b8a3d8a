// Spells the runs of a bench of several models.
#include "cli/bench_models.h"

#include <stdlib.h>

#include "bench/model.h"
#include "cli/command_line.h"
#include "cli/options.h"
#include "session/output.h"
#include "sweep/sweep.h"

struct models_call {
    const struct invocation *call;
    const struct bench_plan *plan;
};

static void add_flags(const struct invocation *call, struct strings *words) {
    if (call->passed.count)
        strings_add(words, "--");
    strings_add_all(words, &call->passed);
}

// The last --only counts.
static void spell_tests(const struct bench_selection *typed, const struct model_run *run,
                        struct strings *words) {
    struct text tests = {0};
    if (run->prefill_tokens > 0)
        text_add_itemf(&tests, ",", "pp%.0f", run->prefill_tokens);
    if (run->decode_tokens > 0)
        text_add_itemf(&tests, ",", "tg%.0f", run->decode_tokens);
    if (!tests.length && typed->is_made)
        return;

    if (!tests.length)
        text_add(&tests, "prefill,decode");
    if (typed->has_tasks || !typed->is_made)
        text_add(&tests, ",tasks");
    strings_add_owned(words, string_format("--only=%s", tests.data));
    free(tests.data);
}

static void spell_quality(const struct models_call *models, const struct model_run *run,
                          struct strings *words) {
    const struct bench_plan *plan = models->plan;
    if (!run->is_first || plan->skips_quality) {
        strings_add(words, "--no-quality");
        return;
    }

    // The user's own --reference has been repeated.
    if (strings_contain(&models->call->given, "reference") ||
        (plan->only.is_made && !plan->only.has_agreement))
        return;
    strings_add_owned(words, run->reference ? string_format("--reference=%s", run->reference)
                                            : string_copy("--as-reference"));
}

static void spell_run(const void *context, const struct model_run *run, struct strings *words) {
    const char *model = run->model;
    const struct models_call *models = context;
    const struct bench_plan *plan = models->plan;
    bool is_ollamas = string_starts(model, OLLAMA_PREFIX),
         is_file = !is_ollamas && !string_starts(model, HUGGING_FACE_PREFIX);

    char *left_out =
        string_format("output quiet resume duration no-quality as-reference %s %s",
                      run->is_first ? "" : "reference", is_ollamas ? "llama-server" : "");
    strings_add(words, "bench");
    options_repeat(models->call, left_out, words);
    free(left_out);

    // The same tests for every model, and from the page cache whichever model ran before.
    double run_s = seconds_of(bench_duration_ns(plan)) / models_rounds(plan);
    strings_add_owned(words, string_format("--duration=%.6gs", run_s));
    spell_tests(&plan->only, run, words);
    if (is_file && plan->session.cache_action == CACHE_LOOK)
        strings_add(words, "--warm");
    spell_quality(models, run, words);

    strings_add(words, model);
    add_flags(models->call, words);
}

int bench_models(const struct invocation *call, struct bench_plan *plan) {
    char *folder = plan->session.folder ? string_copy(plan->session.folder) : dated_folder();
    struct sweep_plan sweep = {.folder = folder,
                               .resumes = strings_contain(&call->given, "resume"),
                               .is_quiet = plan->session.is_quiet,
                               .mask_line = command_line_mask,
                               .redact_line = command_line_redact};
    strings_add(&sweep.command, "bench");
    options_repeat(call, "output quiet resume", &sweep.command);
    strings_add_all(&sweep.command, &call->operands);
    add_flags(call, &sweep.command);
    command_line_learn_keys(&sweep.command);

    const struct models_call context = {call, plan};
    const struct sweep_models models = {&call->operands, plan, spell_run, &context};
    sweep_set_models(&sweep, &models);
    sweep_make_arms(&sweep);
    int exit_code = sweep_run(&sweep);

    strings_free(&sweep.command);
    sweep_plan_free(&sweep);
    free(folder);
    return exit_code;
}
