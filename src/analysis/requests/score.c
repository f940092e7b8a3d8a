// Which answers were right, which changed, and why requests failed.
#include <stdlib.h>
#include <string.h>

#include "analysis/requests/steps.h"
#include "base/string_index.h"
#include "base/unicode.h"

static bool has_action(const char *output, const char *action) {
    if (!output || !action)
        return false;

    size_t length;
    const char *word = unicode_first_word(output, &length);
    return length == strlen(action) && memcmp(word, action, length) == 0;
}

static void count_answer(struct score *score, bool is_scored, bool is_right) {
    *score = score_of(score->right + is_right, score->scored + is_scored);
}

static void add_answer(struct accuracy *accuracy, const struct prompt *prompt, const char *output,
                       bool is_right) {
    bool is_loose = prompt->match == MATCH_CONTAINS || prompt->match == MATCH_START ||
                    prompt->match == MATCH_REGEX;
    accuracy->count++;
    count_answer(&accuracy->right, prompt->target, is_right);
    count_answer(&accuracy->exact, prompt->target,
                 is_loose ? string_equal(output, prompt->target) : is_right);
    count_answer(&accuracy->action, prompt->action, has_action(output, prompt->action));

    const char *match = match_name(prompt->match);
    if (prompt->target)
        accuracy->match = !accuracy->match || accuracy->match == match ? match : "mixed";
}

static struct accuracy no_answers(const char *set) {
    const struct score none = score_of(0, 0);
    return (struct accuracy){set, .right = none, .exact = none, .action = none};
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
        ARRAY_PUSH(&soak->sets, no_answers(prompt->set));
    soak->unanswered_prompts += !asked->request;
    if (!asked->request || soak->prompts[asked->request->prompt].is_cut)
        return;

    const char *output = asked->request->output;
    bool is_right = answer_is_right(prompt, output), acts = has_action(output, prompt->action);
    add_answer(&soak->accuracy, prompt, output, is_right);
    add_answer(ARRAY_LAST(&soak->sets), prompt, output, is_right);
    if (prompt->target)
        ARRAY_PUSH(&soak->grades, (struct grade){prompt->hash, is_right});
    if (prompt->action)
        ARRAY_PUSH(&soak->action_grades, (struct grade){prompt->hash, acts});
    if ((is_right || !prompt->target) && (acts || !prompt->action))
        return;

    bool is_near =
        output && prompt->target && !is_right && string_equal_loosely(output, prompt->target);
    ARRAY_PUSH(&soak->wrong,
               (struct wrong_answer){asked->request, prompt->target && !is_right, is_near});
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
    soak->accuracy = no_answers(NULL);
    if (!requests->was_out_of_step) {
        score_answers(recording, soak);
        find_changes(requests, soak);
    }
    count_failures(requests, soak);
}
