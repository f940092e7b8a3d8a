// Chrome's trace event JSON, which ui.perfetto.dev opens. An event is written as soon as it is
// made, because a day of readings would not fit in memory as a tree.
#include <math.h>
#include <stdlib.h>

#include "analysis/energy/phase_energy.h"
#include "engines/requests.h"
#include "report/cells.h"
#include "report/report.h"
#include "report/setup.h"

// Slices of one track must not overlap, so each lane of requests has its own.
enum track { TRACK_COMMAND = 1, TRACK_PHASES, TRACK_REQUESTS };

// Takes over the value.
static void add_json(struct text *out, json_t *value) {
    char *dump = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
    text_add(out, dump ? dump : "null");
    free(dump);
    json_decref(value);
}

static void add_us(struct text *out, const char *key, int64_t ns) {
    text_addf(out, ",\"%s\":%.3f", key, (double)ns / US);
}

static void write_track_name(size_t track, const char *name, struct text *out) {
    text_addf(out,
              ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%zu,\"name\":\"thread_name\",\"args\":", track);
    add_json(out, json_pack("{s:o}", "name", json_of_text(name)));
    text_add(out, "}");
}

// Takes over `arguments`.
static void write_slice(size_t track, const char *name, struct window window, json_t *arguments,
                        struct text *out) {
    text_addf(out, ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%zu,\"name\":", track);
    add_json(out, json_of_text(name));
    add_us(out, "ts", window.from_ns);
    add_us(out, "dur", window.to_ns - window.from_ns);
    text_add(out, ",\"args\":");
    add_json(out, arguments);
    text_add(out, "}");
}

static void put_known(json_t *json, const char *key, double value) {
    if (isfinite(value))
        json_put_number(json, key, value);
}

static void write_phase(const struct summary *summary, const struct phase *phase, size_t track,
                        struct text *out) {
    char *scope = scope_name(summary);
    struct shown caveats = caveats_of(summary, phase, true);
    for (size_t i = 0; i < phase->spans.count; i++) {
        const struct span *span = &phase->spans.items[i];
        if (!span->is_placed)
            continue;

        double energy_j = span_energy_j(summary, phase, span);
        json_t *arguments = json_object();
        put_known(arguments, "tokens", span->tokens);
        if (!isnan(phase->figures.tokens_per_s)) // or it is withheld
            put_known(arguments, "tokens_per_s", span->tokens / span->duration_s);
        put_known(arguments, "energy_j", energy_j);

        if (!isnan(energy_j))
            json_put_text(arguments, "energy_scope", scope);
        if (*caveats.text)
            json_put_text(arguments, "caveats", caveats.text);
        write_slice(track, phase->name, span->window, arguments, out);
    }
    free(scope);
}

static json_t *request_arguments(const struct summary *summary, const struct request *request) {
    const struct prompt *prompt = &summary->recording->requests.prompts.items[request->prompt];
    json_t *arguments = json_object();
    if (!request->is_generated) {
        json_put_text(arguments, "set", prompt->set);
        put_known(arguments, "line", (double)prompt->line);
    }

    put_known(arguments, "pass", (double)request->pass);
    if (request->turn) {
        put_known(arguments, "conversation", request->conversation);
        put_known(arguments, "turn", request->turn);
    }

    put_known(arguments, "prompt_tokens", request_prompt_length(request));
    put_known(arguments, "tokens", isnan(request->tokens) ? NAN : request_tokens(request));
    put_known(arguments, "chunks", request->chunks);
    if (summary->soak)
        put_known(arguments, "ttft_ms", soak_ttft_ms(summary->soak, request));
    if (request->error)
        json_put_text(arguments, "error", request->error);
    return arguments;
}

static const char *request_name(const struct request *request) {
    if (request->error)
        return request->was_cut_off ? "unfinished request" : "failed request";
    return request->pass ? "request" : "warm-up request";
}

