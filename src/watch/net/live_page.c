// The live page. It is whole without its script, which only fetches it again.
#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "draw/page.h"
#include "report/watch/watch.h"
#include "watch/net/content.h"

static const char CSS[] = {
#include "live_page.css.inc"
};

static const char SCRIPT[] = {
#include "live_page.js.inc"
};

static const struct {
    const char *look, *words;
} STATES[] = {
    [WATCH_UNKNOWN] = {"plain", "Activity unknown"},
    [WATCH_UNLOADED] = {"plain", "No model loaded"},
    [WATCH_IDLE] = {"c0", "Idle"},
    [WATCH_BUSY] = {"c2", "Busy"},
};

char *content_scope(const struct live_snapshot *now) {
    struct text scope = {0};
    for (size_t i = 0; i < now->rails.count; i++)
        text_add_item(&scope, " + ", now->rails.items[i].name);
    return text_take(&scope);
}

static void write_heading(const struct live_snapshot *now, const char *title, struct text *out) {
    markup_addf(out, "<h1>%s</h1>\n<p class=\"lead\"><span class=\"state\"><i class=\"%s\"></i>%s",
                title, STATES[now->state].look, STATES[now->state].words);
    if (now->requests > 0)
        markup_addf(out, " with %g request%s", now->requests, now->requests > 1 ? "s" : "");
    text_add(out, "</span>");

    for (size_t i = 0; i < now->models.count; i++)
        markup_addf(out, " · %s", now->models.items[i]);
    text_add(out, "</p>\n");
}

// A card has a figure, and lines of small print. Those whose value is unknown are left out.
static void begin_card(const char *title, const char *bound, struct shown figure, const char *unit,
                       struct text *out) {
    markup_addf(out, "<div class=\"card\"><h3>%s</h3>", title);
    if (*figure.text)
        markup_addf(out, "<p>%s<b>%s</b> %s</p>", bound, figure.text, unit);
    else
        text_add(out, "<p class=\"dim\"><b>–</b></p>");
}

static void add_detail(struct shown value, const char *words, struct text *out) {
    if (*value.text)
        markup_addf(out, "<small>%s %s</small>", value.text, words);
}

static void end_card(struct text *out) {
    text_add(out, "</div>\n");
}

static void write_now(const struct live_snapshot *now, struct text *out) {
    text_add(out, "<div class=\"cards\">\n");
    begin_card("Speed", "", show_number(now->tokens_per_s), "tokens/s", out);
    add_detail(show_number(now->j_per_token), "J/token", out);
    if (isnan(now->tokens_per_s))
        markup_addf(out, "<small>%s</small>",
                    isnan(now->since_start.tokens) ? "tokens are not counted" : "not yet counted");
    end_card(out);

    char *scope = content_scope(now);
    begin_card("Power", "", show_number(now->power_w), "W", out);
    markup_addf(out, "<small>%s</small>", *scope ? scope : "not measured");
    end_card(out);
    free(scope);

    begin_card("Temperature", "", show_number(now->gauges[TALLY_TEMPERATURE_C]), "°C", out);
    add_detail(show_number(now->gauges[TALLY_CPU_MHZ]), "MHz on the CPU", out);
    add_detail(show_number(now->gauges[TALLY_GPU_MHZ]), "MHz on the GPU", out);
    for (size_t i = 0; i < now->limits.count; i++)
        markup_addf(out, "<small class=\"mark\">%s</small>", now->limits.items[i]);
    end_card(out);

    begin_card("Server's memory", "", show_bytes(now->gauges[TALLY_MEMORY_BYTES]), "", out);
    add_detail(show_bytes(now->gauges[TALLY_GPU_MEMORY_BYTES]), "on the GPU", out);
    end_card(out);
    text_add(out, "</div>\n");
}

static void write_today(const struct watch_figures *today, struct text *out) {
    const char *energy_bound = today->may_lack_energy ? "at least " : "";
    text_add(out, "<h2>Today</h2>\n<div class=\"cards\">\n");
    begin_card("Tokens", today->may_lack_tokens ? "at least " : "", watch_show_count(today->tokens),
               "", out);
    add_detail(watch_show_count(today->prompt_tokens), "in prompts", out);
    add_detail(show_seconds(today->busy_s), "busy", out);
    end_card(out);

    begin_card("Energy", energy_bound, watch_show_kwh(today->energy_j), "kWh", out);
    if (!isnan(today->idle_share_pct))
        markup_addf(out, "<small>%.0f%% of it idle</small>", today->idle_share_pct);
    end_card(out);

    begin_card("Energy of a token", today->may_lack_tokens ? "at most " : "",
               show_number(today->j_per_token), "J", out);
    add_detail(show_number(today->busy_j_per_token), "J while busy", out);
    end_card(out);

    if (!isnan(today->cost)) {
        begin_card("Cost", energy_bound, watch_show_cost(today->cost), "", out);
        add_detail(watch_show_cost(today->busy_cost), "while busy", out);
        add_detail(watch_show_cost(today->idle_cost), "while idle", out);
        end_card(out);
    }
    text_add(out, "</div>\n");
}

static void write_warnings(const struct live_snapshot *now, const struct relay_counts *relayed,
                           struct text *out) {
    text_add(out, "<ul class=\"warnings\"><li id=\"away\" hidden><b>No answer</b> The watch does "
                  "not answer, so these figures are old.</li>");
    if (!now->is_saving)
        text_add(out, "<li><b>Not saved</b> The recording cannot be written.</li>");
    if (relayed && relayed->requests[OUTCOME_UNREAD] > 0 && now->today.may_lack_tokens)
        markup_addf(out,
                    "<li><b>Unread replies</b> No count of tokens came with %.0f of the replies "
                    "since the watch began. A client may have left early, or asked for a stream "
                    "without its usage.</li>",
                    relayed->requests[OUTCOME_UNREAD]);
    text_add(out, "</ul>\n");
}

void live_page_write(const struct live_snapshot *now, const struct watch_summary *summary,
                     const struct relay_counts *relayed, struct text *out) {
    char *title = string_format("Watching %s", now->server ? now->server : "this machine");
    page_begin_served(out, title, CSS);
    write_heading(now, title, out);
    write_warnings(now, relayed, out);
    write_now(now, out);
    write_today(&now->today, out);

    watch_write_charts("The last minutes", &summary->seconds, out);
    if (summary->minutes.count > 5)
        watch_write_charts("The last 24 hours", &summary->minutes, out);
    watch_write_days(summary, out);
    page_end(out, SCRIPT);
    free(title);
}
