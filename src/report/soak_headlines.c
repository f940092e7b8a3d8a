// The first lines of a soak's report: how fast it was, how long users waited, and what that cost.
#include <math.h>
#include <stdlib.h>

#include "report/soak.h"

static struct shown show_ms(double ms) {
    return show_seconds(ms / 1e3);
}

static void describe_traffic(const struct summary *summary, struct text *line) {
    const struct soak *soak = summary->soak;
    const struct traffic *traffic = &soak->traffic;
    if (traffic->rate_per_s > 0)
        text_addf(line, "%g random arrivals a second", traffic->rate_per_s);
    else
        text_addf(line, "%.0f users at once", traffic->concurrency);

    if (traffic->turns > 1)
        text_addf(line, ", in conversations of %.0f turns", traffic->turns);
    if (soak->whole.count == 0)
        return;

    text_addf(line, "; %zu requests in %s", soak->whole.count,
              show_seconds(window_length_s(soak->whole.window)).text);
    if (soak->whole.failed)
        text_addf(line, ", of which %zu failed", soak->whole.failed);
    if (!isnan(soak->mean_prompt_tokens + soak->mean_output_tokens))
        text_addf(line, "; on average %.0f tokens in and %.0f out", soak->mean_prompt_tokens,
                  soak->mean_output_tokens);
}

// Adds nothing for an unknown figure.
static void add_figure(struct text *line, const char *mark, double value, const char *words) {
    if (!isnan(value))
        text_add_itemf(line, "; ", "%s%s %s", mark, show_number(value).text, words);
}

static const char *token_mark(const struct soak *soak) {
    return soak->tokens_are_inferred ? WARNINGS[WARNING_INFERRED].mark : "";
}

static void describe_speed(const struct summary *summary, struct text *line) {
    const struct soak *soak = summary->soak;
    add_figure(line, token_mark(soak), soak->whole.tokens_per_s, "tokens/s for all users");
    add_figure(line, token_mark(soak), soak->user_tokens_per_s, "tokens/s for each");
    if (!isnan(soak->user_tokens_per_s + soak->whole.decode_tokens_per_s))
        text_addf(line, ", or %s%s once the answer has begun", token_mark(soak),
                  show_number(soak->whole.decode_tokens_per_s).text);
    add_figure(line, "", soak->whole.requests_per_s, "requests/s");
}

static void add_median(struct text *line, const struct spread *ms, const char *words) {
    if (!isnan(ms->p50))
        text_add_itemf(line, " and ", "%s to %s", show_ms(ms->p50).text, words);
}

static void describe_wait(const struct summary *summary, struct text *line) {
    const struct soak *soak = summary->soak;
    add_median(line, &soak->ttft_ms, "the first token");
    add_median(line, &soak->whole.latency_ms, "the end");
    text_add(line, line->length ? ", at the median" : "");
    if (!isnan(soak->longest_pause_ms))
        text_add_itemf(line, "; ", "the longest pause in an answer was %s",
                       show_ms(soak->longest_pause_ms).text);
}

static void add_limit(struct text *limits, const char *name, int64_t limit_ns) {
    if (limit_ns)
        text_add_itemf(limits, ", ", "%s=%gms", name, (double)limit_ns / MS);
}

static void describe_goodput(const struct summary *summary, struct text *line) {
    const struct soak *soak = summary->soak;
    if (isnan(soak->slo_met_pct))
        return;

    struct text limits = {0};
    add_limit(&limits, "ttft", soak->traffic.slo.ttft_ns);
    add_limit(&limits, "itl", soak->traffic.slo.itl_ns);
    add_limit(&limits, "latency", soak->traffic.slo.latency_ns);
    add_figure(line, "", soak->goodput_per_s, "requests/s");
    // Rounding must not turn a miss into 100%.
    text_add_itemf(line, "; ", "%g%% of the requests met %s", floor(10 * soak->slo_met_pct) / 10,
                   limits.data);
    free(limits.data);
}

