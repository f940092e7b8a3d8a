// Reads a mark, and names the roles of phases.
#include "recording/mark.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

static void read_words(const struct strings *words, struct mark *mark) {
    struct text name = {0};
    bool in_name = true;
    for (size_t i = 1; i < words->count; i++) {
        const char *word = words->items[i], *count = string_after(word, "tokens=");
        in_name = in_name && !strchr(word, '=');
        if (in_name)
            text_add_item(&name, " ", word);
        else if (string_starts(word, "role="))
            snprintf(mark->role, sizeof mark->role, "%s", string_after(word, "role="));
        else if (count && !parse_count(count, &mark->tokens))
            mark->problem = "tokens= takes a whole number";
    }

    if (name.length >= sizeof mark->name)
        mark->problem = "a phase's name takes at most 255 bytes";
    else if (name.length)
        snprintf(mark->name, sizeof mark->name, "%s", name.data);
    else if (mark->verb == MARK_BEGIN)
        mark->problem = "begin needs the name of a phase";
    free(name.data);
}

bool mark_parse(const char *line, struct mark *mark) {
    const char *rest = string_after(line, MARK_PREFIX);
    if (!rest)
        return false;

    struct strings words = {0};
    strings_add_split(&words, rest, " \t\r");
    const char *verb = words.count ? words.items[0] : "";
    *mark = (struct mark){.tokens = NAN};
    if (string_equal(verb, "begin") || string_equal(verb, "end")) {
        mark->verb = *verb == 'b' ? MARK_BEGIN : MARK_END;
        read_words(&words, mark);
    } else {
        mark->problem = "a mark is 'begin NAME' or 'end'";
    }

    strings_free(&words);
    return true;
}

const char *role_name(enum phase_role role) {
    static const char *const names[] = {
        [ROLE_CUSTOM] = "custom",     [ROLE_LOAD] = "load",     [ROLE_WARMUP] = "warmup",
        [ROLE_INPUT] = "input",       [ROLE_OUTPUT] = "output", [ROLE_REQUEST] = "request",
        [ROLE_OVERHEAD] = "overhead", [ROLE_OTHER] = "other",   [ROLE_TOTAL] = "total"};
    return names[role];
}

const char *phase_given_name(const char *name) {
    return string_equal(name, USERS_TOTAL_NAME) ? "total" : name;
}
