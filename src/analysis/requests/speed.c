// The speed at first and in the end, from slices of the time spent answering.
#include <stdlib.h>

#include "analysis/requests/bins.h"
#include "analysis/requests/steps.h"

enum { SLICES = 60 };
static const int64_t SHORTEST_OPENING_NS = 600 * SECOND;
// Ratios of two speeds: one under which they are the same, and one that is worth reporting.
static const double NEARLY = 1.02, CLEARLY = 1.05;

// One answer, or several in a row.
struct sample {
    struct window window;
    double work, seconds; // tokens or requests, and the time that they took
    size_t kind;          // answers of one kind should cost the same
};

struct sample_list {
    ARRAY_OF(struct sample);
};

struct workload {
    const struct sample *first, *end;
    size_t prompts;      // in a pass, whose kinds they are; 0 where there are no passes
    double side_by_side; // so many answers in a row ran together, and tell no more than one does
};

struct slices {
    size_t count;
    struct sample items[SLICES];
    double levels[SLICES];
};

static void join(struct sample *sum, const struct sample *next, double weight) {
    if (sum->seconds == 0)
        sum->window.from_ns = next->window.from_ns;
    sum->window.to_ns = next->window.to_ns;
    sum->work += weight * next->work;
    sum->seconds += next->seconds;
}

static struct sample sum_of(const struct sample *first, const struct sample *end) {
    struct sample sum = {0};
    for (const struct sample *sample = first; sample < end; sample++)
        join(&sum, sample, 1);
    return sum;
}

static double speed_of(struct sample sample) {
    return ratio(sample.work, sample.seconds);
}

// `weights` is by kind, or NULL.
static void cut_slices(struct workload workload, const double *weights, struct slices *slices) {
    double total_s = sum_of(workload.first, workload.end).seconds;
    double wanted = SLICES;
    if (workload.side_by_side > 1)
        wanted = fmin(wanted, (double)(workload.end - workload.first) / workload.side_by_side);

    struct sample open = {0};
    slices->count = 0;
    for (const struct sample *sample = workload.first; sample < workload.end; sample++) {
        join(&open, sample, weights ? weights[sample->kind] : 1);
        if (open.seconds * wanted > total_s && open.work > 0 && slices->count < SLICES) {
            slices->items[slices->count++] = open;
            open = (struct sample){0};
        }
    }

    if (slices->count && open.seconds > 0)
        join(&slices->items[slices->count - 1], &open, 1);

    for (size_t i = 0; i < slices->count; i++)
        slices->levels[i] = log(speed_of(slices->items[i]));
}

// How much more the work of each kind costs than the average. It is `unseen` for a kind that none
// of the samples has.
static double *weigh_kinds(const struct sample *first, const struct sample *end, size_t kinds,
                           double unseen) {
    struct sample *sums = alloc_zeroed(kinds, sizeof *sums);
    for (const struct sample *sample = first; sample < end; sample++)
        join(&sums[sample->kind], sample, 1);

    double *weights = alloc_zeroed(kinds, sizeof *weights), speed = speed_of(sum_of(first, end));
    for (size_t i = 0; i < kinds; i++)
        weights[i] = speed_of(sums[i]) > 0 ? speed / speed_of(sums[i]) : unseen;
    free(sums);
    return weights;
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
static double even_out(struct workload workload, struct slices *slices) {
    size_t answers = (size_t)(workload.end - workload.first);
    size_t passes = workload.prompts ? answers / workload.prompts / 2 : 0;
    if (passes == 0 || !(roughness(slices) > 0.02))
        return 1;

    struct slices evened[2];
    size_t count = passes * workload.prompts;
    const struct sample *const starts[] = {workload.end - count, workload.first};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        double *weights = weigh_kinds(starts[i], starts[i] + count, workload.prompts, 1);
        cut_slices(workload, weights, &evened[i]);
        free(weights);
    }

    double noise_factor = sqrt(1 + 1 / (double)passes); // the weights have noise of their own
    const struct slices *smoother = &evened[roughness(&evened[1]) < roughness(&evened[0])];
    if (!(1.5 * noise_factor * roughness(smoother) < roughness(slices)))
        return 1;
    *slices = *smoother;
    return noise_factor;
}

static struct sustained judge(struct workload workload) {
    struct slices slices = {0};
    cut_slices(workload, NULL, &slices);
    double noise_factor = even_out(workload, &slices);
    struct trend trend = trend_find(slices.levels, slices.count, noise_factor);

