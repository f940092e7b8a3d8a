#include "watch/screen.h"

#include <math.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/unicode.h"
#include "os/terminal.h"
#include "report/watch/watch.h"

enum { LABEL_WIDTH = 13, VALUE_WIDTH = 16, WIDEST_CHART = 120 };

struct screen {
    struct style style;
    struct strings *lines;
};

// Takes the body. The last column stays free, since writing there makes some terminals wrap.
static void add_line(const struct screen *screen, const char *look, const char *label,
                     struct text *body) {
    char *text = text_take(body), *printable = unicode_printable(text);
    char *start = string_format("%-*s", *label ? LABEL_WIDTH : 0, label);
    size_t width = max_size(screen->style.columns, 2) - 1;
    start[os_text_fit(start, width)] = '\0';
    printable[os_text_fit(printable, width - os_text_width(start))] = '\0';

    struct text line = {0};
    style_add(&line, screen->style, look, start);
    text_add(&line, printable);
    strings_add_owned(screen->lines, text_take(&line));
    free(start);
    free(printable);
    free(text);
}

static void add_fact(const struct screen *screen, const char *label, struct text *body) {
    if (body->length)
        add_line(screen, BOLD, label, body);
    free(text_take(body));
}

static void add_heading(const struct screen *screen, const struct live_snapshot *now) {
    static const char *const states[] = {"", "no model loaded", "idle", "busy"};
    struct text line = {0};
    text_add(&line, now->server ? now->server : "");
    if (now->state != WATCH_UNKNOWN)
        text_add_item(&line, ", ", states[now->state]);
    if (now->requests > 0)
        text_addf(&line, " with %.0f request%s", now->requests, now->requests > 1 ? "s" : "");
    for (size_t i = 0; now->state != WATCH_UNLOADED && i < now->models.count; i++)
        text_addf(&line, "%s%s", i ? ", " : ": ", path_basename(now->models.items[i]));

    add_line(screen, BOLD, "infermeter", &line);
    strings_add(screen->lines, "");
}

static double value_at(const struct watch_point *point, size_t offset) {
    return *(const double *)(const void *)((const char *)point + offset);
}

// One bar for each of the latest readings, from zero to the highest among them.
static void add_bars(const struct watch_points *points, size_t offset, size_t width,
                     struct text *line) {
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t first = points->count - min_size(points->count, width);
    double highest = 0;
    for (size_t i = first; i < points->count; i++)
        highest = fmax(highest, value_at(&points->items[i], offset));

    for (size_t i = first; i < points->count; i++) {
        double value = value_at(&points->items[i], offset);
        text_add(line, isnan(value) ? " " : bars[value > 0 ? lround(7 * value / highest) : 0]);
    }
}

static void add_rate(const struct screen *screen, const char *label, double value, const char *unit,
                     const struct watch_points *points, size_t offset) {
    struct text line = {0};
    char *figure =
        isnan(value) ? string_copy("-") : string_format("%s %s", show_number(value).text, unit);
    text_addf(&line, "%-*s", VALUE_WIDTH, figure);
    size_t used = LABEL_WIDTH + VALUE_WIDTH + 1;
    if (points && screen->style.columns > used)
        add_bars(points, offset, min_size(screen->style.columns - used, WIDEST_CHART), &line);

    add_line(screen, BOLD, label, &line);
    free(figure);
}

static void add_rates(const struct screen *screen, const struct live_snapshot *now,
                      const struct watch_summary *summary) {
    add_rate(screen, "Speed", now->tokens_per_s, "tokens/s", &summary->seconds,
             offsetof(struct watch_point, tokens_per_s));
    add_rate(screen, "Power", now->power_w, "W", &summary->seconds,
             offsetof(struct watch_point, power_w));
    add_rate(screen, "Efficiency", now->j_per_token, "J/token", NULL, 0);
}

static void add_gauge(struct text *line, const char *name, struct shown value, const char *unit) {
    if (*value.text)
        text_add_itemf(line, ", ", "%s%s%s", name, value.text, unit);
}

