// A watch's /metrics. Counters begin with the process, and what is unknown is left out.
#include <math.h>
#include <stdlib.h>

#include "report/export/exposition.h"
#include "watch/net/content.h"

static const char *const STATES[] = {
    [WATCH_UNLOADED] = "unloaded", [WATCH_IDLE] = "idle", [WATCH_BUSY] = "busy"};
static const char *const OUTCOMES[OUTCOME_COUNT] = {"counted", "unread", "failed"};

static void write_counter(struct exposition *to, const char *name, double value, const char *help) {
    exposition_open(to, name, "counter", help);
    exposition_sample(to, value);
}

static void write_gauge(struct exposition *to, const char *name, double value, const char *help) {
    exposition_open(to, name, "gauge", help);
    exposition_sample(to, value);
}

static void write_labelled(struct exposition *to, const char *label, const char *text,
                           double value) {
    exposition_label(to, label, text);
    exposition_sample(to, value);
}

static void write_states(struct exposition *to, double busy, double idle, double unloaded) {
    write_labelled(to, "state", STATES[WATCH_BUSY], busy);
    write_labelled(to, "state", STATES[WATCH_IDLE], idle);
    write_labelled(to, "state", STATES[WATCH_UNLOADED], unloaded);
}

// In the recording's whole milliseconds. A counter that fell by a rounding error would look reset.
static double unmetered_s(const struct watch_figures *total) {
    return round(1000 * (total->duration_s - total->metered_s)) / 1000;
}

static void write_totals(struct exposition *to, const struct watch_figures *total) {
    write_counter(to, "output_tokens_total", total->tokens, "The tokens that the server made.");
    write_counter(to, "prompt_tokens_total", total->prompt_tokens,
                  "The tokens of the prompts that it read.");
    write_counter(to, "energy_joules_total", total->energy_j,
                  "The energy of the rails that are summed.");
    write_counter(to, "energy_cost_total", total->cost, "That energy at the price of a kWh.");

    exposition_open(to, "state_energy_joules_total", "counter",
                    "The energy in each of the server's states.");
    write_states(to, total->busy_j, total->idle_j, total->unloaded_j);
    exposition_open(to, "state_seconds_total", "counter",
                    "The time in each of the server's states.");
    write_states(to, total->busy_s, total->idle_s, total->unloaded_s);

    write_counter(to, "watched_seconds_total", total->duration_s, "The time that was watched.");
    write_counter(to, "unmetered_seconds_total", unmetered_s(total),
                  "The part of it whose energy is unknown.");
    write_counter(to, "uncounted_seconds_total", total->inexact_s,
                  "The part of it in which tokens may have been missed.");
}

static void write_rails(struct exposition *to, const struct live_snapshot *now) {
    const struct live_rail *first = now->rails.items;
    exposition_open(to, "rail_energy_joules_total", "counter", "The energy of one rail.");
    for (size_t i = 0; i < now->rails.count; i++)
        write_labelled(to, "rail", first[i].name, first[i].energy_j);

    exposition_open(to, "rail_power_watts", "gauge", "The power of one rail.");
    for (size_t i = 0; i < now->rails.count; i++)
        write_labelled(to, "rail", first[i].name, first[i].power_w);

    exposition_open(to, "rail_power_limit_watts", "gauge", "The limit on that power.");
    for (size_t i = 0; i < now->rails.count; i++)
        write_labelled(to, "rail", first[i].name, first[i].limit_w);
}

static void write_machine(struct exposition *to, const struct live_snapshot *now) {
    write_gauge(to, "power_watts", now->power_w, "The power over the last few seconds.");
    write_gauge(to, "temperature_celsius", now->gauges[TALLY_TEMPERATURE_C],
                "The temperature of the hottest processor.");

    exposition_open(to, "clock_hertz", "gauge", "The clock of the fastest core.");
    write_labelled(to, "device", "cpu", now->gauges[TALLY_CPU_MHZ] * 1e6);
    write_labelled(to, "device", "gpu", now->gauges[TALLY_GPU_MHZ] * 1e6);

    exposition_open(to, "clock_limited", "gauge", "It is 1 for what holds a clock down.");
    for (size_t i = 0; i < now->limits.count; i++)
        write_labelled(to, "reason", now->limits.items[i], 1);
}

static void write_server(struct exposition *to, const struct live_snapshot *now) {
    exposition_open(to, "server_state", "gauge", "It is 1 for the state that the server is in.");
    if (now->state != WATCH_UNKNOWN)
        write_states(to, now->state == WATCH_BUSY, now->state == WATCH_IDLE,
                     now->state == WATCH_UNLOADED);
    write_gauge(to, "server_requests", now->requests, "The requests that it is working on.");

    exposition_open(to, "server_memory_bytes", "gauge", "The memory that it holds.");
    write_labelled(to, "device", "cpu", now->gauges[TALLY_MEMORY_BYTES]);
    write_labelled(to, "device", "gpu", now->gauges[TALLY_GPU_MEMORY_BYTES]);

    exposition_open(to, "model_loaded", "gauge", "It is 1 for each model that is loaded.");
    for (size_t i = 0; i < now->models.count; i++)
        write_labelled(to, "model", now->models.items[i], 1);
}

static void write_histogram(struct exposition *to, const char *name,
                            const struct histogram *histogram, const char *help) {
    exposition_open(to, name, "histogram", help);
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        char *bound = string_format("%g", HISTOGRAM_BOUNDS_S[i]);
        exposition_label(to, "le", isinf(HISTOGRAM_BOUNDS_S[i]) ? "+Inf" : bound);
        exposition_part(to, "_bucket", histogram->at_most[i]);
        free(bound);
    }

    exposition_part(to, "_sum", histogram->sum_s);
    exposition_part(to, "_count", histogram->at_most[HISTOGRAM_BUCKETS - 1]);
}

static void write_relay(struct exposition *to, const struct relay_counts *relayed) {
    exposition_open(to, "relay_requests_total", "counter",
                    "The relayed requests that asked a model for work.");
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        write_labelled(to, "outcome", OUTCOMES[i], relayed->requests[i]);

    write_histogram(to, "relay_first_token_seconds", &relayed->first_token,
                    "The time from a request to the first token of its streamed reply.");
    write_histogram(to, "relay_request_seconds", &relayed->duration,
                    "The time from a request to the end of its reply.");
}

void metrics_write(const struct live_snapshot *now, const struct relay_counts *relayed,
                   struct text *out) {
    struct exposition to = {out};
    char *scope = content_scope(now);
    exposition_open(&to, "watch_info", "gauge", "The server, and the rails that are summed.");
    exposition_label(&to, "version", INFERMETER_VERSION);
    exposition_label(&to, "server", now->server);
    write_labelled(&to, "scope", scope, 1);
    write_gauge(&to, "watch_saving", now->is_saving,
                "It is 0 while the recording cannot be written.");

    write_totals(&to, &now->since_start);
    write_rails(&to, now);
    write_machine(&to, now);
    write_server(&to, now);
    if (relayed)
        write_relay(&to, relayed);

    exposition_free(&to);
    free(scope);
}
