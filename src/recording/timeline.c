// The spans of a command, and their names.
#include "recording/timeline.h"

#include <math.h>
#include <stdlib.h>

int64_t timeline_time(const struct timeline *timeline, const struct output_line *line) {
    return max_ns(timeline->command.from_ns, min_ns(line->t_ns, timeline->command.to_ns));
}

static const char *keep_name(struct timeline *timeline, const char *name) {
    if (!timeline->names)
        timeline->names = json_object();
    if (!json_object_get(timeline->names, name))
        json_object_set_new_nocheck(timeline->names, name, json_null());
    return json_object_iter_key(json_object_iter_at(timeline->names, name));
}

struct span *timeline_add_unplaced(struct timeline *timeline, const char *phase,
                                   enum phase_role role, double duration_s, double tokens) {
    ARRAY_PUSH(&timeline->spans, (struct span){.phase = keep_name(timeline, phase),
                                               .role = role,
                                               .duration_s = duration_s,
                                               .tokens = tokens,
                                               .tokens_per_s = NAN});
    return ARRAY_LAST(&timeline->spans);
}

struct span *timeline_place(struct timeline *timeline, const char *phase, enum phase_role role,
                            struct window window, double tokens) {
    struct span *span =
        timeline_add_unplaced(timeline, phase, role, window_length_s(window), tokens);
    span->is_placed = true;
    span->window = window;
    return span;
}

void timeline_warn_of_cases(struct timeline *timeline, size_t read, size_t cases,
                            const char *reason) {
    warn(timeline->warnings, WARNING_MISSING_CASES, "total",
         "Only %zu of the benchmark's %zu cases gave a result. %s", read, cases, reason);
}

void timeline_free(struct timeline *timeline) {
    json_decref(timeline->names);
    free(timeline->spans.items);
    free(timeline->engine_version);
    free(timeline->cpu_name);
    free(timeline->gpu_name);
}
