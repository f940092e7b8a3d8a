// The `bench` and `quality` objects of the summary.
#include "analysis/summary.h"
#include "report/soak.h"

static json_t *point_to_json(const struct bench_point *point) {
    if (!point->phase)
        return json_null();

    json_t *json = json_object();
    json_put_text(json, "phase", point->phase->name);
    figure_table_put_json(json, BENCH_POINT_FIGURES, point);
    return json;
}

static json_t *points_to_json(const struct bench_points *points) {
    json_t *json = json_array();
    for (size_t i = 0; i < points->count; i++)
        json_array_append_new(json, point_to_json(&points->items[i]));
    return json;
}

static json_t *dropped_to_json(const struct bench *bench) {
    json_t *json = json_array();
    for (size_t i = 0; i < bench->dropped.count; i++) {
        const struct dropped_test *test = &bench->dropped.items[i];
        json_array_append_new(json, json_pack("{s:s,s:s,s:s}", "test", test->name, "reason",
                                              drop_reason_name(test->reason), "explanation",
                                              test->explanation));
    }
    return json;
}

static json_t *bandwidth_to_json(const struct bandwidth *bandwidth) {
    static const char *const devices[] = {
        [DECODE_ON_CPU] = "cpu", [DECODE_ON_GPU] = "gpu", [DECODE_SPLIT] = "split"};
    json_t *json = json_object();
    figure_table_put_json(json, BANDWIDTH_FIGURES, bandwidth);
    json_put_text(json, "device", devices[bandwidth->device]);
    json_put_text(json, "reason", bandwidth->reason);
    return json;
}

static json_t *findings_to_json(const struct diagnosis *diagnosis) {
    json_t *list = json_array();
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        const struct finding *finding = &diagnosis->findings.items[i];
        json_t *json = json_object();
        json_put_text(json, "code", finding->code);
        json_put(json, "is_fault", json_boolean(finding->is_fault));
        json_put_text(json, "verdict", finding->verdict);
        json_put_text(json, "evidence", finding->evidence);
        json_put_text(json, "advice", finding->advice);
        json_array_append_new(list, json);
    }
    return list;
}

json_t *bench_to_json(const struct summary *summary) {
    const struct bench *bench = summary->bench;
    if (!bench)
        return json_null();

    json_t *json = json_object();
    figure_table_put_json(json, BENCH_FIGURES, bench);
    json_put(json, "may_serve_more", json_boolean(bench->may_serve_more));
    json_put(json, "drifted", bench->repeat.phase ? json_boolean(bench->has_drifted) : NULL);

    json_put(json, "prefill", point_to_json(&bench->prefill));
    json_put(json, "decode", point_to_json(&bench->decode));
    json_put(json, "repeat", point_to_json(&bench->repeat));
    json_put(json, "depths", points_to_json(&bench->depths));
    json_put(json, "users", points_to_json(&bench->users));
    json_put(json, "dropped", dropped_to_json(bench));
    json_put(json, "bandwidth", bandwidth_to_json(&bench->diagnosis.bandwidth));
    json_put(json, "findings", findings_to_json(&bench->diagnosis));

    json_put(json, "info", json_incref(summary->recording->requests.info));
    json_put_text(json, "stopped", summary->recording->requests.stop_reason);
    return json;
}

json_t *quality_to_json(const struct quality *quality) {
    if (!quality)
        return json_null();

    json_t *json = json_object();
    figure_table_put_json(json, QUALITY_FIGURES, quality);
    json_put(json, "is_reference", json_boolean(quality->is_reference));
    json_put_text(json, "reference", quality->reference);
    json_put_text(json, "reason", quality->agreement.reason);
    json_put_text(json, "accuracy_reason", quality->tasks.reason);

    json_t *kinds = json_object();
    for (size_t i = 0; i < TASKS_IN_GROUP && quality->tasks.kinds[i].name; i++)
        json_put_number(kinds, quality->tasks.kinds[i].name, quality->tasks.kinds[i].score.pct);
    json_put(json, "accuracy_pct_by_kind", kinds);
    return json;
}
