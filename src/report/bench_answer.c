// Puts the results of a bench into words.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/readings.h"
#include "report/bench.h"
#include "report/cells.h"
#include "report/setup.h"

static struct shown marked(const struct summary *summary, const struct phase *phase, bool is_energy,
                           struct shown figure) {
    struct text text = {0};
    for (enum warning_kind caveat = 0; phase && *figure.text && caveat < CAVEAT_COUNT; caveat++)
        if (caveat_marks(summary, phase, caveat, is_energy))
            text_add(&text, WARNINGS[caveat].mark);

    text_add(&text, figure.text);
    snprintf(figure.text, sizeof figure.text, "%s", text.data);
    free(text.data);
    return figure;
}

struct shown bench_cell(const struct summary *summary, const struct bench_point *point,
                        const char *key) {
    const struct figure *figure = figure_find(BENCH_POINT_FIGURES, key);
    return marked(summary, point->phase, figure->is_energy,
                  figure_show(figure, figure_value(figure, point)));
}

struct shown bench_speed_margin(const struct bench_point *point) {
    return show_margin(point->tokens_per_s_error, point->tokens_per_s);
}

double bench_curve_x(const struct bench_curve *curve, const struct bench_point *point) {
    return curve->is_of_users ? point->users : point->depth_tokens;
}

bool bench_has_result(const struct summary *summary) {
    const struct bench *bench = summary->bench;
    return bench && (bench->prefill.phase || bench->depths.count || bench->users.count);
}

static const char *plural(double count) {
    return count == 1 ? "" : "s";
}

static const json_t *part_of(const struct summary *summary, const char *key) {
    return json_object_get(summary->recording->run, key);
}

// Ollama keeps a model in a file that is named by its checksum.
static char *model_name(const struct summary *summary) {
    const char *served = json_text_at(summary->recording->requests.info, "model");
    char *name = setup_model_name(summary);
    if (!name || (served && string_starts(name, "sha256-")))
        string_replace(&name, string_copy(served ? path_basename(served) : "An unnamed model"));
    return name;
}

static char *describe_weights(const struct summary *summary) {
    struct text line = {0};
    const json_t *file = json_array_get(part_of(summary, "models"), 0);
    if (json_text_at(file, "name"))
        text_add(&line, json_text_at(file, "name"));

    const char *quantization = json_text_at(file, "quantization");
    if (!quantization)
        quantization = json_text_at(summary->recording->requests.info, "quantization");
    if (quantization)
        text_add_item(&line, ", ", quantization);

    double size_bytes = model_size_bytes(summary->recording);
    if (size_bytes > 0)
        text_add_item(&line, ", ", show_bytes(size_bytes).text);
    return text_take(&line);
}

static void describe_engine(const struct summary *summary, struct text *line) {
    const struct bench *bench = summary->bench;
    const char *engine = summary->timeline.engine, *version = setup_engine_version(summary);
    if (!engine)
        engine = setup_program_name(summary);
    text_add(line, engine ? engine : "a server with OpenAI's API");
    if (version)
        text_add_item(line, " ", version);

    if (bench->context_tokens > 0)
        text_addf(line, ", a context of %.0f tokens", bench->context_tokens);
    if (bench->slots > 0)
        text_addf(line, ", %.0f slot%s", bench->slots, plural(bench->slots));
}

// The hardware that infermeter sees is the client's, which need not be the server's.
static void describe_machine(const struct summary *summary, struct text *line) {
    if (summary->recording->subject.remote_through) {
        text_add(line, "unknown, because the server ran on another machine");
        return;
    }

    setup_describe_hardware(summary, line);
    double cpus = json_number_at(part_of(summary, "machine"), "cpu_count");
    if (cpus > 0)
        text_add_itemf(line, " · ", "%.0f logical CPU%s", cpus, plural(cpus));

    double memory_bytes = json_number_at(part_of(summary, "machine"), "memory_bytes");
    if (memory_bytes > 0)
        text_add_itemf(line, " · ", "%s of RAM", show_bytes(memory_bytes).text);
}

