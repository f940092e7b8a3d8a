#include "recorder/sampler.h"

#include <math.h>
#include <stdlib.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"

static const int64_t LONGEST_REST_NS = 30 * SECOND;
// How long a read may take before we go on without it. One that works on a large model needs more.
static const int64_t SENSOR_TIMEOUT_NS = 500 * MS, WORK_TIMEOUT_NS = 10 * SECOND;

struct probe_thread {
    struct sampler_plan plan;
    struct probe *probe;
    size_t index;
    int64_t period_ns;
    uv_thread_t id;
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
    ARRAY_OF(struct probe_thread *);
};

int64_t sampler_period_ns(const struct probe *probe, int64_t interval_ns) {
    if (probe->is_stream)
        return 0;
    int64_t period_ns = max_ns(interval_ns, probe->shortest_period_ns);
    return probe->longest_period_ns ? min_ns(period_ns, probe->longest_period_ns) : period_ns;
}

static int64_t now_ns(const struct probe_thread *thread) {
    return os_now_ns() - thread->plan.origin_ns;
}

static void publish(struct probe_thread *thread, int64_t t_ns) {
    for (size_t i = 0; i < thread->probe->channels.count; i++) {
        struct latest_reading *latest = &thread->latest[i];
        if (thread->values[i] != latest->value && !isnan(thread->values[i] + latest->value)) {
            latest->changed_after_ns = latest->t_ns;
            latest->changes++;
        }
        if (thread->probe->is_stream)
            latest->changed_after_ns = t_ns;
        latest->t_ns = t_ns;
        latest->value = thread->values[i];
    }
    thread->plan.store(thread->plan.context, thread->index, t_ns, thread->values);
}

// Gives up the lock while it reads, and returns the CPU time that the read took.
static int64_t read_once(struct probe_thread *thread) {
    struct probe *probe = thread->probe;
    thread->wants_edge = thread->wants_now = false;
    thread->is_reading = true;
    int64_t began_ns = thread->read_began_ns = now_ns(thread);
    uv_mutex_unlock(&thread->lock);

    for (size_t i = 0; i < probe->channels.count; i++)
        thread->values[i] = NAN;
    int64_t cpu_ns = probe->rest_factor ? os_thread_cpu_ns() : 0;
    bool has_row = probe->read(probe, thread->values);
    int64_t ended_ns = now_ns(thread);
    cpu_ns = probe->rest_factor ? os_thread_cpu_ns() - cpu_ns : 0;

    uv_mutex_lock(&thread->lock);
    thread->is_reading = false;
    thread->fresh_ns = began_ns;

    int64_t t_ns = probe->is_stream ? ended_ns : began_ns + (ended_ns - began_ns) / 2;
    if (probe->row_ns)
        t_ns = probe->row_ns - thread->plan.origin_ns;
    if (has_row && !thread->is_abandoned && t_ns > 0) // a stream may have begun before we did
        publish(thread, t_ns);
    uv_cond_broadcast(&thread->progress);
    return cpu_ns;
}

static void run_thread(void *argument) {
    struct probe_thread *thread = argument;
    os_thread_wake_promptly();
    uv_mutex_lock(&thread->lock);

    int64_t tick_ns = now_ns(thread), rested_ns = 0, previous_cost_ns = 0;
    while (thread->probe->is_stream && !thread->must_stop)
        read_once(thread);
    while (!thread->must_stop) {
        int64_t t_ns = now_ns(thread);
        int64_t due_ns = thread->wants_edge ? rested_ns : tick_ns;
        if (t_ns < due_ns && !thread->wants_now) {
            uv_cond_timedwait(&thread->wake, &thread->lock, (uint64_t)(due_ns - t_ns));
            continue;
        }

        thread->late_ticks += t_ns - tick_ns > max_ns(thread->period_ns / 2, 2 * MS);
        // The cheaper of two reads, so that one cold read is not taken for the probe's cost.
        int64_t cost_ns = read_once(thread);
        int64_t rest_ns = min_ns(cost_ns, previous_cost_ns) * thread->probe->rest_factor;
        previous_cost_ns = cost_ns;
        rested_ns = now_ns(thread) + min_ns(rest_ns, LONGEST_REST_NS);

        if (tick_ns <= rested_ns)
            tick_ns = (rested_ns / thread->period_ns + 1) * thread->period_ns;
    }
    uv_mutex_unlock(&thread->lock);
}

static void free_thread(struct probe_thread *thread) {
    uv_cond_destroy(&thread->wake);
    uv_cond_destroy(&thread->progress);
    uv_mutex_destroy(&thread->lock);
    free(thread->values);
    free(thread->latest);
    free(thread);
}

static struct probe_thread *create_thread(const struct sampler_plan *plan, size_t index) {
    struct probe *probe = plan->discovery->probes.items[index];
    struct probe_thread *thread = alloc_zeroed(1, sizeof *thread);
    *thread = (struct probe_thread){
        .plan = *plan,
        .probe = probe,
        .index = index,
        .period_ns = sampler_period_ns(probe, plan->interval_ns),
        .values = alloc_zeroed(probe->channels.count, sizeof(double)),
        .latest = alloc_zeroed(probe->channels.count, sizeof *thread->latest)};

    for (size_t i = 0; i < probe->channels.count; i++)
        thread->latest[i] = (struct latest_reading){.value = NAN, .changed_after_ns = -1};
    uv_mutex_init(&thread->lock);
    uv_cond_init(&thread->wake);
    uv_cond_init(&thread->progress);
    return thread;
}

