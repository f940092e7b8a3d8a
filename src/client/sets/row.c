// A row as one prompt and its target. A target counts only if it answers what is really asked.
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "client/sets/file.h"

enum { LONGEST_ROW_BYTES = 1 << 21, MOST_CHOICES = 26, LONGEST_LIKELY_ANSWER_BYTES = 200 };

struct draft {
    const struct set_file *file;
    json_t *row;
    struct text text;
    bool has_choices; // and the target is the label of one
    size_t questions; // the user's turns, of which only the first is asked
};

// Once for each file.
static void note(const struct draft *draft, const char *sentence) {
    char *line = string_format("%s: %s", draft->file->path, sentence);
    strings_add_once(draft->file->findings->notes, line);
    free(line);
}

static json_t *find_key(json_t *object, const char *name) {
    const char *key;
    json_t *value = json_object_get(object, name);
    if (value)
        return value;
    json_object_foreach (object, key, value)
        if (string_equal_loosely(key, name))
            return value;
    return NULL;
}

// "question.stem" is the key stem of the object under question.
// NOLINTNEXTLINE(misc-no-recursion): each call takes a part off the name
static json_t *find_field(json_t *row, const char *field) {
    json_t *value = find_key(row, field);
    const char *dot = strchr(field, '.');
    if (value || !dot)
        return value;

    char *outer = string_slice(field, (size_t)(dot - field));
    value = find_field(find_key(row, outer), dot + 1);
    free(outer);
    return value;
}

bool set_row_has(json_t *row, const char *field) {
    return find_field(row, field);
}

// The caller frees it.
static char *list_keys(json_t *object) {
    struct text keys = {0};
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        text_add_item(&keys, ", ", json_object_iter_key(at));
    return keys.data ? keys.data : string_copy("nothing");
}

// A number is compared as its digits. pandas writes whole ones as 4.0 once a column has a gap.
static char *text_of(const json_t *value) {
    if (json_is_real(value))
        return string_format("%.15g", json_real_value(value));
    if (json_is_integer(value) || json_is_boolean(value))
        return json_dumps(value, JSON_ENCODE_ANY);
    return string_copy(json_string_value(value));
}

// An object or a list is a target only for the matcher of JSON.
static bool is_nested(const json_t *value) {
    return json_is_object(value) || json_is_array(value);
}

static void add_paragraph(struct draft *draft, const json_t *value) {
    char *text = text_of(value);
    if (text && *text)
        text_add_item(&draft->text, "\n\n", text);
    free(text);
}

// OpenAI's chats have role and content, and ShareGPT's from and value.
static const char *role_of(const json_t *message) {
    return json_text_at(message, json_object_get(message, "role") ? "role" : "from");
}

static const json_t *content_of(const json_t *message) {
    return json_object_get(message, json_object_get(message, "content") ? "content" : "value");
}

bool set_is_message(const json_t *value) {
    return role_of(value) && content_of(value);
}

static void add_content(struct draft *draft, const json_t *content) {
    add_paragraph(draft, content);
    for (size_t i = 0; i < json_array_size(content); i++) {
        const json_t *text = json_object_get(json_array_get(content, i), "text");
        add_paragraph(draft, text);
        draft->questions += !text; // such as a picture, which is not sent either
    }
}

// A request is one message, so the system's goes in front of the user's first.
static void add_turns(struct draft *draft, const json_t *turns) {
    static const char *const users[] = {"user", "human", NULL};
    static const char *const systems[] = {"system", "developer", NULL};
    for (size_t i = 0; i < json_array_size(turns); i++) {
        const json_t *turn = json_array_get(turns, i);
        bool is_users = json_is_string(turn) || string_among(role_of(turn), users);
        bool is_sent = draft->questions == 0 && (is_users || string_among(role_of(turn), systems));
        draft->questions += is_users;
        if (is_sent)
            add_content(draft, json_is_string(turn) ? turn : content_of(turn));
    }
}

static void add_prompt(struct draft *draft, const json_t *value) {
    if (json_is_array(value)) {
        add_turns(draft, value);
        return;
    }
    add_paragraph(draft, value);
    draft->questions = 1;

    // An instruction of Alpaca's or Dolly's, such as "Translate this", is about another field.
    size_t before = draft->text.length;
    if (string_equal_loosely(draft->file->fields[FIELD_TEXT], "instruction")) {
        add_paragraph(draft, find_key(draft->row, "input"));
        add_paragraph(draft, find_key(draft->row, "context"));
    }
    if (draft->text.length > before)
        note(draft, "a row's input or context is added to its instruction");
}

