#include "support/simulation.h"

#include "base/random.h"
#include "base/units.h"
#include "support/unit.h"

static const double IDLE_W = 10, IDLE_S = 3, POLL_S = 0.1, LONGEST_DELAY_S = 10;

static double uniform(struct simulation *simulation, double low, double high) {
    return random_between(&simulation->seed, low, high);
}

// Nearly normal, with a standard deviation of 1.
static double normal(struct simulation *simulation) {
    return uniform(simulation, -1, 1) + uniform(simulation, -1, 1) + uniform(simulation, -1, 1);
}

static void draw(struct simulation *simulation, double from_s, double watts) {
    double joules = 0;
    if (simulation->watts.count)
        joules = *ARRAY_LAST(&simulation->joules) +
                 *ARRAY_LAST(&simulation->watts) * (from_s - *ARRAY_LAST(&simulation->changes_s));
    ARRAY_PUSH(&simulation->changes_s, from_s);
    ARRAY_PUSH(&simulation->watts, watts);
    ARRAY_PUSH(&simulation->joules, joules);
}

static void add_span(struct simulation *simulation, struct load_plan plan, size_t phase,
                     double length_s, double watts, bool is_judged) {
    double from_s = seconds_of(simulation->command.to_ns), to_s = from_s + length_s;
    double change_s = from_s - uniform(simulation, 0, plan.has_exact_marks ? 0 : 2e-4);
    double odd_from_s = to_s, odd_to_s = to_s, odd_w = uniform(simulation, 20, 300);
    if (plan.has_unmarked_steps && uniform(simulation, 0, 1) < 0.5) {
        odd_from_s = from_s + length_s * uniform(simulation, 0.1, 0.45);
        odd_to_s = from_s + length_s * uniform(simulation, 0.55, 0.9);
    }
    watts *= fmax(0.2, 1 + plan.between * normal(simulation));
    watts *= 1 + plan.drift * (from_s - IDLE_S) / 13;

    // It wanders with a memory of 100 ms.
    double excess = plan.within * normal(simulation);
    for (int slice = 0; slice == 0 || from_s + slice * 0.01 < to_s - 1e-3; slice++) {
        double t_s =
            slice ? from_s + slice * 0.01 : fmax(change_s, *ARRAY_LAST(&simulation->changes_s));
        draw(simulation, t_s, (t_s >= odd_from_s && t_s < odd_to_s ? odd_w : watts) * (1 + excess));
        excess = 0.9 * excess + 0.436 * plan.within * normal(simulation);
    }

    struct window window = {simulation->command.to_ns, ns_of(to_s)};
    ARRAY_PUSH(&simulation->spans, (struct simulated_span){phase, window, is_judged});
    ARRAY_PUSH(&simulation->edges, window.to_ns);
    simulation->command.to_ns = window.to_ns;
    if (simulation->phases <= phase)
        simulation->phases = phase + 1;
}

static void add_chat(struct simulation *run, struct load_plan plan) {
    for (int i = 0; i < 30; i++) {
        add_span(run, plan, 1, uniform(run, 0.04, 0.12), 380, true);
        add_span(run, plan, 2, uniform(run, 0.25, 0.45), 150, true);
        add_span(run, plan, 0, uniform(run, 2e-4, 3e-3), 100, false);
    }
}

static void add_bench(struct simulation *run, struct load_plan plan) {
    add_span(run, plan, 3, uniform(run, 1, 2), 45, false);
    add_span(run, plan, 4, uniform(run, 0.06, 0.3), 250, false);
    for (int i = 0; i < 5; i++)
        add_span(run, plan, 1, uniform(run, 0.044, 0.046), 380, true);
    add_span(run, plan, 0, 0.003, 100, false);
    add_span(run, plan, 4, uniform(run, 0.005, 0.03), 150, false);
    for (int i = 0; i < 5; i++)
        add_span(run, plan, 2, uniform(run, 0.6, 0.62), 150, true);
    add_span(run, plan, 0, uniform(run, 0.05, 0.3), 40, false);
}

static void add_spans(struct simulation *run, struct load_plan plan) {
    for (size_t i = 1; plan.kind == LOAD_RANDOM && i <= 12; i++)
        add_span(run, plan, i, uniform(run, plan.shortest_s, plan.longest_s), uniform(run, 20, 300),
                 true);
    for (size_t i = 0; plan.kind == LOAD_TINY && i < 1000; i++)
        add_span(run, plan, 1 + i % 2, uniform(run, 0.0095, 0.0105), i % 2 ? 40 : 120, true);
    for (size_t i = 0; plan.kind == LOAD_IN_STEP && i < 200; i++)
        add_span(run, plan, 1 + i % 2, i % 2 ? 0.08 : 0.02, i % 2 ? 150 : 380, true);
    if (plan.kind == LOAD_SINGLE)
        add_span(run, plan, 1, uniform(run, plan.shortest_s, plan.longest_s),
                 uniform(run, 100, 400), true);
    if (plan.kind == LOAD_CHAT)
        add_chat(run, plan);
    if (plan.kind == LOAD_BENCH)
        add_bench(run, plan);
}

