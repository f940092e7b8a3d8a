// The figures on top of the page.
#include <math.h>
#include <stdlib.h>

#include "report/facts.h"
#include "report/html/html.h"

enum { MOST_PHASE_CARDS = 8 };

static void begin_card(const char *title, struct text *out) {
    markup_addf(out, "<div class=\"card\"><h3>%s</h3>", title);
}

// A card stands alone, so each of its figures carries every mark that applies.
static void write_figure(const struct summary *summary, const struct phase *phase, bool is_energy,
                         const char *figure, const char *unit, const char *margin,
                         struct text *out) {
    text_add(out, "<p><b>");
    for (enum warning_kind caveat = 0; caveat < CAVEAT_COUNT; caveat++)
        if (caveat_marks(summary, phase, caveat, is_energy))
            page_add_figure(out, WARNINGS[caveat].mark);
    markup_addf(out, "%s</b> %s <span class=\"dim\">%s</span></p>", figure, unit, margin);
}

static void write_speed_card(const struct summary *summary, const char *title,
                             const struct phase *phase, const char *scope, struct text *out) {
    const struct figures *figures = &phase->figures;
    bool has_energy = !isnan(figures->j_per_token);
    if (isnan(figures->tokens_per_s))
        return;

    begin_card(title, out);
    write_figure(summary, phase, false, show_number(figures->tokens_per_s).text, "tokens/s",
                 table_cell(summary, phase, "tokens_per_s_stddev").text, out);
    if (has_energy) {
        write_figure(summary, phase, true, show_number(figures->j_per_token).text, "J/token",
                     table_cell(summary, phase, "energy_error_j").text, out);
        markup_addf(out, "<small>%s</small>", scope);
    }

    markup_addf(out, "<small class=\"mark\">%s</small></div>\n",
                caveats_of(summary, phase, has_energy).text);
}

// A load's speeds are over the wall time, so they are not those of any phase. They take the caveats
// of its requests.
static void write_load_cards(const struct summary *summary, const char *scope, struct text *out) {
    struct phase phase = summary->total;
    for (size_t i = 0; i < summary->phases.count; i++)
        if (summary->phases.items[i].role == ROLE_REQUEST)
            phase = summary->phases.items[i];

    phase.figures.tokens_per_s = summary->soak->whole.tokens_per_s;
    phase.figures.j_per_token = summary->soak->whole.j_per_token;
    phase.figures.tokens_per_s_stddev = phase.figures.energy_error_j = NAN;
    write_speed_card(summary, "All users", &phase, scope, out);

    phase.figures.tokens_per_s = summary->soak->user_tokens_per_s;
    phase.figures.j_per_token = NAN;
    write_speed_card(summary, "Each user", &phase, scope, out);
}

// A soak's decode speed is what people quote, so it goes before the soak's own cards.
static void write_phase_cards(const struct summary *summary, bool is_before_soak, const char *scope,
                              struct text *out) {
    size_t count = 0;
    for (size_t i = 0; i < summary->phases.count && count < MOST_PHASE_CARDS; i++) {
        const struct phase *phase = &summary->phases.items[i];
        if (isnan(phase->figures.tokens_per_s))
            continue;

        count++;
        if (is_before_soak == (summary->soak && phase->role == ROLE_OUTPUT))
            write_speed_card(summary, phase->name, phase, scope, out);
    }

    if (count == 0 && !is_before_soak)
        write_speed_card(summary, "whole command", &summary->total, scope, out);
}

static void write_energy_card(const struct summary *summary, const char *scope, struct text *out) {
    const struct figures *total = &summary->total.figures;
    begin_card("Energy", out);
    if (isnan(total->energy_j)) {
        text_add(out, "<p class=\"dim\">not measured</p></div>\n");
        return;
    }

    char *margin = string_format("± %s", show_joules(total->energy_error_j).text);
    write_figure(summary, &summary->total, true, show_joules(total->energy_j).text, "", margin,
                 out);
    markup_addf(out, "<small>%s</small><small>%s W on average", scope,
                show_number(total->power_w).text);
    if (!isnan(summary->idle_power_w))
        markup_addf(out, ", %s W idle", show_number(summary->idle_power_w).text);
    text_add(out, "</small></div>\n");
    free(margin);
}

