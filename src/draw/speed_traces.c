// A soak's speed over time, as lines for the timeline.
#include <math.h>
#include <stdlib.h>

#include "analysis/requests/bins.h"
#include "draw/panels.h"
#include "engines/requests.h"

enum { STRETCHES = 240 };

static struct trace blank_trace(char *name, size_t room) {
    struct trace trace = {name, .gap_ns = LONGEST_NS,
                          .own_t_ns = alloc_zeroed(room, sizeof(int64_t)),
                          .own_values = alloc_zeroed(room, sizeof(double))};
    trace.series = (struct series){.t_ns = trace.own_t_ns, .samples.rest = trace.own_values};
    return trace;
}

static void add_reading(struct trace *trace, int64_t t_ns, double value) {
    trace->own_t_ns[trace->series.count] = t_ns;
    trace->own_values[trace->series.count++] = value;
}

// Moves `from_ns` to the end of the mean.
static void add_mean(struct trace *trace, int64_t *from_ns, int64_t to_ns, double value) {
    int64_t half_ns = (to_ns - *from_ns) / 2;
    add_reading(trace, *from_ns + half_ns, value);
    *from_ns += 2 * half_ns;
}

// A stretch holds at least a few requests, or the line would only show when each arrived.
static struct trace speed_of_load(const struct summary *summary) {
    const struct soak *soak = summary->soak;
    struct bins tokens =
        bins_divide(soak->whole.window, fmin(STRETCHES, (double)soak->whole.count / 2));
    for (size_t i = soak->whole.first; i < soak->whole.end; i++)
        soak_add_tokens(soak, &summary->recording->requests.items[i], &tokens);

    struct trace trace = blank_trace(string_copy("all users together"), tokens.count);
    int64_t from_ns = trace.first_from_ns = tokens.window.from_ns;
    trace.is_mean = true;
    for (size_t i = 0; i < tokens.count && soak->whole.tokens_per_s > 0; i++) {
        struct window window = bins_window(&tokens, i);
        add_mean(&trace, &from_ns, window.to_ns, bins_rate(&tokens, window));
    }
    free(tokens.amounts);
    return trace;
}

struct trace speed_of_answers(const struct summary *summary) {
    const struct soak *soak = summary->soak;
    if (soak->is_load)
        return speed_of_load(summary);

    const struct requests *requests = &summary->recording->requests;
    struct trace trace = blank_trace(
        string_format("%s, from request to last token",
                      soak->tokens_are_inferred ? "chunks taken for tokens" : "answers"),
        2 * soak->whole.count);
    int64_t from_ns = soak->whole.window.from_ns;
    int64_t stretch_ns = (soak->whole.window.to_ns - from_ns) / STRETCHES;

    trace.is_mean = true;
    trace.first_from_ns = from_ns;
    double work = 0, seconds = 0;
    for (size_t i = soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        if (!request_is_timed(request))
            continue;

        bool follows_break = i > soak->whole.first && !request_is_timed(request - 1);
        if (seconds == 0 && (follows_break || request->sent_ns - from_ns > stretch_ns))
            add_mean(&trace, &from_ns, request->sent_ns, NAN);
        work += soak->output_tokens > 0 ? request_tokens(request) : 1;
        seconds += seconds_of(request->done_ns - request->sent_ns);

        bool goes_on = i + 1 < requests->count && request_is_timed(request + 1) &&
                       request[1].sent_ns - from_ns < stretch_ns;
        if (!goes_on && seconds > 0) {
            add_mean(&trace, &from_ns, request->done_ns, work / seconds);
            work = seconds = 0;
        }
    }
    return trace;
}

struct trace speed_levels(const struct sustained *sustained) {
    struct trace trace = blank_trace(
        string_format("%sat first, and sustained", sustained->is_per_answer ? "one answer " : ""),
        5);
    trace.is_guide = true;
    if (sustained->trend < TREND_FELL)
        return trace;

    add_reading(&trace, sustained->before.from_ns, sustained->first_speed);
    add_reading(&trace, sustained->before.to_ns, sustained->first_speed);
    add_reading(&trace, sustained->before.to_ns, NAN);
    add_reading(&trace, sustained->after.from_ns, sustained->speed);
    add_reading(&trace, sustained->after.to_ns, sustained->speed);
    return trace;
}