// A bench labels itself with its model, which the title names already.
static void describe_other_labels(const struct summary *summary, struct text *line) {
    json_t *labels = json_deep_copy(part_of(summary, "labels"));
    json_object_del(labels, "model");
    describe_pairs(labels, line);
    json_decref(labels);
}

static const struct fact SETUP_FACTS[] = {{"Engine", describe_engine},
                                          {"Machine", describe_machine},
                                          {"Labels", describe_other_labels},
                                          {0}};

static void add_energy(const struct summary *summary, const struct bench_point *point,
                       struct headline *headline) {
    // A round that takes longer costs more, so J/token is no surer than the speed.
    const struct figures *figures = &point->phase->figures;
    double speed_share = fmax(0, point->tokens_per_s_error / point->tokens_per_s);
    struct shown margin =
        show_margin(hypot(figures->energy_error_j / figures->energy_j, speed_share), 1);

    if (!isnan(point->j_per_token))
        text_addf(&headline->energy, "%s J/token%s%s",
                  bench_cell(summary, point, "j_per_token").text, *margin.text ? " " : "",
                  margin.text);

    if (!isnan(point->power_w)) {
        text_addf(&headline->detail, "at %s W", bench_cell(summary, point, "power_w").text);
        if (summary->scope_label)
            text_addf(&headline->detail, " (%s)", summary->scope_label);
    } else if (point->phase->is_unresolved) {
        text_addf(&headline->detail, "was %s", WARNINGS[WARNING_UNRESOLVED].meaning);
    }
}

static struct headline speed_headline(const struct summary *summary, const char *label,
                                      const char *work, const struct bench_point *point) {
    struct headline headline = {label, "tokens/s", bench_cell(summary, point, "tokens_per_s"),
                                bench_speed_margin(point)};
    if (point->phase) {
        headline.test = point->phase->name;
        add_energy(summary, point, &headline);
        if (headline.detail.length == 0)
            text_add(&headline.detail, work);
    }
    return headline;
}

static struct headline ttft_headline(const struct summary *summary) {
    const struct bench_point *prefill = &summary->bench->prefill;
    struct headline headline = {"TTFT", "", bench_cell(summary, prefill, "ttft_ms")};
    if (*headline.figure.text)
        text_addf(&headline.detail, "to the first token, after a prompt of %.0f tokens",
                  prefill->prompt_tokens);
    return headline;
}

static struct headline users_headline(const struct summary *summary) {
    const struct bench *bench = summary->bench;
    struct headline headline = {"Users", bench->may_serve_more ? "or more" : ""};
    if (isnan(bench->readable_users))
        return headline;

    // The answer rests on the last test that passed, or else on the first, which did not.
    const struct bench_point *point = bench->users.items;
    while (point->users < bench->readable_users)
        point++;

    struct shown users = {"none"};
    if (bench->readable_users > 0)
        snprintf(users.text, sizeof users.text, "%.0f", bench->readable_users);
    headline.figure = marked(summary, point->phase, false, users);
    text_addf(&headline.detail, "at a readable %d tokens/s each, TTFT up to %d s",
              READABLE_TOKENS_PER_S, READABLE_TTFT_MS / 1000);
    return headline;
}

static void describe_depths(const struct summary *summary, struct text *line) {
    const struct bench_points *points = &summary->bench->depths;
    for (size_t i = 0; i < points->count && ARRAY_LAST(points)->depth_tokens > 0; i++)
        text_add_itemf(line, ", ", i ? "%s at %.0f" : "%s tokens/s at depth %.0f",
                       bench_cell(summary, &points->items[i], "tokens_per_s").text,
                       points->items[i].depth_tokens);
}

static void describe_users(const struct summary *summary, struct text *line) {
    const struct bench_points *points = &summary->bench->users;
    for (size_t i = 0; i < points->count && ARRAY_LAST(points)->users > 1; i++) {
        const struct bench_point *point = &points->items[i];
        text_add_itemf(line, ", ", "%s%s for %.0f%s",
                       bench_cell(summary, point, "tokens_per_s").text, i ? "" : " tokens/s",
                       point->users, point->users == summary->bench->knee_users ? " (knee)" : "");
    }
}

