#include "compare/warnings.h"

#include <stdlib.h>

enum { MOST_NAMED_ARMS = 4 };

// Who has warnings with one code.
struct spread_of_warning {
    struct text subject; // "q=q8_0 (1 of 2 runs), ..."
    struct text words;   // "1 of the 2 runs of q=q8_0 and ..."
    size_t arms, runs, all_runs;
    bool varies; // some say it of another subject, or in other words
};

static bool is_warned(const struct compared_run *run, const struct warning *first, bool *varies) {
    bool has_code = false;
    for (size_t i = 0; i < run->warnings.count; i++) {
        const struct warning *other = &run->warnings.items[i];
        if (other->kind != first->kind)
            continue;
        has_code = true;
        *varies |= !string_equal(other->message, first->message) ||
                   !string_equal(other->subject, first->subject);
    }
    return has_code;
}

static void add_arm(struct spread_of_warning *spread, const struct arm *arm, size_t count) {
    text_addf(&spread->subject, "%s%s (%zu of %zu runs)", spread->arms ? ", " : "", arm->name,
              count, arm->runs.count);
    text_add(&spread->words, spread->arms ? " and " : "");
    if (arm->runs.count == 1)
        text_addf(&spread->words, "the run of %s", arm->short_name);
    else
        text_addf(&spread->words, "%zu of the %zu runs of %s", count, arm->runs.count,
                  arm->short_name);
    spread->arms++;
    spread->runs += count;
}

static struct spread_of_warning find_spread(const struct comparison *comparison,
                                            const struct warning *first) {
    struct spread_of_warning spread = {0};
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        size_t count = 0;
        for (size_t j = 0; j < arm->runs.count; j++)
            count += is_warned(&arm->runs.items[j], first, &spread.varies);
        if (count)
            add_arm(&spread, arm, count);
        spread.all_runs += arm->runs.count;
    }
    return spread;
}

// The first warning of its code stands for all. What happened comes first, and then to whom.
static void pass_on(struct comparison *comparison, const struct warning *first) {
    struct spread_of_warning spread = find_spread(comparison, first);
    bool is_everywhere = spread.runs == spread.all_runs;
    struct text message = {0};
    if (!string_equal(first->subject, "total"))
        text_addf(&message, "%s: ", first->subject);
    text_add(&message, first->message);

    if (is_everywhere)
        text_add(&message, " This warning came in every run.");
    else if (spread.arms > MOST_NAMED_ARMS)
        text_addf(&message, " This warning came in %zu of the %zu runs.", spread.runs,
                  spread.all_runs);
    else
        text_addf(&message, " This warning came in %s.", spread.words.data);
    if (spread.varies)
        text_add(&message, " Its details vary; `infermeter report` shows those of each run.");

    warn(&comparison->warnings, first->kind, is_everywhere ? "every run" : spread.subject.data,
         "%s", message.data);
    free(message.data);
    free(spread.subject.data);
    free(spread.words.data);
}

void warnings_pass_on(struct comparison *comparison) {
    struct string_index codes = {0};
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct compared_runs *runs = &comparison->arms.items[i].runs;
        for (const struct compared_run *run = runs->items; run && run < runs->items + runs->count;
             run++)
            for (size_t j = 0; j < run->warnings.count; j++)
                if (string_index_add(&codes, WARNINGS[run->warnings.items[j].kind].code))
                    pass_on(comparison, &run->warnings.items[j]);
    }
    string_index_free(&codes);
}