static void add_gauges(const struct screen *screen, const struct live_snapshot *now) {
    const double *gauges = now->gauges;
    struct text line = {0};
    for (size_t i = 0; i < now->rails.count; i++) {
        const struct live_rail *rail = &now->rails.items[i];
        text_add_itemf(&line, ", ", "%s %s", rail->name,
                       isnan(rail->power_w) ? "-" : show_number(rail->power_w).text);
        if (rail->limit_w > 0)
            text_addf(&line, " of %.0f", rail->limit_w);
        text_add(&line, " W");
    }
    add_fact(screen, "Rails", &line);

    add_gauge(&line, "", show_number(gauges[TALLY_TEMPERATURE_C]), " °C");
    add_fact(screen, "Temperature", &line);
    add_gauge(&line, "CPU ", show_number(gauges[TALLY_CPU_MHZ]), " MHz");
    add_gauge(&line, "GPU ", show_number(gauges[TALLY_GPU_MHZ]), " MHz");
    add_fact(screen, "Clocks", &line);
    add_gauge(&line, "server ", show_bytes(gauges[TALLY_MEMORY_BYTES]), "");
    add_gauge(&line, "GPU ", show_bytes(gauges[TALLY_GPU_MEMORY_BYTES]), "");
    add_fact(screen, "Memory", &line);

    for (size_t i = 0; i < now->limits.count; i++)
        text_add_item(&line, "; ", now->limits.items[i]);
    add_fact(screen, "Limits", &line);
    strings_add(screen->lines, "");
}

static void add_share(const struct screen *screen, const char *label, double seconds, double joules,
                      double cost) {
    struct text line = {0};
    if (isnan(seconds))
        return;
    text_addf(&line, "%-10s", show_seconds(seconds).text);
    if (!isnan(joules))
        text_addf(&line, "%10s kWh", watch_show_kwh(joules).text);
    if (!isnan(cost))
        text_addf(&line, "   cost %s", watch_show_cost(cost).text);
    add_line(screen, *label == ' ' ? NULL : BOLD, label, &line);
}

static void add_today(const struct screen *screen, const struct watch_figures *today) {
    add_share(screen, "Today", today->duration_s, today->energy_j, today->cost);
    add_share(screen, "  busy", today->busy_s, today->busy_j, today->busy_cost);
    add_share(screen, "  idle", today->idle_s + today->unloaded_s,
              today->idle_j + today->unloaded_j, today->idle_cost);

    struct text line = {0};
    if (!isnan(today->tokens))
        text_addf(&line, "%s%.0f", today->may_lack_tokens ? "at least " : "", today->tokens);
    if (!isnan(today->j_per_token))
        text_addf(&line, ", %s%s J/token with the idle time",
                  today->may_lack_tokens ? "at most " : "", show_number(today->j_per_token).text);
    if (line.length)
        add_line(screen, NULL, "  tokens", &line);
    strings_add(screen->lines, "");
}

static void add_footer(const struct screen *screen, const struct live_snapshot *now,
                       const struct watch_summary *summary, const char *folder) {
    struct text line = {0};
    const char *why = json_text_at(json_object_get(summary->run, "watch"), "why_no_tokens");
    if (why) {
        text_add(&line, why);
        add_line(screen, YELLOW, "No tokens", &line);
    }
    if (now->rails.count == 0) {
        text_add(&line, "`infermeter sensors` tells why");
        add_line(screen, YELLOW, "No energy", &line);
    }

    text_addf(&line,
              now->is_saving ? "%s; Ctrl-C ends the watch"
                             : "%s cannot be written; counting goes on",
              folder);
    add_line(screen, now->is_saving ? DIM : YELLOW, now->is_saving ? "Saving to" : "Not saving",
             &line);
}

void screen_write(const struct live_snapshot *now, const struct watch_summary *summary,
                  const char *folder, struct style style, struct strings *lines) {
    const struct screen screen = {style, lines};
    add_heading(&screen, now);
    add_rates(&screen, now, summary);
    add_gauges(&screen, now);
    add_today(&screen, &now->today);
    add_footer(&screen, now, summary, folder);
}
