// Computes the agreement on the top token and the KL divergence, with their intervals.
#include "analysis/agreement.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/score.h"

// Neighbouring prefixes are alike, so the intervals come from the means of blocks of this many.
enum { BLOCK_PREFIXES = 16 };
// What a list leaves over is known no better than this, after the server's rounding and ours.
static const double LEAST_REST = 1e-4;

struct divergence {
    double nats, listed_share;
};

static const char *top_text(const struct prediction *prediction) {
    return prediction->count ? prediction->items[0].text : "";
}

// An empty text may stand for several tokens, so it matches none.
static const struct likely_token *find_token(const struct prediction *prediction,
                                             const char *text) {
    for (size_t i = 0; *text && i < prediction->count; i++)
        if (string_equal(prediction->items[i].text, text))
            return &prediction->items[i];
    return NULL;
}

static struct divergence diverge(const struct prediction *reference, const struct prediction *own) {
    double nats = 0, their_sum = 0, our_sum = 0;
    for (size_t i = 0; i < reference->count; i++) {
        const struct likely_token *theirs = &reference->items[i],
                                  *ours = find_token(own, theirs->text);
        if (!ours)
            continue;
        nats += exp(theirs->logprob) * (theirs->logprob - ours->logprob);
        their_sum += exp(theirs->logprob);
        our_sum += exp(ours->logprob);
    }

    double their_rest = fmax(LEAST_REST, 1 - their_sum), our_rest = fmax(LEAST_REST, 1 - our_sum);
    nats += their_rest * log(their_rest / our_rest);
    return (struct divergence){fmax(0, nats), fmin(1, their_sum)};
}

// Half the width of the 95% interval of the mean.
static double block_error(const struct numbers *values) {
    struct numbers means = {0};
    for (size_t at = 0; at + BLOCK_PREFIXES <= values->count; at += BLOCK_PREFIXES)
        ARRAY_PUSH(&means, numbers_mean(&(struct numbers){values->items + at, BLOCK_PREFIXES}));

    double error = NAN;
    if (means.count > 1)
        error =
            student_t(0.05, means.count - 1) * numbers_stddev(&means) / sqrt((double)means.count);
    free(means.items);
    return error;
}

// Where the blocks differ more than independent prefixes would, the interval is as much wider.
static void set_top_token(const struct numbers *matches, struct agreement *agreement) {
    double share = numbers_mean(matches), count = (double)matches->count;
    double z = fmax(student_t(0.05, matches->count - 1),
                    block_error(matches) / sqrt(share * (1 - share) / count));
    struct score score = score_within((size_t)llround(share * count), matches->count, z);

    agreement->top_token_pct = score.pct;
    agreement->top_token_low_pct = score.low_pct;
    agreement->top_token_high_pct = score.high_pct;
}

// A few prefixes give much of the sum, so the interval is that of its logarithm.
static void set_divergence(const struct numbers *nats, struct agreement *agreement) {
    double mean = numbers_mean(nats), factor = mean > 0 ? exp(block_error(nats) / mean) : 1;
    agreement->kl_divergence = mean;
    agreement->kl_low = mean / factor;
    agreement->kl_high = mean * factor;
}

static const char *find_obstacle(const struct predictions *reference,
                                 const struct predictions *own) {
    if (own->outcome == PREDICTIONS_UNSUPPORTED)
        return "the server gives no log-probabilities";
    if (reference->outcome == PREDICTIONS_UNSUPPORTED)
        return "the reference model's server gives no log-probabilities";
    if (reference->count < FEWEST_PREFIXES)
        return "the reference model's server failed a request for log-probabilities";

    bool are_counted = own->token_counts.count && reference->token_counts.count;
    if (own->outcome == PREDICTIONS_GIVEN && !are_counted)
        return "a server gives no token counts, so the vocabularies cannot be compared";
    if (own->outcome == PREDICTIONS_GIVEN && !predictions_share_vocabulary(reference, own))
        return "its vocabulary differs from the reference model's";
    return own->count < FEWEST_PREFIXES ? "the server failed a request for log-probabilities"
                                        : NULL;
}

struct agreement agreement_unknown(const char *reason) {
    return (struct agreement){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, reason};
}

struct agreement agreement_measure(const struct predictions *reference,
                                   const struct predictions *own) {
    struct agreement agreement = agreement_unknown(find_obstacle(reference, own));
    if (agreement.reason)
        return agreement;

    struct numbers matches = {0}, nats = {0}, shares = {0};
    for (size_t i = 0; i < min_size(reference->count, own->count); i++) {
        const struct prediction *theirs = &reference->items[i], *ours = &own->items[i];
        ARRAY_PUSH(&matches, string_equal(top_text(theirs), top_text(ours)));
        if (!theirs->count || !ours->count)
            continue;

        struct divergence divergence = diverge(theirs, ours);
        ARRAY_PUSH(&nats, divergence.nats);
        ARRAY_PUSH(&shares, divergence.listed_share);
    }

    if (2 * nats.count < matches.count) {
        agreement.reason = "a server gave no log-probabilities for most prefixes";
    } else {
        agreement.prefixes = (double)matches.count;
        agreement.listed_pct = 100 * numbers_mean(&shares);
        set_top_token(&matches, &agreement);
        set_divergence(&nats, &agreement);
    }

    free(matches.items);
    free(nats.items);
    free(shares.items);
    return agreement;
}
