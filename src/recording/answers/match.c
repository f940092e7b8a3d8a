// Finds the words, the number, the label or the JSON in an answer, and compares it with the target.
#include "recording/answers/match.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/unicode.h"
#include "os/pattern.h"

#define BLANKS " \t\r\n"

static const char *const NAMES[MATCH_COUNT] = {"exact",  "contains", "start", "number",
                                               "choice", "regex",    "json"};

const char *match_name(enum match match) {
    return NAMES[match];
}

enum match match_named(const char *name) {
    enum match match = 0;
    while (match < MATCH_COUNT && !string_equal(name, NAMES[match]))
        match++;
    return match;
}

char *match_names(void) {
    struct text names = {0};
    for (enum match match = 0; match < MATCH_COUNT; match++)
        text_add_item(&names, ", ", NAMES[match]);
    return text_take(&names);
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_capital(char c) {
    return c >= 'A' && c <= 'Z';
}

static bool is_alphanumeric(char c) {
    return is_digit(c) || is_capital(c) || (c >= 'a' && c <= 'z');
}

// Words.

// Of the Latin, Greek and Cyrillic letters that most text is made of.
static uint32_t lower_case(uint32_t code) {
    bool is_upper = (code >= 'A' && code <= 'Z') ||
                    (code >= 0xC0 && code <= 0xDE && code != 0xD7) ||
                    (code >= 0x391 && code <= 0x3A9) || (code >= 0x410 && code <= 0x42F);
    return is_upper ? code + 0x20 : code;
}

// A point, a comma or a minus before a digit is part of its number.
static bool is_in_number(const char *text, const char *at) {
    bool follows_digit = at > text && is_digit(at[-1]);
    bool follows_word = at > text && is_alphanumeric(at[-1]);
    return ((*at == '.' || *at == ',') && follows_digit && is_digit(at[1])) ||
           (*at == '-' && !follows_word && is_digit(at[1]));
}

static bool is_punctuation(uint32_t code) {
    if (code < 0x80)
        return strchr(BLANKS ".,;:!?\"'`*_-()[]{}", (int)code);
    return code < 0xC0 || (code >= 0x2000 && code <= 0x206F) || (code >= 0x3000 && code <= 0x303F);
}

// The words in lower case, each between blanks, so that a search finds only whole ones. Chinese,
// Japanese and Thai have no blanks, so each of their characters is a word. The caller frees it.
static char *spell_words(const char *text) {
    struct text words = {0};
    text_add(&words, " ");
    for (const char *at = text, *next; *at; at = next) {
        uint32_t code;
        next = unicode_next(at, &code);
        bool is_gap = is_punctuation(code) && !is_in_number(text, at);
        bool is_word = code >= 0x3000 || (code >= 0xE00 && code <= 0xE7F) || strchr("$%=<>", *at);

        if ((is_gap || is_word) && words.data[words.length - 1] != ' ')
            text_add(&words, " ");
        if (!is_gap)
            text_addf(&words, is_word ? "%x, " : "%x,", (unsigned)lower_case(code));
    }

    text_add(&words, words.data[words.length - 1] == ' ' ? "" : " ");
    return text_take(&words);
}

// A target without any word, such as "?", must equal the answer.
static bool has_words(const char *answer, const char *target, bool is_at_start) {
    char *all = spell_words(answer), *wanted = spell_words(target);
    bool has = is_at_start ? string_starts(all, wanted) : strstr(all, wanted) != NULL;
    if (!wanted[1])
        has = string_equal_loosely(answer, target);

    free(all);
    free(wanted);
    return has;
}

// "Yes, because", "The sentiment is positive." and "The answer is no, since" all give a verdict.
static bool has_verdict(const char *answer, const char *target) {
    char *all = spell_words(answer), *announced = string_format("answer is %s", target);
    bool has = has_words(answer, target, true) || has_words(answer, announced, false);

    for (const char *const *cue = (const char *[]){"is", "answer", NULL}; *cue; cue++) {
        char *phrase = string_format("%s %s", *cue, target), *ending = spell_words(phrase);
        has |= string_ends(all, ending);
        free(ending);
        free(phrase);
    }
    free(announced);
    free(all);
    return has;
}

// Numbers.

// Reads the number whose first digit or point is at `at`, in a form that equal numbers share:
// -1,200.50 becomes -1200.5. Returns what follows it.
static const char *read_number(const char *text, const char *at, struct text *number) {
    const char *sign = at - (at > text && at[-1] == '$');
    bool is_negative = (sign > text && sign[-1] == '-' &&
                        (sign - 1 == text || !(is_alphanumeric(sign[-2]) || sign[-2] == '-'))) ||
                       (sign - text >= 3 && string_starts(sign - 3, "−"));
    text_clear(number);
    text_add(number, is_negative ? "-" : "");

    for (bool is_leading = true; is_digit(*at); at++) {
        is_leading &= *at == '0';
        text_add_bytes(number, at, !is_leading);

        const char *group = string_after(at + 1, at[1] == ',' ? "," : "{,}"); // or LaTeX's
        if (group && strspn(group, DIGITS) == 3)
            at = group - 1;
    }

    size_t length = *at == '.' ? strspn(at + 1, DIGITS) : 0, kept = length;
    while (kept && at[kept] == '0')
        kept--;
    text_add_bytes(number, at, kept ? kept + 1 : 0);
    if (number->length == is_negative) {
        text_clear(number);
        text_add(number, "0");
    }
    return length ? at + length + 1 : at;
}

static const char *next_number(const char *text, const char *from) {
    const char *at = from + strcspn(from, DIGITS);
    bool has_point =
        at > from && at[-1] == '.' && (at - 1 == text || strchr(BLANKS "$-=(", at[-2]));
    return *at ? at - has_point : NULL;
}

static const char *after_last(const char *text, const char *cue) {
    const char *after = NULL;
    for (const char *at = text; (at = strstr(at, cue)); at = after)
        after = at + strlen(cue);
    return after;
}

// The one that is marked as the result, or else the last. NULL without any. The caller frees it.
static char *find_number(const char *text) {
    const char *marked = after_last(text, "\\boxed{"), *hashes = after_last(text, "####");
    if (hashes && hashes[strspn(hashes, " $-,." DIGITS)] < ' ') // and not a heading in Markdown
        marked = hashes;

    struct text number = {0};
    if (marked && next_number(text, marked))
        read_number(text, next_number(text, marked), &number);
    else
        for (const char *at = text; (at = next_number(text, at));)
            at = read_number(text, at, &number);
    return number.data;
}

// It may be an amount of money, or a percentage.
static bool is_number(const char *target) {
    const char *start = target + strspn(target, BLANKS), *first = next_number(target, target);
    start += *start == '-';
    if (first != start + (*start == '$'))
        return false;

    struct text number = {0};
    const char *rest = read_number(target, first, &number);
    free(number.data);
    return !rest[strspn(rest, BLANKS "%")];
}

static bool has_number(const char *answer, const char *target) {
    char *found = find_number(answer), *wanted = find_number(target);
    bool has = string_equal(found, wanted);
    free(found);
    free(wanted);
    return has;
}

// Multiple choice.

// Of a target such as B, (B) or 2. It is 0 for any other.
static char label_of(const char *target) {
    const char *at = target + strspn(target, BLANKS "(");
    bool is_label = (is_capital(*at) || is_digit(*at)) && !at[1 + strspn(at + 1, BLANKS ").")];
    return (char)(is_label ? *at : '\0');
}

// A and I are also words, as in "A cat", "I think" and "I'm".
static bool is_label_at(const char *text, const char *at, char like) {
    if (!(is_digit(like) ? is_digit(*at) : is_capital(*at)) || is_alphanumeric(at[1]) ||
        (at > text && (is_alphanumeric(at[-1]) || at[-1] == '\'')))
        return false;

    bool precedes_word = (at[1] == ' ' && at[2] >= 'a' && at[2] <= 'z') || at[1] == '\'';
    return !(strchr("AI", *at) && precedes_word) || string_starts_any(at + 2, "is because since");
}

// The label that follows "the answer is" and its kin, or 0.
static char find_announced(const char *answer, char like) {
    static const char *const cues[] = {"answer", "boxed", "correct option", "correct choice"};
    char *lower = string_copy(answer), label = '\0';
    string_lower(lower);
    for (const char *at = lower; *at; at++) {
        const char *next = NULL;
        for (size_t i = 0; !next && i < COUNT_OF(cues); i++)
            next = string_after(at, cues[i]);
        if (!next || (at > lower && is_alphanumeric(at[-1])))
            continue;

        for (int words = 0; words < 4; words++) {
            next += strspn(next, BLANKS ":*({[\\\"'");
            size_t length = strspn(next, "abcdefghijklmnopqrstuvwxyz");
            if (!word_is_listed(next, length, "is option choice letter text would be"))
                break;
            next += length;
        }
        if (is_label_at(answer, answer + (next - lower), like))
            label = answer[next - lower];
    }
    free(lower);
    return label;
}

// The one that is announced, or comes first of all, or is the only one named. Otherwise 0.
static char find_label(const char *answer, char like) {
    const char *first = answer + strspn(answer, BLANKS "*([\"'`");
    char label = find_announced(answer, like);
    if (label)
        return label;
    if (is_label_at(answer, first, like))
        return *first;
    if (*first >= 'a' && *first <= 'z' && !first[1 + strspn(first + 1, BLANKS ".)*")])
        return (char)(*first - 'a' + 'A');

    for (const char *at = answer; *at; at++) {
        if (!is_label_at(answer, at, like))
            continue;
        if (label && label != *at)
            return '\0';
        label = *at;
    }
    return label;
}

// Whether the answer is the text that the question gives under this label.
static bool spells_choice(const char *question, char label, const char *answer) {
    const char *line = after_last(question, (char[]){'\n', label, '.', ' ', '\0'});
    char *text = line ? string_slice(line, strcspn(line, "\n")) : NULL;
    bool spells = text && has_words(answer, text, true) && has_words(text, answer, true);
    free(text);
    return spells;
}

static bool has_choice(const char *question, const char *target, const char *answer) {
    char wanted = label_of(target), found = find_label(answer, wanted);
    return wanted && (found ? found == wanted : spells_choice(question, wanted, answer));
}

// JSON.

// 1 equals 1.0.
static json_t *parse_json(const char *text, size_t flags) {
    return json_loads(text, JSON_DECODE_INT_AS_REAL | flags, NULL);
}

// The first object or list in the answer's fence, or else in the answer, whatever words surround
// it.
static bool has_json(const char *answer, const char *target) {
    json_t *wanted = parse_json(target, 0);
    const char *fence = strstr(answer, "\n```json");
    const char *start = strchr(fence ? fence : answer, json_is_array(wanted) ? '[' : '{');
    json_t *found = start ? parse_json(start, JSON_DISABLE_EOF_CHECK) : NULL;
    bool has = json_equal(found, wanted);

    json_decref(found);
    json_decref(wanted);
    return has;
}

static bool is_json(const char *target) {
    json_t *json = parse_json(target, 0);
    bool is = json;
    json_decref(json);
    return is;
}

// Blanks around the answer are left out, so that ^ and $ mean what they seem to.
static bool fits_pattern(const char *answer, const char *target) {
    struct error ignored;
    struct pattern *pattern = pattern_compile(target, &ignored);
    char *copy = string_copy(answer);
    bool fits = pattern && pattern_matches(pattern, string_trim(copy));

    free(copy);
    pattern_free(pattern);
    return fits;
}

enum match match_choose(const char *question, const char *target) {
    if (is_number(target))
        return MATCH_NUMBER;
    if (label_of(target))
        return MATCH_CHOICE;
    if (is_json(target))
        return MATCH_JSON;

    // A wrong answer may well contain such a word, or repeat the question.
    bool is_common = string_is_listed(target, "yes no true false none valid invalid");
    return is_common || has_words(question, target, false) ? MATCH_START : MATCH_CONTAINS;
}

bool match_check_target(enum match match, const char *target, struct error *error) {
    if (match == MATCH_NUMBER)
        return strpbrk(target, DIGITS) || FAIL(error, "it has no number");
    if (match == MATCH_CHOICE)
        return label_of(target) || FAIL(error, "it is not one capital letter or digit");
    if (match == MATCH_JSON)
        return is_json(target) || FAIL(error, "it is not a JSON object or list");
    if (match != MATCH_REGEX)
        return true;

    struct pattern *pattern = pattern_compile(target, error);
    bool ok = pattern;
    pattern_free(pattern);
    return ok;
}

bool match_is_right(enum match match, const char *question, const char *target,
                    const char *answer) {
    switch (match) {
    case MATCH_CONTAINS:
        return has_words(answer, target, false);
    case MATCH_START:
        return has_verdict(answer, target);
    case MATCH_NUMBER:
        return has_number(answer, target);
    case MATCH_CHOICE:
        return has_choice(question, target, answer);
    case MATCH_REGEX:
        return fits_pattern(answer, target);
    case MATCH_JSON:
        return has_json(answer, target);
    default:
        return string_equal(answer, target);
    }
}