static const struct fact CURVE_FACTS[] = {
    {"Together", describe_users}, {"Depth", describe_depths}, {0}};

static void describe_scope(const struct summary *summary, struct text *line) {
    char *scope = scope_name(summary);
    if (!scope) {
        text_addf(line, "not measured, because %s",
                  summary->recording->subject.remote_through ? "the server ran on another machine"
                                                             : WARNINGS[WARNING_NO_ENERGY].meaning);
        return;
    }

    text_addf(line, "from %s", scope);
    if (!isnan(summary->idle_power_w))
        text_addf(line, "; idle %s W", show_number(summary->idle_power_w).text);
    if (!summary->scope_did_work)
        text_add(line, "; no J/token, because that part did not do the work");
    free(scope);
}

static void add_known(struct text *line, struct shown figure, const char *words) {
    if (*figure.text)
        text_add_itemf(line, ", ", "%s %s", figure.text, words);
}

static void describe_cost(const struct summary *summary, struct text *line) {
    const struct bench *bench = summary->bench;
    add_known(line, bench_cell(summary, &bench->decode, "cost_per_million_tokens"), "for decode");
    add_known(line, bench_cell(summary, &bench->prefill, "cost_per_million_tokens"), "for prefill");
    if (line->length)
        text_addf(line, ", per million tokens at %g/kWh",
                  summary->recording->settings.price_per_kwh);
}

static void describe_accuracy(const struct summary *summary, struct text *line) {
    const struct tasks *tasks = summary->quality ? &summary->quality->tasks : NULL;
    if (!tasks || !tasks->were_planned)
        return;
    if (tasks->reason) {
        text_addf(line, "not measured, because %s", tasks->reason);
        return;
    }

    text_addf(line, "%.0f%% of %zu tasks (95%% interval %.0f to %.0f)", tasks->score.pct,
              tasks->score.scored, tasks->score.low_pct, tasks->score.high_pct);
    add_known(line, marked(summary, tasks->phase, true, show_joules(tasks->j_per_right_answer)),
              "per right answer");
}

static void describe_memory(const struct summary *summary, struct text *line) {
    const struct figures *total = &summary->total.figures;
    if (total->peak_gpu_memory_bytes > 0)
        add_known(line, show_bytes(total->peak_gpu_memory_bytes), "on the GPU");
    if (total->peak_rss_bytes > 0)
        add_known(line, show_bytes(total->peak_rss_bytes), "in RAM");
    text_add(line, line->length ? " at the peak" : "");

    const struct bandwidth *bandwidth = &summary->bench->diagnosis.bandwidth;
    if (bandwidth->used_bytes_per_s > 0)
        text_add_itemf(line, "; ", "decode reads %s GB/s",
                       show_number(bandwidth->used_bytes_per_s / 1e9).text);
    if (!isnan(bandwidth->used_pct))
        text_addf(line, " of a possible %s",
                  show_number(bandwidth->possible_bytes_per_s / 1e9).text);
}

static void describe_load(const struct summary *summary, struct text *line) {
    add_known(line, show_seconds(summary->bench->cold_load_s), "from storage");
    add_known(line, show_seconds(summary->bench->warm_load_s), "from the page cache");
}

static void describe_agreement(const struct summary *summary, struct text *line) {
    const struct quality *quality = summary->quality;
    if (!quality || !*quality->reference_id)
        return;

    const struct agreement *agreement = &quality->agreement;
    if (agreement->reason)
        text_addf(line, "not compared, because %s", agreement->reason);
    else if (quality->is_reference)
        text_addf(line, "recorded after %.0f prefixes, as a reference", agreement->prefixes);
    else
        text_addf(line,
                  "the top token of %s after %.1f%% of %.0f prefixes (%.1f to %.1f%%); "
                  "KL divergence %.2g over the likeliest tokens",
                  quality->reference ? path_basename(quality->reference) : "the reference",
                  agreement->top_token_pct, agreement->prefixes, agreement->top_token_low_pct,
                  agreement->top_token_high_pct, agreement->kl_divergence);
}

