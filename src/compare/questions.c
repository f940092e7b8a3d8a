// Accuracy in a comparison. A model at temperature 0 answers alike in every run, so the chance in
// its score comes from the questions, and two arms are compared question by question.
#include <stdlib.h>

#include "compare/comparison.h"

// Of two sequences of tasks, how many at the start are the same.
static size_t count_shared(const struct grades *a, const struct grades *b, size_t most) {
    size_t count = 0;
    while (count < most && count < b->count && a->items[count].question == b->items[count].question)
        count++;
    return count;
}

void questions_align_tasks(struct comparison *comparison) {
    struct {
        ARRAY_OF(struct compared_run *);
    } benches = {0};
    for (size_t i = 0; i < comparison->arms.count; i++) {
        struct compared_runs *runs = &comparison->arms.items[i].runs;
        for (struct compared_run *run = runs->items; run && run < runs->items + runs->count; run++)
            if (run->is_bench && run->grades.count)
                ARRAY_PUSH(&benches, run);
    }

    size_t shared = benches.count ? benches.items[0]->grades.count : 0;
    for (size_t i = 0; i < benches.count; i++)
        shared = count_shared(&benches.items[0]->grades, &benches.items[i]->grades, shared);
    for (size_t i = 0; shared >= FEWEST_TASKS && i < benches.count; i++)
        run_score_tasks(benches.items[i], shared);
    free((void *)benches.items);
}

// A question, with the share of the runs that got it right.
struct share {
    uint64_t question;
    double right;
};

struct shares {
    ARRAY_OF(struct share);
};

static int compare_questions(const void *a, const void *b) {
    uint64_t first = ((const struct grade *)a)->question,
             second = ((const struct grade *)b)->question;
    return (first > second) - (first < second);
}

// In the order of the questions' hashes. The caller frees the items.
static struct shares list_shares(const struct row *row, const struct arm *arm) {
    struct grades all = {0};
    for (size_t i = 0; i < arm->runs.count; i++) {
        const struct compared_run *run = &arm->runs.items[i];
        const struct grades *own =
            metric_is(row->metric, "accuracy_pct") ? &run->grades : &run->action_grades;
        for (size_t j = 0; row->arms[arm->index].by_run[i] && j < own->count; j++)
            ARRAY_PUSH(&all, own->items[j]);
    }
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, compare_questions);

    struct shares shares = {0};
    for (size_t from = 0, to = 0; from < all.count; from = to) {
        double right = 0;
        for (; to < all.count && all.items[to].question == all.items[from].question; to++)
            right += all.items[to].is_right;
        ARRAY_PUSH(&shares, (struct share){all.items[from].question, right / (double)(to - from)});
    }
    free(all.items);
    return shares;
}

struct score questions_score(const struct row *row, const struct arm *arm) {
    struct shares shares = list_shares(row, arm);
    double pct = row->arms[arm->index].median;
    struct score score =
        score_of(shares.count ? (size_t)round(pct / 100 * (double)shares.count) : 0, shares.count);
    score.pct = pct;
    free(shares.items);
    return score;
}

struct paired_answers questions_pair(const struct row *row, const struct arm *arm,
                                     const struct arm *other) {
    struct shares ours = list_shares(row, arm), theirs = list_shares(row, other);
    struct paired_answers pairs = {0};
    for (size_t i = 0, j = 0; i < ours.count && j < theirs.count;) {
        struct share our = ours.items[i], their = theirs.items[j];
        if (our.question == their.question) {
            pairs.questions++;
            pairs.our_right += our.right;
            pairs.their_right += their.right;
            pairs.disagreement += pow(our.right - their.right, 2);
        }

        i += our.question <= their.question;
        j += their.question <= our.question;
    }
    bool are_same = pairs.questions == ours.count && pairs.questions == theirs.count;
    free(ours.items);
    free(theirs.items);
    return are_same ? pairs : (struct paired_answers){0};
}
