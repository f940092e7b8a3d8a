// The closing sentence: what to pick. Its figures are the ends of intervals, rounded towards less.
#include <stdlib.h>

#include "compare/formats/formats.h"

char *compare_merit_name(const struct comparison *comparison, enum merit merit) {
    const struct choice *choice = &comparison->choice;
    const struct row *speed = choice->merits[MERIT_SPEED];
    if (merit == MERIT_QUALITY && choice->reference)
        return string_format("closeness to %s", choice->reference->short_name);
    if (merit == MERIT_SPEED && speed && speed->role == ROLE_OUTPUT)
        return string_copy("decode speed");
    if (merit == MERIT_SPEED && speed && speed->role == ROLE_INPUT)
        merit = MERIT_PREFILL;
    return string_copy((const char *[]){"speed", "prefill speed", "energy", "accuracy"}[merit]);
}

// Adds "a, b and c", and frees the list.
static void add_list(struct text *line, struct strings *items, const char *last_word) {
    for (size_t i = 0; i < items->count; i++) {
        if (i > 0)
            text_addf(line, i + 1 < items->count ? "%.0s, " : " %s ", last_word);
        text_add(line, items->items[i]);
    }
    strings_free(items);
}

// A lead of under 1% is clear, but has no figure worth giving.
static void add_gain(struct text *line, const struct row *row, double least_pct) {
    if (least_pct >= 1)
        text_addf(line, "at least %.0f%% ", floor(least_pct));
    if (row->metric->better == MORE_IS_BETTER)
        text_add(line, "faster");
    else
        text_add(line, row->metric->is_energy ? "less" : "less time");
}

static void add_substitute(const struct comparison *comparison, struct text *line) {
    const struct choice *choice = &comparison->choice;
    const struct substitute *substitute = &choice->substitute;
    text_addf(line, "Pick %s: it decodes ", substitute->arm->short_name);
    add_gain(line, choice->merits[MERIT_SPEED], substitute->least_pct);
    text_addf(line, " than %s, and gives the same top token at least %.0f%% of the time",
              choice->reference->short_name, floor(substitute->arm->agreement->top_token_low_pct));

    if (substitute->faster)
        text_addf(line, "; %s is faster still, but agrees at most %.0f%% of the time",
                  substitute->faster->short_name,
                  ceil(substitute->faster->agreement->top_token_high_pct));
}

// That the reference is closest to itself is no news.
static const struct arm *leader_of(const struct choice *choice, enum merit merit) {
    return merit == MERIT_QUALITY && choice->reference ? NULL : choice->leads[merit].arm;
}

// "NAME for speed (at least 20% faster than any other) and energy (at least 5% less)".
static void add_leader(const struct comparison *comparison, const struct arm *arm,
                       struct text *line) {
    const struct choice *choice = &comparison->choice;
    struct strings merits = {0};
    for (enum merit merit = 0; merit < MERIT_COUNT; merit++) {
        if (leader_of(choice, merit) != arm)
            continue;

        char *name = compare_merit_name(comparison, merit);
        struct text words = {0};
        text_add(&words, name);
        if (merit != MERIT_QUALITY && choice->leads[merit].least_pct >= 1) {
            bool is_first = line->length == 0 && merits.count == 0 && comparison->arms.count > 2;
            text_add(&words, " (");
            add_gain(&words, choice->merits[merit], choice->leads[merit].least_pct);
            text_add(&words, is_first ? " than any other)" : ")");
        }
        strings_add_owned(&merits, text_take(&words));
        free(name);
    }

    text_addf(line, "%s%s for ", line->length ? ", or " : "Pick ", arm->short_name);
    add_list(line, &merits, "and");
}

static void add_lost_accuracy(const struct comparison *comparison, const struct lead *lead,
                              struct text *line) {
    const struct arm_figure *scores = comparison->choice.merits[MERIT_QUALITY]->arms;
    const struct arm *best = lead->more_accurate ? lead->more_accurate : lead->arm;
    for (size_t i = 0; !lead->more_accurate && i < comparison->arms.count; i++)
        if (scores[i].median > scores[best->index].median)
            best = &comparison->arms.items[i];

    if (best != lead->arm)
        text_addf(line, ", though %s %s less accurate than %s (%.0f%% right against %.0f%%)",
                  lead->arm->short_name, lead->more_accurate ? "is" : "may be", best->short_name,
                  scores[lead->arm->index].median, scores[best->index].median);
}