static void describe_drift(const struct summary *summary, struct text *line) {
    const struct bench *bench = summary->bench;
    if (bench->has_drifted)
        text_addf(line, "%s was %.0f%% %s when it was repeated at the end",
                  bench->prefill.phase->name, fabs(bench->drift_pct),
                  bench->drift_pct < 0 ? "slower" : "faster");
}

static void describe_dropped(const struct summary *summary, struct text *line) {
    const struct bench *bench = summary->bench;
    for (enum drop_reason reason = 0; reason < DROP_REASONS; reason++) {
        const char *explanation = NULL;
        size_t count = 0;
        for (size_t i = 0; i < bench->dropped.count; i++) {
            if (bench->dropped.items[i].reason != reason)
                continue;
            text_add_item(line, count++ ? ", " : "; ", bench->dropped.items[i].name);
            explanation = bench->dropped.items[i].explanation;
        }

        if (explanation)
            text_addf(line, " (%s%s)", count > 1 && reason != DROPPED_TIME ? "each because " : "",
                      explanation);
    }
}

static const struct fact DETAIL_FACTS[] = {
    {"Accuracy", describe_accuracy},

    {"Energy", describe_scope},       {"Cost", describe_cost},
    {"Memory", describe_memory},      {"Load", describe_load},
    {"Predicts", describe_agreement}, {"Drift", describe_drift},
    {"Left out", describe_dropped},   {0}};

static void add_note(struct notes *notes, const char *label, enum tone tone, const char *words) {
    struct text line = {0};
    text_add(&line, words ? words : "");
    notes_add(notes, label, tone, &line);
}

static void add_verdict(const struct diagnosis *diagnosis, struct notes *notes) {
    if (diagnosis->findings.count == 0)
        return;

    const struct finding *first = diagnosis->findings.items;
    add_note(notes, "Verdict", first->is_fault ? TONE_WARNING : TONE_PLAIN, first->verdict);
    add_note(notes, "Evidence", TONE_PLAIN, first->evidence);
    add_note(notes, "Try", TONE_PLAIN, first->advice);

    for (size_t i = 1; i < diagnosis->findings.count; i++) {
        struct text line = {0};
        text_addf(&line, "%s. %s", first[i].verdict, first[i].evidence);
        notes_add(notes, i == 1 ? "Also" : "", TONE_PLAIN, &line);
    }
}

struct answer answer_make(const struct summary *summary) {
    const struct bench *bench = summary->bench;
    struct answer answer = {
        model_name(summary), describe_weights(summary),
        .headlines = {speed_headline(summary, "Prefill", "in reading a prompt", &bench->prefill),
                      speed_headline(summary, "Decode", "in writing an answer", &bench->decode),
                      ttft_headline(summary), users_headline(summary)}};

    if (bench->depths.count > 1)
        answer.curves[answer.curve_count++] = (struct bench_curve){
            "Decode by depth", "tokens in the context", &bench->depths, .knee = NAN};
    if (bench->users.count > 1)
        answer.curves[answer.curve_count++] = (struct bench_curve){
            "Decode by users", "users at once", &bench->users, true, bench->knee_users, 2};

    facts_add(summary, SETUP_FACTS, &answer.setup);
    facts_add(summary, CURVE_FACTS, &answer.curve_notes);
    facts_add(summary, DETAIL_FACTS, &answer.details);
    if (bench_has_result(summary) || bench->diagnosis.findings.items[0].is_fault)
        add_verdict(&bench->diagnosis, &answer.verdict);
    return answer;
}

void answer_free(struct answer *answer) {
    free(answer->model);
    free(answer->weights);
    for (size_t i = 0; i < HEADLINE_COUNT; i++) {
        free(answer->headlines[i].energy.data);
        free(answer->headlines[i].detail.data);
    }

    notes_free(&answer->setup);
    notes_free(&answer->curve_notes);
    notes_free(&answer->details);
    notes_free(&answer->verdict);
}
