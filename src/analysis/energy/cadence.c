// A sensor that moves every S repeats its value between two readings d apart with probability
// 1 - d/S. The step is the S that explains the repeats that were seen. That holds whether S is
// longer than the poll or shorter, where only the extra readings at phase edges can show it.
#include "analysis/energy/cadence.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"

struct repeats {
    struct numbers intervals_ns; // between successive readings
    size_t updates;
    double repeats; // how many of those saw no change
};

size_t edges_seek(const struct edges *edges, int64_t t_ns) {
    return series_seek(&(struct series){.t_ns = edges->items, .count = edges->count}, t_ns);
}

static int64_t poll_of(const struct series *series) {
    if (series->period_ns)
        return series->period_ns;
    struct numbers intervals = {0};
    for (size_t i = 1; i < series->count; i++)
        ARRAY_PUSH(&intervals, (double)(series->t_ns[i] - series->t_ns[i - 1]));
    int64_t poll_ns = ns_of(numbers_median(&intervals) / 1e9);
    free(intervals.items);
    return max_ns(poll_ns, 1);
}

static bool is_change(const struct series *series, size_t index) {
    return fabs(series_at(series, index) - series_at(series, index - 1)) > 0;
}

void cadence_list_gaps(const struct series *series, struct numbers *gaps_ns) {
    for (size_t i = 1, last = 0; i < series->count; i++) {
        if (!is_change(series, i))
            continue;
        if (last)
            ARRAY_PUSH(gaps_ns, (double)(series->t_ns[i] - series->t_ns[last]));
        last = i;
    }
}

// A longer standstill is a pause in the load or a fault, and says nothing about the step.
static double longest_usual_gap_ns(const struct series *series, int64_t poll_ns) {
    struct numbers gaps = {0};
    cadence_list_gaps(series, &gaps);
    double median_ns = fmax(numbers_range(&gaps).median, (double)poll_ns);
    free(gaps.items);
    return 1.5 * median_ns + (double)poll_ns;
}

// A meter that shows whole watts repeats itself under a steady load. Its quickest changes then tell
// its step better than its repeats do.
static void use_quick_changes(const struct series *series, struct cadence *cadence) {
    struct numbers gaps = {0};
    cadence_list_gaps(series, &gaps);
    int64_t quick_ns = max_ns(ns_of(numbers_quantile(&gaps, 0.1) / 1e9), cadence->poll_ns);
    if (2 * quick_ns < cadence->step_ns)
        *cadence =
            (struct cadence){cadence->poll_ns, quick_ns, quick_ns > cadence->poll_ns * 3 / 2};
    free(gaps.items);
}

static void gather(const struct series *series, int64_t poll_ns, struct repeats *evidence) {
    double limit_ns = longest_usual_gap_ns(series, poll_ns);
    for (size_t i = 1, last = 0; i < series->count; i++) {
        if (isnan(series_at(series, i)))
            last = 0;
        if (!is_change(series, i))
            continue;

        if (last && (double)(series->t_ns[i] - series->t_ns[last]) <= limit_ns) {
            for (size_t j = last; j < i; j++)
                ARRAY_PUSH(&evidence->intervals_ns,
                           (double)(series->t_ns[j + 1] - series->t_ns[j]));
            evidence->repeats += (double)(i - last - 1);
            evidence->updates++;
        }
        last = i;
    }
}

static double expected_repeats(const struct repeats *evidence, double step_ns) {
    double expected = 0;
    for (size_t i = 0; i < evidence->intervals_ns.count; i++)
        if (evidence->intervals_ns.items[i] < step_ns)
            expected += 1 - evidence->intervals_ns.items[i] / step_ns;
    return expected;
}

static int64_t solve_step_ns(const struct repeats *evidence, double repeats) {
    double low_ns = (double)US, high_ns = 3600.0 * (double)SECOND;
    while (high_ns / low_ns > 1.002) {
        double middle_ns = sqrt(low_ns * high_ns);
        if (expected_repeats(evidence, middle_ns) < repeats)
            low_ns = middle_ns;
        else
            high_ns = middle_ns;
    }
    return (int64_t)high_ns;
}

