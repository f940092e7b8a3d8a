#include "recorder/sampler.h"

#include <math.h>
#include <stdlib.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"

static const int64_t LONGEST_REST_NS = 30 * SECOND;
// How long a read may take before we go on without it. One that works on a large model needs more.
static const int64_t SENSOR_TIMEOUT_NS = 500 * MS, WORK_TIMEOUT_NS = 10 * SECOND;

struct lane {
    struct sampler_plan plan;
    struct probe *probe;
    size_t index;
    int64_t period_ns;
    uv_thread_t thread;
    double *values;

    uv_mutex_t lock; // guards all below
    uv_cond_t wake, progress;
    bool wants_edge, wants_now, must_stop, is_reading, is_abandoned;
    int64_t read_began_ns;
    int64_t fresh_ns; // when the last finished read began
    uint64_t late_ticks;
    struct latest_reading *latest;
};

struct sampler {
    ARRAY_OF(struct lane *);
};

int64_t sampler_period_ns(const struct probe *probe, int64_t interval_ns) {
    if (probe->is_stream)
        return 0;
    int64_t period_ns = max_ns(interval_ns, probe->shortest_period_ns);
    return probe->longest_period_ns ? min_ns(period_ns, probe->longest_period_ns) : period_ns;
}

static int64_t now_ns(const struct lane *lane) {
    return os_now_ns() - lane->plan.origin_ns;
}

static void publish(struct lane *lane, int64_t t_ns) {
    for (size_t i = 0; i < lane->probe->channels.count; i++) {
        struct latest_reading *latest = &lane->latest[i];
        if (lane->values[i] != latest->value && !isnan(lane->values[i] + latest->value))
            latest->changed_after_ns = latest->t_ns;
        if (lane->probe->is_stream)
            latest->changed_after_ns = t_ns;
        latest->t_ns = t_ns;
        latest->value = lane->values[i];
    }
    lane->plan.store(lane->plan.context, lane->index, t_ns, lane->values);
}

// Gives up the lock while it reads, and returns the CPU time that the read took.
static int64_t read_once(struct lane *lane) {
    struct probe *probe = lane->probe;
    lane->wants_edge = lane->wants_now = false;
    lane->is_reading = true;
    int64_t began_ns = lane->read_began_ns = now_ns(lane);
    uv_mutex_unlock(&lane->lock);

    for (size_t i = 0; i < probe->channels.count; i++)
        lane->values[i] = NAN;
    int64_t cpu_ns = probe->rest_factor ? os_thread_cpu_ns() : 0;
    bool has_row = probe->read(probe, lane->values);
    int64_t ended_ns = now_ns(lane);
    cpu_ns = probe->rest_factor ? os_thread_cpu_ns() - cpu_ns : 0;

    uv_mutex_lock(&lane->lock);
    lane->is_reading = false;
    lane->fresh_ns = began_ns;
    int64_t t_ns = probe->row_ns      ? probe->row_ns - lane->plan.origin_ns
                   : probe->is_stream ? ended_ns
                                      : began_ns + (ended_ns - began_ns) / 2;
    if (has_row && !lane->is_abandoned && t_ns > 0) // a stream may have begun before we did
        publish(lane, t_ns);
    uv_cond_broadcast(&lane->progress);
    return cpu_ns;
}

static void run_lane(void *argument) {
    struct lane *lane = argument;
    os_thread_wake_promptly();
    uv_mutex_lock(&lane->lock);
    int64_t tick_ns = now_ns(lane), rested_ns = 0, previous_cost_ns = 0;
    while (lane->probe->is_stream && !lane->must_stop)
        read_once(lane);
    while (!lane->must_stop) {
        int64_t t_ns = now_ns(lane);
        int64_t due_ns = lane->wants_now ? 0 : lane->wants_edge ? rested_ns : tick_ns;
        if (t_ns < due_ns) {
            uv_cond_timedwait(&lane->wake, &lane->lock, (uint64_t)(due_ns - t_ns));
            continue;
        }
        lane->late_ticks += t_ns - tick_ns > max_ns(lane->period_ns / 2, 2 * MS);
        // The cheaper of two reads, so that one cold read is not taken for the probe's cost.
        int64_t cost_ns = read_once(lane);
        int64_t rest_ns = min_ns(cost_ns, previous_cost_ns) * lane->probe->rest_factor;
        previous_cost_ns = cost_ns;
        rested_ns = now_ns(lane) + min_ns(rest_ns, LONGEST_REST_NS);
        if (tick_ns <= rested_ns)
            tick_ns = (rested_ns / lane->period_ns + 1) * lane->period_ns;
    }
    uv_mutex_unlock(&lane->lock);
}

static void free_lane(struct lane *lane) {
    uv_cond_destroy(&lane->wake);
    uv_cond_destroy(&lane->progress);
    uv_mutex_destroy(&lane->lock);
    free(lane->values);
    free(lane->latest);
    free(lane);
}

static struct lane *create_lane(const struct sampler_plan *plan, size_t index) {
    struct probe *probe = plan->discovery->probes.items[index];
    struct lane *lane = alloc_zeroed(1, sizeof *lane);
    *lane = (struct lane){.plan = *plan,
                          .probe = probe,
                          .index = index,
                          .period_ns = sampler_period_ns(probe, plan->interval_ns),
                          .values = alloc_zeroed(probe->channels.count, sizeof(double)),
                          .latest = alloc_zeroed(probe->channels.count, sizeof *lane->latest)};
    for (size_t i = 0; i < probe->channels.count; i++)
        lane->latest[i] = (struct latest_reading){.value = NAN, .changed_after_ns = -1};
    uv_mutex_init(&lane->lock);
    uv_cond_init(&lane->wake);
    uv_cond_init(&lane->progress);
    return lane;
}

