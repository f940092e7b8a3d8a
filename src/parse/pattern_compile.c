#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "parse/pattern_steps.h"
#include "util/text.h"

enum { MOST_STEPS = 20000, MOST_DEPTH = 100, ENDLESS = -1 };

struct compiler {
    struct pattern *pattern;
    const char *at;
    int depth, groups;
    const char *problem;
};

static bool refuse(struct compiler *compiler, const char *problem) {
    compiler->problem = problem;
    return false;
}

static void add_range(struct byte_set *set, int first, int last) {
    for (int byte = first; byte <= last; byte++)
        set->bits[byte / 32] |= UINT32_C(1) << (byte % 32);
}

// `name` need not end where the class's name does. False for an unknown class.
static bool add_class(struct byte_set *set, const char *name) {
    static const struct {
        const char *name;
        int (*has)(int byte);
    } classes[] = {{"alnum:]", isalnum}, {"alpha:]", isalpha}, {"blank:]", isblank},
                   {"cntrl:]", iscntrl}, {"digit:]", isdigit}, {"graph:]", isgraph},
                   {"lower:]", islower}, {"print:]", isprint}, {"punct:]", ispunct},
                   {"space:]", isspace}, {"upper:]", isupper}, {"xdigit:]", isxdigit}};

    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (!string_starts(name, classes[i].name))
            continue;
        for (int byte = 0; byte < 128; byte++)
            if (classes[i].has(byte))
                add_range(set, byte, byte);
        return true;
    }
    return false;
}

static void invert(struct byte_set *set) {
    for (size_t i = 0; i < COUNT_OF(set->bits); i++)
        set->bits[i] = ~set->bits[i];
}

// One byte within brackets, which may also be written [.x.] or [=x=].
static int take_listed_byte(struct compiler *compiler) {
    const char *at = compiler->at;
    bool is_named =
        at[0] == '[' && (at[1] == '.' || at[1] == '=') && at[2] && at[3] == at[1] && at[4] == ']';
    compiler->at += is_named ? 5 : 1;
    return (unsigned char)at[is_named ? 2 : 0];
}

static bool take_listed(struct compiler *compiler, struct byte_set *set) {
    if (string_starts(compiler->at, "[:")) {
        if (!add_class(set, compiler->at + 2))
            return refuse(compiler, "it names an unknown class of characters");
        compiler->at = strchr(compiler->at, ']') + 1;
    } else if (string_starts(compiler->at, "\\d")) {
        add_range(set, '0', '9');
        compiler->at += 2;
    } else {
        int first = take_listed_byte(compiler), last = first;
        if (compiler->at[0] == '-' && compiler->at[1] && compiler->at[1] != ']') {
            compiler->at++;
            last = take_listed_byte(compiler);
        }
        if (last < first)
            return refuse(compiler, "a range ends before it starts");
        add_range(set, first, last);
    }
    return true;
}

static bool take_brackets(struct compiler *compiler, struct byte_set *set) {
    bool is_inverted = *compiler->at == '^';
    compiler->at += is_inverted;
    do {
        if (!*compiler->at)
            return refuse(compiler, "a [ is not closed");
        if (!take_listed(compiler, set))
            return false;
    } while (*compiler->at != ']');

    compiler->at++;
    if (is_inverted)
        invert(set);
    return true;
}

static bool take_escape(struct compiler *compiler, struct step *step) {
    unsigned char letter = (unsigned char)*compiler->at;
    if (!letter)
        return refuse(compiler, "it ends with a backslash");
    if (letter >= '1' && letter <= '9')
        return refuse(compiler, "it refers back to a group");
    compiler->at++;

    if (strchr("bB<>", letter)) {
        *step = (struct step){.kind = STEP_ANCHOR, .anchor = (char)letter};
    } else if (letter == 'd' || letter == 'D') {
        add_range(&step->bytes, '0', '9');
    } else if (letter == 's' || letter == 'S') {
        add_class(&step->bytes, "space:]");
    } else if (letter == 'w' || letter == 'W') {
        add_class(&step->bytes, "alnum:]");
        add_range(&step->bytes, '_', '_');
    } else {
        add_range(&step->bytes, letter, letter);
    }
    if (strchr("DSW", letter))
        invert(&step->bytes);
    return true;
}

