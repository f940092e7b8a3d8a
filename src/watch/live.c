#include "watch/live.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "watch/tick.h"

// In readings: how many make "now", and how far back late tokens are looked for.
enum { NOW_POINTS = 3, RECENT_POINTS = 120 };

struct live {
    uv_mutex_t lock;
    struct history history;
    struct tally start;
    struct books books;
    struct activity relay;
    struct strings remote_models;
    struct live_snapshot now;
};

struct live *live_create(struct history *history, bool has_relay) {
    struct live *live = alloc_bytes(sizeof *live);
    *live = (struct live){.history = *history,
                          .start = history->latest,
                          .books = {history->latest},
                          .relay = has_relay ? (struct activity){0} : NO_ACTIVITY};
    *history = (struct history){0};
    uv_mutex_init(&live->lock);
    return live;
}

const struct history *live_history(const struct live *live) {
    return &live->history;
}

void live_describe(struct live *live, json_t *run) {
    uv_mutex_lock(&live->lock);
    json_decref(live->history.run);
    live->history.run = run;
    uv_mutex_unlock(&live->lock);
}

void live_begin_request(struct live *live) {
    uv_mutex_lock(&live->lock);
    live->relay.requests++;
    live->relay.had_request = true;
    uv_mutex_unlock(&live->lock);
}

// A server's counts are other people's input, and one absurd count would spoil all later totals.
static bool is_count(double tokens) {
    return tokens >= 0 && tokens < 1e9;
}

void live_end_request(struct live *live, const struct live_request *request) {
    uv_mutex_lock(&live->lock);
    struct activity *relay = &live->relay;
    relay->requests--;
    relay->output_tokens += is_count(request->output_tokens) ? round(request->output_tokens) : 0;
    relay->prompt_tokens += is_count(request->prompt_tokens) ? round(request->prompt_tokens) : 0;
    relay->is_inexact |= !request->has_failed && !is_count(request->output_tokens);
    uv_mutex_unlock(&live->lock);
}

bool live_is_remote_model(struct live *live, const char *model) {
    char *name = string_format("%s%s", model, strchr(path_basename(model), ':') ? "" : ":latest");
    string_lower(name);

    uv_mutex_lock(&live->lock);
    bool is_remote =
        string_ends_any(name, ":cloud -cloud") || strings_contain(&live->remote_models, name);
    uv_mutex_unlock(&live->lock);
    free(name);
    return is_remote;
}

void live_list_remote_models(struct live *live, struct strings names) {
    for (size_t i = 0; i < names.count; i++)
        string_lower(names.items[i]);

    uv_mutex_lock(&live->lock);
    strings_free(&live->remote_models);
    live->remote_models = names;
    uv_mutex_unlock(&live->lock);
}

void live_add(struct live *live, struct tick *tick, const struct live_snapshot *now) {
    uv_mutex_lock(&live->lock);
    tick->relay = live->relay;
    if (!isnan(live->relay.requests))
        live->relay = (struct activity){.requests = tick->relay.requests,
                                        .had_request = tick->relay.requests > 0};

    books_add(&live->books, tick);
    history_add(&live->history, &live->books.tally);

    live_snapshot_free(&live->now);
    live->now = *now;
    live->now.state = live->books.state;
    live->now.requests = fmax(tick->server.requests, tick->relay.requests);
    uv_mutex_unlock(&live->lock);
}

// While a counter is late, the speed is that of the last work that it has counted.
static void find_rates(const struct history *history, struct live_snapshot *snapshot) {
    struct watch_points points = {0};
    watch_points_add(&history->tiers[TIER_SECONDS], RECENT_POINTS, &history->latest, &points);
    snapshot->power_w = points.count && !isnan(ARRAY_LAST(&points)->power_w) ? 0 : NAN;
    for (size_t i = 0; i < snapshot->rails.count; i++)
        snapshot->power_w += snapshot->rails.items[i].power_w;

    size_t end = points.count;
    while (end > 0 && isnan(points.items[end - 1].tokens_per_s) &&
           points.items[end - 1].busy_pct > 0)
        end--;

    double seconds = 0, tokens = 0, joules = 0;
    for (size_t i = end - min_size(end, NOW_POINTS); i < end; i++) {
        const struct watch_point *point = &points.items[i];
        if ((point->busy_pct > 0) != (snapshot->state == WATCH_BUSY))
            continue;
        seconds += point->duration_s;
        tokens += point->tokens_per_s * point->duration_s;
        joules += point->power_w * point->duration_s;
    }

    snapshot->tokens_per_s = seconds > 0 ? tokens / seconds : NAN;
    snapshot->j_per_token = tokens > 0 ? joules / tokens : NAN;
    free(points.items);
}

struct live_snapshot live_snapshot(struct live *live) {
    uv_mutex_lock(&live->lock);
    const struct history *history = &live->history;
    const struct live_snapshot *now = &live->now;
    struct live_snapshot snapshot = {now->state, now->server, .requests = now->requests,
                                     .is_saving = now->is_saving};
    strings_add_all(&snapshot.models, &now->models);
    strings_add_all(&snapshot.limits, &now->limits);
    for (size_t i = 0; i < now->rails.count; i++) {
        ARRAY_PUSH(&snapshot.rails, now->rails.items[i]);
        snapshot.rails.items[i].name = string_copy(now->rails.items[i].name);
    }

    for (size_t i = 0; i < TALLY_GAUGES; i++)
        snapshot.gauges[i] = history->latest.gauges[i];
    find_rates(history, &snapshot);

    double price = json_number_at(json_object_get(history->run, "settings"), "price_per_kwh");
    snapshot.since_start = watch_figures_between(&live->start, &history->latest, price);
    snapshot.today = watch_figures_today(history, price);
    uv_mutex_unlock(&live->lock);
    return snapshot;
}

void live_snapshot_free(struct live_snapshot *snapshot) {
    strings_free(&snapshot->models);
    strings_free(&snapshot->limits);
    for (size_t i = 0; i < snapshot->rails.count; i++)
        free(snapshot->rails.items[i].name);
    free(snapshot->rails.items);
}

struct watch_summary live_summary(struct live *live) {
    uv_mutex_lock(&live->lock);
    struct watch_summary summary = watch_summarise(&live->history, 0);
    uv_mutex_unlock(&live->lock);
    return summary;
}

void live_free(struct live *live) {
    if (!live)
        return;
    history_free(&live->history);
    strings_free(&live->remote_models);
    live_snapshot_free(&live->now);
    uv_mutex_destroy(&live->lock);
    free(live);
}
