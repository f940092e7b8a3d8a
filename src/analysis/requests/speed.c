// The speed at first and in the end, from slices of the time spent answering.
#include <math.h>
#include <stdlib.h>

#include "analysis/requests/trend.h"
#include "analysis/summary.h"
#include "base/stats.h"
#include "base/units.h"
#include "engines/requests.h"

enum { SLICES = 60 };
static const int64_t SHORTEST_OPENING_NS = 600 * SECOND;
// Ratios of two speeds: one under which they are the same, and one that is worth reporting.
static const double NEARLY = 1.02, CLEARLY = 1.05;

struct slices {
    size_t count;
    struct slice {
        struct window window;
        double work, seconds; // tokens or requests, and the time that they took
    } items[SLICES + 1];
    double levels[SLICES + 1];
};

// Some requests, and what each is worth.
struct workload {
    const struct request *first, *end;
    bool counts_tokens;
    double *weights; // by prompt, or NULL
};

static double seconds_taken(const struct request *request) {
    return seconds_of(request->done_ns - request->sent_ns);
}

static double work_of(const struct workload *workload, const struct request *request) {
    return (workload->counts_tokens ? request_tokens(request) : 1) *
           (workload->weights ? workload->weights[request->prompt] : 1);
}

static void cut_slices(const struct workload *workload, struct slices *slices) {
    double total_s = 0;
    for (const struct request *request = workload->first; request < workload->end; request++)
        total_s += request_is_timed(request) ? seconds_taken(request) : 0;
    struct slice open = {0};
    slices->count = 0;
    for (const struct request *request = workload->first; request < workload->end; request++) {
        if (!request_is_timed(request))
            continue;
        open.window.from_ns = open.seconds > 0 ? open.window.from_ns : request->sent_ns;
        open.window.to_ns = request->done_ns;
        open.work += work_of(workload, request);
        open.seconds += seconds_taken(request);
        if (open.seconds * SLICES > total_s && open.work > 0 && slices->count < SLICES) {
            slices->items[slices->count++] = open;
            open = (struct slice){0};
        }
    }
    if (slices->count && open.seconds > 0) {
        struct slice *last = &slices->items[slices->count - 1];
        *last = (struct slice){{last->window.from_ns, open.window.to_ns},
                               last->work + open.work,
                               last->seconds + open.seconds};
    }
    for (size_t i = 0; i < slices->count; i++)
        slices->levels[i] = log(slices->items[i].work / slices->items[i].seconds);
}

// How much more each prompt's work costs than the average, over `count` requests.
static double *weigh_prompts(const struct workload *workload, const struct request *first,
                             size_t count, size_t prompts) {
    double *seconds = alloc_zeroed(prompts, sizeof(double)), total_s = 0;
    double *work = alloc_zeroed(prompts, sizeof(double)), total_work = 0;
    for (const struct request *request = first; request < first + count; request++) {
        if (!request_is_timed(request))
            continue;
        seconds[request->prompt] += seconds_taken(request);
        work[request->prompt] += work_of(workload, request);
        total_s += seconds_taken(request);
        total_work += work_of(workload, request);
    }
    for (size_t i = 0; i < prompts; i++)
        seconds[i] = work[i] > 0 && total_s > 0 ? seconds[i] / work[i] * total_work / total_s : 1;
    free(work);
    return seconds;
}

static double roughness(const struct slices *slices) {
    double sum = 0;
    for (size_t i = 1; i < slices->count; i++)
        sum += fabs(slices->levels[i] - slices->levels[i - 1]);
    return sum / ((double)slices->count - 1);
}

// Where prompts differ much, a slice's speed says more about its prompts than about the device.
// Half of the passes tell what each prompt costs, which takes that out: the half without the fall
// does so better. Returns the noise factor.
static double even_out(struct workload *workload, size_t prompts, struct slices *slices) {
    size_t passes = prompts ? (size_t)(workload->end - workload->first) / prompts / 2 : 0;
    if (passes == 0 || !(roughness(slices) > 0.02))
        return 1;
    struct slices evened[2];
    size_t count = passes * prompts;
    const struct request *const starts[] = {workload->end - count, workload->first};
    double noise_factor = sqrt(1 + 1 / (double)passes); // the weights have noise of their own
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        workload->weights = weigh_prompts(workload, starts[i], count, prompts);
        cut_slices(workload, &evened[i]);
        free(workload->weights);
        workload->weights = NULL;
    }
    const struct slices *smoother = &evened[roughness(&evened[1]) < roughness(&evened[0])];
    if (!(1.5 * noise_factor * roughness(smoother) < roughness(slices)))
        return 1;
    *slices = *smoother;
    return noise_factor;
}

static double speed_over(const struct slices *slices, size_t from, size_t to,
                         struct window *window) {
    double work = 0, seconds = 0;
    if (from == to)
        return NAN;
    for (size_t i = from; i < to; i++) {
        work += slices->items[i].work;
        seconds += slices->items[i].seconds;
    }
    *window =
        (struct window){slices->items[from].window.from_ns, slices->items[to - 1].window.to_ns};
    return work / seconds;
}

