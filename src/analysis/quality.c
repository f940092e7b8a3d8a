// Gathers the figures of quality, and lists them.
#include "analysis/quality.h"

#include <stdio.h>
#include <stdlib.h>

#include "analysis/summary.h"

#define AGREEMENT(key, member) key, FIGURE_FIELD(struct quality, agreement.member)
#define TASKS(key, member) key, FIGURE_FIELD(struct quality, tasks.member)

// clang-format off
const struct figure QUALITY_FIGURES[] = {
    {TASKS("accuracy_pct", score.pct), UNIT_PERCENT, "accuracy", MORE_IS_BETTER,
     "The share of right answers to a bench's tasks, or to a soak's sets."},
    {TASKS("accuracy_low_pct", score.low_pct), UNIT_PERCENT, .help = "The lower end of its 95% interval."},
    {TASKS("accuracy_high_pct", score.high_pct), UNIT_PERCENT, .help = "The upper end of its 95% interval."},
    {TASKS("scored_answers", score.scored), UNIT_COUNT, .help = "The answers that were scored."},
    {TASKS("j_per_right_answer", j_per_right_answer), UNIT_JOULES, "J/right answer", LESS_IS_BETTER,
     "The energy of all scored answers, divided by the number of right ones.", .is_energy = true},

    {AGREEMENT("top_token_agreement_pct", top_token_pct), UNIT_PERCENT, "same top token",
     MORE_IS_BETTER, "How often the likeliest next token is also the reference model's."},
    {AGREEMENT("top_token_agreement_low_pct", top_token_low_pct), UNIT_PERCENT,
     .help = "The lower end of its 95% interval."},
    {AGREEMENT("top_token_agreement_high_pct", top_token_high_pct), UNIT_PERCENT,
     .help = "The upper end of its 95% interval."},
    {AGREEMENT("kl_divergence", kl_divergence), UNIT_NUMBER, "KL divergence", LESS_IS_BETTER,
     "The mean divergence from the reference model in nats, as far as their lists show it."},
    {AGREEMENT("kl_divergence_low", kl_low), UNIT_NUMBER, .help = "The lower end of its 95% interval."},
    {AGREEMENT("kl_divergence_high", kl_high), UNIT_NUMBER, .help = "The upper end of its 95% interval."},
    {AGREEMENT("listed_pct", listed_pct), UNIT_PERCENT,
     .help = "The share of the reference model's probability that is on both lists."},
    {AGREEMENT("prefixes", prefixes), UNIT_COUNT, .help = "The prefixes that were compared."},
    {0},
};
// clang-format on

static void identify_reference(const struct predictions *reference, struct quality *quality) {
    json_t *json = predictions_to_json(reference);
    char *lists = json_dumps(json_object_get(json, "logprobs"), JSON_COMPACT);
    snprintf(quality->reference_id, sizeof quality->reference_id, "%016llx",
             (unsigned long long)string_hash(lists));
    quality->reference = reference->model;

    free(lists);
    json_decref(json);
}

static void compare_predictions(const struct recording *recording, struct quality *quality) {
    const struct predictions *own = &recording->predictions,
                             *reference = &recording->reference_predictions;
    quality->is_reference = !reference->outcome;
    if (quality->is_reference)
        reference = own;

    identify_reference(reference, quality);
    quality->agreement = agreement_measure(reference, own);
    if (quality->is_reference) // there is no chance in that
        quality->agreement.top_token_low_pct = quality->agreement.top_token_pct;
}

// A request's mean joules hold for the scored ones only if all prompts are among those.
static void take_soaks_score(const struct summary *summary, struct tasks *tasks) {
    const struct soak *soak = summary->soak;
    tasks->score = soak->accuracy.right;
    if (tasks->score.right && tasks->score.scored == summary->recording->requests.prompts.count)
        tasks->j_per_right_answer = soak->whole.j_per_request * 100 / tasks->score.pct;
}

void quality_measure(struct summary *summary) {
    const struct recording *recording = summary->recording;
    struct tasks tasks = tasks_measure(summary);
    if (summary->soak)
        take_soaks_score(summary, &tasks);
    if (!recording->predictions.outcome && !tasks.were_planned && !tasks.score.scored)
        return;

    summary->quality = alloc_zeroed(1, sizeof *summary->quality);
    summary->quality->tasks = tasks;
    summary->quality->agreement = agreement_unknown("there was no other model to compare it with");
    if (recording->predictions.outcome)
        compare_predictions(recording, summary->quality);
}

void quality_free(struct quality *quality) {
    if (quality)
        free(quality->tasks.grades.items);
    free(quality);
}