static bool take_alternatives(struct compiler *compiler);

// NOLINTNEXTLINE(misc-no-recursion): MOST_DEPTH bounds it
static bool take_group(struct compiler *compiler) {
    bool is_first = compiler->groups++ == 0;
    if (++compiler->depth > MOST_DEPTH)
        return refuse(compiler, "its groups are nested too deeply");

    if (is_first)
        ARRAY_PUSH(compiler->pattern, (struct step){.kind = STEP_GROUP_START});
    if (!take_alternatives(compiler))
        return false;
    if (*compiler->at != ')')
        return refuse(compiler, "a ( is not closed");
    if (is_first)
        ARRAY_PUSH(compiler->pattern, (struct step){.kind = STEP_GROUP_END});

    compiler->at++;
    compiler->depth--;
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool take_atom(struct compiler *compiler) {
    struct step step = {.kind = STEP_BYTE};
    unsigned char first = (unsigned char)*compiler->at++;
    bool ok = true;
    if (first == '(')
        return take_group(compiler);
    if (strchr("*+?{", first))
        return refuse(compiler, "a repetition has nothing before it to repeat");

    if (first == '^' || first == '$')
        step = (struct step){.kind = STEP_ANCHOR, .anchor = (char)first};
    else if (first == '.')
        invert(&step.bytes);
    else if (first == '[')
        ok = take_brackets(compiler, &step.bytes);
    else if (first == '\\')
        ok = take_escape(compiler, &step);
    else
        add_range(&step.bytes, first, first);
    ARRAY_PUSH(compiler->pattern, step);
    return ok;
}

static int take_number(struct compiler *compiler, int otherwise) {
    if (*compiler->at < '0' || *compiler->at > '9')
        return otherwise;
    char *end;
    long number = strtol(compiler->at, &end, 10);
    compiler->at = end;
    return number < MOST_STEPS ? (int)number : MOST_STEPS;
}

// One of * + ? {2} {2,} {,5} {2,5}.
static bool take_bounds(struct compiler *compiler, int *least, int *most) {
    char sign = *compiler->at++;
    if (sign != '{') {
        *least = sign == '+';
        *most = sign == '?' ? 1 : ENDLESS;
        return true;
    }

    bool is_empty = *compiler->at == '}';
    *least = *most = take_number(compiler, 0);
    if (*compiler->at == ',') {
        compiler->at++;
        *most = take_number(compiler, ENDLESS);
    }
    if (is_empty || *compiler->at != '}' || (*most != ENDLESS && *most < *least))
        return refuse(compiler, "a { does not hold counts such as {2,5}");
    compiler->at++;
    return true;
}

static void add_fork(struct pattern *pattern, int next, int other) {
    ARRAY_PUSH(pattern, (struct step){.kind = STEP_FORK, .next = next, .other = other});
}

// Takes the steps from `start` on out of the pattern. The caller frees their items.
static struct pattern cut_steps(struct pattern *pattern, size_t start) {
    struct pattern cut = {0};
    for (size_t i = start; i < pattern->count; i++)
        ARRAY_PUSH(&cut, pattern->items[i]);
    pattern->count = start;
    return cut;
}

static void add_steps(struct pattern *pattern, const struct pattern *steps) {
    for (size_t i = 0; i < steps->count; i++)
        ARRAY_PUSH(pattern, steps->items[i]);
}

// Writes out the copies that must be there, and then those that a fork can leave out.
static void repeat(struct pattern *pattern, size_t start, int least, int most) {
    struct pattern body = cut_steps(pattern, start);
    int length = (int)body.count;
    for (int i = 0; i < least; i++)
        add_steps(pattern, &body);

    if (most == ENDLESS && least == 0) {
        add_fork(pattern, 1, length + 2);
        add_steps(pattern, &body);
    }
    if (most == ENDLESS)
        add_fork(pattern, -length, 1);
    for (int left = most - least; left > 0; left--) {
        add_fork(pattern, 1, left * (length + 1));
        add_steps(pattern, &body);
    }
    free(body.items);
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool take_piece(struct compiler *compiler) {
    struct pattern *pattern = compiler->pattern;
    size_t start = pattern->count;
    if (!take_atom(compiler))
        return false;

    while (*compiler->at && strchr("*+?{", *compiler->at)) {
        int least, most;
        if (!take_bounds(compiler, &least, &most))
            return false;
        if ((pattern->count - start + 1) * (size_t)(most > least ? most : least) > MOST_STEPS)
            return refuse(compiler, "it repeats too much");
        repeat(pattern, start, least, most);
    }
    return pattern->count <= MOST_STEPS || refuse(compiler, "it is too long");
}

// A ) that closes nothing is an ordinary character.
// NOLINTNEXTLINE(misc-no-recursion)
static bool take_branch(struct compiler *compiler) {
    while (*compiler->at && *compiler->at != '|' && (*compiler->at != ')' || compiler->depth == 0))
        if (!take_piece(compiler))
            return false;
    return compiler->pattern->count <= MOST_STEPS || refuse(compiler, "it is too long");
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool take_alternatives(struct compiler *compiler) {
    struct pattern *pattern = compiler->pattern;
    size_t start = pattern->count;
    bool ok = take_branch(compiler);
    while (ok && *compiler->at == '|') {
        struct pattern earlier = cut_steps(pattern, start);
        add_fork(pattern, 1, (int)earlier.count + 2);
        add_steps(pattern, &earlier);
        free(earlier.items);

        size_t jump = pattern->count;
        ARRAY_PUSH(pattern, (struct step){.kind = STEP_JUMP});
        compiler->at++;
        ok = take_branch(compiler);
        pattern->items[jump].next = (int)(pattern->count - jump);
    }
    return ok;
}

// 0 unless the step takes exactly one byte.
static char only_byte(const struct step *step) {
    int count = 0, found = 0;
    for (int byte = 1; step->kind == STEP_BYTE && byte < 256; byte++) {
        if (byte_set_has(&step->bytes, (unsigned char)byte)) {
            count++;
            found = byte;
        }
    }
    return (char)(count == 1 ? found : 0);
}

// The longest run of single bytes that no fork or jump leads past.
static char *find_literal(const struct pattern *pattern) {
    struct text run = {0}, longest = {0};
    int skipped_until = 0;
    for (int i = 0; i < (int)pattern->count; i++) {
        const struct step *step = &pattern->items[i];
        char byte = only_byte(step);
        if (byte && i >= skipped_until) {
            text_add_bytes(&run, &byte, 1);
            continue;
        }

        if (run.length > longest.length) {
            text_clear(&longest);
            text_add(&longest, run.data);
        }
        text_clear(&run);
        int farthest = i + (step->next > step->other ? step->next : step->other);
        if (farthest > skipped_until)
            skipped_until = farthest;
    }
    free(run.data);
    return text_take(&longest);
}

struct pattern *pattern_compile(const char *expression, struct error *error) {
    struct pattern *pattern = alloc_zeroed(1, sizeof *pattern);
    struct compiler compiler = {pattern, expression};
    if (!take_alternatives(&compiler)) {
        error_set(error, "'%s' is not a POSIX extended regular expression: %s", expression,
                  compiler.problem);
        pattern_free(pattern);
        return NULL;
    }

    ARRAY_PUSH(pattern, (struct step){.kind = STEP_MATCH});
    pattern->literal = find_literal(pattern);
    return pattern;
}

const char *pattern_literal(const struct pattern *pattern) {
    return pattern->literal;
}

void pattern_free(struct pattern *pattern) {
    if (!pattern)
        return;
    free(pattern->items);
    free(pattern->literal);
    free(pattern);
}
