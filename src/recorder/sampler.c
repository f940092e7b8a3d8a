// Waking a thread costs far more than reading most sensors. So one thread reads all the probes that
// are due, the quickest first. There is still a thread for each probe, and before a read the alarm
// is set to wake the next one: at once if the probe is known to be slow, and else if it turns out
// so.
#include "recorder/sampler.h"

#include <math.h>
#include <stdlib.h>
#include <uv.h>

#include "base/units.h"
#include "os/alarm.h"
#include "os/clock.h"

static const int64_t LONGEST_REST_NS = 30 * SECOND;
// How long a read may take before we go on without it. One that works on a large model needs more.
static const int64_t SENSOR_TIMEOUT_NS = 500 * MS, WORK_TIMEOUT_NS = 10 * SECOND;
// No probe waits for one that is slower than the first, nor for longer than the second.
static const int64_t SLOW_READ_NS = 200 * US, LONGEST_QUEUE_NS = 500 * US;

struct worker {
    struct sampler *sampler;
    struct slot *stream; // the one that it is kept for, or NULL
    uv_thread_t id;
    bool is_stuck;
};

struct slot {
    struct probe *probe;
    size_t index;
    int64_t period_ns;
    double *values;
    struct latest_reading *latest;

    enum { WAITING, READING, STORING } state;
    struct worker *worker; // unless it is waiting
    bool wants_edge, wants_now;
    int64_t tick_ns, rested_ns, previous_cost_ns;
    int64_t duration_ns; // of its slowest recent read; 0 before the first
    int64_t read_began_ns;
    int64_t fresh_ns; // when the last finished read began
    uint64_t late_ticks;
};

struct sampler {
    struct sampler_plan plan;
    ARRAY_OF(struct slot);
    struct worker *workers;
    size_t worker_count;
    struct os_alarm *alarm;

    uv_mutex_t lock; // guards all below, and what changes in the slots
    uv_cond_t progress;
    int64_t alarm_ns; // when the alarm is sure to ring, if that is still to come
    bool must_stop;
};

int64_t sampler_period_ns(const struct probe *probe, int64_t interval_ns) {
    if (probe->is_stream)
        return 0;
    int64_t period_ns = max_ns(interval_ns, probe->shortest_period_ns);
    return probe->longest_period_ns ? min_ns(period_ns, probe->longest_period_ns) : period_ns;
}

static int64_t now_ns(const struct sampler *sampler) {
    return os_now_ns() - sampler->plan.origin_ns;
}

static bool is_quick(const struct slot *slot) {
    return slot->duration_ns > 0 && slot->duration_ns <= SLOW_READ_NS;
}

static void update_latest(struct slot *slot, int64_t t_ns) {
    for (size_t i = 0; i < slot->probe->channels.count; i++) {
        struct latest_reading *latest = &slot->latest[i];
        if (slot->values[i] != latest->value && !isnan(slot->values[i] + latest->value)) {
            latest->changed_after_ns = latest->t_ns;
            latest->changes++;
        }
        if (slot->probe->is_stream)
            latest->changed_after_ns = t_ns;
        latest->t_ns = t_ns;
        latest->value = slot->values[i];
    }
}

// Gives up the lock while it stores, since that may wait for the disk.
static void publish(struct sampler *sampler, struct slot *slot, int64_t t_ns) {
    update_latest(slot, t_ns);
    slot->state = STORING;
    uv_mutex_unlock(&sampler->lock);
    sampler->plan.store(sampler->plan.context, slot->index, t_ns, slot->values);
    uv_mutex_lock(&sampler->lock);
}

