// Phases from marks, and from lines that the user's patterns turn into marks.
#include "engines/marks.h"

#include <math.h>
#include <string.h>

#include "engines/patterns.h"
#include "recording/format.h"

struct reading {
    const struct recording *recording;
    struct timeline *timeline;
    bool is_open; // the timeline's last span
    bool has_counted;
};

// The only place where a name tells a role: these are the names that the manual gives a meaning.
static enum phase_role role_of_name(const char *name) {
    static const struct {
        const char *name;
        enum phase_role role;
    } documented[] = {{"load", ROLE_LOAD},
                      {"warmup", ROLE_WARMUP},
                      {"prefill", ROLE_INPUT},
                      {"decode", ROLE_OUTPUT},
                      {"other", ROLE_OTHER}};

    for (size_t i = 0; i < COUNT_OF(documented); i++)
        if (string_equal(name, documented[i].name))
            return documented[i].role;
    return ROLE_CUSTOM;
}

// ROLE_OTHER, which no mark may state, if it states none that is known.
static enum phase_role stated_role(const struct mark *mark) {
    enum phase_role role = ROLE_CUSTOM;
    while (role < ROLE_OTHER && !string_equal(mark->role, role_name(role)))
        role++;
    return role;
}

enum phase_role mark_role(const struct mark *mark) {
    return stated_role(mark) == ROLE_OTHER ? role_of_name(mark->name) : stated_role(mark);
}

const char *mark_phase_name(const char *name) {
    return string_equal(name, "total") ? USERS_TOTAL_NAME : name;
}

static struct span *last_span(const struct reading *reading) {
    return reading->timeline->spans.count ? ARRAY_LAST(&reading->timeline->spans) : NULL;
}

static void warn_late(struct timeline *timeline, const struct span *span) {
    warn(timeline->warnings, WARNING_INFERRED, span->phase,
         "Its lines arrived late, so its length may be far off. They were held in a buffer or "
         "behind a slow reader, or infermeter was stopped. Print marks on stderr, or flush after "
         "each.");
}

static void end_span(struct reading *reading, int64_t t_ns) {
    struct span *span = last_span(reading);
    if (span && reading->is_open) {
        span->window.to_ns = max_ns(t_ns, span->window.from_ns);
        span->duration_s = window_length_s(span->window);
        if (span->duration_s == 0 && span->tokens > 0) // both lines came in one piece
            warn_late(reading->timeline, span);
    }
    reading->is_open = false;
}

static void begin_span(struct reading *reading, const char *phase, int64_t t_ns, double tokens) {
    end_span(reading, t_ns);
    timeline_place(reading->timeline, mark_phase_name(phase), role_of_name(phase),
                   (struct window){t_ns, t_ns}, tokens);
    reading->is_open = true;
}

// Returns what is wrong with the mark, or NULL.
static const char *take_mark(struct reading *reading, const struct mark *mark, int64_t t_ns) {
    if (mark->verb == MARK_UNKNOWN)
        return mark->problem;

    if (mark->verb == MARK_BEGIN && *mark->name) {
        begin_span(reading, mark->name, t_ns, mark->tokens);
    } else if (mark->verb == MARK_END && reading->is_open) {
        if (!isnan(mark->tokens))
            last_span(reading)->tokens = mark->tokens;
        end_span(reading, t_ns);
    } else {
        end_span(reading, t_ns);
        bool loses_count = mark->verb == MARK_END && !isnan(mark->tokens);
        return loses_count ? "no phase was open to take its tokens" : mark->problem;
    }

    // A mark that counts tokens in `other` means a phase of the user's own.
    struct span *span = last_span(reading);
    if (span->role == ROLE_OTHER && !isnan(span->tokens))
        span->role = ROLE_CUSTOM;

    if (stated_role(mark) != ROLE_OTHER)
        span->role = stated_role(mark);
    else if (*mark->role)
        return "role= takes load, warmup, input, output, request, overhead or custom";
    return mark->problem;
}

static void add_count(struct reading *reading, double tokens) {
    struct span *span = last_span(reading);
    // A count often comes in a summary line after its phase, so a closed span takes it too.
    if (span && span > reading->timeline->spans.items && span->role == ROLE_OTHER)
        span--;
    double *sum = span ? &span->tokens : &reading->timeline->generated_tokens;
    *sum = fmax(0, *sum) + tokens;
    reading->has_counted = true;
}

