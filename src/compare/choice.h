// What to choose among the arms of a comparison: the figures that matter, which arms are beaten,
// and which lead. Every claim here is backed by an interval, and all of those hold together.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct arm;
struct comparison;
struct row;

enum merit { MERIT_SPEED, MERIT_PREFILL, MERIT_ENERGY, MERIT_QUALITY, MERIT_COUNT };

// Every pair of arms is compared, so more than this get a table but no choice.
enum { MOST_CHOICES = 48 };
// A substitute gave the reference model's top token at least this often.
enum { CLOSE_PCT = 90 };

// An arm that is clearly better than every other.
struct lead {
    const struct arm *arm;           // or NULL
    double least_pct;                // its lead over any other is at least this; not of quality
    const struct arm *more_accurate; // one that clearly beats it in quality, or NULL
};

// An arm that stays close to the reference model, and is clearly faster than that.
struct substitute {
    const struct arm *arm;    // or NULL
    double least_pct;         // by which it is faster
    const struct arm *faster; // a clearly faster one that is clearly further off, or NULL
};

struct choice {
    // Any row may be NULL. Quality's is the accuracy.
    const struct row *merits[MERIT_COUNT], *ttft, *memory, *gpu_memory;
    // If set, quality is the agreement with this arm, and not the accuracy.
    const struct arm *reference;

    bool is_made;                // the rest is set
    bool is_judged[MERIT_COUNT]; // some pair of arms has an interval for it
    struct lead leads[MERIT_COUNT];
    struct substitute substitute;
    bool has_no_substitute; // each other arm is far from the reference, or is known to be no faster
};

// Also sets each arm's `beaten_by`.
void choice_make(struct comparison *comparison);
// Whether the arms can be set against each other in it.
bool choice_has_merit(const struct choice *choice, enum merit merit);