struct sampler *sampler_start(const struct sampler_plan *plan, struct error *error) {
    struct sampler *sampler = alloc_zeroed(1, sizeof *sampler);
    // The usual 8 MiB each would use up a 32-bit address space.
    const uv_thread_options_t options = {UV_THREAD_HAS_STACK_SIZE, 1 << 19};
    for (size_t i = 0; i < plan->discovery->probes.count; i++) {
        if (plan->discovery->probes.items[i]->is_stuck) // in the thread of an earlier sampler
            continue;

        struct probe_thread *thread = create_thread(plan, i);
        int status = uv_thread_create_ex(&thread->id, &options, run_thread, thread);
        if (status < 0) {
            error_set(error, "cannot start a thread for %s: %s", thread->probe->name,
                      uv_strerror(status));
            free_thread(thread);
            sampler_stop(sampler);
            return NULL;
        }
        ARRAY_PUSH(sampler, thread);
    }
    return sampler;
}

static void request_edge(struct sampler *sampler, bool rested_or_not) {
    for (size_t i = 0; i < sampler->count; i++) {
        struct probe_thread *thread = sampler->items[i];
        if (!thread->probe->reads_at_edges)
            continue;
        uv_mutex_lock(&thread->lock);
        thread->wants_edge = true;
        thread->wants_now |= rested_or_not;
        uv_mutex_unlock(&thread->lock);
        uv_cond_signal(&thread->wake);
    }
}

void sampler_edge(struct sampler *sampler) {
    request_edge(sampler, false);
}

// With the lock held: waits for the next read to end. False once that has taken too long.
static bool await_progress(struct probe_thread *thread, int64_t asked_ns) {
    bool does_work = thread->probe->reads_at_edges && thread->probe->rest_factor;
    int64_t since_ns = thread->is_reading ? thread->read_began_ns : asked_ns;
    int64_t left_ns = since_ns + (does_work ? WORK_TIMEOUT_NS : SENSOR_TIMEOUT_NS) - now_ns(thread);
    if (left_ns > 0)
        uv_cond_timedwait(&thread->progress, &thread->lock, (uint64_t)left_ns);
    return left_ns > 0;
}

void sampler_read_and_wait(struct sampler *sampler) {
    int64_t asked_ns = sampler->count ? now_ns(sampler->items[0]) : 0;
    request_edge(sampler, true);
    for (size_t i = 0; i < sampler->count; i++) {
        struct probe_thread *thread = sampler->items[i];
        uv_mutex_lock(&thread->lock);
        while (thread->probe->reads_at_edges && thread->fresh_ns < asked_ns &&
               await_progress(thread, asked_ns)) {
        }
        uv_mutex_unlock(&thread->lock);
    }
}

struct latest_reading sampler_latest(struct sampler *sampler, const struct channel *channel) {
    struct latest_reading latest = {.value = NAN};
    for (size_t i = 0; i < sampler->count; i++) {
        struct probe_thread *thread = sampler->items[i];
        for (size_t column = 0; column < thread->probe->channels.count; column++) {
            if (&thread->probe->channels.items[column] != channel)
                continue;
            uv_mutex_lock(&thread->lock);
            latest = thread->latest[column];
            uv_mutex_unlock(&thread->lock);
        }
    }
    return latest;
}

double sampler_temperature_c(struct sampler *sampler) {
    double processor_c = NAN, any_c = NAN;
    for (size_t i = 0; i < sampler->count; i++) {
        struct probe_thread *thread = sampler->items[i];
        uv_mutex_lock(&thread->lock);
        for (size_t column = 0; column < thread->probe->channels.count; column++) {
            const struct channel *channel = &thread->probe->channels.items[column];
            double *hottest_c = channel->component == COMPONENT_NONE ? &any_c : &processor_c;
            if (string_equal(channel_unit(channel), "C"))
                *hottest_c = fmax(*hottest_c, thread->latest[column].value);
        }
        uv_mutex_unlock(&thread->lock);
    }
    return isnan(processor_c) ? any_c : processor_c;
}

// A thread that is stuck in a driver cannot be ended, so it keeps its state and its probe.
static uint64_t finish_thread(struct probe_thread *thread) {
    uv_mutex_lock(&thread->lock);
    while (thread->is_reading && await_progress(thread, 0)) {
    }
    bool is_stuck = thread->is_abandoned = thread->probe->is_stuck = thread->is_reading;
    uint64_t late_ticks = thread->late_ticks;
    uv_mutex_unlock(&thread->lock);

    if (!is_stuck) {
        uv_thread_join(&thread->id);
        free_thread(thread);
    }
    return late_ticks;
}

uint64_t sampler_stop(struct sampler *sampler) {
    for (size_t i = 0; i < sampler->count; i++) {
        struct probe_thread *thread = sampler->items[i];
        uv_mutex_lock(&thread->lock);
        thread->must_stop = true;
        uv_cond_signal(&thread->wake);
        uv_mutex_unlock(&thread->lock);
    }

    uint64_t late_ticks = 0; // one stall makes every thread late, so they are not added up
    for (size_t i = 0; i < sampler->count; i++) {
        uint64_t own_ticks = finish_thread(sampler->items[i]);
        if (own_ticks > late_ticks)
            late_ticks = own_ticks;
    }

    free(sampler->items);
    free(sampler);
    return late_ticks;
}
