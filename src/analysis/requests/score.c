// Which answers were right, which changed, and why requests failed.
#include <stdlib.h>
#include <string.h>

#include "analysis/requests/steps.h"
#include "base/string_index.h"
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
    bool is_settled;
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

// Each prompt is scored by its first answer, or after an outage by the first that got through. It
// has no request if an outage was surely to blame each time.
static struct asked *choose_requests(const struct requests *requests, size_t first) {
    struct asked *by_prompt = alloc_zeroed(requests->prompts.count, sizeof *by_prompt);
    for (size_t i = first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        struct asked *asked = &by_prompt[request->prompt];
        if (asked->is_settled || request->was_cut_off)
            continue;

        asked->prompt = &requests->prompts.items[request->prompt];
        asked->is_settled = !may_have_met_outage(requests, i);
        if (!met_outage(requests, i))
            asked->request = request;
    }
    return by_prompt;
}

static void score_answer(const struct asked *asked, struct soak *soak) {
    const struct prompt *prompt = asked->prompt;
    if (soak->sets.count == 0 || !string_equal(prompt->set, ARRAY_LAST(&soak->sets)->set))
        ARRAY_PUSH(&soak->sets, (struct accuracy){prompt->set});
    soak->unanswered_prompts += !asked->request;
    if (!asked->request || soak->prompts[asked->request->prompt].is_cut)
        return;

    const char *output = asked->request->output;
    add_answer(&soak->accuracy, prompt, output);
    if (add_answer(ARRAY_LAST(&soak->sets), prompt, output))
        return;

    bool is_near = output && prompt->target && !string_equal(output, prompt->target) &&
                   string_equal_loosely(output, prompt->target);
    ARRAY_PUSH(&soak->wrong, (struct wrong_answer){asked->request, is_near});
}

static void score_answers(const struct recording *recording, struct soak *soak) {
    const struct requests *requests = &recording->requests;
    struct asked *list = choose_requests(requests, soak->whole.first);
    size_t asked = 0, scored = 0;
    for (size_t i = 0; i < requests->prompts.count; i++) {
        const struct prompt *prompt = list[i].prompt;
        asked += prompt != NULL;
        if (prompt && (prompt->target || prompt->action))
            list[scored++] = list[i];
    }

    soak->asked_every_prompt =
        (double)asked >= json_number_at(recording_soak_plan(recording), "prompts");

    qsort(list, scored, sizeof *list, compare_asked);
    for (size_t i = 0; i < scored; i++)
        score_answer(&list[i], soak);
    free(list);
}

static void find_changes(const struct requests *requests, struct soak *soak) {
    struct changed_answer *by_prompt = alloc_zeroed(requests->prompts.count, sizeof *by_prompt);
    for (size_t i = soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        struct changed_answer *seen = &by_prompt[request->prompt];
        if (!request_has_output(request) || request->is_tagged || request->turn || seen->later)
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
    struct string_index reasons = {0};
    for (size_t i = soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        if (!request_has_failed(request))
            continue;
        if (string_index_add(&reasons, request->error))
            ARRAY_PUSH(&soak->failures, (struct failure){request->error});
        soak->failures.items[string_index_find(&reasons, request->error)].count++;
    }

    if (soak->failures.count)
        qsort(soak->failures.items, soak->failures.count, sizeof(struct failure), compare_failures);
    string_index_free(&reasons);
}

void soak_score(const struct recording *recording, struct soak *soak) {
    const struct requests *requests = &recording->requests;
    if (!requests->was_out_of_step) {
        score_answers(recording, soak);
        find_changes(requests, soak);
    }

    for (size_t i = 0; i <= soak->sets.count; i++) {
        struct accuracy *accuracy = i < soak->sets.count ? &soak->sets.items[i] : &soak->accuracy;
        finish_score(&accuracy->exact);
        finish_score(&accuracy->action);
    }
    count_failures(requests, soak);
}
