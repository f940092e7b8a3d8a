#include "watch/meter.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "analysis/throttling.h"
#include "base/units.h"
#include "os/clock.h"
#include "recorder/sampler.h"
#include "watch/rail_sum.h"

// Gauges are only shown, so they are read less often than what is added up.
enum { INTERVALS_PER_GAUGE = 5, NO_COLUMN = -1 };
static const int64_t HARDLY_EVER_NS = 3600 * SECOND, FIRST_READING_NS = 5 * SECOND;

struct metered_rail {
    struct rail_sum sum;
    size_t probe;
    int column, awake_column, limit_column;
    double total_j;
};

enum use { USE_GPU_LOAD = TALLY_GAUGES, USE_LIMIT, USE_NONE }; // or else an enum tally_gauge

struct shown_channel {
    const struct channel *channel;
    int use;
};

struct meter {
    struct sampler *sampler;
    int64_t origin_ns, stale_ns;
    struct {
        ARRAY_OF(struct shown_channel);
    } shown;
    const struct channel *process_cpu, *process_count, *machine_cpu;
    double taken_cpu_s, untaken_mj;

    uv_mutex_t lock;
    struct {
        ARRAY_OF(struct metered_rail);
    } rails;
};

static int use_of(const struct channel *channel) {
    const char *quantity = strchr(channel->name, '.');
    bool is_gpu = channel->component == COMPONENT_GPU;
    bool is_clock = string_is_listed(quantity, ".clock_mhz .requested_clock_mhz");

    if (string_equal(channel_unit(channel), "C"))
        return TALLY_TEMPERATURE_C;
    if (is_clock && (is_gpu || channel->component == COMPONENT_CPU))
        return is_gpu ? TALLY_GPU_MHZ : TALLY_CPU_MHZ;
    if (string_equal(channel->name, CHANNEL_PROCESS_RSS))
        return TALLY_MEMORY_BYTES;
    if (is_gpu && string_equal(quantity, ".memory_used_bytes"))
        return TALLY_GPU_MEMORY_BYTES;
    if (is_gpu && string_equal(quantity, ".load_pct"))
        return USE_GPU_LOAD;
    return channel->bits || string_equal(quantity, ".cooling_state") ? USE_LIMIT : USE_NONE;
}

static int column_of(const struct probe *probe, const char *rail, const char *quantity) {
    for (size_t i = 0; i < probe->channels.count; i++) {
        const char *rest = string_after(probe->channels.items[i].name, rail);
        if (string_equal(rest, quantity))
            return (int)i;
    }
    return NO_COLUMN;
}

// Finds what the probe gives us, and slows it down to what that needs.
static void adopt_probe(struct meter *meter, const struct discovery *discovery, size_t index,
                        const struct strings *rails) {
    struct probe *probe = discovery->probes.items[index];
    int64_t interval_ns = discovery->options.interval_ns, period_ns = HARDLY_EVER_NS;
    for (size_t i = 0; i < probe->channels.count; i++) {
        const struct channel *channel = &probe->channels.items[i];
        if (use_of(channel) != USE_NONE || channel == meter->machine_cpu) {
            ARRAY_PUSH(&meter->shown, (struct shown_channel){channel, use_of(channel)});
            period_ns = min_ns(period_ns, INTERVALS_PER_GAUGE * interval_ns);
        }

        if (strings_contain(rails, channel->name))
            ARRAY_PUSH(&meter->rails,
                       (struct metered_rail){rail_sum_start(channel, interval_ns), index, (int)i,
                                             column_of(probe, channel->rail, "." QUANTITY_AWAKE),
                                             column_of(probe, channel->rail, ".power_limit_w")});
        if (strings_contain(rails, channel->name) || channel == meter->process_cpu)
            period_ns = interval_ns;
    }
    probe->shortest_period_ns = max_ns(probe->shortest_period_ns, period_ns);
}

static void store_row(void *context, size_t probe, int64_t t_ns, const double *values) {
    struct meter *meter = context;
    uv_mutex_lock(&meter->lock);
    for (size_t i = 0; i < meter->rails.count; i++) {
        struct metered_rail *rail = &meter->rails.items[i];
        if (rail->probe != probe)
            continue;

        if (rail->limit_column != NO_COLUMN && values[rail->limit_column] > 0)
            rail->sum.limit_w = values[rail->limit_column];
        bool is_asleep = rail->awake_column != NO_COLUMN && values[rail->awake_column] == 0;
        rail_sum_add(&rail->sum, t_ns, values[rail->column], is_asleep);
    }
    uv_mutex_unlock(&meter->lock);
}

// A wall meter's client takes a moment to connect.
static void await_first_readings(struct meter *meter) {
    for (size_t i = 0; i < meter->rails.count; i++)
        while (sampler_latest(meter->sampler, meter->rails.items[i].sum.channel).t_ns == 0 &&
               os_now_ns() - meter->origin_ns < FIRST_READING_NS)
            uv_sleep(1);
}

