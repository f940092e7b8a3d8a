#include "engines/marks.h"

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "engines/patterns.h"
#include "recording/format.h"
#include "recording/mark.h"
#include "recording/recording.h"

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

// False if the mark states a role that is not known.
static bool take_role(struct span *span, const struct mark *mark) {
    // A mark that counts tokens in `other` means a phase of the user's own.
    if (span->role == ROLE_OTHER && !isnan(span->tokens))
        span->role = ROLE_CUSTOM;

    for (enum phase_role role = ROLE_CUSTOM; role < ROLE_OTHER; role++) {
        if (string_equal(mark->role, role_name(role))) {
            span->role = role;
            return true;
        }
    }
    return !*mark->role;
}

static const char *shown_name(const char *name) {
    return string_equal(name, "total") ? USERS_TOTAL_NAME : name;
}

static struct span *last_span(const struct reading *reading) {
    return reading->timeline->spans.count ? ARRAY_LAST(&reading->timeline->spans) : NULL;
}

static void warn_late(struct timeline *timeline, const struct span *span) {
    warn(timeline->warnings, WARNING_INFERRED, span->phase,
         "Its lines came late, held in a buffer, behind a slow reader or while the recorder was "
         "stopped, so its length may be far off. Print marks on stderr, or flush after each.");
}

static void end_span(struct reading *reading, int64_t t_ns) {
    struct span *span = last_span(reading);
    if (span && reading->is_open) {
        span->window.to_ns = max_ns(t_ns, span->window.from_ns);
        span->duration_s = seconds_of(span->window.to_ns - span->window.from_ns);
        if (span->duration_s == 0 && span->tokens > 0) // both lines came in one piece
            warn_late(reading->timeline, span);
    }
    reading->is_open = false;
}

static void begin_span(struct reading *reading, const char *phase, int64_t t_ns, double tokens) {
    end_span(reading, t_ns);
    timeline_place(reading->timeline, shown_name(phase), role_of_name(phase),
                   (struct window){t_ns, t_ns}, tokens);
    reading->is_open = true;
}

static void take_mark(struct reading *reading, const struct mark *mark, const char *line,
                      int64_t t_ns) {
    const char *problem = mark->problem;
    struct span *open = reading->is_open ? last_span(reading) : NULL;
    if (mark->verb == MARK_BEGIN && *mark->name) {
        begin_span(reading, mark->name, t_ns, mark->tokens);
    } else if (mark->verb == MARK_END && open) {
        open->tokens = isnan(mark->tokens) ? open->tokens : mark->tokens;
        end_span(reading, t_ns);
    } else if (mark->verb == MARK_END && !isnan(mark->tokens)) {
        problem = "no phase was open to take its tokens";
    } else if (mark->verb == MARK_BEGIN) {
        end_span(reading, t_ns);
    }

    bool has_span = mark->verb == MARK_BEGIN ? *mark->name : mark->verb == MARK_END && open;
    if (has_span && !take_role(last_span(reading), mark))
        problem = "role= takes load, warmup, input, output, request, overhead or custom";
    if (problem)
        warn(reading->timeline->warnings, WARNING_BAD_MARK, FILE_EVENTS,
             "The mark '%.100s' was not understood: %s.", recording_quote(reading->recording, line),
             problem);
}

static void add_count(struct reading *reading, double tokens) {
    struct span *span = last_span(reading);
    // A count often comes in a summary line after its phase, so a closed span takes it too.
    if (span && span > reading->timeline->spans.items && span->role == ROLE_OTHER)
        span--;
    double *sum = span ? &span->tokens : &reading->timeline->generated_tokens;
    *sum = isnan(*sum) ? tokens : *sum + tokens;
    reading->has_counted = true;
}

static void take_line(struct reading *reading, const struct patterns *patterns, const char *line,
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
    bool begins =
        phase && !(open && string_equal(open->phase, shown_name(phase)) && isnan(open->tokens));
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
        const char *name = shown_name(patterns->items[i].phase);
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

bool marks_read(const struct recording *recording, struct timeline *timeline, struct error *error) {
    struct patterns patterns;
    struct reading reading = {.recording = recording, .timeline = timeline};
    bool ok = patterns_compile(&recording->settings, &patterns, error);
    for (size_t i = 0; ok && i < recording->lines.count; i++) {
        const struct output_line *line = &recording->lines.items[i];
        struct mark mark;
        struct reading before = reading;
        size_t spans_before = timeline->spans.count;
        if (mark_parse(line->text, &mark))
            take_mark(&reading, &mark, line->text, timeline_time(timeline, line));
        else
            take_line(&reading, &patterns, line->text, timeline_time(timeline, line));
        if (line->is_late && before.is_open &&
            (!reading.is_open || timeline->spans.count > spans_before))
            warn_late(timeline, &timeline->spans.items[spans_before - 1]);
        if (line->is_late && timeline->spans.count > spans_before)
            warn_late(timeline, ARRAY_LAST(&timeline->spans));
    }
    // Where the end of the events is lost, so may be the mark that ended the last phase.
    bool is_cut = strings_contain(&recording->cut_files, FILE_EVENTS);
    int64_t known_ns = recording->over_limit_ns ? recording->over_limit_ns
                       : is_cut                 ? recording->last_event_ns
                                                : LONGEST_NS;
    if (reading.is_open && (known_ns < LONGEST_NS || !recording_has_succeeded(recording)))
        ARRAY_LAST(&timeline->spans)->tokens = NAN; // a count given up front was not met
    end_span(&reading, min_ns(known_ns, timeline->command.to_ns));
    ARRAY_TRIM(&timeline->spans);
    if (ok)
        report_unmatched(recording, &patterns, &reading);
    patterns_free(&patterns);
    return ok;
}
