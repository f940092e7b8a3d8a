// What a bench of several models adds to a sweep. Each model's first run also measures its quality,
// against the predictions in the first run that succeeded.
#include <stdlib.h>

#include "devices/load.h"
#include "os/user.h"
#include "sweep/sweep.h"

// Six rounds are the fewest that give narrow intervals. Both numbers are even, so drift cancels.
enum { USUAL_ROUNDS = 6, QUICK_ROUNDS = 4 };

double models_rounds(const struct bench_plan *bench) {
    const struct bench_selection *only = &bench->only;
    if (only->is_made && only->prefill_tokens + only->decode_tokens == 0)
        return 1;
    return bench->is_quick ? QUICK_ROUNDS : USUAL_ROUNDS;
}

void models_put_first_as_typed(const struct sweep_plan *plan, size_t *order) {
    size_t *places = alloc_zeroed(plan->arm_count, sizeof *places);
    for (size_t i = 0; i < plan->arm_count; i++)
        places[order[i]] = i;
    for (size_t i = 0; i < plan->arm_count * (size_t)plan->rounds; i++)
        order[i] = places[order[i]];
    free(places);
}

// The first run that succeeded, of that arm or, for SIZE_MAX, of any. NULL if there is none.
static const struct attempt *first_success(const struct ledger *ledger, size_t arm) {
    for (size_t i = 0; i < ledger->attempts.count; i++) {
        const struct attempt *attempt = &ledger->attempts.items[i];
        if (attempt->state == ATTEMPT_DONE && (arm == SIZE_MAX || attempt->arm == arm))
            return attempt;
    }
    return NULL;
}

bool models_is_first_run(const struct sweep *sweep, const struct attempt *attempt) {
    if (!sweep->plan->models)
        return false;
    const struct attempt *first = first_success(&sweep->ledger, attempt->arm);
    return !first || first == attempt;
}

// On a slow machine, the reference has halved them.
static void read_lengths(struct model_run *run) {
    struct recording recording = {0};
    struct error ignored;
    bool ok = os_user_borrow(&ignored) && recording_load(run->reference, &recording, &ignored);
    os_user_return();

    for (size_t i = 0; ok && i < recording.tests.count; i++) {
        const struct bench_test *test = &recording.tests.items[i];
        if (test->kind == TEST_PREFILL && !test->dropped)
            run->prefill_tokens = test->prompt_tokens;
        if (test->kind == TEST_DECODE && !test->dropped)
            run->decode_tokens = test->output_tokens;
    }
    recording_free(&recording);
}

void models_spell_run(const struct sweep *sweep, size_t arm, struct strings *command) {
    const struct sweep_models *models = sweep->plan->models;
    const struct attempt *reference = first_success(&sweep->ledger, SIZE_MAX);
    char *folder =
        reference ? string_format("%s/%s", sweep->plan->folder, reference->folder) : NULL;

    struct model_run run = {models->typed->items[arm], !first_success(&sweep->ledger, arm), folder};
    if (folder)
        read_lengths(&run);
    models->spell_run(models->context, &run, command);
    free(folder);
}

char *models_baseline(const struct sweep *sweep) {
    const struct attempt *reference = first_success(&sweep->ledger, SIZE_MAX);
    if (!sweep->plan->models || !reference)
        return NULL;
    return arm_name_of(json_array_get(sweep->ledger.arms, reference->arm));
}

// A model that cannot load may take ten minutes to show it. After a resume it gets another try.
bool models_has_given_up(const struct sweep *sweep, size_t arm) {
    const struct ledger *ledger = &sweep->ledger;
    if (!sweep->plan->models || first_success(ledger, arm))
        return false;

    for (size_t i = sweep->resumed_attempts; i < ledger->attempts.count; i++)
        if (ledger->attempts.items[i].arm == arm)
            return true;
    return false;
}