struct choices {
    struct strings labels, texts;
};

// A list, as in MMLU; lists of labels and texts, as in ARC; or the fields A, B and so on.
static void find_choices(json_t *row, struct choices *choices) {
    json_t *list = find_key(row, find_key(row, "choices") ? "choices" : "options");
    if (!list)
        list = find_field(row, "question.choices");
    const json_t *by_letter = list ? list : row;
    const json_t *labels = json_object_get(list, "label"),
                 *texts = labels ? find_key(list, "text") : list;

    for (size_t i = 0; i < MOST_CHOICES; i++) {
        const char letter[] = {(char)('A' + i), '\0'};
        const json_t *item =
            json_is_array(texts) ? json_array_get(texts, i) : json_object_get(by_letter, letter);
        const json_t *label = labels ? json_array_get(labels, i) : json_object_get(item, "label");
        char *text = text_of(json_is_object(item) ? json_object_get(item, "text") : item);
        if (!text)
            return;
        strings_add_owned(&choices->texts, text);
        strings_add(&choices->labels, json_is_string(label) ? json_string_value(label) : letter);
    }
}

static bool shows_all(const char *text, const struct choices *choices) {
    for (size_t i = 0; i < choices->texts.count; i++) {
        const char *label = choices->labels.items[i];
        char *forms[] = {string_format("%s. ", label), string_format("%s) ", label),
                         string_format("%s: ", label)};
        bool has_label = false;

        for (size_t form = 0; form < COUNT_OF(forms); form++) {
            has_label |= strstr(text, forms[form]) != NULL;
            free(forms[form]);
        }

        if (!has_label || !strstr(text, choices->texts.items[i]))
            return false;
    }
    return true;
}

// A target that points at a choice means nothing to a model that has not seen the choices.
static bool add_choices(struct draft *draft, const json_t *value, char **target) {
    struct choices choices = {0};
    find_choices(draft->row, &choices);
    size_t count = choices.texts.count;

    bool ok = true;
    if (count > 1 && json_is_integer(value) && !strings_contain(&choices.labels, *target)) {
        json_int_t index = json_integer_value(value);
        if (index >= 0 && index < (json_int_t)count) {
            free(*target);
            *target = string_copy(choices.labels.items[index]);
            note(draft,
                 "a target that is a number counts the choices from 0, and becomes a letter");
        } else {
            ok = strings_contain(&choices.texts, *target);
        }
    }

    draft->has_choices = count > 1 && strings_contain(&choices.labels, *target);
    if (draft->has_choices && draft->text.length && !shows_all(draft->text.data, &choices)) {
        for (size_t i = 0; i < count; i++)
            text_addf(&draft->text, "\n%s. %s", choices.labels.items[i], choices.texts.items[i]);
        text_add(&draft->text, "\nAnswer with the label of the right choice, and nothing else.");
        note(draft, "the choices are added to each question, with a request for the label alone");
    }

    strings_free(&choices.labels);
    strings_free(&choices.texts);
    return ok;
}

// GSM8K's answers are a worked solution, and then the result after four hashes.
static void keep_result(const struct draft *draft, char *target) {
    char *result = strrchr(target, '#');
    if (result && result - target >= 3 && string_starts(result - 3, "####") &&
        strpbrk(result, DIGITS) && !result[strspn(result, "#$-., \t\r\n" DIGITS)]) {
        result = string_trim(result + 1);
        memmove(target, result, strlen(result) + 1);
        note(draft, "the target is the result after ####");
    } else if (!draft->file->match &&
               (strlen(target) > LONGEST_LIKELY_ANSWER_BYTES || strchr(target, '\n'))) {
        note(draft, "some targets are long or have several lines, and an answer counts as right "
                    "only if it has the whole of its target");
    }
}

// With a list of turns, a list of as many targets has one for each.
static const json_t *find_answer(const struct draft *draft, enum set_field field) {
    const json_t *value = find_field(draft->row, draft->file->fields[field]);
    const json_t *turns = find_field(draft->row, draft->file->fields[FIELD_TEXT]);
    if (!value || json_is_null(value))
        return NULL;

    draft->file->findings->has_field[field] = true;
    if (json_is_string(json_array_get(turns, 0)) &&
        json_array_size(value) == json_array_size(turns))
        return json_string_length(json_array_get(value, 0)) ? json_array_get(value, 0) : NULL;
    if (draft->questions == 1)
        return value;

    note(draft,
         "a row with several turns is not scored, because its target may answer a later one");
    return NULL;
}