static void write_total_cards(const struct summary *summary, const char *scope, struct text *out) {
    static const struct {
        const char *title, *key, *unit;
    } cards[] = {{"Time", "duration_s"},
                 {"Hottest", "peak_temperature_c", "°C"},
                 {"Peak memory", "peak_rss_bytes"},
                 {"Peak GPU memory", "peak_gpu_memory_bytes"}};

    write_energy_card(summary, scope, out);
    for (size_t i = 0; i < COUNT_OF(cards); i++) {
        struct shown cell = table_cell(summary, &summary->total, cards[i].key);
        if (!*cell.text)
            continue;
        markup_addf(out, "<div class=\"card\"><h3>%s</h3><p><b>", cards[i].title);
        page_add_figure(out, cell.text);
        markup_addf(out, "</b> %s</p></div>\n", cards[i].unit);
    }
}

static void write_sustained_card(const struct soak *soak, struct text *out) {
    const struct sustained *sustained = &soak->sustained;
    if (sustained->trend < TREND_FELL)
        return;
    markup_addf(out, "<div class=\"card\"><h3>Sustained, %s</h3><p><b>",
                sustained->is_per_answer ? "one answer" : "whole requests");
    page_add_figure(out, soak->tokens_are_inferred ? WARNINGS[WARNING_INFERRED].mark : "");
    markup_addf(out, "%s</b> %s</p><small>%s%.0f%% from %s at first</small></div>\n",
                show_number(sustained->speed).text, sustained->unit,
                sustained->change_pct > 0 ? "+" : "", sustained->change_pct,
                show_number(sustained->first_speed).text);
}

static void write_spread_card(const char *title, const struct spread *ms, struct text *out) {
    if (!isnan(ms->p50))
        markup_addf(out,
                    "<div class=\"card\"><h3>%s</h3><p><b>%s</b> median</p>"
                    "<small>p95 %s, p99 %s</small></div>\n",
                    title, show_seconds(ms->p50 / 1e3).text, show_seconds(ms->p95 / 1e3).text,
                    show_seconds(ms->p99 / 1e3).text);
}

static void write_soak_cards(const struct soak *soak, struct text *out) {
    bool has_targets = soak->accuracy.right.scored;
    const struct score *score = has_targets ? &soak->accuracy.right : &soak->accuracy.action;
    write_sustained_card(soak, out);
    write_spread_card("Latency", &soak->whole.latency_ms, out);
    write_spread_card("First token", &soak->ttft_ms, out);

    if (score->scored)
        markup_addf(out,
                    "<div class=\"card\"><h3>Accuracy</h3><p><b>%.1f%%</b> %s</p>"
                    "<small>of %zu; 95%% interval %.0f to %.0f</small></div>\n",
                    score->pct, has_targets ? "right" : "action", score->scored, score->low_pct,
                    score->high_pct);
}

// Takes the cards, and writes no row without any.
static void write_row(struct text *cards, struct text *out) {
    if (cards->length)
        text_addf(out, "<div class=\"cards\">\n%s</div>\n", cards->data);
    free(text_take(cards));
}

void html_write_headline(const struct summary *summary, struct text *out) {
    char *scope = scope_name(summary);
    struct text cards = {0};
    const struct soak *soak = summary->soak;
    if (soak) {
        markup_addf(out, "<p class=\"sentence\">%s.</p>\n", soak->sustained.sentence);
        if (soak->is_load)
            write_load_cards(summary, scope, &cards);
        write_phase_cards(summary, true, scope, &cards);
        write_soak_cards(soak, &cards);
    }

    if (!soak || !soak->is_load)
        write_phase_cards(summary, false, scope, &cards);
    write_row(&cards, out);
    write_total_cards(summary, scope, &cards);
    write_row(&cards, out);
    free(scope);
}
