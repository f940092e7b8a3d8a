// Redacts each part of a recording.
#include "redact/redact.h"

#include <stdlib.h>
#include <string.h>

#include "base/privacy/harmless.h"
#include "devices/names.h"
#include "engines/command.h"
#include "recording/mark.h"
#include "redact/values.h"

enum treatment { HIDE, SHOW, WORD, NOTE, MODEL, URL };

// The texts that may show, by the key at the top of run.json and their own key anywhere below it.
// Any other text is hidden, also one that is added to the format later. Numbers and flags stay.
static const struct {
    const char *part, *keys;
    enum treatment treatment;
} ALLOWED[] = {
    {"infermeter", "infermeter", SHOW},
    {"start_utc", "start_utc", SHOW},
    {"added_arguments", "added_arguments", SHOW},
    {"machine", "system kernel architecture cpu board governors power_source", SHOW},
    {"devices", "model driver version profile tier monitor", SHOW},
    {"sources", "name", SHOW},
    {"channels", "name unit kind component rail within bits source", SHOW},
    {"settings", "engine scope", SHOW},
    {"program", "version", SHOW},
    {"program", "path", MODEL},
    {"models", "name architecture quantization action", SHOW},
    {"models", "path", MODEL},
    {"models", "reason fix shortfall", NOTE},
    {"clocks", "spec role device original applied final restored", SHOW},
    {"clocks", "path failure", NOTE},
    {"inherited_lock", "inherited_lock", NOTE},
    {"cooldown", "until", SHOW},
    {"write_error", "write_error", NOTE},
    {"imports", "kind zone", SHOW},
    {"soak", "kind", SHOW},
    {"soak", "url", URL},
    // These are not in run.json: the files in raw/, and what a soak's engine said of itself.
    {"snapshots", "profile_id written_utc timestamp", SHOW},
    {"server", "server version quantization", WORD},
    {"server", "model", MODEL},
    {"worker", "python numpy", WORD},
    {"worker", "model", MODEL},
};

static char *redact_text(const char *part, const char *key, const char *text,
                         const struct strings *paths) {
    enum treatment treatment = HIDE;
    for (size_t i = 0; i < COUNT_OF(ALLOWED); i++)
        if (string_equal(part, ALLOWED[i].part) && string_is_listed(key, ALLOWED[i].keys))
            treatment = ALLOWED[i].treatment;

    switch (treatment) {
    case SHOW:
        return string_copy(text);
    case WORD: // of another program's choosing, so it may say more than a version
        return string_copy(strlen(text) <= 40 && !strpbrk(text, "/\\@:=") ? text : HIDDEN);
    case NOTE:
        return redact_note(text, paths);
    case MODEL:
        return redact_model(text);
    case URL:
        return redact_url(text);
    default:
        return string_copy(HIDDEN);
    }
}

// Frees the text.
static json_t *json_of_owned(char *text) {
    json_t *json = json_of_text(text);
    free(text);
    return json;
}

// NOLINTNEXTLINE(misc-no-recursion): Jansson bounds the depth
static void redact_json(const char *part, const char *key, json_t *json,
                        const struct strings *paths) {
    if (json_is_string(json)) {
        char *shown = redact_text(part, key, json_string_value(json), paths);
        json_string_set_nocheck(json, shown);
        free(shown);
    }

    const char *inner;
    size_t index;
    json_t *value;
    json_array_foreach (json, index, value)
        redact_json(part, key, value, paths);
    json_object_foreach (json, inner, value)
        redact_json(*part ? part : inner, inner, value, paths);
}

const char *redaction_keep_apart(struct redaction *redaction, const char *group, const char *plain,
                                 char *shown) {
    if (!redaction->replacements) {
        redaction->replacements = json_object();
        redaction->uses = json_object();
    }

    char *by_plain = string_format("%s\n%s", group, plain);
    json_t *replacement = json_object_get(redaction->replacements, by_plain);
    if (!replacement) {
        char *by_shown = string_format("%s\n%s", group, shown);
        json_int_t use = json_integer_value(json_object_get(redaction->uses, by_shown)) + 1;
        json_object_set_new_nocheck(redaction->uses, by_shown, json_integer(use));
        replacement =
            json_of_owned(use > 1 ? string_format("%s (%d)", shown, (int)use) : string_copy(shown));
        json_object_set_new_nocheck(redaction->replacements, by_plain, replacement);
        free(by_shown);
    }

    free(by_plain);
    free(shown);
    return json_string_value(replacement);
}

void redaction_free(struct redaction *redaction) {
    json_decref(redaction->replacements);
    json_decref(redaction->uses);
    string_index_free(&redaction->hidden_numbers);
}

static void add_if_path(struct strings *paths, const char *text) {
    if (text && strpbrk(text, "/\\") && strlen(text) > 1)
        strings_add(paths, text);
}

// The user's paths, which the recorder's notes may name.
static void list_paths(const json_t *run, struct strings *paths) {
    size_t index;
    json_t *item;
    json_array_foreach (json_object_get(run, "models"), index, item)
        add_if_path(paths, json_text_at(item, "path"));
    json_array_foreach (json_object_get(run, "command_line"), index, item) {
        const char *word = json_string_value(item);
        add_if_path(paths,
                    word && *word == '-' && strchr(word, '=') ? strchr(word, '=') + 1 : word);
    }
}