    const struct sample *first = slices.items, *end = first + slices.count;
    struct sample before = sum_of(first, first + trend.first_end);
    struct sample after = sum_of(first + trend.last_start, end);
    struct sample late = sum_of(trend.late_fall_start ? first + trend.late_fall_start : end, end);
    struct sustained found = {trend.kind,
                              .first_speed = speed_of(before),
                              .speed = speed_of(after),
                              .before = before.window,
                              .after = after.window,
                              .late_speed = speed_of(late),
                              .late = late.window,
                              .is_settled = trend.is_settled};

    if (trend.kind >= TREND_FELL && trend.first_end >= 3) // the last slice may hold some of both
        found.first_speed = speed_of(sum_of(first, first + trend.first_end - 1));

    struct numbers levels = {slices.levels, slices.count};
    found.low_speed = exp(numbers_quantile(&levels, 0.1));
    found.high_speed = exp(numbers_quantile(&levels, 0.9));
    return found;
}

// Those of its samples that began within the window.
static struct workload part_of(struct workload workload, struct window window) {
    while (workload.first < workload.end && workload.first->window.from_ns < window.from_ns)
        workload.first++;
    while (workload.first < workload.end && workload.end[-1].window.from_ns >= window.to_ns)
        workload.end--;
    return workload;
}

// The highest speed over any of the successive stretches of that length. For one longer than the
// workload, that is its mean speed.
static double top_speed(struct workload workload, double length_s) {
    double top = NAN, elapsed_s = 0;
    struct sample open = {0};
    for (const struct sample *sample = workload.first; sample < workload.end; sample++) {
        join(&open, sample, 1);
        elapsed_s += window_length_s(sample->window);
        if (elapsed_s >= length_s) {
            top = fmax(top, speed_of(open));
            open = (struct sample){0};
            elapsed_s = 0;
        }
    }
    return isnan(top) ? speed_of(open) : top;
}

