// Masks the known keys in texts, in JSON and in streams of output.
#include "recording/keys.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/keywords.h"
#include "base/privacy/harmless.h"
#include "base/privacy/secrets.h"

// How far before a key a label such as "password" may stand.
enum { LABEL_BYTES = 24 };

// What people give a server that wants no key.
static const char PLACEHOLDERS[] = "ollama empty dummy none null anything placeholder unused "
                                   "not-needed no-key sk-no-key-required lm-studio lmstudio";
// Boards ship with these as passwords, and they are also in commands and in engines' timing lines.
static const char COMMON_WORDS[] =
    "test password secret token key api user root admin local localhost nvidia jetson raspberry "
    "ubuntu debian docker python llama vllm sglang model models load prefill decode prompt eval "
    "time total tokens begin end";

// Where a key is masked. The more ordinary it looks, the more its surroundings must show.
enum rule { ANYWHERE, AS_WORD, AS_PLAIN_WORD, AFTER_LABEL };

struct key {
    char *text;
    size_t length;
    enum rule rule;
};

static struct {
    ARRAY_OF(struct key);
    struct keywords search;
    bool starts[256];
    size_t longest;
} known;

static enum rule rule_for(const char *key, size_t length) {
    bool is_number = !key[strspn(key, "0123456789.")];
    if (length < (is_number ? 6 : 3) || harmless_is_value(key) ||
        word_is_listed(key, length, COMMON_WORDS))
        return AFTER_LABEL;
    if (length <= 12 && !key[1 + strspn(key + 1, "abcdefghijklmnopqrstuvwxyz")] &&
        isalpha((unsigned char)*key))
        return AS_PLAIN_WORD;
    return length < 8 || is_number ? AS_WORD : ANYWHERE;
}

static void add_spelling(const char *text) {
    size_t length = strlen(text);
    if (length == 0 || strings_contain(&known.search.words, text))
        return;
    ARRAY_PUSH(&known, (struct key){string_copy(text), length, rule_for(text, length)});
    keywords_add(&known.search, &(struct strings){&ARRAY_LAST(&known)->text, 1});
    known.starts[(unsigned char)*text] = true;
    known.longest = max_size(known.longest, length);
}

// Adds the key with a backslash before each of the `escaped` characters, as in JSON.
static void add_with_backslashes(const char *key, const char *escaped) {
    struct text spelling = {0};
    for (; *key; key++)
        text_addf(&spelling, strchr(escaped, *key) ? "\\%c" : "%c", *key);
    add_spelling(spelling.data);
    free(spelling.data);
}

static void add_percent_encoded(const char *key) {
    struct text spelling = {0};
    for (; *key; key++) {
        bool is_plain = isalnum((unsigned char)*key) || strchr("-_.~", *key);
        text_addf(&spelling, is_plain ? "%c" : "%%%02X", (unsigned char)*key);
    }
    add_spelling(spelling.data);
    free(spelling.data);
}

void keys_add(const char *key) {
    // Each line of a private key's file becomes an event of its own.
    struct strings lines = {0};
    strings_add_split(&lines, key, "\r\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = string_trim(lines.items[i]);
        if (!*line || string_is_listed(line, PLACEHOLDERS) ||
            (lines.count > 1 && strlen(line) < 8) || strstr(line, SECRET_MASK))
            continue;

        // A server prints a key as it stood in its JSON or in its URL.
        add_spelling(line);
        add_with_backslashes(line, "\"\\");
        add_with_backslashes(line, "\"\\/");
        add_percent_encoded(line);
    }
    strings_free(&lines);
}

void keys_add_all(const struct strings *keys) {
    for (size_t i = 0; i < keys->count; i++)
        keys_add(keys->items[i]);
}

// The bytes from `from` on are searched. Those before it only tell where words start.
struct search {
    const char *bytes;
    size_t from, length;
    bool is_last; // no more bytes follow
    bool keeps_plain_words;
    bool is_error; // a server's error, which may quote even a key such as "secret"
};

static bool follows_label(const char *bytes, size_t at) {
    size_t end = at;
    while (end && at - end < 6 && strchr(" :=\"'\\", bytes[end - 1]))
        end--;
    size_t start = end;
    while (start && at - start < LABEL_BYTES && isalpha((unsigned char)bytes[start - 1]))
        start--;
    return word_is_listed(bytes + start, end - start, "key apikey bearer password secret");
}

static bool continues_word(const struct search *search, size_t at, size_t inside) {
    // The digits after a decimal point are no key.
    char byte = search->bytes[at];
    return isalnum((unsigned char)byte) ||
           (byte == '.' && at < inside && isdigit((unsigned char)search->bytes[inside]));
}

enum match { NO_MATCH, MATCH, UNDECIDED };

