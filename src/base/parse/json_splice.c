// Finds and replaces the members of a JSON object in its text.
#include "base/parse/json_splice.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

static const char *skip_string(const char *at) {
    for (at++; *at && *at != '"' && *at != '\n'; at++)
        at += *at == '\\' && at[1];
    return *at == '"' ? at + 1 : NULL;
}

const char *json_skip_value(const char *from) {
    if (!strchr("\"{[", *from))
        return from + strcspn(from, ",}]" BLANKS);

    size_t depth = 0;
    for (const char *at = from; at && *at && !string_starts(at, "\n{");) {
        depth += *at == '{' || *at == '[';
        depth -= *at == '}' || *at == ']';
        at = *at == '"' ? skip_string(at) : at + 1;
        if (depth == 0)
            return at;
    }
    return NULL;
}

struct member {
    const char *from; // just after the brace or comma before it
    struct json_slice key, value;
};

// Start with `value.to` at the object's opening brace.
static bool next_member(struct member *member) {
    const char *punctuation = member->value.to + strspn(member->value.to, BLANKS);
    const char *key = punctuation + 1 + (*punctuation == '}' ? 0 : strspn(punctuation + 1, BLANKS));
    if (*punctuation == '}' || *key != '"')
        return false;
    const char *key_end = skip_string(key), *value = key_end + strspn(key_end, ":" BLANKS);
    *member = (struct member){punctuation + 1, {key, key_end}, {value, json_skip_value(value)}};
    return member->value.to;
}

static bool has_key(const struct member *member, const char *key) {
    return (size_t)(member->key.to - member->key.from) == strlen(key) + 2 &&
           string_starts(member->key.from + 1, key);
}

struct json_slice json_find_member(struct json_slice object, const char *key) {
    struct json_slice found = {0};
    for (struct member member = {.value.to = object.from}; next_member(&member);)
        if (has_key(&member, key))
            found = member.value;
    return found;
}

static void add_between(struct text *out, const char *from, const char *to) {
    text_add_bytes(out, from, (size_t)(to - from));
}

void json_splice_members(struct json_slice object, const char *const *dropped, json_t *added,
                         struct text *out) {
    struct member last = {.value.to = object.from};
    const char *punctuation = "{";
    while (next_member(&last)) {
        bool is_dropped = false;
        for (const char *const *key = dropped; *key; key++)
            is_dropped |= has_key(&last, *key);
        if (is_dropped)
            continue;
        text_add(out, punctuation);
        add_between(out, last.from, last.value.to);
        punctuation = ",";
    }

    const char *key;
    json_t *value;
    json_object_foreach (added, key, value) {
        char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
        text_add(out, punctuation);
        if (last.from)
            add_between(out, last.from, last.key.from);
        text_addf(out, "\"%s\"%.*s%s", key, last.from ? (int)(last.value.from - last.key.to) : 1,
                  last.from ? last.key.to : ":", dumped);
        free(dumped);
        punctuation = ",";
    }

    text_add(out, *punctuation == '{' ? "{" : "");
    if (last.value.to) // the blanks before the closing brace, and that
        add_between(out, last.value.to + !last.from, object.to);
}
