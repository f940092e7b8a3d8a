// A watch in words and a table: for a terminal and Markdown, and as parts of the page.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "devices/names.h"
#include "draw/grid.h"
#include "recording/channel.h"
#include "report/watch/watch.h"

const char *watch_scope_label(const struct watch_summary *summary, const json_t *scope) {
    const json_t *rails = json_object_get(scope, "rails");
    bool is_gpu_alone = json_array_size(rails) == 1 &&
                        string_equal(json_string_value(json_array_get(rails, 0)), "gpu0");
    return is_gpu_alone && devices_have_gb10(json_object_get(summary->run, "devices"))
               ? GB10_SCOPE_LABEL
               : NULL;
}

struct shown watch_show_date(int64_t day) {
    struct shown date;
    snprintf(date.text, sizeof date.text, "%04d-%02d-%02d", (int)(day / 10000),
             (int)(day / 100 % 100), (int)(day % 100));
    return date;
}

struct shown watch_show_count(double count) {
    struct shown shown = {""};
    if (!isnan(count))
        snprintf(shown.text, sizeof shown.text, "%.0f", count);
    return shown;
}

// Three digits, but no more than six decimals.
static struct shown show_small(double value, int least_decimals) {
    struct shown shown = {""};
    double decimals = value > 0 ? 2 - floor(log10(value)) : 0;
    if (!isnan(value))
        snprintf(shown.text, sizeof shown.text, "%.*f",
                 (int)fmin(6, fmax(least_decimals, decimals)), value);
    return shown;
}

struct shown watch_show_kwh(double joules) {
    return show_small(joules / 3.6e6, 0);
}

struct shown watch_show_cost(double cost) {
    return show_small(cost, 2);
}

char *watch_title(const struct watch_summary *summary) {
    const char *server = json_text_at(json_object_get(summary->run, "watch"), "server");
    return string_format("%s, day by day", server ? server : "This machine");
}

static void add_bounded(struct grid *grid, struct shown figure, bool is_bound, const char *sign) {
    grid_addf(grid, "%s%s", is_bound && *figure.text ? sign : "", figure.text);
}

static void add_row(struct grid *grid, const char *name, const struct watch_figures *day) {
    struct shown idle = {""};
    if (!isnan(day->idle_share_pct))
        snprintf(idle.text, sizeof idle.text, "%.0f%%", day->idle_share_pct);

    grid_add(grid, name);
    grid_add(grid, show_seconds(day->duration_s).text);
    grid_add(grid, show_seconds(day->busy_s).text);
    add_bounded(grid, watch_show_kwh(day->energy_j), day->may_lack_energy, "≥");
    add_bounded(grid, watch_show_cost(day->cost), day->may_lack_energy, "≥");
    add_bounded(grid, watch_show_count(day->tokens), day->may_lack_tokens, "≥");
    add_bounded(grid, show_number(day->j_per_token), day->may_lack_tokens, "≤");
    grid_add(grid, idle.text);
}

void watch_write_table(const struct watch_summary *summary, size_t most_days, struct style style,
                       struct text *out) {
    static const struct grid_column columns[] = {{"day"},  {"watched"}, {"busy"},    {"kWh"},
                                                 {"cost"}, {"tokens"},  {"J/token"}, {"idle"}};
    size_t count = summary->days.count;
    struct grid grid = {columns, COUNT_OF(columns), .last_row_is_total = count != 1};
    for (size_t i = count - min_size(count, most_days); i < count; i++)
        add_row(&grid, watch_show_date(summary->days.items[i].day).text,
                &summary->days.items[i].figures);
    if (grid.last_row_is_total)
        add_row(&grid, count > most_days ? "all days" : "total", &summary->total);
    grid_write(&grid, style, out);
}

static void add_list(const json_t *list, struct text *line) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_is_string(json_array_get(list, i)))
            text_addf(line, "%s%s", i ? ", " : "", json_string_value(json_array_get(list, i)));
}

static void describe_energy(const struct watch_summary *summary, struct text *line) {
    const struct watch_figures *total = &summary->total;
    const json_t *scopes = json_object_get(json_object_get(summary->run, "watch"), "scopes");
    if (isnan(total->energy_j)) {
        text_add(line, "not measured; `infermeter sensors` tells why");
        return;
    }

    text_addf(line, "%s W on average", show_number(total->mean_w).text);
    for (size_t i = 0; i < json_array_size(scopes); i++) {
        const char *since = json_text_at(json_array_get(scopes, i), "since_utc");
        if (i && since)
            text_addf(line, "; from %.10s on", since);
        text_add(line, ", of ");
        add_list(json_object_get(json_array_get(scopes, i), "rails"), line);
        const char *label = watch_scope_label(summary, json_array_get(scopes, i));
        if (label)
            text_addf(line, " (%s)", label);
    }
    if (total->metered_s < 0.999 * total->duration_s)
        text_addf(line, ". For %s, a sensor gave no reading",
                  show_seconds(total->duration_s - total->metered_s).text);
}

