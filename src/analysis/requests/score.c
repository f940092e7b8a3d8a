// Which answers were right, which changed, and why requests failed.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/requests/soak.h"
#include "base/unicode.h"

static bool has_action(const char *output, const char *action) {
    size_t length;
    const char *word = unicode_first_word(output, &length);
    return length == strlen(action) && memcmp(word, action, length) == 0;
}

// Wilson's interval, which unlike the usual one holds for small sets and at 0 or 100%.
static void finish_score(struct score *score) {
    const double z = 1.959964, count = score->scored ? (double)score->scored : NAN;
    double share = (double)score->right / count, weight = z * z / count;
    double middle = (share + weight / 2) / (1 + weight);
    double reach = z * sqrt((share * (1 - share) + weight / 4) / count) / (1 + weight);
    score->pct = 100 * (double)score->right / count;
    score->low_pct = score->scored && score->right == 0 ? 0 : 100 * (middle - reach);
    score->high_pct = score->scored && score->right == score->scored ? 100 : 100 * (middle + reach);
}

// False for a wrong answer.
static bool add_answer(struct accuracy *accuracy, const struct prompt *prompt, const char *output) {
    bool is_exact = string_equal(output, prompt->target);
    bool acts = output && prompt->action && has_action(output, prompt->action);
    accuracy->count++;
    accuracy->exact.scored += prompt->target != NULL;
    accuracy->exact.right += is_exact;
    accuracy->action.scored += prompt->action != NULL;
    accuracy->action.right += acts;
    return (is_exact || !prompt->target) && (acts || !prompt->action);
}

struct asked {
    const struct prompt *prompt;
    const struct request *request;
};

static int compare_asked(const void *a, const void *b) {
    const struct prompt *first = ((const struct asked *)a)->prompt,
                        *second = ((const struct asked *)b)->prompt;
    int by_set = strcmp(first->set, second->set);
    if (by_set)
        return by_set;
    if (first->line != second->line)
        return first->line < second->line ? -1 : 1;
    return (first > second) - (first < second);
}

// One request that finds the server unavailable may have its prompt to blame, but not two in a row.
static bool met_outage(const struct requests *requests, size_t index) {
    const struct request *request = &requests->items[index];
    return request->was_unavailable &&
           ((index > 0 && request[-1].was_unavailable) ||
            (index + 1 < requests->count && request[1].was_unavailable));
}

static bool may_have_met_outage(const struct requests *requests, size_t index) {
    const struct request *items = requests->items;
    if (items[index].was_unavailable || !items[index].error || !items[index].is_from_server)
        return items[index].was_unavailable;

    size_t from = index, to = index + 1;
    while (to - from < FAILURES_OF_AN_OUTAGE && from > 0 && items[from - 1].error)
        from--;
    while (to - from < FAILURES_OF_AN_OUTAGE && to < requests->count && items[to].error)
        to++;
    return to - from == FAILURES_OF_AN_OUTAGE;
}

// Each prompt's request in the first pass, or after an outage in the first pass that got through.
// NULL if an outage was surely to blame each time.
static const struct request *request_to_score(const struct requests *requests, size_t index) {
    const struct request *found = NULL;
    for (size_t prompt = requests->items[index].prompt;
         index < requests->count && requests->items[index].prompt == prompt;
         index += requests->prompts.count) {
        if (!met_outage(requests, index))
            found = &requests->items[index];
        if (!may_have_met_outage(requests, index))
            break;
    }
    return found;
}

static void score_first_pass(const struct requests *requests, struct soak *soak) {
    struct {
        ARRAY_OF(struct asked);
    } list = {0};
    for (size_t i = soak->whole.first; i < requests->count && requests->items[i].pass == 1; i++) {
        const struct prompt *prompt = &requests->prompts.items[requests->items[i].prompt];
        if (prompt->target || prompt->action)
            ARRAY_PUSH(&list, (struct asked){prompt, request_to_score(requests, i)});
    }
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, compare_asked);
    for (size_t i = 0; i < list.count; i++) {
        const struct prompt *prompt = list.items[i].prompt;
        const struct request *request = list.items[i].request;
        if (i == 0 || !string_equal(prompt->set, list.items[i - 1].prompt->set))
            ARRAY_PUSH(&soak->sets, (struct accuracy){prompt->set});
        soak->unanswered_prompts += !request;
        if (!request || soak->prompts[request->prompt].is_cut)
            continue;

        const char *output = request->output;
        add_answer(&soak->accuracy, prompt, output);
        if (add_answer(ARRAY_LAST(&soak->sets), prompt, output))
            continue;
        bool nearly = output && prompt->target && !string_equal(output, prompt->target) &&
                      string_equal_loosely(output, prompt->target);
        ARRAY_PUSH(&soak->wrong, (struct wrong_answer){request, nearly});
    }
    free(list.items);
}

static void find_changes(const struct requests *requests, struct soak *soak) {
    struct changed_answer *by_prompt = alloc_zeroed(requests->prompts.count, sizeof *by_prompt);
    for (size_t i = soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        struct changed_answer *seen = &by_prompt[request->prompt];
        if (request->error || request->is_tagged || seen->later)
            continue;
        if (!seen->first) {
            seen->first = request;
        } else if (!string_equal(seen->first->output, request->output)) {
            seen->later = request;
            ARRAY_PUSH(&soak->changed, *seen);
        }
    }
    free(by_prompt);
}

static int compare_failures(const void *a, const void *b) {
    const struct failure *first = a, *second = b;
    if (first->count != second->count)
        return first->count > second->count ? -1 : 1;
    return strcmp(first->reason, second->reason);
}

static void count_failures(const struct requests *requests, struct soak *soak) {
    json_t *places = json_object();
    for (size_t i = soak->whole.first; i < requests->count; i++) {
        const char *reason = requests->items[i].error;
        if (reason && !json_object_get(places, reason)) {
            json_object_set_new_nocheck(places, reason,
                                        json_integer((json_int_t)soak->failures.count));
            ARRAY_PUSH(&soak->failures, (struct failure){reason});
        }
        if (reason)
            soak->failures.items[json_integer_value(json_object_get(places, reason))].count++;
    }
    if (soak->failures.count)
        qsort(soak->failures.items, soak->failures.count, sizeof(struct failure), compare_failures);
    json_decref(places);
}

void soak_score(const struct requests *requests, struct soak *soak) {
    if (!requests->was_out_of_step) {
        score_first_pass(requests, soak);
        find_changes(requests, soak);
    }
    for (size_t i = 0; i <= soak->sets.count; i++) {
        struct accuracy *accuracy = i < soak->sets.count ? &soak->sets.items[i] : &soak->accuracy;
        finish_score(&accuracy->exact);
        finish_score(&accuracy->action);
    }
    count_failures(requests, soak);
}
