// Asks a model the generated tasks, one at a time, for as many groups as its time allows.
#include <math.h>
#include <stdlib.h>

#include "analysis/bench/tasks.h"
#include "bench/experiment.h"
#include "client/sets/sets.h"

// A fast machine ends after so many, which give an interval of about 5 points to either side.
enum { MOST_TASKS = 400 };
// About what the fewest tasks that give a figure have in all.
enum { FEWEST_PROMPT_TOKENS = 620, FEWEST_ANSWER_TOKENS = 180 };
// They may take this many times their share, to reach the fewest that give a figure.
static const double STRETCH = 2;

struct exam {
    struct experiment *experiment;
    struct prompts tasks;
    json_t *fields;
    int64_t cutoff_ns; // an open request is given up then; 0 for never
    bool can_go_on;
    struct fault failure;
};

static bool on_poll(void *context) {
    const struct exam *exam = context;
    return !exam->cutoff_ns || experiment_now_ns(exam->experiment) < exam->cutoff_ns;
}

static void on_progress(void *context, const struct load_progress *progress) {
    struct exam *exam = context;
    const struct request *request = progress->request;
    exam->can_go_on = !tasks_find_obstacle(request);
    exam->failure = (struct fault){string_copy(request->error), string_copy(request->cause)};
}

static void ask_next(struct exam *exam, const struct bench_test *test) {
    json_put_number(exam->fields, "max_tokens", sets_add_task(&exam->tasks));
    exam->can_go_on = false;
    experiment_send(exam->experiment, test,
                    &(struct load_plan){.requests = 1,
                                        .on_poll = on_poll,
                                        .on_progress = on_progress,
                                        .context = exam,
                                        .prompt = ARRAY_LAST(&exam->tasks),
                                        .fields = exam->fields},
                    &exam->failure);
}

// Reasoning would use up the tokens of every answer, so it is switched off in each server's way.
static json_t *fields_against_reasoning(const struct endpoint *endpoint) {
    if (endpoint->dialect->native)
        return json_pack("{s:b}", "think", false);
    return json_pack("{s:{s:b}}", "chat_template_kwargs", "enable_thinking", false);
}

static bool has_time_for_group(const struct exam *exam, int64_t from_ns, int64_t share_ns) {
    double spent_s = seconds_of(experiment_now_ns(exam->experiment) - from_ns);
    double count = (double)exam->tasks.count;
    return count < FEWEST_TASKS ||
           (count < MOST_TASKS && spent_s * (1 + TASKS_IN_GROUP / count) < seconds_of(share_ns));
}

void experiment_ask_tasks(struct experiment *experiment, int64_t share_ns,
                          double prefill_tokens_per_s, double decode_tokens_per_s) {
    const bool was_named = experiment->plan->only.is_made;
    const struct bench_test test = {TEST_TASKS, .is_optional = !was_named};
    double fewest_s =
        FEWEST_PROMPT_TOKENS / prefill_tokens_per_s + FEWEST_ANSWER_TOKENS / decode_tokens_per_s;
    if (experiment_is_over(experiment)) {
        experiment_drop(experiment, test, DROPPED_STOP);
        return;
    }
    if (!was_named && fewest_s > STRETCH * seconds_of(share_ns)) {
        experiment_drop(experiment, test, DROPPED_TIME);
        return;
    }

    const int64_t from_ns = experiment_now_ns(experiment);
    struct exam exam = {experiment, .fields = fields_against_reasoning(experiment->endpoint),
                        .cutoff_ns =
                            was_named ? 0 : from_ns + ns_of(STRETCH * seconds_of(share_ns)),
                        .can_go_on = true};
    experiment_begin(experiment, &test);
    while (exam.can_go_on &&
           (exam.tasks.count % TASKS_IN_GROUP || has_time_for_group(&exam, from_ns, share_ns)))
        ask_next(&exam, &test);

    prompts_free(&exam.tasks);
    json_decref(exam.fields);
}