// Even the names in an --env-file are the user's own.
static json_t *redact_environment(json_t *environment) {
    json_t *shown = json_object(), *value;
    const char *name;
    json_object_foreach (environment, name, value) {
        const char *text = json_string_value(value);
        if (variable_affects_inference(name))
            json_put(shown, name,
                     text ? json_of_owned(redact_variable_value(name, text)) : json_null());
    }
    return shown;
}

// A sweep's values are labels too. An early recording does not say which those are, so there it is
// any label that also stands in the command or the options.
static bool is_from_sweep(const json_t *run, const char *name, const char *value) {
    static const char *const places[] = {"command", "soak", "settings", "environment"};
    struct strings line = {0};
    json_strings_at(run, "command_line", &line);
    char *pair = string_format("--arm=%s=%s", name, value);
    bool is_found = false;
    for (size_t i = 1; i < line.count; i++)
        is_found |= string_equal(line.items[i], pair) ||
                    (string_equal(line.items[i - 1], "--arm") &&
                     string_equal(line.items[i], pair + strlen("--arm=")));

    char *quoted =
        json_dumps(json_object_get(json_object_get(run, "labels"), name), JSON_ENCODE_ANY);
    quoted[strlen(quoted) - 1] = '\0';
    for (size_t i = 0; line.count == 0 && i < COUNT_OF(places); i++) {
        char *text = json_dumps(json_object_get(run, places[i]), 0);
        is_found |= text && strstr(text, quoted + 1);
        free(text);
    }

    free(quoted);
    free(pair);
    strings_free(&line);
    return is_found;
}

// A bench labels itself with its model as it was typed, which may be a relative path.
static bool is_from_bench(const json_t *run, const char *name, const char *value) {
    struct strings line = {0};
    json_strings_at(run, "command_line", &line);
    bool is_found = string_equal(name, "model") && strings_contain(&line, value);
    strings_free(&line);
    return is_found;
}

static json_t *redact_labels(struct redaction *redaction, const json_t *run,
                             const struct strings *shown_words) {
    json_t *shown = json_object(), *value;
    const char *name;
    json_object_foreach (json_object_get(run, "labels"), name, value) {
        const char *text = json_string_value(value);
        if (!text)
            continue;

        char *own;
        if (is_from_sweep(run, name, text))
            own = redact_arm_value(name, text, shown_words);
        else if (is_from_bench(run, name, text))
            own = redact_model(text);
        else
            own = redact_label(name, text);
        json_put_text(shown, name, redaction_keep_apart(redaction, name, text, own));
    }
    return shown;
}

static void put_line(const struct redaction *redaction, json_t *object, struct strings *words) {
    if (words->count == 0)
        return;
    redaction->redact_line(words, NULL);
    json_put(object, "command_line", json_of_strings(words));
}

// The line of an early recording is put together from its labels and variables, so from `shown`'s.
static void redact_lines(struct redaction *redaction, const struct recording *recording,
                         json_t *shown) {
    struct strings line = {0};
    json_strings_at(recording->run, "command_line", &line);
    put_line(redaction, shown, &line);
    json_strings_at(shown, "command", &line);
    if (json_object_get(shown, "labels"))
        json_put(shown, "labels", redact_labels(redaction, recording->run, &line));
    strings_free(&line);

    if (!json_object_get(recording->run, "command_line")) {
        struct recording mixed = *recording;
        mixed.run = json_copy(recording->run);
        json_object_set(mixed.run, "labels", json_object_get(shown, "labels"));
        json_object_set(mixed.run, "environment", json_object_get(shown, "environment"));
        repeat_run_words(&mixed, &line);
        put_line(redaction, shown, &line);
        strings_free(&line);
        json_decref(mixed.run);
    }

    size_t index;
    json_t *import;
    json_array_foreach (json_object_get(recording->run, "imports"), index, import) {
        json_strings_at(import, "command_line", &line);
        put_line(redaction, json_array_get(json_object_get(shown, "imports"), index), &line);
        strings_free(&line);
    }
}

static void redact_run(struct redaction *redaction, struct recording *recording,
                       const struct strings *paths) {
    json_t *shown = json_deep_copy(recording->run);
    redact_json("", "", shown, paths);

    struct strings command = {0};
    redact_command(&recording->command, recording->settings.engine, NULL, &command);
    json_put(shown, "command", json_of_strings(&command));
    json_put(shown, "environment",
             redact_environment(json_object_get(recording->run, "environment")));
    redact_lines(redaction, recording, shown);
    json_put(shown, "redacted", json_true());

    // The recording borrows from `subject`, which holds only our own fixed sentences.
    json_object_del(shown, "subject");
    json_object_update(recording->run, shown);
    json_decref(shown);
    strings_free(&recording->command);
    recording->command = command;
}

