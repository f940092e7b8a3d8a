// Passes on the warnings of the runs, once for each kind.
#include <stdlib.h>

#include "compare/comparison.h"

enum { MOST_NAMED_ARMS = 4 };

// The runs that have a warning of one kind.
struct occurrences {
    struct text subject; // "q=q8_0 (1 of 2 runs), ...", for programs
    struct text words;   // "1 of the 2 runs of q=q8_0 and ...", for people
    size_t arms, runs, all_runs;
    bool varies; // some have another subject, or other words
};

static bool is_warned(const struct compared_run *run, const struct warning *first, bool *varies) {
    bool has_kind = false;
    for (size_t i = 0; i < run->warnings.count; i++) {
        const struct warning *other = &run->warnings.items[i];
        if (other->kind != first->kind)
            continue;

        has_kind = true;
        *varies |= !string_equal(other->message, first->message) ||
                   !string_equal(other->subject, first->subject);
    }
    return has_kind;
}

static void add_arm(struct occurrences *found, const struct arm *arm, const struct warning *first) {
    size_t count = 0;
    for (size_t i = 0; i < arm->runs.count; i++)
        count += is_warned(&arm->runs.items[i], first, &found->varies);
    found->all_runs += arm->runs.count;
    if (count == 0)
        return;

    text_addf(&found->subject, "%s%s (%zu of %zu runs)", found->arms ? ", " : "", arm->name, count,
              arm->runs.count);
    text_add(&found->words, found->arms ? " and " : "");
    if (arm->runs.count == 1)
        text_addf(&found->words, "the run of %s", arm->short_name);
    else
        text_addf(&found->words, "%zu of the %zu runs of %s", count, arm->runs.count,
                  arm->short_name);

    found->arms++;
    found->runs += count;
}

// The first warning of its kind stands for all. What happened comes first, and then in which runs.
static void pass_on(struct comparison *comparison, const struct warning *first) {
    struct occurrences found = {0};
    for (size_t i = 0; i < comparison->arms.count; i++)
        add_arm(&found, &comparison->arms.items[i], first);

    struct text message = {0};
    if (!string_equal(first->subject, "total"))
        text_addf(&message, "%s: ", first->subject);
    text_addf(&message, "%s This warning came in ", first->message);

    bool is_everywhere = found.runs == found.all_runs;
    if (is_everywhere)
        text_add(&message, "every run");
    else if (found.arms > MOST_NAMED_ARMS)
        text_addf(&message, "%zu of the %zu runs", found.runs, found.all_runs);
    else
        text_add(&message, found.words.data);

    warn(&comparison->warnings, first->kind, is_everywhere ? "every run" : found.subject.data,
         "%s.%s", message.data,
         found.varies ? " Its details vary, and `infermeter report` shows those of each run." : "");
    free(message.data);
    free(found.subject.data);
    free(found.words.data);
}

void warnings_pass_on(struct comparison *comparison) {
    bool is_passed_on[WARNING_COUNT] = {false};
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct compared_runs *runs = &comparison->arms.items[i].runs;
        for (size_t run = 0; run < runs->count; run++) {
            for (size_t j = 0; j < runs->items[run].warnings.count; j++) {
                const struct warning *warning = &runs->items[run].warnings.items[j];
                if (!is_passed_on[warning->kind])
                    pass_on(comparison, warning);
                is_passed_on[warning->kind] = true;
            }
        }
    }
}
