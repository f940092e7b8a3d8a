// Gathers the figures of quality, and lists them.
#include "analysis/quality.h"

#include <stdio.h>
#include <stdlib.h>

#include "analysis/summary.h"

#define AGREEMENT(key, member) key, FIGURE_FIELD(struct quality, agreement.member)

// clang-format off
const struct figure QUALITY_FIGURES[] = {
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

void quality_measure(struct summary *summary) {
    const struct recording *recording = summary->recording;
    if (!recording->predictions.outcome)
        return;

    summary->quality = alloc_zeroed(1, sizeof *summary->quality);
    summary->quality->agreement = agreement_unknown("there was no other model to compare it with");
    if (recording->predictions.outcome)
        compare_predictions(recording, summary->quality);
}
