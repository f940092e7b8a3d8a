#include "sweep/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/string_index.h"
#include "compare/placeholders.h"

enum { MOST_RUNS = 10000 };

// At commas; \, is a comma and \\ a backslash before one. Empty values are kept.
static void split_values(const char *typed, struct strings *values) {
    struct text value = {0};
    for (const char *at = typed; *at; at++) {
        if (*at == ',') {
            strings_add_owned(values, text_take(&value));
            continue;
        }
        at += *at == '\\' && at[strspn(at, "\\")] == ',';
        text_add_bytes(&value, at, 1);
    }
    strings_add_owned(values, text_take(&value));
}

// The index of the first value that came before, or the count.
static size_t find_repeat(const struct strings *values) {
    struct string_index seen = {0};
    size_t index = 0;
    while (index < values->count && string_index_add(&seen, values->items[index]))
        index++;
    string_index_free(&seen);
    return index;
}

static bool add_list(struct sweep_plan *plan, const char *name, const char *typed,
                     struct error *error) {
    if (!placeholder_is_name(name))
        return FAIL(error,
                    "-L takes a name of letters, digits, _ and -, then its values, as in: "
                    "-L threads 1,4. '%s' is no such name",
                    name);
    if (strings_contain(&plan->names, name))
        return FAIL(error, "-L %s is given twice; put all its values in one list", name);
    struct strings *values = &plan->lists[plan->names.count].values;
    strings_add(&plan->names, name);
    split_values(typed, values);
    plan->arm_count *= values->count;
    if (plan->arm_count > MOST_RUNS)
        return FAIL(error, "the lists have over %d combinations", MOST_RUNS);
    size_t repeat = find_repeat(values);
    return repeat == values->count ||
           FAIL(error,
                "-L %s repeats its value number %zu. List each value once, and use --rounds to "
                "repeat the runs",
                name, repeat + 1);
}

bool plan_make(const struct strings *pairs, const struct strings *command, double rounds,
               double seed, struct sweep_plan *plan, struct error *error) {
    *plan = (struct sweep_plan){.lists = alloc_zeroed(pairs->count / 2, sizeof *plan->lists),
                                .arm_count = 1,
                                .seed = (uint64_t)seed};
    strings_add_all(&plan->command, command);
    for (size_t i = 0; i + 1 < pairs->count; i += 2)
        if (!add_list(plan, pairs->items[i], pairs->items[i + 1], error))
            return false;
    if (rounds * (double)plan->arm_count > MOST_RUNS)
        return FAIL(error, "that makes %.0f runs, and a sweep holds at most %d",
                    rounds * (double)plan->arm_count, MOST_RUNS);
    plan->rounds = (size_t)rounds;
    return true;
}

// The last list changes fastest.
static size_t value_index(const struct sweep_plan *plan, size_t arm, size_t list) {
    for (size_t i = plan->names.count - 1; i > list; i--)
        arm /= plan->lists[i].values.count;
    return arm % plan->lists[list].values.count;
}

void plan_arm_command(const struct sweep_plan *plan, size_t arm, struct strings *command) {
    struct strings values = {0};
    for (size_t i = 0; i < plan->names.count; i++)
        strings_add(&values, plan->lists[i].values.items[value_index(plan, arm, i)]);
    for (size_t i = 0; i < plan->command.count; i++)
        strings_add_owned(command,
                          placeholders_fill(plan->command.items[i], &plan->names, &values));
    strings_free(&values);
}

json_t *plan_arm_values(const struct sweep_plan *plan, size_t arm) {
    json_t *values = json_object();
    for (size_t i = 0; i < plan->names.count; i++)
        json_put_text(values, plan->names.items[i],
                      plan->lists[i].shown.items[value_index(plan, arm, i)]);
    return values;
}

char *arm_name_of(json_t *values) {
    struct text name = {0};
    const char *key;
    json_t *value;
    json_object_foreach (values, key, value)
        if (json_is_string(value))
            text_addf(&name, "%s%s=%s", name.length ? " " : "", key, json_string_value(value));
    return text_take(&name);
}

char *plan_arm_name(const struct sweep_plan *plan, size_t arm) {
    json_t *values = plan_arm_values(plan, arm);
    char *name = arm_name_of(values);
    json_decref(values);
    return name;
}

// The number keeps folders apart on any file system; the rest only helps the eye.
char *plan_run_folder(const struct sweep_plan *plan, size_t arm, size_t round) {
    char *name = plan_arm_name(plan, arm), *slug = string_slug(*name ? name : "runs", '-');
    char *folder = string_format("%zu-%s/round-%zu", arm + 1, slug, round);
    free(slug);
    free(name);
    return folder;
}

// Every second round is the one before it backwards. A steady drift then cancels over the two, and
// chance cannot put one arm first every time. No such pair of rounds repeats the last, so two arms
// run as AB BA BA AB: in plain AB BA AB BA each would always share its noise with itself.
size_t *plan_order(size_t arm_count, size_t rounds, uint64_t seed) {
    size_t *order = alloc_zeroed(arm_count * rounds, sizeof *order);
    for (size_t round = 0; round < rounds; round++) {
        size_t *arms = order + round * arm_count, size = arm_count * sizeof *arms;
        for (size_t i = 0; round % 2 && i < arm_count; i++)
            arms[i] = *(arms - 1 - i);
        for (bool is_new = round % 2; !is_new;) {
            size_t *shuffled = random_order(&seed, arm_count);
            memcpy(arms, shuffled, size);
            free(shuffled);
            is_new = round == 0 || arm_count == 1 || memcmp(arms, arms - 2 * arm_count, size) != 0;
        }
    }
    return order;
}

void plan_free(struct sweep_plan *plan) {
    for (size_t i = 0; i < plan->names.count; i++) {
        strings_free(&plan->lists[i].values);
        strings_free(&plan->lists[i].shown);
    }
    free(plan->lists);
    strings_free(&plan->names);
    strings_free(&plan->command);
    strings_free(&plan->shown_command);
}