static void take_text(struct reading *reading, const struct patterns *patterns, const char *line,
                      int64_t t_ns) {
    // A shell's trace of the command that prints a mark starts with a plus.
    if ((strstr(line, MARK_PREFIX "begin ") || strstr(line, MARK_PREFIX "end")) && *line != '+')
        warn(reading->timeline->warnings, WARNING_BAD_MARK, FILE_EVENTS,
             "A mark in '%.100s' was ignored, because it does not start its line. Print a newline "
             "before it.",
             recording_quote(reading->recording, line));

    const char *phase = patterns_phase(patterns, line);
    double tokens = patterns_tokens(patterns, line);
    const struct span *open = reading->is_open ? last_span(reading) : NULL;

    // A pattern that matches line after line continues its span until that has been counted.
    bool begins = phase && !(open && string_equal(open->phase, mark_phase_name(phase)) &&
                             isnan(open->tokens));

    // "prompt done: 512 tokens" counts the phase that it ends, unless that one has its count.
    bool counts_previous = !begins || (open && isnan(open->tokens) && open->role != ROLE_LOAD &&
                                       open->role != ROLE_OTHER);
    if (!isnan(tokens) && counts_previous)
        add_count(reading, tokens);
    if (begins)
        begin_span(reading, phase, t_ns, NAN);
    if (!isnan(tokens) && !counts_previous)
        add_count(reading, tokens);
}

static void report_unmatched(const struct recording *recording, const struct patterns *patterns,
                             const struct reading *reading) {
    const struct timeline *timeline = reading->timeline;
    const char *hint = recording->skipped_bytes > 0
                           ? "Some output is only in the logs, so record again with the pattern."
                           : "Compare it with the logs; `infermeter report` takes a corrected one.";

    for (size_t i = 0; i < patterns->count; i++) {
        const char *name = mark_phase_name(patterns->items[i].phase);
        bool was_seen = false;
        for (size_t j = 0; j < timeline->spans.count && !was_seen; j++)
            was_seen = string_equal(timeline->spans.items[j].phase, name);
        if (!was_seen)
            warn(timeline->warnings, WARNING_NO_MATCH, name, "No line matched --phase %s. %s",
                 recording_quote(recording, recording->settings.phases.items[i]), hint);
    }

    if (patterns->tokens && !reading->has_counted)
        warn(timeline->warnings, WARNING_NO_MATCH, "total",
             "No line gave a whole number for --tokens-from %s. %s",
             recording_quote(recording, recording->settings.tokens_from), hint);
}

static void take_line(struct reading *reading, const struct patterns *patterns,
                      const struct output_line *line) {
    struct timeline *timeline = reading->timeline;
    size_t spans_before = timeline->spans.count;
    bool was_open = reading->is_open;

    struct mark mark;
    const char *problem = NULL;
    if (mark_parse(line->text, &mark))
        problem = take_mark(reading, &mark, timeline_time(timeline, line));
    else
        take_text(reading, patterns, line->text, timeline_time(timeline, line));

    if (problem)
        warn(timeline->warnings, WARNING_BAD_MARK, FILE_EVENTS,
             "The mark '%.100s' was not understood: %s.",
             recording_quote(reading->recording, line->text), problem);

    bool has_begun = timeline->spans.count > spans_before;
    if (line->is_late && was_open && (has_begun || !reading->is_open))
        warn_late(timeline, &timeline->spans.items[spans_before - 1]);
    if (line->is_late && has_begun)
        warn_late(timeline, last_span(reading));
}

// Where the end of the events is lost, so may be the mark that ended the last phase.
static void end_last_span(struct reading *reading) {
    const struct recording *recording = reading->recording;
    int64_t known_ns = LONGEST_NS;
    if (recording->over_limit_ns)
        known_ns = recording->over_limit_ns;
    else if (strings_contain(&recording->cut_files, FILE_EVENTS))
        known_ns = recording->last_event_ns;

    if (reading->is_open && (known_ns < LONGEST_NS || !recording_has_succeeded(recording)))
        last_span(reading)->tokens = NAN; // a count given up front was not met
    end_span(reading, min_ns(known_ns, reading->timeline->command.to_ns));
}

bool marks_read(const struct recording *recording, struct timeline *timeline, struct error *error) {
    struct patterns patterns;
    bool ok = patterns_compile(&recording->settings, &patterns, error);
    if (ok && (patterns.count || patterns.tokens || !parallel_marks_read(recording, timeline))) {
        struct reading reading = {recording, timeline};
        for (size_t i = 0; i < recording->lines.count; i++)
            take_line(&reading, &patterns, &recording->lines.items[i]);
        end_last_span(&reading);
        report_unmatched(recording, &patterns, &reading);
    }

    ARRAY_TRIM(&timeline->spans);
    patterns_free(&patterns);
    return ok;
}
