// Follows all the ways through a pattern at once, a byte at a time, so it never goes back in the
// text. Where two ways reach the same step, only the preferred one goes on.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "parse/pattern_steps.h"
#include "util/text.h"

struct way {
    const struct step *step;
    const char *from, *group_from, *group_to;
};

// In the order of preference: an earlier start, and then more repetitions.
struct ways {
    struct way *items;
    size_t count;
};

struct search {
    const struct pattern *pattern;
    const char *text;
    const char **reached_at; // for each step, the last place in the text where a way came to it
    struct ways forks;       // those that are still to be followed
    struct way found;        // its step is NULL until there is a match
    const char *found_to;
};

static bool is_in_word(char byte) {
    return byte == '_' || ((unsigned char)byte < 128 && isalnum((unsigned char)byte));
}

static bool is_at_anchor(const struct search *search, char anchor, const char *at) {
    bool after_word = at > search->text && is_in_word(at[-1]), before_word = is_in_word(*at);
    switch (anchor) {
    case '^':
        return at == search->text;
    case '$':
        return *at == '\0';
    case '<':
        return !after_word && before_word;
    case '>':
        return after_word && !before_word;
    case 'b':
        return after_word != before_word;
    default:
        return after_word == before_word;
    }
}

// The match that starts first wins, and of those the longest.
static void note_match(struct search *search, struct way way, const char *at) {
    if (!search->found.step || way.from <= search->found.from) {
        search->found = way;
        search->found_to = at;
    }
}

// Takes one step that needs no byte. False when the way goes no further at this place.
static bool advance(struct search *search, struct way *way, const char *at, struct ways *waiting) {
    const struct step *step = way->step;
    const char **reached_at = &search->reached_at[step - search->pattern->items];
    if (*reached_at == at)
        return false;
    *reached_at = at;

    switch (step->kind) {
    case STEP_BYTE:
        if (byte_set_has(&step->bytes, (unsigned char)*at))
            waiting->items[waiting->count++] = *way;
        return false;
    case STEP_MATCH:
        note_match(search, *way, at);
        return false;
    case STEP_FORK:
        search->forks.items[search->forks.count] = *way;
        search->forks.items[search->forks.count++].step += step->other;
        way->step += step->next;
        return true;
    case STEP_JUMP:
        way->step += step->next;
        return true;
    case STEP_ANCHOR:
        way->step++;
        return is_at_anchor(search, step->anchor, at);
    case STEP_GROUP_START:
        way->group_from = at;
        break;
    case STEP_GROUP_END:
        way->group_to = at;
        break;
    }
    way->step++;
    return true;
}

// Adds to `waiting` each continuation of the way that takes the byte at `at`.
static void follow(struct search *search, struct way way, const char *at, struct ways *waiting) {
    for (;;) {
        if (advance(search, &way, at, waiting))
            continue;
        if (search->forks.count == 0)
            return;
        way = search->forks.items[--search->forks.count];
    }
}

static void run(struct search *search, struct ways past, struct ways waiting, bool wants_longest) {
    const struct step *first = search->pattern->items;
    bool starts_line = first->kind == STEP_ANCHOR && first->anchor == '^';
    for (const char *at = search->text;; at++) {
        waiting.count = 0;
        for (size_t i = 0; i < past.count; i++) {
            past.items[i].step++;
            if (!search->found.step || past.items[i].from <= search->found.from)
                follow(search, past.items[i], at, &waiting);
        }
        if (!search->found.step)
            follow(search, (struct way){first, at}, at, &waiting);

        bool is_hopeless = waiting.count == 0 && (search->found.step || starts_line);
        if (!*at || is_hopeless || (search->found.step && !wants_longest))
            return;
        struct ways spare = past;
        past = waiting;
        waiting = spare;
    }
}

static struct search find(const struct pattern *pattern, const char *text, bool wants_longest) {
    struct search search = {pattern, text};
    if (!strstr(text, pattern->literal))
        return search;

    size_t steps = pattern->count;
    struct way *room = alloc_resize(NULL, 3 * steps, sizeof *room);
    search.reached_at = alloc_zeroed(steps, sizeof *search.reached_at);
    search.forks.items = room;
    run(&search, (struct ways){room + steps}, (struct ways){room + 2 * steps}, wants_longest);
    free(search.reached_at);
    free(room);
    return search;
}

bool pattern_matches(const struct pattern *pattern, const char *string) {
    return find(pattern, string, false).found.step != NULL;
}

char *pattern_capture(const struct pattern *pattern, const char *string) {
    struct search search = find(pattern, string, true);
    const struct way *way = &search.found;
    if (!way->step)
        return NULL;
    if (way->group_to)
        return string_slice(way->group_from, (size_t)(way->group_to - way->group_from));
    return string_slice(way->from, (size_t)(search.found_to - way->from));
}
