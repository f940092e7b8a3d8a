#include "recorder/line_log.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/parse.h"
#include "base/unicode.h"
#include "base/units.h"
#include "recording/format.h"
#include "recording/mark.h"

// Ordinary lines become events only within this budget, so that a flood of output costs neither
// the run nor its analysis. The logs hold every byte regardless.
static const double BUDGET_BYTES = 512 * KIB, BUDGET_BYTES_PER_S = 4 * KIB;
enum { EVENT_OVERHEAD_BYTES = 64, ORDINARY_LINE_BYTES = 4096 };

static const char *stream_name(const struct line_log *log) {
    return log->stream == STREAM_STDOUT ? "stdout" : "stderr";
}

static void note_skipped(struct line_log *log) {
    if (log->skipped_bytes)
        writer_add_event(log->sinks.writer, log->t_ns, "skipped",
                         json_pack("{s:s,s:I}", "stream", stream_name(log), "bytes",
                                   (json_int_t)log->skipped_bytes));
    log->skipped_bytes = 0;
}

static void add_event(struct line_log *log, const char *type, const char *bytes, size_t length) {
    note_skipped(log);
    char *text = unicode_repair(bytes, length);
    json_t *fields = json_pack("{s:s,s:s}", "stream", stream_name(log), "text", text);
    if (log->is_late)
        json_put(fields, "late", json_true());
    writer_add_event(log->sinks.writer, log->matched_ns ? log->matched_ns : log->t_ns, type,
                     fields);
    free(text);
}

// Marks and engines' lines have no budget, so one limit keeps a flood of them from filling memory.
static void add_needed(struct line_log *log, const char *type, const struct text *line) {
    log->needed_bytes += line->length;
    log->needed_lines++;
    log->is_over_limit = log->needed_lines > MOST_MARKS || log->needed_bytes > MOST_MARK_MIB << 20;

    if (log->is_over_limit)
        writer_add_event(log->sinks.writer, log->t_ns, "over_limit", NULL);
    else
        add_event(log, type, line->data, line->length);
}

static void announce(struct line_log *log, const struct line_verdict *verdict) {
    if (verdict->is_edge && log->edge_ns != log->t_ns) { // lines that came together share a reading
        log->edge_ns = log->t_ns;
        sampler_edge(log->sinks.sampler);
    }
    if (verdict->names_phase)
        console_set_phase(log->sinks.console, verdict->phase);
}

static const char *plain_text(struct line_log *log, const struct text *line) {
    text_clear(&log->plain);
    text_add(&log->plain, line->data);
    ansi_strip(log->plain.data);
    return log->plain.data;
}

// True for a mark.
static bool judge(struct line_log *log, const char *line, struct line_verdict *verdict) {
    struct mark mark;
    if (!mark_parse(line, &mark)) {
        const struct line_rules *rules = log->sinks.rules;
        rules->judge(rules->context, log->stream, line, verdict);
        return false;
    }

    verdict->is_needed = true;
    verdict->is_edge = verdict->is_hidden = verdict->names_phase = mark.verb != MARK_UNKNOWN;
    snprintf(verdict->phase, sizeof verdict->phase, "%.60s",
             mark.verb == MARK_BEGIN ? mark.name : "");
    return verdict->is_edge;
}

static struct line_verdict match(struct line_log *log, const char *line) {
    struct line_verdict verdict = {0};
    if (!string_starts(line, MARK_PREFIX))
        log->sinks.rules->match(log->sinks.rules->context, line, &verdict);
    announce(log, &verdict);
    return verdict;
}

static bool on_line(void *context, const struct text *line) {
    struct line_log *log = context;
    struct line_verdict verdict = {0};
    const char *plain = plain_text(log, line);
    bool is_mark = judge(log, plain, &verdict);
    if (log->is_over_limit)
        return verdict.is_hidden;

    if (log->matches)
        verdict.is_needed |= match(log, plain).is_needed;
    else
        announce(log, &verdict);
    if (log->matcher)
        return verdict.is_hidden;

    size_t length = line->length < ORDINARY_LINE_BYTES ? line->length : ORDINARY_LINE_BYTES;
    if (verdict.is_needed) {
        add_needed(log, is_mark ? "mark" : "line", line);
    } else if (log->budget_bytes > 0) {
        log->budget_bytes -= (double)length + EVENT_OVERHEAD_BYTES;
        add_event(log, "line", line->data, length);
    } else {
        log->skipped_bytes += line->length + 1;
    }

    log->matched_ns = 0;
    return verdict.is_hidden;
}