// How a gauge's changes followed the edges.
struct responses {
    size_t changes, answers; // an answer is the first change after an edge
    int64_t first_ns, last_ns;
    int64_t shortest_gap_ns, longest_gap_ns;
    int64_t quickest_ns, slowest_ns; // from an edge to its answer
};

static struct responses find_responses(const struct series *series, const struct edges *edges) {
    struct responses seen = {.shortest_gap_ns = LONGEST_NS, .quickest_ns = LONGEST_NS};
    for (size_t i = 1, next = 0; i < series->count; i++) {
        if (!is_change(series, i))
            continue;

        int64_t t_ns = series->t_ns[i];
        if (seen.changes++ == 0) {
            seen.first_ns = t_ns;
        } else {
            seen.shortest_gap_ns = min_ns(seen.shortest_gap_ns, t_ns - seen.last_ns);
            seen.longest_gap_ns = max_ns(seen.longest_gap_ns, t_ns - seen.last_ns);
        }
        seen.last_ns = t_ns;

        size_t unanswered = next;
        while (next < edges->count && edges->items[next] <= t_ns + 5 * MS)
            next++;
        if (next > unanswered) {
            int64_t delay_ns = series->t_ns[i - 1] - edges->items[next - 1];
            seen.answers++;
            seen.quickest_ns = min_ns(seen.quickest_ns, delay_ns);
            seen.slowest_ns = max_ns(seen.slowest_ns, delay_ns);
        }
    }
    return seen;
}

// A gauge without noise moves only when the load does, so its repeats measure the phases and not
// the sensor. There the step is how long it took to answer an edge. Returns -1 for other gauges.
static int64_t answer_time_ns(const struct series *series, const struct edges *edges,
                              int64_t poll_ns) {
    size_t loads = 0;
    for (size_t i = 0; i < edges->count; i++)
        loads += i == 0 || edges->items[i] - edges->items[i - 1] > poll_ns / 4;

    struct responses seen = find_responses(series, edges);
    if (seen.answers == 0 || 4 * seen.changes > 5 * seen.answers || 2 * seen.answers < loads)
        return -1;

    // A slow gauge can follow every edge by chance. Its changes then keep a rhythm of their own.
    bool has_rhythm = seen.changes >= 6 &&
                      seen.longest_gap_ns - seen.shortest_gap_ns <= poll_ns * 3 / 2 &&
                      seen.slowest_ns - seen.quickest_ns > 2 * poll_ns;
    int64_t least_gap_ns = 2 * seen.slowest_ns + poll_ns;
    bool is_prompt = seen.answers == 1 ||
                     (seen.last_ns - seen.first_ns) / (int64_t)(seen.changes - 1) > least_gap_ns;
    return is_prompt && !has_rhythm ? seen.slowest_ns + seen.slowest_ns / (int64_t)seen.answers
                                    : -1;
}

struct cadence cadence_of(const struct series *series, const struct edges *edges) {
    int64_t declared_ns = series->channel->update_ns, poll_ns = poll_of(series);
    bool is_gauge = series->channel->kind == CHANNEL_GAUGE;
    int64_t answer_ns = is_gauge ? answer_time_ns(series, edges, poll_ns) : -1;
    struct cadence cadence = {poll_ns, declared_ns ? declared_ns : poll_ns, declared_ns > 0};
    struct repeats evidence = {0};

    gather(series, poll_ns, &evidence);
    double expected = expected_repeats(&evidence, (double)declared_ns);
    bool is_explained = declared_ns && evidence.repeats <= expected + 3 * sqrt(expected) + 1;
    if (answer_ns >= 0) {
        cadence.is_known |= answer_ns > cadence.step_ns;
        cadence.step_ns = max_ns(cadence.step_ns, answer_ns);
    } else if (!is_explained && evidence.repeats > 0 && evidence.updates >= (is_gauge ? 3 : 1)) {
        cadence = (struct cadence){poll_ns, solve_step_ns(&evidence, evidence.repeats), true, true};
        if (is_gauge)
            use_quick_changes(series, &cadence);
    } else if (!declared_ns && !is_gauge) { // a longer step would have shown some repeats
        cadence.step_ns = min_ns(poll_ns, solve_step_ns(&evidence, 3));
    }

    free(evidence.intervals_ns.items);
    return cadence;
}