void simulate_load(struct simulation *simulation, uint64_t seed, struct load_plan plan) {
    simulation->seed = random_next(&seed);
    simulation->spans.count = simulation->edges.count = simulation->phases = 0;
    simulation->changes_s.count = simulation->watts.count = simulation->joules.count = 0;
    simulation->command.from_ns = simulation->command.to_ns =
        ns_of(IDLE_S + uniform(simulation, 0, POLL_S));
    ARRAY_PUSH(&simulation->edges, simulation->command.from_ns);
    draw(simulation, -2 * LONGEST_DELAY_S, IDLE_W);
    add_spans(simulation, plan);
    draw(simulation, seconds_of(simulation->command.to_ns), IDLE_W);
}

// Successive calls ask for nearby times, so the search starts where the last one ended.
static double joules_until(const struct simulation *simulation, double t_s) {
    static size_t at;
    const double *changes_s = simulation->changes_s.items;
    while (at > 0 && (at >= simulation->changes_s.count || changes_s[at] > t_s))
        at--;
    while (at + 1 < simulation->changes_s.count && changes_s[at + 1] <= t_s)
        at++;
    return simulation->joules.items[at] + simulation->watts.items[at] * (t_s - changes_s[at]);
}

double simulated_joules(const struct simulation *simulation, struct window window) {
    return joules_until(simulation, seconds_of(window.to_ns)) -
           joules_until(simulation, seconds_of(window.from_ns));
}

struct sensor {
    struct sensor_plan plan;
    double delay_s, due_s, next_s, updated_s, value;
};

static void update(struct simulation *simulation, struct sensor *sensor) {
    struct sensor_plan plan = sensor->plan;
    double to_s = sensor->next_s - sensor->delay_s;
    double before = sensor->value;
    double from_s = plan.kind == CHANNEL_GAUGE && !plan.decays
                        ? to_s - plan.window_s
                        : sensor->updated_s - sensor->delay_s;
    double joules = joules_until(simulation, to_s) - joules_until(simulation, from_s);
    double noise_j = joules * plan.noise * normal(simulation);
    sensor->value = (joules + noise_j) / (to_s - from_s);
    if (plan.decays && before > 0)
        sensor->value += (before - sensor->value) * exp((from_s - to_s) / plan.window_s);
    if (plan.kind == CHANNEL_COUNTER)
        sensor->value = (joules_until(simulation, to_s) + noise_j) * 1e6;
    sensor->updated_s = sensor->next_s;
    sensor->due_s += plan.step_s * (1 + plan.wander * uniform(simulation, -1, 1));
    sensor->next_s = sensor->due_s + plan.step_s * plan.jitter * uniform(simulation, -1, 1);
}

static void take_reading(struct simulation *simulation, struct sensor *sensor, double t_s) {
    while (sensor->next_s <= t_s)
        update(simulation, sensor);
    double value = sensor->plan.kind == CHANNEL_COUNTER ? floor(sensor->value) : sensor->value;
    if (simulation->t_ns.count && ns_of(t_s) <= *ARRAY_LAST(&simulation->t_ns))
        return;
    ARRAY_PUSH(&simulation->t_ns, ns_of(t_s));
    ARRAY_PUSH(&simulation->values,
               sensor->plan.range_uj > 0 ? fmod(value, sensor->plan.range_uj) : value);
}

void simulate_sensor(struct simulation *simulation, struct sensor_plan plan) {
    double first_s = -uniform(simulation, 1, 2) * plan.step_s;
    double delay_s = uniform(simulation, plan.has_other_clock ? -plan.delay_s : 0, plan.delay_s);
    struct sensor sensor = {plan, delay_s, first_s, first_s, first_s - plan.step_s};
    double end_s = seconds_of(simulation->command.to_ns) + IDLE_S + fmax(0, delay_s);
    size_t edge = plan.kind == CHANNEL_COUNTER ? 0 : simulation->edges.count;
    simulation->t_ns.count = simulation->values.count = 0;
    while (plan.kind == CHANNEL_MEAN && sensor.next_s < end_s)
        take_reading(simulation, &sensor, sensor.next_s);

    for (int tick = (int)(fmin(0, delay_s) / POLL_S);
         plan.kind != CHANNEL_MEAN && tick * POLL_S < end_s;) {
        bool is_edge = edge < simulation->edges.count &&
                       seconds_of(simulation->edges.items[edge]) < tick * POLL_S;
        double t_s = is_edge ? seconds_of(simulation->edges.items[edge++]) : tick++ * POLL_S;
        if (simulation->t_ns.count == 0 && delay_s < 0)
            sensor = (struct sensor){plan, delay_s, t_s + first_s, t_s + first_s,
                                     t_s + first_s - plan.step_s};
        take_reading(simulation, &sensor, t_s + uniform(simulation, 0, 2e-4));
    }

    bool is_gauge = plan.kind == CHANNEL_GAUGE;
    simulation->channel =
        (struct channel){.name = plan.kind == CHANNEL_COUNTER ? "gpu0.energy_uj" : "gpu0.power_w",
                         .kind = plan.kind,
                         .component = plan.is_meter ? COMPONENT_SYSTEM : COMPONENT_GPU,
                         .rail = "gpu0",
                         .range = plan.range_uj,
                         .update_ns = plan.is_declared && !is_gauge ? ns_of(plan.step_s) : 0,
                         .window_ns = plan.is_declared && is_gauge ? ns_of(plan.window_s) : 0,
                         .decays = plan.decays,
                         .has_other_clock = plan.has_other_clock};
    simulation->series = (struct series){&simulation->channel,
                                         simulation->t_ns.items,
                                         {.rest = simulation->values.items},
                                         simulation->t_ns.count,
                                         plan.kind == CHANNEL_MEAN ? 0 : ns_of(POLL_S)};
}