// Gives up the lock while it reads, and returns the CPU time that the read took.
static int64_t read_once(struct worker *worker, struct slot *slot) {
    struct sampler *sampler = worker->sampler;
    struct probe *probe = slot->probe;
    slot->wants_edge = slot->wants_now = false;
    slot->state = READING;
    slot->worker = worker;
    int64_t began_ns = slot->read_began_ns = now_ns(sampler);
    uv_mutex_unlock(&sampler->lock);

    for (size_t i = 0; i < probe->channels.count; i++)
        slot->values[i] = NAN;
    // Asking for CPU time costs as much as a quick read, whose duration serves as well.
    bool is_timed = probe->rest_factor && !is_quick(slot);
    int64_t cpu_ns = is_timed ? os_thread_cpu_ns() : 0;
    bool has_row = probe->read(probe, slot->values);
    int64_t ended_ns = now_ns(sampler);
    cpu_ns = is_timed ? os_thread_cpu_ns() - cpu_ns : min_ns(ended_ns - began_ns, SLOW_READ_NS);

    int64_t t_ns = probe->is_stream ? ended_ns : began_ns + (ended_ns - began_ns) / 2;
    if (probe->row_ns)
        t_ns = probe->row_ns - sampler->plan.origin_ns;

    uv_mutex_lock(&sampler->lock);
    if (has_row && !worker->is_stuck && t_ns > 0) // a stream may have begun before we did
        publish(sampler, slot, t_ns);
    slot->state = WAITING;
    slot->fresh_ns = began_ns;
    // It fades slowly, because many drivers answer from a cache most of the time.
    slot->duration_ns = max_ns(ended_ns - began_ns + 1, slot->duration_ns - slot->duration_ns / 16);
    uv_cond_broadcast(&sampler->progress);
    return cpu_ns;
}

static void read_and_schedule(struct worker *worker, struct slot *slot) {
    int64_t late_ns = now_ns(worker->sampler) - slot->tick_ns;
    slot->late_ticks += late_ns > max_ns(slot->period_ns / 2, 2 * MS);

    // The cheaper of two reads, so that one cold read is not taken for the probe's cost.
    int64_t cost_ns = read_once(worker, slot);
    int64_t rest_ns = min_ns(cost_ns, slot->previous_cost_ns) * slot->probe->rest_factor;
    slot->previous_cost_ns = cost_ns;
    slot->rested_ns = now_ns(worker->sampler) + min_ns(rest_ns, LONGEST_REST_NS);

    if (slot->tick_ns <= slot->rested_ns)
        slot->tick_ns = (slot->rested_ns / slot->period_ns + 1) * slot->period_ns;
}

static int64_t due_ns(const struct slot *slot) {
    if (slot->state != WAITING || slot->probe->is_stream)
        return LONGEST_NS;
    if (slot->wants_now)
        return 0;
    return slot->wants_edge ? slot->rested_ns : slot->tick_ns;
}

// Of those that are due, or NULL.
static struct slot *find_quickest(struct sampler *sampler, int64_t t_ns) {
    struct slot *quickest = NULL;
    for (struct slot *slot = sampler->items; slot < sampler->items + sampler->count; slot++)
        if (due_ns(slot) <= t_ns && (!quickest || slot->duration_ns < quickest->duration_ns))
            quickest = slot;
    return quickest;
}

// Makes sure that a thread wakes for the others while this one reads `chosen`, or sleeps for NULL.
static void set_alarm(struct sampler *sampler, const struct slot *chosen, int64_t t_ns) {
    int64_t wake_ns = LONGEST_NS;
    for (const struct slot *slot = sampler->items; slot < sampler->items + sampler->count; slot++)
        if (slot != chosen)
            wake_ns = min_ns(wake_ns, due_ns(slot));

    if (chosen && is_quick(chosen)) {
        wake_ns = max_ns(wake_ns, t_ns + LONGEST_QUEUE_NS);
        if (sampler->alarm_ns > t_ns && sampler->alarm_ns <= wake_ns) // for an earlier quick read
            return;
    }

    if (wake_ns <= t_ns)
        os_alarm_ring(sampler->alarm);
    else
        os_alarm_set(sampler->alarm, wake_ns - t_ns);
    sampler->alarm_ns = wake_ns;
}