// Takes over a fall that a look at the opening found, if that speed never came back.
static void take_early_fall(struct workload counted, const struct sustained *early,
                            struct sustained *sustained) {
    bool is_sharper = early->first_speed > NEARLY * sustained->first_speed ||
                      (NEARLY * early->first_speed > sustained->first_speed &&
                       early->after.from_ns < sustained->after.from_ns);
    if (early->trend != TREND_FELL || sustained->trend == TREND_ROSE || !is_sharper)
        return;

    struct window rest = {early->after.from_ns, sustained->after.to_ns};
    struct workload later = part_of(counted, rest);
    double later_speed = top_speed(later, INFINITY);
    if (!(early->first_speed > NEARLY * top_speed(later, window_length_s(early->before))) ||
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
// first slice.
static void look_at_opening(struct workload all, struct workload counted,
                            struct sustained *sustained) {
    int64_t from_ns = all.first->window.from_ns;
    for (int64_t length_ns = all.end[-1].window.to_ns - from_ns;;
         length_ns = max_ns(length_ns / 6, SHORTEST_OPENING_NS)) {
        struct sustained early = judge(part_of(all, (struct window){from_ns, from_ns + length_ns}));
        take_early_fall(counted, &early, sustained);
        if (length_ns <= SHORTEST_OPENING_NS)
            return;
    }
}

static double work_of(const struct soak *soak, const struct request *request) {
    return soak->output_tokens > 0 ? request_tokens(request) : 1;
}

// The very first request of a warm-up is left out, since it is often slow for reasons of its own.
static void list_answers(const struct requests *requests, const struct soak *soak,
                         struct sample_list *list) {
    for (size_t i = soak->whole.first > 0; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        struct window window = request_window(request);
        if (request_is_timed(request))
            ARRAY_PUSH(list, (struct sample){window, work_of(soak, request),
                                             window_length_s(window), request->prompt});
    }
}

// Under load, an answer is slower in a later turn of its conversation, and beside more streams.
// Each doubling of the streams makes CROWD_STEPS kinds.
enum { MOST_TURNS = 1000, CROWD_STEPS = 4, CROWDS = 13 * CROWD_STEPS };
// The verdict is withheld where more of the answers are of kinds that the first third did not have.
static const double MOST_UNSEEN_SHARE = 0.2;

// The mean number of answers that were streaming, over stretches much shorter than one of them.
static struct bins count_streams(const struct requests *requests, const struct soak *soak) {
    double count = 8 * (double)soak->whole.count / fmax(1, soak->mean_open_requests);
    struct bins streams = bins_divide(soak->whole.window, count);
    for (size_t i = soak->whole.first; i < requests->count; i++) {
        struct window window = request_decoding(&requests->items[i]).window;
        if (requests->items[i].first_token_ns)
            bins_add(&streams, window, window_length_s(window));
    }
    return streams;
}

// Lists the answers between the ramp-up and the drain. Each takes the window since the one before.
static void list_load(const struct requests *requests, const struct soak *soak, bool is_per_answer,
                      struct sample_list *list) {
    struct bins streams = count_streams(requests, soak);
    int64_t drain_ns = requests_last_sent_ns(requests);
    size_t first = soak->whole.first + (size_t)fmin(ceil(soak->mean_open_requests), MOST_LANES);

    for (size_t i = first + (first == 0); i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        struct decoding decoding = request_decoding(request);
        if (!request_is_timed(request) || request->done_ns > drain_ns)
            continue;

        struct sample sample = {{request[-1].done_ns, request->done_ns},
                                work_of(soak, request),
                                window_length_s(request_window(request)),
                                CROWDS * (size_t)fmin(request->turn, MOST_TURNS)};

        if (is_per_answer) {
            if (decoding.state == DECODING_UNSEEN || decoding.tokens < 1)
                continue;
            double crowd = CROWD_STEPS * log2(fmax(1, bins_rate(&streams, decoding.window)));
            sample.kind += (size_t)fmin(round(crowd), CROWDS - 1);
            sample.work = decoding.tokens;
            sample.seconds = window_length_s(decoding.window);
        }
        ARRAY_PUSH(list, sample);
    }
    free(streams.amounts);
}

// Counts each answer as what its kind cost in the first third. False if too few can be counted so.
static bool weigh_load(struct sample_list *list, bool is_per_answer) {
    double *weights = weigh_kinds(list->items, list->items + (list->count + 2) / 3,
                                  (size_t)CROWDS * (MOST_TURNS + 1), NAN);
    size_t kept = 0, listed = list->count;
    for (size_t i = 0; i < listed; i++) {
        struct sample sample = list->items[i];
        sample.work *= weights[sample.kind];
        if (!is_per_answer)
            sample.seconds = window_length_s(sample.window);
        if (!isnan(sample.work))
            list->items[kept++] = sample;
    }

    free(weights);
    list->count = (double)kept < (1 - MOST_UNSEEN_SHARE) * (double)listed ? 0 : kept;
    return list->count > 0 || listed == 0;
}

void soak_judge_speed(const struct requests *requests, struct soak *soak) {
    bool is_per_answer = soak->traffic.rate_per_s > 0, has_shifting_work = false;
    bool has_passes = !soak->is_load && soak->traffic.turns <= 1;
    struct sample_list list = {0};
    ARRAY_RESERVE(&list, requests->count);
    if (has_passes) {
        list_answers(requests, soak, &list);
    } else if (soak->whole.requests_per_s > 0) {
        list_load(requests, soak, is_per_answer, &list);
        has_shifting_work = !weigh_load(&list, is_per_answer);
    }

    struct workload all = {list.items, list.items + list.count,
                           has_passes ? requests->prompts.count : 0, soak->mean_open_requests};
    struct workload counted = part_of(all, (struct window){soak->whole.window.from_ns, INT64_MAX});
    struct sustained *sustained = &soak->sustained;
    *sustained = judge(counted);
    if (counted.first < counted.end)
        look_at_opening(all, counted, sustained);
    free(list.items);

    if (!has_passes && sustained->trend == TREND_UNKNOWN) {
        sustained->speed = sustained->first_speed =
            soak->output_tokens > 0 ? soak->whole.tokens_per_s : soak->whole.requests_per_s;
        is_per_answer = false;
    }

    sustained->unit = soak->output_tokens > 0 ? "tokens/s" : "requests/s";
    sustained->is_per_answer = is_per_answer;
    sustained->has_shifting_work = has_shifting_work;
    sustained->change_pct = NAN;
    if (sustained->trend >= TREND_FELL)
        sustained->change_pct = 100 * (sustained->speed / sustained->first_speed - 1);
}