struct sampler *sampler_start(const struct sampler_plan *plan, struct error *error) {
    struct sampler *sampler = alloc_zeroed(1, sizeof *sampler);
    // The usual 8 MiB each would use up a 32-bit address space.
    const uv_thread_options_t options = {UV_THREAD_HAS_STACK_SIZE, 1 << 19};
    for (size_t i = 0; i < plan->discovery->probes.count; i++) {
        if (plan->discovery->probes.items[i]->is_stuck) // in the thread of an earlier sampler
            continue;
        struct lane *lane = create_lane(plan, i);
        int status = uv_thread_create_ex(&lane->thread, &options, run_lane, lane);
        if (status < 0) {
            error_set(error, "cannot start a thread for %s: %s", lane->probe->name,
                      uv_strerror(status));
            free_lane(lane);
            sampler_stop(sampler);
            return NULL;
        }
        ARRAY_PUSH(sampler, lane);
    }
    return sampler;
}

static void request_edge(struct sampler *sampler, bool rested_or_not) {
    for (size_t i = 0; i < sampler->count; i++) {
        struct lane *lane = sampler->items[i];
        if (!lane->probe->reads_at_edges)
            continue;
        uv_mutex_lock(&lane->lock);
        lane->wants_edge = true;
        lane->wants_now |= rested_or_not;
        uv_mutex_unlock(&lane->lock);
        uv_cond_signal(&lane->wake);
    }
}

void sampler_edge(struct sampler *sampler) {
    request_edge(sampler, false);
}

// With the lock held: waits for the next read to end. False once that has outlasted our patience.
static bool await_progress(struct lane *lane, int64_t asked_ns) {
    bool does_work = lane->probe->reads_at_edges && lane->probe->rest_factor;
    int64_t since_ns = lane->is_reading ? lane->read_began_ns : asked_ns;
    int64_t left_ns = since_ns + (does_work ? WORK_TIMEOUT_NS : SENSOR_TIMEOUT_NS) - now_ns(lane);
    if (left_ns > 0)
        uv_cond_timedwait(&lane->progress, &lane->lock, (uint64_t)left_ns);
    return left_ns > 0;
}

void sampler_read_and_wait(struct sampler *sampler) {
    int64_t asked_ns = sampler->count ? now_ns(sampler->items[0]) : 0;
    request_edge(sampler, true);
    for (size_t i = 0; i < sampler->count; i++) {
        struct lane *lane = sampler->items[i];
        uv_mutex_lock(&lane->lock);
        while (lane->probe->reads_at_edges && lane->fresh_ns < asked_ns &&
               await_progress(lane, asked_ns)) {
        }
        uv_mutex_unlock(&lane->lock);
    }
}

struct latest_reading sampler_latest(struct sampler *sampler, const struct channel *channel) {
    struct latest_reading latest = {.value = NAN};
    for (size_t i = 0; i < sampler->count; i++) {
        struct lane *lane = sampler->items[i];
        for (size_t column = 0; column < lane->probe->channels.count; column++) {
            if (&lane->probe->channels.items[column] != channel)
                continue;
            uv_mutex_lock(&lane->lock);
            latest = lane->latest[column];
            uv_mutex_unlock(&lane->lock);
        }
    }
    return latest;
}

double sampler_temperature_c(struct sampler *sampler) {
    double processor_c = NAN, any_c = NAN;
    for (size_t i = 0; i < sampler->count; i++) {
        struct lane *lane = sampler->items[i];
        uv_mutex_lock(&lane->lock);
        for (size_t column = 0; column < lane->probe->channels.count; column++) {
            const struct channel *channel = &lane->probe->channels.items[column];
            double *hottest_c = channel->component == COMPONENT_NONE ? &any_c : &processor_c;
            if (string_equal(channel_unit(channel), "C"))
                *hottest_c = fmax(*hottest_c, lane->latest[column].value);
        }
        uv_mutex_unlock(&lane->lock);
    }
    return isnan(processor_c) ? any_c : processor_c;
}

// A thread that is stuck in a driver cannot be ended, so it keeps its lane and its probe.
static uint64_t finish_lane(struct lane *lane) {
    uv_mutex_lock(&lane->lock);
    while (lane->is_reading && await_progress(lane, 0)) {
    }
    bool is_stuck = lane->is_abandoned = lane->probe->is_stuck = lane->is_reading;
    uint64_t late_ticks = lane->late_ticks;
    uv_mutex_unlock(&lane->lock);
    if (!is_stuck) {
        uv_thread_join(&lane->thread);
        free_lane(lane);
    }
    return late_ticks;
}

uint64_t sampler_stop(struct sampler *sampler) {
    for (size_t i = 0; i < sampler->count; i++) {
        struct lane *lane = sampler->items[i];
        uv_mutex_lock(&lane->lock);
        lane->must_stop = true;
        uv_cond_signal(&lane->wake);
        uv_mutex_unlock(&lane->lock);
    }
    uint64_t late_ticks = 0; // one stall makes every lane late, so they are not added up
    for (size_t i = 0; i < sampler->count; i++) {
        uint64_t lane_ticks = finish_lane(sampler->items[i]);
        late_ticks = lane_ticks > late_ticks ? lane_ticks : late_ticks;
    }
    free(sampler->items);
    free(sampler);
    return late_ticks;
}