// What the first leader gives up in quality, where no other has been named for that. False if
// there is nothing to say.
static bool add_loss(const struct comparison *comparison, struct text *line) {
    const struct choice *choice = &comparison->choice;
    const struct lead *lead = choice->leads;
    const size_t before = line->length;
    while (lead < choice->leads + MERIT_QUALITY && (!lead->arm || lead->arm == choice->reference))
        lead++;
    if (lead == choice->leads + MERIT_QUALITY || leader_of(choice, MERIT_QUALITY))
        return false;

    if (choice->reference)
        text_addf(line, ", though %s gives the top token of %s %.0f to %.0f%% of the time",
                  lead->arm->short_name, choice->reference->short_name,
                  floor(lead->arm->agreement->top_token_low_pct),
                  ceil(lead->arm->agreement->top_token_high_pct));
    else if (choice->merits[MERIT_QUALITY])
        add_lost_accuracy(comparison, lead, line);
    return line->length > before;
}

// Adds the merits before `end` that have no leader, of those that were judged or of the others.
static void add_open(const struct comparison *comparison, enum merit end, bool is_judged,
                     const char *words, struct text *line) {
    const struct choice *choice = &comparison->choice;
    struct strings names = {0};
    for (enum merit merit = 0; merit < end; merit++)
        if (choice_has_merit(choice, merit) && !choice->leads[merit].arm &&
            choice->is_judged[merit] == is_judged)
            strings_add_owned(&names, compare_merit_name(comparison, merit));

    if (names.count)
        text_addf(line, "%s%s ", line->length ? "; " : "There is no clear pick: ", words);
    add_list(line, &names, "or");
}

static void add_leaders(const struct comparison *comparison, struct text *line) {
    const struct choice *choice = &comparison->choice;
    for (enum merit merit = 0; merit < MERIT_COUNT; merit++) {
        bool is_new = leader_of(choice, merit);
        for (enum merit earlier = 0; earlier < merit; earlier++)
            is_new &= leader_of(choice, earlier) != leader_of(choice, merit);
        if (is_new)
            add_leader(comparison, leader_of(choice, merit), line);
    }

    if (line->length == 0 && choice->has_no_substitute && !choice->reference->beaten_by) {
        text_addf(line,
                  "Stay with %s: these runs show no other that is clearly faster and gives its top "
                  "token at least %d%% of the time",
                  choice->reference->short_name, CLOSE_PCT);
        return;
    }

    bool has_loss = add_loss(comparison, line);
    enum merit end = has_loss || choice->reference ? MERIT_QUALITY : MERIT_COUNT;
    add_open(comparison, end, true, "none is clearly ahead in", line);
    add_open(comparison, end, false, "these runs are too few or too unlike to judge", line);
}

// Accuracy is a result here, and the engine is part of what is picked.
static void add_doubts(const struct comparison *comparison, struct text *line) {
    struct strings codes = {0};
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        for (size_t j = 0; j < arm->unfair.count; j++)
            if (arm->unfair.items[j].kind != WARNING_ACCURACY &&
                arm->unfair.items[j].kind != WARNING_ENGINE)
                strings_add_once(&codes, WARNINGS[arm->unfair.items[j].kind].code);
    }
    if (codes.count == 0)
        return;

    text_add(line, "; but the comparison is unfair in ");
    add_list(line, &codes, "and");
}

char *compare_pick_sentence(const struct comparison *comparison) {
    struct text line = {0};
    if (!comparison->choice.is_made)
        return NULL;

    if (comparison->choice.substitute.arm)
        add_substitute(comparison, &line);
    else
        add_leaders(comparison, &line);
    add_doubts(comparison, &line);
    text_add(&line, ".");
    return text_take(&line);
}

void compare_write_pick(const struct comparison *comparison, struct style style, struct text *out) {
    char *sentence = compare_pick_sentence(comparison);
    if (sentence && style.dialect == DIALECT_HTML) {
        markup_addf(out, "<p class=\"sentence\">%s</p>\n", sentence);
    } else if (sentence && style.dialect == DIALECT_MARKDOWN) {
        markdown_add_text(out, sentence);
        text_add(out, "\n");
    } else if (sentence) {
        style_section(out, style, NULL);
        style_paragraph(out, style, NULL, "", 0, sentence);
    }
    free(sentence);
}
