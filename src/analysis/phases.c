// Gathers the timeline's spans by name, and makes the phases `other` and `total`.
#include <math.h>
#include <string.h>

#include "analysis/figures.h"
#include "base/privacy/harmless.h"
#include "base/string_index.h"
#include "recording/format.h"

static struct span span_over(struct window window, double tokens) {
    return (struct span){.is_placed = true,
                         .window = window,
                         .duration_s = window_length_s(window),
                         .tokens = tokens,
                         .tokens_per_s = NAN};
}

// `names` numbers the phases.
static void add_to_phase(struct summary *summary, struct string_index *names, struct span span) {
    size_t index = string_index_number(names, span.phase);
    if (index == summary->phases.count)
        ARRAY_PUSH(&summary->phases, (struct phase){.name = span.phase});

    struct phase *phase = &summary->phases.items[index];
    if (phase->role == ROLE_CUSTOM) // one mark that states the role is enough
        phase->role = span.role;
    ARRAY_PUSH(&phase->spans, span);
}

static bool has_room(struct summary *summary, const struct string_index *names, const char *name) {
    if (summary->phases.count < MOST_PHASES || string_index_find(names, name) < names->count)
        return true;
    warn(&summary->warnings, WARNING_OVER_LIMIT, "other",
         "There are over %d phases, so '%.60s' and later new names count as `other`. Give spans of "
         "one kind the same name.",
         MOST_PHASES, name);
    return false;
}

static void collect_spans(struct summary *summary) {
    struct string_index names = {0};
    struct phase other = {.name = "other", .role = ROLE_OTHER};
    int64_t cursor_ns = summary->window.from_ns, end_ns = summary->window.to_ns;
    for (size_t i = 0; i < summary->timeline.spans.count; i++) {
        struct span span = summary->timeline.spans.items[i];
        if (span.role == ROLE_OTHER || !has_room(summary, &names, span.phase) ||
            (span.is_placed && span.window.from_ns > end_ns))
            continue;

        // A span that is cut short has a count for more than was measured.
        if (span.is_placed && span.window.to_ns > end_ns) {
            span.window.to_ns = end_ns;
            span.duration_s = window_length_s(span.window);
            span.tokens = span.tokens_per_s = NAN;
        }

        if (span.is_placed && span.window.from_ns > cursor_ns)
            ARRAY_PUSH(&other.spans,
                       span_over((struct window){cursor_ns, span.window.from_ns}, NAN));
        if (span.is_placed)
            cursor_ns = span.window.to_ns;
        add_to_phase(summary, &names, span);
    }

    if (cursor_ns < end_ns)
        ARRAY_PUSH(&other.spans, span_over((struct window){cursor_ns, end_ns}, NAN));
    if (string_index_find(&names, other.name) < names.count)
        other.name = NO_PHASE_NAME;
    if (other.spans.count)
        ARRAY_PUSH(&summary->phases, other);
    string_index_free(&names);

    for (size_t i = 0; i < summary->phases.count; i++)
        ARRAY_TRIM(&summary->phases.items[i].spans);
}

// NaN unless every span has a count.
static double sum_tokens(const struct phase *phase) {
    double tokens = 0;
    for (size_t i = 0; i < phase->spans.count; i++)
        tokens += phase->spans.items[i].tokens;
    return tokens;
}

static bool may_count_output(const struct phase *phase) {
    return (phase->role == ROLE_CUSTOM || phase->role == ROLE_REQUEST) &&
           !isnan(phase->spans.items[0].tokens);
}

// As in `prompt`, `pp512` or `model_load`, but not in `workload`.
static bool sounds_like_input(const char *name) {
    for (size_t length = 0; *name; name += length + (length == 0)) {
        length = strspn(name, "abcdefghijklmnopqrstuvwxyz");
        if (word_is_listed(name, length, "prefill prompt pp encode warm warmup load loading"))
            return true;
    }
    return false;
}

// The count of the output phases, or else that of the only phase that may have counted output.
// Names only decide between several of those, as between `prompt` and `generate`.
static double tokens_of_phases(const struct summary *summary) {
    enum { OUTPUT, LIKELY, UNLIKELY, KINDS };
    size_t phases[KINDS] = {0};
    double tokens[KINDS] = {0};
    for (size_t i = 0; i < summary->phases.count; i++) {
        const struct phase *phase = &summary->phases.items[i];
        if (phase->role != ROLE_OUTPUT && !may_count_output(phase))
            continue;
        size_t kind = sounds_like_input(phase->name) ? UNLIKELY : LIKELY;
        if (phase->role == ROLE_OUTPUT)
            kind = OUTPUT;
        phases[kind]++;
        tokens[kind] += sum_tokens(phase);
    }

    if (phases[OUTPUT])
        return tokens[OUTPUT];
    size_t kind = phases[LIKELY] ? LIKELY : UNLIKELY;
    return phases[kind] == 1 ? tokens[kind] : NAN;
}

// NULL unless all the output was made in one span.
static struct span *only_output_span(const struct summary *summary) {
    struct span *found = NULL;
    for (size_t i = 0; i < summary->phases.count; i++) {
        const struct phase *phase = &summary->phases.items[i];
        if (phase->role != ROLE_OUTPUT)
            continue;
        if (found || phase->spans.count > 1)
            return NULL;
        found = phase->spans.items;
    }
    return found;
}

static double generated_tokens(const struct summary *summary) {
    const struct recording *recording = summary->recording;
    bool is_whole =
        recording->has_exited && summary->window.to_ns == summary->timeline.command.to_ns;
    if (is_whole && !isnan(recording_given_tokens(recording)))
        return recording_given_tokens(recording);
    if (!is_whole || !recording_is_complete(recording) || recording->over_limit_ns ||
        warnings_have(&summary->warnings, WARNING_OVER_LIMIT, "other") ||
        summary->timeline.has_cases)
        return NAN;

    double tokens = summary->timeline.generated_tokens;
    return isnan(tokens) ? tokens_of_phases(summary) : tokens;
}

void phases_collect(struct summary *summary) {
    collect_spans(summary);
    double tokens = generated_tokens(summary);
    struct span *output = only_output_span(summary);
    if (output && output->is_placed && isnan(output->tokens))
        output->tokens = tokens;

    summary->total.name = "total";
    summary->total.role = ROLE_TOTAL;
    ARRAY_PUSH(&summary->total.spans, span_over(summary->window, tokens));
}
