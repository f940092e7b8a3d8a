#include "compare/baseline.h"

#include <stdlib.h>

#include "base/unicode.h"
#include "os/file.h"

static bool is_same_folder(const char *a, const char *b) {
    char *real_a = os_real_path(a), *real_b = os_real_path(b);
    bool is_same = string_equal(real_a, real_b);
    free(real_a);
    free(real_b);
    return is_same;
}

// Whether `wanted` is the arm's name or folder, or one NAME=value of it.
static bool baseline_matches(const struct arm *arm, const char *wanted) {
    const char *name;
    json_t *value;
    json_object_foreach (arm->values, name, value) {
        const char *rest = string_after(wanted, name);
        if (rest && *rest == '=' && string_equal(rest + 1, json_string_value(value)))
            return true;
    }
    return string_equal(arm->name, wanted) || (arm->folder && is_same_folder(arm->folder, wanted));
}

static size_t count_shared_values(const struct arm *a, const struct arm *b) {
    size_t count = 0;
    const char *name;
    json_t *value;
    json_object_foreach (a->values, name, value)
        count += json_equal(value, json_object_get(b->values, name)) != 0;
    return count;
}

// By default the first arm, or all of the first sweep if there are more: before and after.
static bool is_candidate(const struct comparison *comparison, size_t index, const char *wanted) {
    const struct arm *arms = comparison->arms.items;
    if (wanted)
        return baseline_matches(&arms[index], wanted);
    return index == 0 || (arms[0].sweep == 1 && arms[index].sweep == 1 &&
                          ARRAY_LAST(&comparison->arms)->sweep > 1);
}

static void sort_by_baseline(struct comparison *comparison) {
    size_t count = comparison->arms.count, placed = 0;
    struct arm *arms = comparison->arms.items, *sorted = alloc_zeroed(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++) {
        if (arms[i].baseline != i)
            continue;
        size_t first = placed;
        sorted[placed++] = arms[i];
        for (size_t j = 0; j < count; j++)
            if (j != i && arms[j].baseline == i)
                sorted[placed++] = arms[j];
        for (size_t j = first; j < placed; j++)
            sorted[j].baseline = first;
    }
    for (size_t i = 0; i < count; i++)
        arms[i] = sorted[i];
    free(sorted);
}

static bool refuse(const struct comparison *comparison, const char *wanted, struct error *error) {
    struct text names = {0};
    for (size_t i = 0; i < comparison->arms.count; i++) {
        char *name = abridge(comparison->arms.items[i].name);
        text_add_item(&names, ", ", name);
        free(name);
    }
    error_set(error, "--baseline: '%s' is none of: %s", wanted, names.data);
    free(names.data);
    return false;
}

bool baseline_choose(struct comparison *comparison, const char *wanted, struct error *error) {
    struct arm *arms = comparison->arms.items;
    struct {
        ARRAY_OF(size_t);
    } candidates = {0};
    for (size_t i = 0; i < comparison->arms.count; i++)
        if (is_candidate(comparison, i, wanted))
            ARRAY_PUSH(&candidates, i);
    if (candidates.count == 0)
        return refuse(comparison, wanted, error);
    for (size_t i = 0; i < comparison->arms.count; i++) {
        size_t best = candidates.items[0];
        for (size_t j = 1; j < candidates.count && best != i; j++) {
            size_t other = candidates.items[j];
            if (other == i || count_shared_values(&arms[i], &arms[other]) >
                                  count_shared_values(&arms[i], &arms[best]))
                best = other;
        }
        arms[i].baseline = best;
    }
    free(candidates.items);
    sort_by_baseline(comparison);
    return true;
}