static bool refuse_nested(const struct draft *draft, size_t line, enum set_field field,
                          json_t *value, struct error *error) {
    const char *name = draft->file->fields[field];
    const char *or_json = field == FIELD_TARGET ? "; to compare it as JSON, give --match json" : "";
    if (json_is_array(value))
        return FAIL_IN_SET(draft->file, line, error,
                           "'%s' must be a text or a number, not a list%s", name, or_json);

    char *keys = list_keys(value);
    (void)FAIL_IN_SET(draft->file, line, error,
                      "'%s' must be a text or a number, not an object (it has: %s); name one of "
                      "those as %s.KEY%s",
                      name, keys, name, or_json);
    free(keys);
    return false;
}

// A row with an action is a command, which must be right to the letter.
static bool set_matcher(const struct draft *draft, struct prompt *prompt, struct error *error) {
    const struct set_file *file = draft->file;
    if (file->match)
        prompt->match = match_named(file->match);
    else if (!prompt->action)
        prompt->match = match_choose(prompt->text, prompt->target);
    if (!file->match && prompt->match == MATCH_NUMBER && draft->has_choices && !prompt->target[1])
        prompt->match = MATCH_CHOICE;

    return match_check_target(prompt->match, prompt->target, error) ||
           FAIL_IN_SET(file, prompt->line, error, "'%s' does not suit --match %s: %s",
                       file->fields[FIELD_TARGET], match_name(prompt->match), error->message);
}

static bool add_row(struct draft *draft, size_t line, struct error *error) {
    const struct set_file *file = draft->file;
    const json_t *answers[FIELD_COUNT] = {0};
    for (enum set_field field = FIELD_TARGET; field < FIELD_COUNT; field++) {
        answers[field] = find_answer(draft, field);
        bool is_json = field == FIELD_TARGET && match_named(file->match) == MATCH_JSON;
        if (is_nested(answers[field]) && !is_json)
            return refuse_nested(draft, line, field, find_field(draft->row, file->fields[field]),
                                 error);
    }

    size_t length = 0;
    unicode_first_word(draft->text.data ? draft->text.data : "", &length);
    if (length == 0)
        return FAIL_IN_SET(file, line, error, "'%s' is empty", file->fields[FIELD_TEXT]);

    char *target = text_of(answers[FIELD_TARGET]), *action = text_of(answers[FIELD_ACTION]);
    if (is_nested(answers[FIELD_TARGET]))
        target = json_dumps(answers[FIELD_TARGET], 0);
    bool is_choice = !target || add_choices(draft, answers[FIELD_TARGET], &target);
    if (target)
        keep_result(draft, target);

    length = draft->text.length + (target ? strlen(target) : 0) + (action ? strlen(action) : 0);
    ARRAY_PUSH(file->prompts, (struct prompt){string_copy(file->name), line,
                                              text_take(&draft->text), target, action});
    if (!is_choice)
        return FAIL_IN_SET(file, line, error,
                           "'%s' is %s, which is none of the choices when they are counted from 0; "
                           "write the targets as letters",
                           file->fields[FIELD_TARGET], target);

    if (length > LONGEST_ROW_BYTES)
        return FAIL_IN_SET(file, line, error, "%s", "the row is over 2 MiB");
    return !target || set_matcher(draft, ARRAY_LAST(file->prompts), error);
}

bool set_take_row(const struct set_file *file, size_t line, json_t *row, struct error *error) {
    const char *field = file->fields[FIELD_TEXT];
    if (!json_is_object(row))
        return FAIL_IN_SET(file, line, error, "a row is an object, such as {\"%s\": \"...\"}",
                           field);
    if (!file->findings->first_keys)
        file->findings->first_keys = list_keys(row);

    struct draft draft = {file, row};
    json_t *prompt = find_field(row, field), *first = json_array_get(prompt, 0);
    if (!prompt) {
        char *keys = list_keys(row);
        (void)FAIL_IN_SET(file, line, error,
                          "the row has no '%s' (it has: %s); --text-field names another", field,
                          keys);
        free(keys);
        return false;
    }

    if (json_is_object(prompt) || (first && !json_is_string(first) && !role_of(first)))
        return refuse_nested(&draft, line, FIELD_TEXT, prompt, error);

    add_prompt(&draft, prompt);
    if (draft.questions > 1)
        note(&draft, "of a row's turns, only the first is asked");
    bool is_left_out = json_is_array(prompt) && (draft.questions == 0 || draft.text.length == 0);
    if (is_left_out)
        note(&draft, "rows without a turn of the user's are left out");
    bool ok = is_left_out || add_row(&draft, line, error);
    free(draft.text.data);
    return ok;
}