struct meter *meter_start(const struct discovery *discovery, const struct strings *rails,
                          int64_t origin_ns, struct error *error) {
    int64_t interval_ns = discovery->options.interval_ns;
    struct meter *meter = alloc_bytes(sizeof *meter);
    *meter = (struct meter){.origin_ns = origin_ns,
                            .stale_ns = max_ns(3 * interval_ns * INTERVALS_PER_GAUGE, 2 * SECOND),
                            .process_cpu = discovery_find_channel(discovery, CHANNEL_PROCESS_CPU),
                            .process_count = discovery_find_channel(discovery, "process.count"),
                            .machine_cpu = discovery_find_channel(discovery, CHANNEL_SYSTEM_CPU),
                            .taken_cpu_s = NAN};
    uv_mutex_init(&meter->lock);
    for (size_t i = 0; i < discovery->probes.count; i++)
        adopt_probe(meter, discovery, i, rails);

    meter->sampler = sampler_start(
        &(struct sampler_plan){discovery, origin_ns, interval_ns, store_row, meter}, error);
    if (!meter->sampler) {
        meter_stop(meter);
        return NULL;
    }
    await_first_readings(meter);
    return meter;
}

void meter_read_and_wait(struct meter *meter) {
    sampler_read_and_wait(meter->sampler);
}

static double latest_of(const struct meter *meter, const struct channel *channel) {
    struct latest_reading latest = sampler_latest(meter->sampler, channel);
    return os_now_ns() - meter->origin_ns - latest.t_ns < meter->stale_ns ? latest.value : NAN;
}

double meter_cpu_s(struct meter *meter, bool is_of_machine) {
    return latest_of(meter, is_of_machine ? meter->machine_cpu : meter->process_cpu);
}

bool meter_has_lost_process(struct meter *meter) {
    return latest_of(meter, meter->process_count) == 0;
}

// Whole millijoules. The fraction is carried on, so that none is lost over the months.
static double take_energy_mj(struct meter *meter) {
    int64_t t_ns = os_now_ns() - meter->origin_ns;
    double sum_j = meter->rails.count ? 0 : NAN;
    uv_mutex_lock(&meter->lock);
    for (size_t i = 0; i < meter->rails.count; i++) {
        double joules = rail_sum_take(&meter->rails.items[i].sum, t_ns);
        meter->rails.items[i].total_j += fmax(0, joules);
        sum_j += joules;
    }
    uv_mutex_unlock(&meter->lock);

    double whole_mj = NAN;
    if (!isnan(sum_j))
        meter->untaken_mj = modf(meter->untaken_mj + sum_j * 1e3, &whole_mj);
    return whole_mj;
}

static void take_gauges(const struct meter *meter, struct tick *tick) {
    double *gauges = tick->gauges;
    for (size_t i = 0; i < TALLY_GAUGES; i++)
        gauges[i] = NAN;
    tick->gpu_load_pct = NAN;

    for (size_t i = 0; i < meter->shown.count; i++) {
        const struct shown_channel *shown = &meter->shown.items[i];
        if (shown->use == TALLY_TEMPERATURE_C || shown->use > USE_GPU_LOAD)
            continue;

        double value = latest_of(meter, shown->channel);
        double *gauge = shown->use == USE_GPU_LOAD ? &tick->gpu_load_pct : &gauges[shown->use];
        bool is_summed = shown->use == TALLY_GPU_MEMORY_BYTES && !isnan(*gauge + value);
        *gauge = is_summed ? *gauge + value : fmax(*gauge, value);
    }
    gauges[TALLY_TEMPERATURE_C] = sampler_temperature_c(meter->sampler);
}

void meter_take(struct meter *meter, struct tick *tick) {
    tick->energy_mj = take_energy_mj(meter);
    take_gauges(meter, tick);

    double cpu_s = meter_cpu_s(meter, false);
    tick->cpu_s = cpu_s < meter->taken_cpu_s ? cpu_s : cpu_s - meter->taken_cpu_s; // a new one
    meter->taken_cpu_s = cpu_s;
}

void meter_describe(struct meter *meter, struct live_snapshot *snapshot) {
    uv_mutex_lock(&meter->lock);
    for (size_t i = 0; i < meter->rails.count; i++) {
        const struct rail_sum *sum = &meter->rails.items[i].sum;
        ARRAY_PUSH(&snapshot->rails,
                   (struct live_rail){string_copy(sum->channel->rail), sum->power_w,
                                      sum->limit_w > 0 ? sum->limit_w : NAN,
                                      meter->rails.items[i].total_j});
    }
    uv_mutex_unlock(&meter->lock);

    for (size_t i = 0; i < meter->shown.count; i++) {
        const struct channel *channel = meter->shown.items[i].channel;
        if (meter->shown.items[i].use == USE_LIMIT)
            throttling_name_active(channel, latest_of(meter, channel), &snapshot->limits);
    }
}

void meter_stop(struct meter *meter) {
    if (!meter)
        return;
    if (meter->sampler)
        sampler_stop(meter->sampler);

    uv_mutex_destroy(&meter->lock);
    free(meter->shown.items);
    free(meter->rails.items);
    free(meter);
}