static void init(struct line_log *log, const struct line_sinks *sinks, enum stream_id stream) {
    *log = (struct line_log){
        .sinks = *sinks,
        .stream = stream,
        .filter = {.hidden_prefixes = &log->hidden_prefixes, .on_line = on_line, .context = log},
        .budget_bytes = BUDGET_BYTES,
        .can_skim = true};
    strings_add(&log->hidden_prefixes, MARK_PREFIX);

    if (stream == STREAM_STDERR)
        strings_add_all(&log->hidden_prefixes, &sinks->rules->hidden_prefixes);
    keywords_add(&log->keywords, &log->hidden_prefixes);
    keywords_add(&log->keywords, &sinks->rules->keywords);
}

static void feed_matcher(void *context, int64_t t_ns, bool is_late, const char *bytes,
                         size_t length) {
    struct line_log *log = context;
    if (log->is_over_limit)
        return;

    if (bytes) {
        line_log_feed(log, t_ns, is_late, bytes, length);
        text_clear(&log->filter.shown);
    } else {
        log->is_over_limit = true;
        writer_add_event(log->sinks.writer, t_ns, "over_limit", NULL);
    }
}

bool line_log_init(struct line_log *log, const struct line_sinks *sinks, enum stream_id stream) {
    init(log, sinks, stream);
    if (!sinks->rules->match)
        return true;

    struct line_log *matcher = log->matcher = alloc_bytes(sizeof *matcher);
    init(matcher, sinks, stream);
    matcher->matches = true;
    matcher->can_skim = !strings_contain(&sinks->rules->literals, "");
    if (matcher->can_skim)
        keywords_add(&matcher->keywords, &sinks->rules->literals);

    log->queue = line_queue_start(feed_matcher, matcher);
    return log->queue != NULL;
}

// In a flood, the whole lines in the middle of a chunk are searched at once, not one by one.
static size_t skim(struct line_log *log, const char *bytes, size_t length) {
    const char *first_lf = memchr(bytes, '\n', length);
    if (!first_lf)
        return 0;
    size_t start = (size_t)(first_lf + 1 - bytes), end = length;
    while (bytes[end - 1] != '\n')
        end--;
    filter_feed(&log->filter, bytes, start);

    // A colour code may lie within a pattern's literal.
    bool has_colours = log->matches && memchr(bytes + start, '\x1b', end - start);
    if (has_colours || keywords_found_in(&log->keywords, bytes + start, end - start))
        return start;
    filter_skip(&log->filter, bytes + start, end - start);
    log->skipped_bytes += end - start;
    return end;
}

// "Answer: " starts its phase when it is printed, not when the answer after it ends the line.
static void judge_unfinished(struct line_log *log) {
    const struct text *line = &log->filter.line;
    if (!log->matched_ns && log->filter.is_passing && line->length <= ORDINARY_LINE_BYTES &&
        match(log, plain_text(log, line)).names_phase)
        log->matched_ns = log->t_ns;
}

void line_log_feed(struct line_log *log, int64_t t_ns, bool is_late, const char *bytes,
                   size_t length) {
    if (log->queue)
        line_queue_add(log->queue, t_ns, is_late, bytes, length);

    log->budget_bytes =
        fmin(BUDGET_BYTES, log->budget_bytes + seconds_of(t_ns - log->t_ns) * BUDGET_BYTES_PER_S);

    // A whole stdio buffer after a silence was filled during that silence.
    log->is_late =
        is_late || (log->stream == STREAM_STDOUT && length >= 4096 && t_ns - log->t_ns > LATE_NS);
    log->t_ns = t_ns;

    bool is_flood = log->matcher || log->budget_bytes < (double)length;
    size_t done = is_flood && log->can_skim ? skim(log, bytes, length) : 0;
    filter_feed(&log->filter, bytes + done, length - done);
    if (log->matches)
        judge_unfinished(log);
}

void line_log_stop_matching(struct line_log *log) {
    if (log->queue)
        line_queue_finish(log->queue);
    log->queue = NULL;
}

void line_log_finish(struct line_log *log) {
    line_log_stop_matching(log);
    filter_finish(&log->filter);
    if (log->matcher)
        filter_finish(&log->matcher->filter);
    note_skipped(log->matcher ? log->matcher : log);
}

static void release(struct line_log *log) {
    filter_free(&log->filter);
    strings_free(&log->hidden_prefixes);
    keywords_free(&log->keywords);
    free(log->plain.data);
}

void line_log_free(struct line_log *log) {
    line_log_stop_matching(log);
    if (log->matcher)
        release(log->matcher);
    free(log->matcher);
    release(log);
}