static void describe_cost(const struct summary *summary, struct text *line) {
    const struct soak *soak = summary->soak;
    if (isnan(soak->whole.j_per_token) || (!soak->is_load && isnan(soak->cost_per_million_tokens)))
        return;

    text_addf(line, "%s%s J per output token, at %s W", token_mark(soak),
              show_number(soak->whole.j_per_token).text, show_number(soak->whole.power_w).text);
    if (summary->scope_label)
        text_addf(line, " (%s)", summary->scope_label);
    if (!isnan(soak->cost_per_million_tokens))
        text_addf(line, "; a million cost %s at %g a kWh",
                  show_number(soak->cost_per_million_tokens).text,
                  summary->recording->settings.price_per_kwh);
}

static void add_marginal(struct text *line, const char *kind, double joules, double error_j) {
    if (!isnan(joules))
        text_add_itemf(line, "; ", "one more %s token adds %s ± %s", kind, show_joules(joules).text,
                       show_joules(error_j).text);
}

static void describe_marginal(const struct summary *summary, struct text *line) {
    const struct marginal *marginal = &summary->soak->marginal;
    if (isnan(summary->soak->whole.j_per_token))
        return;

    add_marginal(line, "input", marginal->input_j, marginal->input_error_j);
    add_marginal(line, "output", marginal->output_j, marginal->output_error_j);
    if (marginal->reason)
        text_add_itemf(line, "; ", "%s, because %s",
                       line->length ? "the other kind is unknown" : "unknown", marginal->reason);
}

static void describe_trend(const struct summary *summary, struct text *line) {
    text_add(line, summary->soak->sustained.sentence);
}

static void describe_engine(const struct summary *summary, struct text *line) {
    const struct soak *soak = summary->soak;
    const json_t *info = summary->recording->requests.info;
    const char *url = json_text_at(recording_soak_plan(summary->recording), "url");
    if (json_text_at(info, "model"))
        text_add(line, json_text_at(info, "model"));
    if (url)
        text_add_item(line, " at ", url);

    if (url && json_text_at(info, "server") && summary->timeline.engine) {
        text_add_item(line, "; ", summary->timeline.engine);
        if (summary->timeline.engine_version)
            text_add_item(line, " ", summary->timeline.engine_version);
    }

    if (url && json_text_at(info, "quantization"))
        text_add_item(line, "; ", json_text_at(info, "quantization"));
    if (url && !isnan(soak->context_tokens))
        text_addf(line, "; a context of %.0f tokens", soak->context_tokens);
    if (soak->restarts)
        text_add_itemf(line, "; ", "restarts: %zu", soak->restarts);

    // Under load, its own timings of one request include its work on the others.
    if (isnan(soak->server_decode_tokens_per_s) || soak->is_load)
        return;
    text_addf(line, "; by its own timings, %s tokens/s in decode",
              show_number(soak->server_decode_tokens_per_s).text);
    if (!isnan(soak->server_prefill_tokens_per_s))
        text_addf(line, " and %s in prefill", show_number(soak->server_prefill_tokens_per_s).text);
}

static void describe_idle(const struct summary *summary, struct text *line) {
    if (!isnan(summary->soak->idle_temperature_c))
        text_addf(line, "%.1f °C", summary->soak->idle_temperature_c);
}

void soak_write_headlines(const struct summary *summary, struct style style, struct text *out) {
    bool is_load = summary->soak->is_load;
    bool has_trend = style.dialect != DIALECT_HTML; // the page opens with it

    const struct {
        const char *label;
        void (*describe)(const struct summary *summary, struct text *line);
        bool is_shown;
    } lines[] = {// A load has its trend further down.
                 {"Load", describe_traffic, is_load},
                 {"Speed", describe_speed, is_load},
                 {"Speed", describe_trend, !is_load && has_trend},
                 {"Wait", describe_wait, is_load},
                 {"Goodput", describe_goodput, true},
                 {"Cost", describe_cost, true},
                 {"Marginal", describe_marginal, is_load},
                 {"Trend", describe_trend, is_load && has_trend},
                 {"Engine", describe_engine, true},
                 {"Idle", describe_idle, true}};

    struct text line = {0};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        text_clear(&line);
        if (lines[i].is_shown)
            lines[i].describe(summary, &line);
        if (line.length)
            style_paragraph(out, style, BOLD, lines[i].label, SOAK_LABEL_WIDTH, line.data);
    }
    free(line.data);
}
