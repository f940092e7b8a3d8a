#include "recorder/status.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include "base/units.h"
#include "devices/names.h"
#include "os/clock.h"

struct rail_meter {
    const struct channel *channel;
    struct latest_reading previous;
    double watts;
};

struct status {
    struct console *console;
    struct sampler *sampler;
    const struct discovery *discovery;
    struct {
        ARRAY_OF(struct rail_meter);
    } rails;
    uv_thread_t thread;

    uv_mutex_t lock;
    uv_cond_t wake;
    bool must_stop;
    int64_t since_ns, until_ns;
    char note[48];
};

// Only a rough figure: the report is made from the recording.
static double rail_watts(struct sampler *sampler, struct rail_meter *rail) {
    struct latest_reading now = sampler_latest(sampler, rail->channel);
    if (rail->channel->kind != CHANNEL_COUNTER)
        return now.value;

    double gained = now.value - rail->previous.value;
    if (gained == 0)
        return rail->watts;

    gained += gained < 0 ? rail->channel->range : 0;
    rail->watts = gained > 0 ? gained * channel_joules_per_unit(rail->channel) /
                                   seconds_of(now.t_ns - rail->previous.t_ns)
                             : NAN;
    rail->previous = now;
    return rail->watts;
}

static double latest_of(const struct status *status, const char *name) {
    return sampler_latest(status->sampler, discovery_find_channel(status->discovery, name)).value;
}

static bool holds_subject(const struct status *status, const struct channel *card) {
    char name[128];
    snprintf(name, sizeof name, "process.%s_processes", card->rail);
    return latest_of(status, name) > 0;
}

// Of several cards, those that hold the subject count. Until the driver names any, all do.
static void add_power(struct status *status, struct text *line) {
    double rest_w = status->rails.count ? 0 : NAN, cards_w = 0, used_w = 0;
    size_t cards = 0, used = 0;
    for (size_t i = 0; i < status->rails.count; i++) {
        struct rail_meter *rail = &status->rails.items[i];
        double watts = rail_watts(status->sampler, rail);
        if (!channel_is_of_card(rail->channel)) {
            rest_w += watts;
            continue;
        }

        cards_w += watts;
        cards++;
        if (holds_subject(status, rail->channel)) {
            used_w += watts;
            used++;
        }
    }

    double watts = rest_w + (used ? used_w : cards_w);
    if (isfinite(watts))
        text_addf(line, "  %s W", show_number(watts).text);
    if (isfinite(watts) && cards > 1)
        text_addf(line, " with %zu of %zu GPUs", used ? used : cards, cards);
}

static void add_gauges(const struct status *status, struct text *line) {
    double celsius = sampler_temperature_c(status->sampler);
    double rss_bytes = latest_of(status, CHANNEL_PROCESS_RSS);
    if (!isnan(celsius))
        text_addf(line, "  %.0f °C", celsius);
    if (!isnan(rss_bytes))
        text_addf(line, "  %s", show_bytes(rss_bytes).text);
}

// With the lock held.
static struct text describe_progress(const struct status *status) {
    struct text line = {0};
    int64_t ns = status->until_ns ? max_ns(0, status->until_ns - os_now_ns() + SECOND)
                                  : os_now_ns() - status->since_ns;
    text_addf(&line, "%d:%02d%s%s%s", (int)(ns / SECOND / 60), (int)(ns / SECOND % 60),
              status->until_ns ? " left" : "", *status->note ? "  " : "", status->note);
    return line;
}

static void draw(struct status *status, struct text line) {
    add_power(status, &line);
    add_gauges(status, &line);
    console_draw_status(status->console, line.data);
    free(line.data);
}

static void run_status(void *argument) {
    struct status *status = argument;
    uv_mutex_lock(&status->lock);
    while (!status->must_stop) {
        if (uv_cond_timedwait(&status->wake, &status->lock, 250 * MS) == 0)
            continue;
        struct text progress = describe_progress(status);
        uv_mutex_unlock(&status->lock);
        draw(status, progress);
        uv_mutex_lock(&status->lock);
    }
    uv_mutex_unlock(&status->lock);
}

static void free_status(struct status *status) {
    uv_cond_destroy(&status->wake);
    uv_mutex_destroy(&status->lock);
    free(status->rails.items);
    free(status);
}

struct status *status_start(struct console *console, struct sampler *sampler,
                            const struct discovery *discovery, const struct scope *scope) {
    if (!console_has_status(console))
        return NULL;

    struct status *status = alloc_zeroed(1, sizeof *status);
    *status = (struct status){
        .console = console, .sampler = sampler, .discovery = discovery, .since_ns = os_now_ns()};
    for (size_t i = 0; i < scope->count; i++)
        if (scope->items[i].in_scope)
            ARRAY_PUSH(&status->rails,
                       (struct rail_meter){scope->items[i].channel, {.value = NAN}, NAN});

    uv_mutex_init(&status->lock);
    uv_cond_init(&status->wake);
    if (uv_thread_create(&status->thread, run_status, status) == 0)
        return status;

    free_status(status);
    return NULL;
}

void status_restart_clock(struct status *status) {
    if (!status)
        return;
    uv_mutex_lock(&status->lock);
    status->since_ns = os_now_ns();
    uv_mutex_unlock(&status->lock);
}

void status_set_progress(struct status *status, int64_t left_ns, const char *note) {
    if (!status)
        return;
    uv_mutex_lock(&status->lock);
    status->until_ns = left_ns ? os_now_ns() + left_ns : 0;
    snprintf(status->note, sizeof status->note, "%s", note);
    uv_mutex_unlock(&status->lock);
}

void status_stop(struct status *status) {
    if (!status)
        return;
    uv_mutex_lock(&status->lock);
    status->must_stop = true;
    uv_cond_signal(&status->wake);
    uv_mutex_unlock(&status->lock);
    uv_thread_join(&status->thread);
    console_pause_status(status->console, true);
    free_status(status);
}