static void take_turn(struct worker *worker) {
    struct sampler *sampler = worker->sampler;
    int64_t t_ns = now_ns(sampler);
    struct slot *slot = find_quickest(sampler, t_ns);
    set_alarm(sampler, slot, t_ns);
    if (slot) {
        read_and_schedule(worker, slot);
        return;
    }

    uv_mutex_unlock(&sampler->lock);
    os_alarm_wait(sampler->alarm);
    uv_mutex_lock(&sampler->lock);
    sampler->alarm_ns = 0;
}

static void run_worker(void *argument) {
    struct worker *worker = argument;
    struct sampler *sampler = worker->sampler;
    os_thread_wake_promptly();

    uv_mutex_lock(&sampler->lock);
    while (!sampler->must_stop) {
        if (worker->stream)
            read_once(worker, worker->stream);
        else
            take_turn(worker);
    }
    uv_mutex_unlock(&sampler->lock);
    os_alarm_ring(sampler->alarm); // each wakes the next
}

static void add_slot(struct sampler *sampler, size_t index) {
    struct probe *probe = sampler->plan.discovery->probes.items[index];
    struct slot slot = {.probe = probe,
                        .index = index,
                        .period_ns = sampler_period_ns(probe, sampler->plan.interval_ns),
                        .values = alloc_zeroed(probe->channels.count, sizeof(double)),
                        .latest = alloc_zeroed(probe->channels.count, sizeof *slot.latest),
                        .tick_ns = now_ns(sampler)};

    for (size_t i = 0; i < probe->channels.count; i++)
        slot.latest[i] = (struct latest_reading){.value = NAN, .changed_after_ns = -1};
    ARRAY_PUSH(sampler, slot);
}

static bool start_workers(struct sampler *sampler, struct error *error) {
    // The usual 8 MiB each would use up a 32-bit address space.
    const uv_thread_options_t options = {UV_THREAD_HAS_STACK_SIZE, 1 << 19};
    sampler->workers = alloc_zeroed(sampler->count, sizeof *sampler->workers);
    for (; sampler->worker_count < sampler->count; sampler->worker_count++) {
        struct slot *slot = &sampler->items[sampler->worker_count];
        struct worker *worker = &sampler->workers[sampler->worker_count];
        *worker = (struct worker){sampler, slot->probe->is_stream ? slot : NULL};

        int status = uv_thread_create_ex(&worker->id, &options, run_worker, worker);
        if (status < 0)
            return FAIL(error, "cannot start a thread for %s: %s", slot->probe->name,
                        uv_strerror(status));
    }
    return true;
}

struct sampler *sampler_start(const struct sampler_plan *plan, struct error *error) {
    struct os_alarm *alarm = os_alarm_create(error);
    if (!alarm)
        return NULL;

    struct sampler *sampler = alloc_bytes(sizeof *sampler);
    *sampler = (struct sampler){*plan, .alarm = alarm};
    uv_mutex_init(&sampler->lock);
    uv_cond_init(&sampler->progress);
    for (size_t i = 0; i < plan->discovery->probes.count; i++)
        if (!plan->discovery->probes.items[i]->is_stuck) // in the thread of an earlier sampler
            add_slot(sampler, i);

    if (start_workers(sampler, error))
        return sampler;
    sampler_stop(sampler);
    return NULL;
}

static void request_edge(struct sampler *sampler, bool rested_or_not) {
    uv_mutex_lock(&sampler->lock);
    for (struct slot *slot = sampler->items; slot < sampler->items + sampler->count; slot++) {
        slot->wants_edge |= slot->probe->reads_at_edges;
        slot->wants_now |= slot->probe->reads_at_edges && rested_or_not;
    }
    uv_mutex_unlock(&sampler->lock);
    os_alarm_ring(sampler->alarm);
}

void sampler_edge(struct sampler *sampler) {
    request_edge(sampler, false);
}

