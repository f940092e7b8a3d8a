// A watch for programs: JSON, and CSV with a row for each day.
#include <stddef.h>
#include <string.h>

#include "report/watch/watch.h"

#define FIGURE(field)                                                                              \
    { #field, offsetof(struct watch_figures, field) }

static const struct figure_key {
    const char *name;
    size_t offset;
} KEYS[] = {
    FIGURE(duration_s),
    FIGURE(busy_s),
    FIGURE(idle_s),
    FIGURE(unloaded_s),
    FIGURE(metered_s),
    FIGURE(counted_s),
    FIGURE(kwh),
    FIGURE(cost),
    FIGURE(busy_cost),
    FIGURE(idle_cost),
    FIGURE(energy_j),
    FIGURE(busy_j),
    FIGURE(idle_j),
    FIGURE(unloaded_j),
    FIGURE(idle_share_pct),
    {"power_w", offsetof(struct watch_figures, mean_w)},
    {"idle_power_w", offsetof(struct watch_figures, idle_w)},
    FIGURE(tokens),
    FIGURE(prompt_tokens),
    FIGURE(j_per_token),
    FIGURE(busy_j_per_token),
    FIGURE(cost_per_million_tokens),
};

static double value_of(const struct watch_figures *figures, const struct figure_key *key) {
    double value;
    memcpy(&value, (const char *)figures + key->offset, sizeof value);
    return value;
}

static json_t *add_figures(json_t *json, const struct watch_figures *figures) {
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        json_put_number(json, KEYS[i].name, value_of(figures, &KEYS[i]));
    json_put(json, "may_lack_energy", json_boolean(figures->may_lack_energy));
    json_put(json, "may_lack_tokens", json_boolean(figures->may_lack_tokens));
    return json;
}

static void copy_key(json_t *to, const char *name, const json_t *from, const char *key) {
    const json_t *value = json_object_get(from, key);
    json_put(to, name, value ? json_deep_copy(value) : json_null());
}

void watch_write_json(const struct watch_summary *summary, struct style style, struct text *out) {
    static const char *const copied[] = {"format", "start_utc", "labels", "watch", "missing"};
    const json_t *scopes = json_object_get(json_object_get(summary->run, "watch"), "scopes");
    json_t *json = json_object(), *days = json_array();
    (void)style;

    for (size_t i = 0; i < COUNT_OF(copied); i++)
        copy_key(json, copied[i], summary->run, copied[i]);
    const json_t *scope = json_array_get(scopes, json_array_size(scopes) - 1);
    copy_key(json, "energy_scope", scope, "rails");
    json_put_text(json, "energy_scope_label", watch_scope_label(summary, scope));
    json_put(json, "price_per_kwh",
             summary->price_per_kwh > 0 ? json_of_number(summary->price_per_kwh) : json_null());
    json_put(json, "total", add_figures(json_object(), &summary->total));

    for (size_t i = 0; i < summary->days.count; i++) {
        const struct watch_day *day = &summary->days.items[i];
        json_t *dated = json_pack("{s:s}", "date", watch_show_date(day->day).text);
        json_array_append_new(days, add_figures(dated, &day->figures));
    }
    json_put(json, "days", days);
    json_add_document(out, json);
}

void watch_write_csv(const struct watch_summary *summary, struct style style, struct text *out) {
    (void)style;
    text_add(out, "date");
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        text_addf(out, ",%s", KEYS[i].name);
    text_add(out, ",may_lack_energy,may_lack_tokens\n");

    for (size_t row = 0; row < summary->days.count; row++) {
        const struct watch_figures *figures = &summary->days.items[row].figures;
        text_add(out, watch_show_date(summary->days.items[row].day).text);
        for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
            text_add(out, ",");
            csv_add_number(out, value_of(figures, &KEYS[i]));
        }
        text_addf(out, ",%d,%d\n", figures->may_lack_energy, figures->may_lack_tokens);
    }
}