static void redact_absence(struct absence *absence, const struct strings *paths) {
    // After a colon, these two pass on what another program said.
    bool quotes = string_is_listed(absence->source, "powermetrics penguinburner");
    char *colon = quotes && absence->reason ? strstr(absence->reason, ": ") : NULL;
    if (colon)
        *colon = '\0';

    char **texts[] = {&absence->subject, &absence->reason, &absence->fix};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*texts[i])
            string_replace(texts[i], redact_note(*texts[i], paths));
}

// A worker says what it likes, in keys and numbers too.
static void redact_info(const char *kind, json_t *info, const struct strings *paths) {
    const char *key;
    json_t *value;
    void *next;
    redact_json(kind, "", info, paths);
    json_object_foreach_safe(info, next, key, value) {
        bool is_known_text =
            json_is_string(value) && !string_equal(json_string_value(value), HIDDEN);
        bool is_known_number =
            json_is_number(value) && string_is_listed(key, "context params slots");
        if (!is_known_text && !is_known_number)
            json_object_del(info, key);
    }
}

// `cause` is the start of the text that is in our own words. The rest quotes an engine. The first
// release did not store a cause, so of its failures only an HTTP status is shown.
static char *redact_failure(const char *text, const char *cause) {
    int length = cause ? (int)strlen(cause) : 0;
    if (!cause && string_starts(text, "HTTP ") && strspn(text + strlen("HTTP "), DIGITS) == 3)
        length = (int)strlen("HTTP 000");

    if (length == 0)
        return string_copy(HIDDEN);
    return string_format("%.*s%s", length, cause ? cause : text,
                         strlen(text) > (size_t)length ? ": " HIDDEN : "");
}

static void redact_requests(struct redaction *redaction, struct recording *recording,
                            const struct strings *paths) {
    struct requests *requests = &recording->requests;
    bool is_server = string_equal(json_text_at(recording_soak_plan(recording), "kind"), "server");
    redact_info(is_server ? "server" : "worker", requests->info, paths);
    if (requests->stop_reason)
        string_replace(&requests->stop_reason,
                       redact_failure(requests->stop_reason, requests->stop_cause));

    // Failures are counted by their reasons, so those that differ still do.
    for (size_t i = 0; i < requests->count; i++) {
        struct request *request = &requests->items[i];
        if (!request->error)
            continue;

        const char *shown = redaction_keep_apart(redaction, "\nerror", request->error,
                                                 redact_failure(request->error, request->cause));
        if (!json_object_get(requests->texts, shown))
            json_object_set_new_nocheck(requests->texts, shown, json_null());
        request->error = json_object_iter_key(json_object_iter_at(requests->texts, shown));
    }
}

// A script that loops over models may name each phase by a path.
static void redact_mark(struct redaction *redaction, struct output_line *line) {
    struct mark mark;
    if (!string_starts(line->text, MARK_PREFIX) ||
        !strpbrk(line->text + strlen(MARK_PREFIX), "/\\@.") || !mark_parse(line->text, &mark) ||
        mark.verb != MARK_BEGIN || !*mark.name)
        return;
    const char *name =
        redaction_keep_apart(redaction, "\nphase", mark.name, redact_label("", mark.name));

    const char *rest = strchr(line->text, '=');
    while (rest && !strchr(" \t\r", rest[-1]))
        rest--;
    if (!string_equal(name, mark.name))
        string_replace(&line->text,
                       string_format(MARK_PREFIX "begin %s %s", name, rest ? rest : ""));
}

static void redact_predictions(struct predictions *predictions) {
    if (predictions->model)
        string_replace(&predictions->model, redact_model(predictions->model));
}

void redact_recording(struct redaction *redaction, struct recording *recording) {
    struct strings paths = {0};
    list_paths(recording->run, &paths);
    redact_run(redaction, recording, &paths);
    redact_json("snapshots", "", recording->snapshots, &paths);

    redact_requests(redaction, recording, &paths);
    redact_predictions(&recording->predictions);
    redact_predictions(&recording->reference_predictions);
    for (size_t i = 0; i < recording->absences.count; i++)
        redact_absence(&recording->absences.items[i], &paths);
    for (size_t i = 0; i < recording->lines.count; i++)
        redact_mark(redaction, &recording->lines.items[i]);
    strings_free(&paths);

    recording->hidden_numbers = &redaction->hidden_numbers;
}

void redact_measured_texts(struct recording *recording) {
    recording->hidden_numbers = NULL;

    struct requests *requests = &recording->requests;
    for (size_t i = 0; i < requests->prompts.count; i++) {
        struct prompt *prompt = &requests->prompts.items[i];
        string_replace(&prompt->text, prompt->text ? string_copy("[prompt]") : NULL);
        string_replace(&prompt->target, prompt->target ? string_copy("[target]") : NULL);
        string_replace(&prompt->action, prompt->action ? string_copy("[action]") : NULL);
    }

    for (size_t i = 0; i < requests->count; i++)
        if (requests->items[i].output)
            requests->items[i].output = "[answer]";

    for (size_t i = 0; i < recording->lines.count; i++)
        *recording->lines.items[i].text = '\0';
}
