// Chooses the arm that each of the others is set against, and puts the arms in order.
#include <stdlib.h>

#include "base/unicode.h"
#include "compare/comparison.h"
#include "os/file.h"

static bool is_same_folder(const char *a, const char *b) {
    char *real_a = os_real_path(a), *real_b = os_real_path(b);
    bool is_same = string_equal(real_a, real_b);
    free(real_a);
    free(real_b);
    return is_same;
}

// By default it is the first arm. Of several sweeps it is all of the first one: before and after.
static bool is_baseline(const struct comparison *comparison, const struct arm *arm) {
    const char *wanted = comparison->plan->baseline, *name;
    const struct arm *first = comparison->arms.items, *last = ARRAY_LAST(&comparison->arms);
    if (!wanted)
        return arm == first || (first->sweep == 1 && arm->sweep == 1 && last->sweep > 1);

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

// Where there are several baselines, each other arm gets the one that is most like it.
static void offer_baseline(struct comparison *comparison, const struct arm *baseline) {
    for (size_t i = 0; i < comparison->arms.count; i++) {
        struct arm *arm = &comparison->arms.items[i];
        if (arm == baseline || !arm->baseline ||
            count_shared_values(arm, baseline) > count_shared_values(arm, arm->baseline))
            arm->baseline = baseline;
    }
}

static void sort_by_baseline(struct comparison *comparison) {
    size_t count = comparison->arms.count, placed = 0;
    struct arm *arms = comparison->arms.items, *sorted = alloc_zeroed(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++) {
        if (arms[i].baseline != &arms[i])
            continue;

        size_t first = placed;
        sorted[placed++] = arms[i];
        for (size_t j = 0; j < count; j++)
            if (j != i && arms[j].baseline == &arms[i])
                sorted[placed++] = arms[j];

        for (size_t j = first; j < placed; j++) {
            sorted[j].index = j;
            sorted[j].baseline = &sorted[first];
        }
    }

    comparison->arms.items = sorted;
    comparison->arms.capacity = count;
    free(arms);
}

static bool refuse(const struct comparison *comparison, struct error *error) {
    struct text names = {0};
    for (size_t i = 0; i < comparison->arms.count; i++) {
        char *name = abridge(comparison->arms.items[i].name);
        text_add_item(&names, ", ", name);
        free(name);
    }

    error_set(error, "--baseline must name one of the setups, but '%s' is none of: %s",
              comparison->plan->baseline, names.data);
    free(names.data);
    return false;
}

bool baseline_choose(struct comparison *comparison, struct error *error) {
    for (size_t i = 0; i < comparison->arms.count; i++)
        if (is_baseline(comparison, &comparison->arms.items[i]))
            offer_baseline(comparison, &comparison->arms.items[i]);
    if (!comparison->arms.items->baseline)
        return refuse(comparison, error);

    sort_by_baseline(comparison);
    return true;
}