static enum match match_at(const struct search *search, size_t at, const struct key *key) {
    size_t left = search->length - at;
    bool is_word = key->rule != ANYWHERE;
    bool is_quoted = search->is_error && isalpha((unsigned char)*key->text) && key->length > 3;
    if (memcmp(search->bytes + at, key->text, min_size(left, key->length)) != 0 ||
        (search->keeps_plain_words && key->rule >= AS_PLAIN_WORD) ||
        (is_word && at && continues_word(search, at - 1, at)) ||
        (key->rule == AFTER_LABEL && !is_quoted && !follows_label(search->bytes, at)))
        return NO_MATCH;

    if (left < key->length + is_word && !search->is_last)
        return UNDECIDED;
    // A long line or message may have been cut in the middle of a key.
    if (left < key->length)
        return !is_word && left >= 8 && at >= 200 ? MATCH : NO_MATCH;
    bool runs_on = is_word && left > key->length && continues_word(search, at + key->length, at);
    return runs_on ? NO_MATCH : MATCH;
}

// The length of the longest key at `at`, or 0. SIZE_MAX if only later bytes can tell.
static size_t key_length_at(const struct search *search, size_t at) {
    size_t longest = 0;
    for (size_t i = 0; i < known.count; i++) {
        enum match match = match_at(search, at, &known.items[i]);
        if (match == UNDECIDED)
            return SIZE_MAX;
        if (match == MATCH)
            longest = max_size(longest, known.items[i].length);
    }
    return min_size(longest, search->length - at);
}

// Adds the masked bytes to `out`, and returns where those start that must wait for more.
static size_t mask(const struct search *search, struct text *out) {
    size_t copied = search->from, at = search->from, count = search->length - search->from;
    // Nearly all output holds no key, and then only its end needs a closer look.
    if (count > known.longest && !keywords_found_in(&known.search, search->bytes + at, count))
        at = search->length - known.longest;

    while (at < search->length) {
        size_t length =
            known.starts[(unsigned char)search->bytes[at]] ? key_length_at(search, at) : 0;
        if (length == SIZE_MAX)
            break;

        if (length) {
            text_add_bytes(out, search->bytes + copied, at - copied);
            text_add(out, SECRET_MASK);
            copied = at + length;
        }
        at += length ? length : 1;
    }

    text_add_bytes(out, search->bytes + copied, at - copied);
    return at;
}

char *keys_mask(const char *text) {
    struct text out = {0};
    mask(&(struct search){text, 0, strlen(text), .is_last = true}, &out);
    return text_take(&out);
}

void keys_mask_content(const char *bytes, size_t length, struct text *out) {
    mask(&(struct search){bytes, 0, length, .is_last = true, .keeps_plain_words = true}, out);
}

// Answers and their targets are masked alike, so that they are still equal.
static json_t *mask_string(json_t *string, const char *name) {
    struct text out = {0};
    const struct search search = {json_string_value(string), 0, json_string_length(string),
                                  .is_last = true,
                                  .is_error = string_is_listed(name, "error reason cause")};
    mask(&search, &out);
    json_t *masked =
        string_equal(out.data, search.bytes) ? json_incref(string) : json_of_text(out.data);
    free(out.data);
    return masked;
}

// NOLINTNEXTLINE(misc-no-recursion): Jansson bounds the depth
static json_t *mask_json(json_t *json, const char *name) {
    // A reader finds files and events by these.
    static const char *const own[] = {"type", "stream", "sources", "channels", "start_utc", NULL};
    if (string_among(name, own))
        return json_incref(json);
    if (json_is_string(json))
        return mask_string(json, name);

    const char *key;
    size_t index;
    json_t *value, *copy = json_copy(json);
    json_array_foreach (json, index, value)
        json_array_set_new(copy, index, mask_json(value, name));
    json_object_foreach (json, key, value)
        json_object_set_new(copy, key, mask_json(value, key));
    return copy;
}

json_t *keys_mask_json(json_t *json) {
    return known.count ? mask_json(json, "") : json_incref(json);
}

const char *key_filter_pass(struct key_filter *filter, const char *bytes, size_t *length,
                            bool is_last) {
    if (known.count == 0)
        return bytes;

    struct text *window = &filter->window;
    text_add_bytes(window, bytes, *length);
    text_clear(&filter->out);
    size_t held =
        mask(&(struct search){window->data, filter->passed, window->length, is_last}, &filter->out);

    filter->passed = min_size(held, LABEL_BYTES);
    window->length -= held - filter->passed;
    memmove(window->data, window->data + held - filter->passed, window->length);
    *length = filter->out.length;
    return filter->out.data;
}

void key_filter_free(struct key_filter *filter) {
    free(filter->window.data);
    free(filter->out.data);
}
