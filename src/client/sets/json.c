// Reads an eval set in JSON, and keeps count of the lines for messages.
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "client/sets/file.h"

struct cursor {
    const char *at, *end;
    size_t line;
};

static void advance(struct cursor *cursor, size_t bytes) {
    for (const char *stop = cursor->at + bytes; cursor->at < stop; cursor->at++)
        cursor->line += *cursor->at == '\n';
}

const char *set_skip_fences(const char *at) {
    for (;;) {
        // Files that were joined keep their byte order marks.
        const char *next = unicode_skip_bom(at + strspn(at, " \t\n"));
        if (string_starts(next, "```"))
            next += strcspn(next, "\n");
        if (next == at)
            return at;
        at = next;
    }
}

// Returns the first character of what comes next.
static char skip_between_rows(struct cursor *cursor) {
    const char *next = set_skip_fences(cursor->at);
    while (*next == ',')
        next = set_skip_fences(next + 1);
    advance(cursor, (size_t)(next - cursor->at));
    return *next;
}

static json_t *parse_row(const struct cursor *cursor, json_error_t *problem) {
    return json_loadb(cursor->at, (size_t)(cursor->end - cursor->at),
                      JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, problem);
}

// The keys of a lone object's lists of rows: those that have the prompt's field, or else all.
static void find_lists(const struct set_file *file, json_t *whole, struct strings *keys) {
    const char *key, *field = file->fields[FIELD_TEXT];
    json_t *value;
    if (set_row_has(whole, field))
        return;

    for (int needs_field = 1; needs_field >= 0 && keys->count == 0; needs_field--) {
        json_object_foreach (whole, key, value) {
            json_t *first = json_array_get(value, 0);
            if (json_is_object(first) && !set_is_message(first) &&
                (!needs_field || set_row_has(first, field)))
                strings_add(keys, key);
        }
    }
}

static json_t *take_value(struct cursor *cursor) {
    json_error_t problem;
    advance(cursor, strspn(cursor->at, " \t\n,:"));
    json_t *value = json_loadb(cursor->at, (size_t)(cursor->end - cursor->at),
                               JSON_DISABLE_EOF_CHECK | JSON_DECODE_ANY, &problem);
    advance(cursor, value ? (size_t)problem.position : 0);
    return value;
}

// Moves from a valid object's start to the value of its key, where the rows' lines can be counted.
static void seek_member(struct cursor *cursor, const char *wanted) {
    advance(cursor, 1);
    for (json_t *key; (key = take_value(cursor));) {
        bool is_found = string_equal(json_string_value(key), wanted);
        json_decref(key);
        if (is_found)
            break;
        json_decref(take_value(cursor));
    }
    advance(cursor, strspn(cursor->at, " \t\n:"));
}

// A file that is one object may keep its rows under a key. The cursor then moves to that list.
static bool enter_list(const struct set_file *file, struct cursor *cursor, struct error *error) {
    json_error_t problem;
    json_t *whole = *cursor->at == '{' ? parse_row(cursor, &problem) : NULL;
    struct strings keys = {0};
    if (whole && !*set_skip_fences(cursor->at + problem.position))
        find_lists(file, whole, &keys);
    json_decref(whole);

    bool ok = keys.count < 2;
    if (keys.count == 1) {
        seek_member(cursor, keys.items[0]);
    } else if (!ok) {
        char *names = strings_join(&keys, ", ");
        (void)FAIL_IN_SET(file, cursor->line, error,
                          "there are rows under several keys (%s); save each list as a file of its "
                          "own, as with `jq .%s`",
                          names, keys.items[0]);
        free(names);
    }

    strings_free(&keys);
    return ok;
}

bool set_read_json(const struct set_file *file, struct error *error) {
    struct cursor cursor = {file->content, file->content + strlen(file->content), 1};
    skip_between_rows(&cursor);
    const char *start = cursor.at;
    bool ok = enter_list(file, &cursor, error), is_under_key = cursor.at != start;
    bool is_in_list = *cursor.at == '[';

    advance(&cursor, is_in_list);
    while (ok && skip_between_rows(&cursor) && (is_in_list || !is_under_key)) {
        if (is_in_list && *cursor.at == ']') {
            is_in_list = false;
            advance(&cursor, 1);
            continue;
        }

        json_error_t problem;
        json_t *row = parse_row(&cursor, &problem);
        ok = row ? set_take_row(file, cursor.line, row, error)
                 : FAIL_IN_SET(file, cursor.line, error, "the row is not JSON: %s", problem.text);
        advance(&cursor, ok ? (size_t)problem.position : 0);
        json_decref(row);
    }

    return ok && (!is_in_list || FAIL_IN_SET(file, cursor.line, error, "%s",
                                             "the file ends before its list does"));
}