static void describe_idle(const struct watch_summary *summary, struct text *line) {
    const struct watch_figures *total = &summary->total;
    if (isnan(total->idle_share_pct))
        return;

    text_addf(line, "%.0f%% of the energy went into waiting", total->idle_share_pct);
    if (!isnan(total->idle_w))
        text_addf(line, ": %s at %s W while ready for requests", show_seconds(total->idle_s).text,
                  show_number(total->idle_w).text);
    if (total->unloaded_s > 0)
        text_addf(line, "%s %s with no model loaded",
                  isnan(total->idle_w) ? ", including" : ", and",
                  show_seconds(total->unloaded_s).text);
}

static void describe_tokens(const struct watch_summary *summary, struct text *line) {
    const struct watch_figures *total = &summary->total;
    const json_t *watch = json_object_get(summary->run, "watch");
    const char *why = json_text_at(watch, "why_no_tokens");
    if (isnan(total->tokens)) {
        text_addf(line, "not counted%s%s", why ? ". " : "", why ? why : "");
        return;
    }

    const char *at_most = total->may_lack_tokens ? "at most " : "";
    text_addf(line, "%s%.0f made", total->may_lack_tokens ? "at least " : "", total->tokens);
    if (!isnan(total->prompt_tokens))
        text_addf(line, ", from %.0f of prompts", total->prompt_tokens);
    if (!isnan(total->busy_j_per_token))
        text_addf(line, "; %s%s J/token without the idle time", at_most,
                  show_number(total->busy_j_per_token).text);
    if (!isnan(total->cost_per_million_tokens))
        text_addf(line, "; a million cost %s%s with it", at_most,
                  watch_show_cost(total->cost_per_million_tokens).text);

    if (total->may_lack_tokens && string_equal(json_text_at(watch, "token_source"), "slots"))
        text_add(line, ". The server's slots can miss a short request; for exact counts, start it "
                       "with --metrics");
    else if (total->may_lack_tokens)
        text_add(line, ". Some work was seen whose tokens could not be counted");
}

static void describe_machine(const struct watch_summary *summary, struct text *line) {
    const char *name, *cpu = json_text_at(json_object_get(summary->run, "machine"), "cpu");
    json_t *device;
    text_add(line, cpu ? cpu : "");
    json_object_foreach (json_object_get(summary->run, "devices"), name, device)
        if (json_text_at(device, "model"))
            text_add_itemf(line, ", ", "%s (%s)", json_text_at(device, "model"), name);
}

static void describe_models(const struct watch_summary *summary, struct text *line) {
    add_list(json_object_get(json_object_get(summary->run, "watch"), "models"), line);
}

static void describe_labels(const struct watch_summary *summary, struct text *line) {
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(summary->run, "labels"), name, value)
        if (json_is_string(value))
            text_add_itemf(line, ", ", "%s=%s", name, json_string_value(value));
}

static void add_missing_energy(const struct watch_summary *summary, struct notes *notes) {
    struct absences absences = {0};
    absences_from_json(json_object_get(summary->run, "missing"), &absences);
    for (size_t i = 0; i < absences.count; i++) {
        const struct absence *absence = &absences.items[i];
        struct text line = {0};
        if (absence->component == COMPONENT_NONE)
            continue;

        text_add(&line, absence->subject);
        if (*absence->reason)
            text_addf(&line, ": %s. Fix: %s", absence->reason, absence->fix);
        notes_add(notes, "Missing", TONE_WARNING, &line);
    }
    absences_free(&absences);
}

struct notes watch_notes(const struct watch_summary *summary) {
    static const struct {
        const char *label;
        void (*describe)(const struct watch_summary *summary, struct text *line);
    } facts[] = {{"Energy", describe_energy},   {"Idle", describe_idle},
                 {"Tokens", describe_tokens},   {"Models", describe_models},
                 {"Machine", describe_machine}, {"Labels", describe_labels}};

    struct notes notes = {0};
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        struct text line = {0};
        facts[i].describe(summary, &line);
        notes_add(&notes, facts[i].label, TONE_PLAIN, &line);
    }
    add_missing_energy(summary, &notes);
    return notes;
}

void watch_write_text(const struct watch_summary *summary, struct style style, struct text *out) {
    watch_write_table(summary, SIZE_MAX, style, out);
    notes_write(NULL, watch_notes(summary), style, out);
}

void watch_write_markdown(const struct watch_summary *summary, struct style style,
                          struct text *out) {
    char *title = watch_title(summary);
    style = STYLE_MARKDOWN;
    style_section(out, style, title);
    watch_write_text(summary, style, out);
    free(title);
}
