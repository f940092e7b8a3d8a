// How closely one model's predictions follow another's, over the same prefixes.
#pragma once

#include "recording/bench/predictions.h"

// The intervals hold 95% of the time, for other text of the same kind.
struct agreement {
    double prefixes;
    double top_token_pct, top_token_low_pct, top_token_high_pct;
    // In nats, with all tokens that are not on both lists counted as one. That can only lower it.
    double kl_divergence, kl_low, kl_high;
    double listed_pct;  // of the reference's probability, which is on both lists
    const char *reason; // a constant that says why all of these are NaN, or NULL
};

struct agreement agreement_unknown(const char *reason);
struct agreement agreement_measure(const struct predictions *reference,
                                   const struct predictions *own);