static struct sustained judge(struct workload workload, size_t prompts) {
    struct slices slices;
    cut_slices(&workload, &slices);
    double noise_factor = even_out(&workload, prompts, &slices);
    struct trend trend = trend_find(slices.levels, slices.count, noise_factor);
    struct numbers sorted = {slices.levels, slices.count};
    struct sustained found = {trend.kind, workload.counts_tokens ? "tokens/s" : "requests/s",
                              .is_settled = trend.is_settled};
    found.low_speed = exp(numbers_quantile(&sorted, 0.1));
    found.high_speed = exp(numbers_quantile(&sorted, 0.9));
    found.first_speed = speed_over(&slices, 0, trend.first_end, &found.before);
    if (trend.kind >= TREND_FELL && trend.first_end >= 3) // the last slice may hold some of both
        found.first_speed = speed_over(&slices, 0, trend.first_end - 1, &(struct window){0});
    found.speed = speed_over(&slices, trend.last_start, slices.count, &found.after);
    found.late_speed = trend.late_fall_start
                           ? speed_over(&slices, trend.late_fall_start, slices.count, &found.late)
                           : NAN;
    return found;
}

// Those of its requests that were sent within the window.
static struct workload part_of(struct workload workload, struct window window) {
    while (workload.first < workload.end && workload.first->sent_ns < window.from_ns)
        workload.first++;
    while (workload.first < workload.end && workload.end[-1].sent_ns >= window.to_ns)
        workload.end--;
    return workload;
}

// The highest speed over any of the successive stretches of that length. For one longer than the
// workload, that is its mean speed.
static double top_speed(struct workload workload, double length_s) {
    double top = NAN, work = 0, seconds = 0;
    for (const struct request *request = workload.first; request < workload.end; request++) {
        if (!request_is_timed(request))
            continue;
        work += work_of(&workload, request);
        seconds += seconds_taken(request);
        if (seconds >= length_s) {
            top = fmax(top, work / seconds);
            work = seconds = 0;
        }
    }
    return isnan(top) && seconds > 0 ? work / seconds : top;
}

// Takes over a fall that a look at the opening found, if that speed never came back.
static void take_early_fall(struct workload counted, const struct sustained *early,
                            struct sustained *sustained) {
    struct window rest = {early->after.from_ns, sustained->after.to_ns};
    struct workload later = part_of(counted, rest);
    double opening_s = seconds_of(early->before.to_ns - early->before.from_ns);
    double later_speed = top_speed(later, INFINITY);
    bool is_sharper = early->first_speed > NEARLY * sustained->first_speed ||
                      (NEARLY * early->first_speed > sustained->first_speed &&
                       early->after.from_ns < sustained->after.from_ns);
    if (early->trend != TREND_FELL || sustained->trend == TREND_ROSE || !is_sharper ||
        !(early->first_speed > NEARLY * top_speed(later, opening_s)) ||
        !(early->first_speed > CLEARLY * later_speed))
        return;
    if (sustained->trend != TREND_FELL || early->speed < NEARLY * sustained->speed) {
        sustained->after = rest;
        sustained->speed = later_speed;
    }
    sustained->is_settled |= sustained->trend == TREND_UNKNOWN && early->is_settled;
    sustained->trend = TREND_FELL;
    sustained->first_speed = early->first_speed;
    sustained->before = early->before;
}

// A slow device is hot before its warm-up is over, and in a long soak the fall lies within the
// first slice. The very first request is left out, since it is often slow for reasons of its own.
static void look_at_opening(const struct requests *requests, struct workload counted,
                            struct sustained *sustained) {
    struct workload all = counted;
    all.first = requests->items + (counted.first > requests->items);
    int64_t from_ns = all.first->sent_ns;
    for (int64_t length_ns = all.end[-1].done_ns - from_ns;;
         length_ns = max_ns(length_ns / 6, SHORTEST_OPENING_NS)) {
        struct sustained early = judge(part_of(all, (struct window){from_ns, from_ns + length_ns}),
                                       requests->prompts.count);
        take_early_fall(counted, &early, sustained);
        if (length_ns <= SHORTEST_OPENING_NS)
            return;
    }
}

void soak_judge_speed(struct summary *summary) {
    const struct requests *requests = &summary->recording->requests;
    struct soak *soak = summary->soak;
    struct sustained *sustained = &soak->sustained;
    struct workload counted = {.counts_tokens = soak->output_tokens > 0};
    if (soak->whole.count) {
        counted.first = requests->items + soak->whole.first;
        counted.end = counted.first + soak->whole.count;
    }
    *sustained = judge(counted, requests->prompts.count);
    if (counted.first)
        look_at_opening(requests, counted, sustained);
    sustained->change_pct = sustained->trend >= TREND_FELL
                                ? 100 * (sustained->speed / sustained->first_speed - 1)
                                : NAN;
}
