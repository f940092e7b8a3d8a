// The `soak` of summary.json. Its keys are a promise, like the rest.
#include <math.h>

#include "report/soak.h"

// `values` is what the table describes: the stretch, or the soak whose whole it is.
static void put_stretch(json_t *json, const struct stretch *stretch, const struct figure *table,
                        const void *values) {
    struct window window = stretch->window;
    if (stretch->pass)
        json_put_number(json, "pass", (double)stretch->pass);
    json_put_number(json, "start_s",
                    window.from_ns < LONGEST_NS ? seconds_of(window.from_ns) : NAN);
    json_put_number(json, "duration_s", window_length_s(window));
    json_put(json, "complete", json_boolean(stretch->is_complete));
    figure_table_put_json(json, table, values);
    json_put(json, "clock_limits", json_of_strings(&stretch->limits));
}

static json_t *stretches_to_json(const struct stretches *stretches) {
    json_t *array = json_array();
    for (size_t i = 0; i < stretches->count; i++) {
        json_t *json = json_object();
        put_stretch(json, &stretches->items[i], STRETCH_FIGURES, &stretches->items[i]);
        json_array_append_new(array, json);
    }
    return array;
}

static json_t *interval_to_json(const struct score *score) {
    return score->scored
               ? json_pack("[o,o]", json_of_number(score->low_pct), json_of_number(score->high_pct))
               : json_null();
}

static json_t *accuracy_to_json(const struct accuracy *accuracy) {
    json_t *json = json_object();
    json_put_number(json, "n", (double)accuracy->count);
    json_put_text(json, "match", accuracy->match);
    json_put_number(json, "right", accuracy->right.pct);
    json_put(json, "right_ci95", interval_to_json(&accuracy->right));
    json_put_number(json, "exact", accuracy->exact.pct);
    json_put_number(json, "exact_n", (double)accuracy->exact.scored);
    json_put(json, "exact_ci95", interval_to_json(&accuracy->exact));
    json_put_number(json, "action", accuracy->action.pct);
    json_put_number(json, "action_n", (double)accuracy->action.scored);
    json_put(json, "action_ci95", interval_to_json(&accuracy->action));
    return json;
}

static json_t *answer_to_json(const struct requests *requests, const struct request *request) {
    json_t *json = prompt_to_json(&requests->prompts.items[request->prompt]);
    json_put_text(json, "output", request->output);
    json_put_text(json, "error", request->error);
    return json;
}

static void put_answers(json_t *json, const struct requests *requests, const struct soak *soak) {
    json_t *sets = json_object(), *wrong = json_array(), *changed = json_array(),
           *failures = json_array();
    for (size_t i = 0; i < soak->sets.count; i++)
        json_put(sets, soak->sets.items[i].set, accuracy_to_json(&soak->sets.items[i]));

    for (size_t i = 0; i < soak->wrong.count; i++)
        json_array_append_new(wrong, answer_to_json(requests, soak->wrong.items[i].request));
    for (size_t i = 0; i < soak->changed.count; i++) {
        json_t *change = answer_to_json(requests, soak->changed.items[i].first);
        json_put_number(change, "later_pass", (double)soak->changed.items[i].later->pass);
        json_put_text(change, "later_output", soak->changed.items[i].later->output);
        json_array_append_new(changed, change);
    }

    for (size_t i = 0; i < soak->failures.count; i++)
        json_array_append_new(
            failures, json_pack("{s:o,s:I}", "reason", json_of_text(soak->failures.items[i].reason),
                                "count", (json_int_t)soak->failures.items[i].count));

    json_put(json, "accuracy", sets);
    json_put(json, "accuracy_all", soak->sets.count ? accuracy_to_json(&soak->accuracy) : NULL);
    json_put(json, "wrong", wrong);
    json_put(json, "changed", changed);
    json_put(json, "failures", failures);
}

static json_t *sustained_to_json(const struct soak *soak) {
    static const char *const trends[] = {NULL, "steady", "fell", "rose"};
    const struct sustained *sustained = &soak->sustained;
    int64_t start_ns = soak->whole.window.from_ns;
    bool has_changed = sustained->trend >= TREND_FELL;

    json_t *json = json_object();
    json_put_text(json, "sentence", sustained->sentence);
    json_put_text(json, "trend", trends[sustained->trend]);
    json_put_text(json, "unit", sustained->unit);
    json_put(json, "per_answer", json_boolean(sustained->is_per_answer));

    json_put_number(json, "first_speed", sustained->first_speed);
    json_put_number(json, "speed", sustained->speed);
    json_put_number(json, "change_pct", sustained->change_pct);
    json_put_number(json, "first_until_s",
                    has_changed ? seconds_of(sustained->before.to_ns - start_ns) : NAN);
    json_put_number(json, "from_s",
                    has_changed ? seconds_of(sustained->after.from_ns - start_ns) : NAN);
    json_put(json, "settled", sustained->trend ? json_boolean(sustained->is_settled) : NULL);
    json_put_text(json, "cause", slowdown_cause_name(sustained->cause));
    return json;
}

static json_t *gauges_to_json(const struct soak_gauges *gauges) {
    json_t *json = json_object(), *clocks = json_array();
    for (size_t i = 0; i < gauges->clocks.count; i++)
        json_array_append_new(clocks, json_of_text(gauges->clocks.items[i].channel->name));
    json_put_text(json, "temperature",
                  gauges->temperature.channel ? gauges->temperature.channel->name : NULL);
    json_put(json, "clocks", clocks);
    json_put_text(json, "fan", gauges->fan.channel ? gauges->fan.channel->name : NULL);
    return json;
}

json_t *soak_to_json(const struct summary *summary) {
    const struct requests *requests = &summary->recording->requests;
    const struct soak *soak = summary->soak;
    if (!soak)
        return json_null();

    json_t *json = json_object();
    json_put(json, "sustained", sustained_to_json(soak));
    put_stretch(json, &soak->whole, SOAK_FIGURES, soak);
    json_put_text(json_object_get(json, "marginal"), "reason", soak->marginal.reason);
    json_put(json, "overloaded",
             soak->traffic.rate_per_s > 0 ? json_boolean(soak->is_overloaded) : NULL);

    json_t *traffic = json_object();
    traffic_to_json(&soak->traffic, traffic);
    json_put(json, "traffic", traffic);
    json_put(json, "gauges", gauges_to_json(&soak->gauges));
    json_put(json, "info", json_incref(requests->info));
    json_put_text(json, "stopped", requests->stop_reason);
    put_answers(json, requests, soak);
    json_put(json, "windows", stretches_to_json(&soak->windows));
    json_put(json, "passes", stretches_to_json(&soak->passes));
    return json;
}
