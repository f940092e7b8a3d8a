// Before a measurement, waits for a time, or until the machine is cool or steady.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include "os/clock.h"
#include "os/terminal.h"
#include "recorder/sampler.h"
#include "session/session.h"
#include "session/steps.h"

// Steady is within 1 °C for 10 s.
enum { POLL_MS = 100, STEADY_POLLS = 100 };
static const double STEADY_C = 1;

struct goal {
    enum { WAIT_FOR_TIME, WAIT_UNTIL_BELOW, WAIT_UNTIL_STEADY } kind;
    int64_t time_ns;
    double limit_c;
};

static bool parse_goal(const char *text, struct goal *goal) {
    static const char *const celsius[] = {"C", "c", "°C", NULL};
    char *end;
    *goal = (struct goal){.kind = WAIT_UNTIL_BELOW, .limit_c = strtod(text, &end)};
    if (end > text && isfinite(goal->limit_c) && string_among(end, celsius))
        return true;

    goal->kind = string_equal(text, "steady") ? WAIT_UNTIL_STEADY : WAIT_FOR_TIME;
    return goal->kind == WAIT_UNTIL_STEADY || parse_duration(text, &goal->time_ns);
}

bool cooldown_is_valid(const char *text) {
    return parse_goal(text, &(struct goal){0});
}

struct watch {
    struct goal goal;
    double recent_c[STEADY_POLLS], first_c, now_c;
    size_t polls;
    int64_t elapsed_ns, limit_ns;
};

static bool is_reached(const struct watch *watch) {
    if (watch->goal.kind == WAIT_FOR_TIME)
        return watch->elapsed_ns >= watch->goal.time_ns;
    if (watch->goal.kind == WAIT_UNTIL_BELOW)
        return watch->now_c <= watch->goal.limit_c;

    double low_c = INFINITY, high_c = -INFINITY;
    for (size_t i = 0; i < STEADY_POLLS; i++) {
        low_c = fmin(low_c, watch->recent_c[i]);
        high_c = fmax(high_c, watch->recent_c[i]);
    }
    return watch->polls >= STEADY_POLLS && high_c - low_c <= STEADY_C;
}

// A terminal gets one line that changes, a log a new one every ten seconds.
static void show_progress(const struct session_plan *plan, const struct watch *watch) {
    bool is_terminal = os_is_terminal(OS_STDERR);
    if (plan->is_quiet || watch->polls % (is_terminal ? 5 : 100) != 1)
        return;

    bool is_timed = watch->goal.kind == WAIT_FOR_TIME;
    fprintf(stderr, "%sinfermeter: cooling down (%.12s): ", is_terminal ? "\r" : "",
            plan->cooldown);
    if (!isnan(watch->now_c))
        fprintf(stderr, "%.1f °C, ", watch->now_c);
    fprintf(stderr, "%s%.0f s left%s", is_timed ? "" : "at most ",
            seconds_of(watch->limit_ns - watch->elapsed_ns), is_terminal ? "\033[K" : "\n");
}

static void discard_row(void *context, size_t probe_index, int64_t t_ns, const double *values) {
    (void)context, (void)probe_index, (void)t_ns, (void)values;
}

// False when there is no temperature to wait for.
static bool watch_until_cool(const struct session_plan *plan, struct sampler *sampler,
                             struct watch *watch) {
    int64_t began_ns = os_now_ns();
    do {
        uv_sleep(POLL_MS);
        watch->elapsed_ns = os_now_ns() - began_ns;
        watch->now_c = watch->recent_c[watch->polls++ % STEADY_POLLS] =
            sampler_temperature_c(sampler);
        if (isnan(watch->first_c))
            watch->first_c = watch->now_c;

        bool has_no_sensor = watch->goal.kind != WAIT_FOR_TIME && isnan(watch->first_c);
        if (has_no_sensor && watch->elapsed_ns >= min_ns(SECOND, watch->limit_ns))
            return false;
        show_progress(plan, watch);
    } while (!is_reached(watch) && watch->elapsed_ns < watch->limit_ns);
    return true;
}

bool cooldown_wait(const struct session_plan *plan, const struct discovery *discovery, json_t *run,
                   struct error *error) {
    struct watch watch = {.first_c = NAN};
    if (!plan->cooldown || !parse_goal(plan->cooldown, &watch.goal))
        return true;
    watch.limit_ns =
        watch.goal.kind == WAIT_FOR_TIME ? watch.goal.time_ns : plan->cooldown_limit_ns;

    struct sampler *sampler =
        sampler_start(&(struct sampler_plan){discovery, os_now_ns(), 250 * MS, discard_row}, error);
    if (!sampler)
        return false;
    bool ok = watch_until_cool(plan, sampler, &watch);
    sampler_stop(sampler);
    if (!plan->is_quiet && os_is_terminal(OS_STDERR))
        fputs("\r\033[K", stderr);

    json_t *json = json_object();
    json_put_text(json, "until", plan->cooldown);
    json_put(json, "reached", json_boolean(is_reached(&watch)));
    json_put_number(json, "waited_s", seconds_of(watch.elapsed_ns));
    json_put_number(json, "from_c", watch.first_c);
    json_put_number(json, "to_c", watch.now_c);
    json_put(run, "cooldown", json);

    return ok || FAIL(error,
                      "--cooldown %s needs a temperature sensor, but none answers. Give it a time "
                      "instead, such as 90s",
                      plan->cooldown);
}
