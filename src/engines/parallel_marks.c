// Marks that several workers printed at once. A mark does not say whose it is, so each stretch in
// which any worker was busy becomes one span, with the tokens of all.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/string_index.h"
#include "engines/marks.h"

// What a first look at all the marks shows.
struct survey {
    struct string_index names;
    struct {
        ARRAY_OF(size_t);
    } stack, open; // the names' numbers that no `end` has matched, and how often each is there
    size_t begins, ends;
    bool follows_end;
    bool has_crossed;                      // a name was open twice, or ended under another
    bool has_second_end, has_second_count; // an `end` right after another; and one with tokens
};

static void survey_mark(struct survey *survey, const struct mark *mark) {
    if (mark->verb == MARK_BEGIN) {
        size_t name = string_index_number(&survey->names, mark->name);
        if (name == survey->open.count)
            ARRAY_PUSH(&survey->open, 0);
        survey->has_crossed |= survey->open.items[name]++ > 0;
        ARRAY_PUSH(&survey->stack, name);
        survey->begins++;
    } else if (survey->stack.count) {
        size_t top = survey->stack.items[--survey->stack.count];
        size_t name = string_index_find(&survey->names, mark->name);
        survey->has_crossed |= name < survey->open.count && name != top && survey->open.items[name];
        survey->open.items[top]--;

        survey->has_second_end |= survey->follows_end;
        survey->has_second_count |= survey->follows_end && !isnan(mark->tokens);
    }

    survey->ends += mark->verb == MARK_END;
    survey->follows_end = mark->verb == MARK_END;
}

static bool parse_edge(const struct output_line *line, struct mark *mark) {
    if (!mark_parse(line->text, mark))
        return false;
    return mark->verb == MARK_END || (mark->verb == MARK_BEGIN && *mark->name);
}

// Counts of tokens, which are known only if each span has one.
struct tally {
    size_t spans, begin_counts, end_counts;
    double begin_tokens, end_tokens;
};

// A stretch in which some worker was busy.
struct stretch {
    struct window window;
    size_t depth;
    struct mark first;
    enum phase_role role;
    char output_name[MARK_NAME_SIZE];
    bool is_mixed, has_other_role; // it has several names; and not only input and output
    bool ends_with_count;
    struct tally all, output;
};

static void count(struct tally *tally, const struct mark *mark) {
    bool is_begin = mark->verb == MARK_BEGIN;
    tally->spans += is_begin;
    if (isnan(mark->tokens))
        return;

    if (is_begin) {
        tally->begin_counts++;
        tally->begin_tokens += mark->tokens;
    } else {
        tally->end_counts++;
        tally->end_tokens += mark->tokens;
    }
}

static void add_mark(struct stretch *stretch, const struct mark *mark, int64_t t_ns) {
    enum phase_role role = mark_role(mark);
    if (stretch->all.spans == 0)
        *stretch = (struct stretch){{t_ns}, .first = *mark, .role = role};
    stretch->window.to_ns = t_ns;
    count(&stretch->all, mark);

    if (mark->verb == MARK_END) {
        stretch->depth--;
        if (*mark->role)
            stretch->role = role;
        stretch->ends_with_count = !isnan(mark->tokens);
        if (!*mark->name || string_equal(mark->name, stretch->output_name))
            count(&stretch->output, mark);
        return;
    }

    stretch->depth++;
    stretch->is_mixed |= !string_equal(mark->name, stretch->first.name);
    stretch->has_other_role |= role != ROLE_INPUT && role != ROLE_OUTPUT;
    if (role == ROLE_OUTPUT) {
        memcpy(stretch->output_name, mark->name, sizeof mark->name);
        count(&stretch->output, mark);
    }
}

// Among several names, a count on a bare `end` is an answer's only if there is one for each answer,
// and the last `end`, which must be an answer's, has one.
static double tokens_of(const struct stretch *stretch) {
    const struct tally *tally = stretch->is_mixed ? &stretch->output : &stretch->all;
    if (tally->spans == 0 || stretch->window.to_ns == stretch->window.from_ns)
        return NAN;
    if (tally->end_counts == tally->spans && stretch->ends_with_count)
        return tally->end_tokens;
    return tally->begin_counts == tally->spans ? tally->begin_tokens : NAN;
}

// Also empties the stretch.
static void place(struct timeline *timeline, struct stretch *stretch) {
    const char *name = mark_phase_name(stretch->first.name);
    enum phase_role role = stretch->role;
    if (stretch->is_mixed) {
        name = stretch->has_other_role ? "parallel" : "prefill+decode";
        role = stretch->output.spans ? ROLE_REQUEST : ROLE_CUSTOM;
    }

    double tokens = tokens_of(stretch);
    timeline_place(timeline, name, role, stretch->window, tokens);
    if (role == ROLE_OUTPUT || stretch->output.spans)
        timeline->generated_tokens += tokens;

    bool has_lost_count = isnan(tokens) && stretch->all.begin_counts + stretch->all.end_counts > 0;
    if (stretch->all.spans > 1)
        warn(
            timeline->warnings, WARNING_INFERRED, name,
            "Several workers printed marks at once, so this phase is the time in which any of them "
            "was busy, and its figures are those of all together.%s",
            has_lost_count ? " Its tokens are unknown. Give each answer one count, and name the "
                             "phase in the mark, as in `@infermeter end decode tokens=128`."
                           : "");
    *stretch = (struct stretch){0};
}

// `unpaired` of the begins have no end of their own, and are ended by the next begin.
static void place_stretches(const struct recording *recording, size_t unpaired,
                            struct timeline *timeline) {
    struct stretch stretch = {0};
    struct mark mark;
    timeline->generated_tokens = 0;
    for (size_t i = 0; i < recording->lines.count; i++) {
        const struct output_line *line = &recording->lines.items[i];
        if (!parse_edge(line, &mark) || (mark.verb == MARK_END && stretch.depth == 0))
            continue;

        bool ends_lone_span = mark.verb == MARK_BEGIN && unpaired && stretch.all.spans == 1 &&
                              !string_equal(mark.name, stretch.first.name);
        if (ends_lone_span) {
            stretch.window.to_ns = timeline_time(timeline, line);
            place(timeline, &stretch);
            unpaired--;
        }

        add_mark(&stretch, &mark, timeline_time(timeline, line));
        if (stretch.depth == 0)
            place(timeline, &stretch);
    }

    if (stretch.depth && !recording_has_succeeded(recording))
        stretch.all.begin_counts = stretch.output.begin_counts = 0; // they may not have been met
    if (stretch.depth)
        place(timeline, &stretch);
    if (timeline->generated_tokens == 0)
        timeline->generated_tokens = NAN;
}

// One program may begin a phase twice, or end one twice. It does not do both and either give a
// count to the second end, or pair every begin with an end.
bool parallel_marks_read(const struct recording *recording, struct timeline *timeline) {
    struct survey survey = {0};
    struct mark mark;
    for (size_t i = 0; i < recording->lines.count; i++)
        if (parse_edge(&recording->lines.items[i], &mark))
            survey_mark(&survey, &mark);

    bool is_paired = survey.has_second_end && survey.begins == survey.ends;
    bool is_parallel = survey.has_crossed && (survey.has_second_count || is_paired);
    if (is_parallel)
        place_stretches(recording, survey.stack.count, timeline);

    string_index_free(&survey.names);
    free(survey.stack.items);
    free(survey.open.items);
    return is_parallel;
}