// With the lock held: waits for any read to end. False once this slot's has taken too long.
static bool await_progress(struct sampler *sampler, const struct slot *slot, int64_t asked_ns) {
    bool does_work = slot->probe->reads_at_edges && slot->probe->rest_factor;
    int64_t since_ns = slot->state == WAITING ? asked_ns : slot->read_began_ns;
    int64_t left_ns =
        since_ns + (does_work ? WORK_TIMEOUT_NS : SENSOR_TIMEOUT_NS) - now_ns(sampler);
    if (left_ns > 0)
        uv_cond_timedwait(&sampler->progress, &sampler->lock, (uint64_t)left_ns);
    return left_ns > 0;
}

void sampler_read_and_wait(struct sampler *sampler) {
    int64_t asked_ns = now_ns(sampler);
    request_edge(sampler, true);

    uv_mutex_lock(&sampler->lock);
    for (const struct slot *slot = sampler->items; slot < sampler->items + sampler->count; slot++) {
        while (slot->probe->reads_at_edges && slot->fresh_ns < asked_ns &&
               await_progress(sampler, slot, asked_ns)) {
        }
    }
    uv_mutex_unlock(&sampler->lock);
}

struct latest_reading sampler_latest(struct sampler *sampler, const struct channel *channel) {
    struct latest_reading latest = {.value = NAN};
    for (const struct slot *slot = sampler->items; slot < sampler->items + sampler->count; slot++) {
        for (size_t column = 0; column < slot->probe->channels.count; column++) {
            if (&slot->probe->channels.items[column] != channel)
                continue;
            uv_mutex_lock(&sampler->lock);
            latest = slot->latest[column];
            uv_mutex_unlock(&sampler->lock);
        }
    }
    return latest;
}

double sampler_temperature_c(struct sampler *sampler) {
    double processor_c = NAN, any_c = NAN;
    for (const struct slot *slot = sampler->items; slot < sampler->items + sampler->count; slot++) {
        for (size_t column = 0; column < slot->probe->channels.count; column++) {
            const struct channel *channel = &slot->probe->channels.items[column];
            double *hottest_c = channel->component == COMPONENT_NONE ? &any_c : &processor_c;
            if (string_equal(channel_unit(channel), "C"))
                *hottest_c = fmax(*hottest_c, sampler_latest(sampler, channel).value);
        }
    }
    return isnan(processor_c) ? any_c : processor_c;
}

// Waits for the reads that are under way, and gives up on those that do not end.
static uint64_t finish_reads(struct sampler *sampler) {
    uint64_t late_ticks = 0; // one stall makes every probe late, so they are not added up
    uv_mutex_lock(&sampler->lock);
    sampler->must_stop = true;
    for (struct slot *slot = sampler->items; slot < sampler->items + sampler->count; slot++) {
        while (slot->state == READING && await_progress(sampler, slot, 0)) {
        }
        if (slot->state == READING)
            slot->worker->is_stuck = slot->probe->is_stuck = true;
        if (slot->late_ticks > late_ticks)
            late_ticks = slot->late_ticks;
    }
    uv_mutex_unlock(&sampler->lock);
    return late_ticks;
}

static void free_sampler(struct sampler *sampler) {
    for (size_t i = 0; i < sampler->count; i++) {
        free(sampler->items[i].values);
        free(sampler->items[i].latest);
    }

    os_alarm_free(sampler->alarm);
    uv_cond_destroy(&sampler->progress);
    uv_mutex_destroy(&sampler->lock);
    free(sampler->workers);
    free(sampler->items);
    free(sampler);
}

uint64_t sampler_stop(struct sampler *sampler) {
    uint64_t late_ticks = finish_reads(sampler);
    os_alarm_ring(sampler->alarm);

    // A thread that is stuck in a driver cannot be ended, so it keeps the sampler and its probe.
    bool is_in_use = false;
    for (size_t i = 0; i < sampler->worker_count; i++) {
        is_in_use |= sampler->workers[i].is_stuck;
        if (!sampler->workers[i].is_stuck)
            uv_thread_join(&sampler->workers[i].id);
    }

    if (!is_in_use)
        free_sampler(sampler);
    return late_ticks;
}