static void write_requests(const struct summary *summary, struct text *out) {
    const struct requests *requests = &summary->recording->requests;
    bool has_lanes = requests->lanes.count > 1;
    for (size_t lane = 0; lane < requests->lanes.count; lane++) {
        char *name =
            has_lanes ? string_format("requests, lane %zu", lane + 1) : string_copy("requests");
        write_track_name(TRACK_REQUESTS + lane, name, out);
        free(name);
    }

    for (size_t i = 0; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        size_t track = TRACK_REQUESTS + request->lane;
        write_slice(track, request_name(request),
                    (struct window){request->sent_ns, request->done_ns},
                    request_arguments(summary, request), out);
        if (has_lanes && request->first_token_ns)
            write_slice(track, "waiting for the first token",
                        (struct window){request->sent_ns, request->first_token_ns}, json_object(),
                        out);
    }
}

static void write_warnings(const struct summary *summary, struct text *out) {
    struct text body = {0};
    const struct warning *warning;
    for (size_t next = 0; (warning = warnings_next(&summary->warnings, &next, &body));) {
        text_addf(out,
                  ",\n{\"ph\":\"i\",\"s\":\"p\",\"pid\":1,\"tid\":%d,\"name\":", TRACK_COMMAND);
        add_json(out, json_of_text(WARNINGS[warning->kind].code));
        add_us(out, "ts", summary->window.from_ns);
        text_add(out, ",\"args\":");
        add_json(out, json_pack("{s:o}", "warning", json_of_text(body.data)));
        text_add(out, "}");
    }
    free(body.data);
}

// A counter keeps its value until its next event, so only changes and the last reading are written.
// A mean's event goes at the start of its interval; `first_from_ns` is NULL for other readings.
static void write_counter(const struct rails *rails, const struct series *series,
                          const int64_t *first_from_ns, struct text *out) {
    struct text head = {0};
    text_add(&head, ",\n{\"ph\":\"C\",\"pid\":1,\"name\":");
    add_json(&head, json_of_text(series->channel->name));

    int64_t from_ns = first_from_ns ? *first_from_ns : 0;
    for (size_t row = 0; row < series->count; row++) {
        double value = series_at(series, row);
        if (isfinite(rails_believe(rails, series->channel, value)) &&
            (row == 0 || row + 1 == series->count || value != series_at(series, row - 1))) {
            text_add(out, head.data);
            add_us(out, "ts", first_from_ns ? from_ns : series->t_ns[row]);
            text_addf(out, ",\"args\":{\"value\":%.12g}}", value);
        }
        from_ns = first_from_ns ? 2 * series->t_ns[row] - from_ns : 0;
    }
    free(head.data);
}

// An energy counter wraps, so its mean power stands for it.
static void write_counters(const struct summary *summary, struct text *out) {
    struct series series;
    for (size_t i = 0; recording_series_at(&summary->derived, i, &series); i++) {
        for (size_t rail = 0; rail < summary->rails.count; rail++) {
            struct window extent = curve_extent(&summary->rails.items[rail].curve);
            if (string_equal(summary->rails.items[rail].name, series.table->name))
                write_counter(&summary->rails, &series, &extent.from_ns, out);
        }
    }

    for (size_t i = 0; recording_series_at(summary->recording, i, &series); i++)
        if (series.channel->kind != CHANNEL_COUNTER || !series.channel->rail)
            write_counter(&summary->rails, &series, NULL, out);
}

static void write_perfetto(const struct summary *summary, struct style style, struct text *out) {
    (void)style;
    char *title = setup_title(summary);
    text_add(out, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":1,\"name\":"
                  "\"process_name\",\"args\":");
    add_json(out, json_pack("{s:o}", "name", json_of_text(title)));
    text_add(out, "}");
    write_track_name(TRACK_COMMAND, "command", out);
    write_phase(summary, &summary->total, TRACK_COMMAND, out);
    write_track_name(TRACK_PHASES, "phases", out);

    for (size_t i = 0; i < summary->phases.count; i++)
        write_phase(summary, &summary->phases.items[i], TRACK_PHASES, out);
    write_requests(summary, out);
    write_warnings(summary, out);
    write_counters(summary, out);
    text_add(out, "\n]}\n");
    free(title);
}

const struct report_format format_perfetto = {"perfetto", write_perfetto};
