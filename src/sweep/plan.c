// A sweep's lists, its arms, and the order in which they run.
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "sweep/sweep.h"

enum { MOST_RUNS = 10000 };

// It splits at commas. \, is a comma, and \\ is a backslash before one. Empty values are kept.
static void split_values(const char *typed, struct strings *values) {
    struct text value = {0};
    for (const char *at = typed; *at; at++) {
        if (*at == ',') {
            strings_add_owned(values, text_take(&value));
            continue;
        }

        if (*at == '\\' && at[strspn(at, "\\")] == ',')
            at++;
        text_add_bytes(&value, at, 1);
    }
    strings_add_owned(values, text_take(&value));
}

static bool add_list(struct sweep_plan *plan, const char *name, const char *typed,
                     struct error *error) {
    if (!placeholder_is_name(name))
        return FAIL(error,
                    "-L takes a name of letters, digits, _ and -, and then its values, as in "
                    "-L threads 1,4. '%s' is not such a name",
                    name);
    if (json_object_get(plan->lists, name))
        return FAIL(error, "-L %s is given twice. Put all its values in one list", name);

    struct strings values = {0};
    struct string_index seen = {0};
    json_t *list = json_array();
    split_values(typed, &values);
    for (size_t i = 0; i < values.count && string_index_add(&seen, values.items[i]); i++)
        json_array_append_new(list, json_string_nocheck(values.items[i]));
    json_put(plan->lists, name, list);
    plan->arm_count *= values.count;

    bool ok = true;
    if (plan->arm_count > MOST_RUNS)
        ok = FAIL(error, "the lists have more than %d combinations, which is too many", MOST_RUNS);
    else if (seen.count < values.count)
        ok = FAIL(error,
                  "-L %s repeats its value number %zu. List each value once, and use --rounds to "
                  "repeat the runs",
                  name, seen.count + 1);
    string_index_free(&seen);
    strings_free(&values);
    return ok;
}

bool sweep_set_lists(struct sweep_plan *plan, const struct strings *pairs, struct error *error) {
    plan->lists = json_object();
    plan->arm_count = 1;
    for (size_t i = 0; i + 1 < pairs->count; i += 2)
        if (!add_list(plan, pairs->items[i], pairs->items[i + 1], error))
            return false;

    double runs = plan->rounds * (double)plan->arm_count;
    if (runs > MOST_RUNS)
        return FAIL(error, "these lists and rounds make %.0f runs, but a sweep holds at most %d",
                    runs, MOST_RUNS);
    return true;
}

void sweep_set_models(struct sweep_plan *plan, const struct sweep_models *models) {
    plan->models = models;
    plan->rounds = models_rounds(models->bench);
    plan->lists = json_pack("{s:o}", "model", json_of_strings(models->typed));
    plan->arm_count = models->typed->count;
}

// The last list changes fastest.
static json_t *arm_values(json_t *lists, size_t arm_count, size_t arm) {
    json_t *values = json_object(), *list;
    size_t stride = arm_count;
    const char *name;
    json_object_foreach (lists, name, list) {
        stride /= json_array_size(list);
        json_object_set(values, name, json_array_get(list, arm / stride % json_array_size(list)));
    }
    return values;
}

void sweep_make_arms(struct sweep_plan *plan) {
    secrets_mask_plan(plan);

    plan->arms = json_array();
    for (size_t arm = 0; arm < plan->arm_count; arm++)
        json_array_append_new(plan->arms, arm_values(plan->shown_lists, plan->arm_count, arm));
}

void sweep_arm_command(const struct sweep_plan *plan, size_t arm, struct strings *command) {
    json_t *values = arm_values(plan->lists, plan->arm_count, arm);
    placeholders_fill(&plan->command, values, command);
    json_decref(values);
}

bool sweep_check_comparison(const struct sweep_plan *plan, struct error *error) {
    if (plan->comparison.has_gate && (plan->arm_count < 2 || plan->rounds < 2))
        return FAIL(error, "--fail-if-worse needs at least two values in a list, and two rounds");

    struct comparison comparison = {&plan->comparison};
    size_t index;
    json_t *values;
    json_array_foreach (plan->arms, index, values)
        ARRAY_PUSH(&comparison.arms,
                   (struct arm){.name = arm_name_of(values), .values = json_incref(values)});

    bool ok = baseline_choose(&comparison, error);
    comparison_free(&comparison);
    return ok;
}

// Every second round is the one before it backwards. A steady drift then cancels over the two, and
// chance cannot put one arm first every time. No such pair of rounds repeats the last, so two arms
// run as AB BA BA AB. In plain AB BA AB BA, each would always share its noise with itself.
size_t *sweep_order(size_t arm_count, size_t rounds, uint64_t seed) {
    size_t *order = alloc_zeroed(arm_count * rounds, sizeof *order);
    for (size_t round = 0; round < rounds; round++) {
        size_t *arms = order + round * arm_count, size = arm_count * sizeof *arms;
        if (round % 2) {
            for (size_t i = 0; i < arm_count; i++)
                arms[i] = *(arms - 1 - i);
            continue;
        }

        do {
            size_t *shuffled = random_order(&seed, arm_count);
            memcpy(arms, shuffled, size);
            free(shuffled);
        } while (round > 0 && arm_count > 1 && memcmp(arms, arms - 2 * arm_count, size) == 0);
    }
    return order;
}

void sweep_plan_free(struct sweep_plan *plan) {
    json_decref(plan->lists);
    json_decref(plan->shown_lists);
    json_decref(plan->arms);
    strings_free(&plan->shown_command);
}
