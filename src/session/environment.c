#include "session/environment.h"

#include <stdlib.h>
#include <string.h>

#include "base/parse/parse.h"
#include "cli/command_line.h"
#include "devices/names.h"
#include "os/file.h"
#include "os/lines.h"
#include "os/process.h"

bool pairs_check(const struct strings *pairs, const char *option, struct error *error) {
    for (size_t i = 0; i < pairs->count; i++)
        if (pairs->items[i][0] == '=' || !strchr(pairs->items[i], '='))
            return FAIL(error, "%s takes NAME=value, not '%s'", option, pairs->items[i]);
    return true;
}

// Whether an entry of `list`, from `first` on, is about the same variable as `pair`.
static bool is_named_in(const char *pair, const struct strings *list, size_t first) {
    size_t length = strcspn(pair, "=");
    for (size_t i = first; i < list->count; i++)
        if (strcspn(list->items[i], "=") == length &&
            os_is_same_variable(list->items[i], pair, length))
            return true;
    return false;
}

static bool read_file(const char *path, const struct strings *ours, struct strings *pairs,
                      struct error *error) {
    struct line_reader reader;
    bool ok = true;
    for (lines_open(&reader, path); ok && lines_next(&reader);)
        ok = (reader.has_nul ? FAIL(error, "it holds a NUL byte; save the file as UTF-8")
                             : env_file_parse_line(reader.line, ours, pairs, error)) ||
             FAIL(error, "%s, line %zu: %s", path, reader.number, error->message);
    if (ok && reader.status < 0)
        ok = FAIL(error, "--env-file: cannot read %s: %s", path, os_error_text(reader.status));
    lines_close(&reader);
    return ok;
}

bool environment_read_files(struct arguments *arguments, struct error *error) {
    struct strings ours = {0}, from_files = {0}, pairs = {0};
    os_environment(&ours);
    bool ok = true;
    for (size_t i = 0; ok && i < arguments->env_files.count; i++)
        ok = read_file(arguments->env_files.items[i], &ours, &from_files, error);
    for (size_t i = 0; i < from_files.count; i++)
        if (!is_named_in(from_files.items[i], &arguments->unset_variables, 0))
            strings_add(&pairs, from_files.items[i]);
    strings_add_all(&pairs, &arguments->set_variables);
    strings_free(&arguments->set_variables);
    arguments->set_variables = pairs;
    strings_free(&from_files);
    strings_free(&ours);
    return ok;
}

bool environment_make(const struct arguments *arguments, struct strings *environment,
                      struct error *error) {
    const struct strings *set = &arguments->set_variables, *unset = &arguments->unset_variables;
    for (size_t i = 0; i < unset->count; i++)
        if (strchr(unset->items[i], '='))
            return FAIL(error, "--unset takes a variable's name, not '%s'", unset->items[i]);
    if (!pairs_check(set, "--env", error))
        return false;
    struct strings ours = {0};
    os_environment(&ours);
    for (size_t i = 0; i < ours.count; i++)
        if (!is_named_in(ours.items[i], unset, 0) && !is_named_in(ours.items[i], set, 0))
            strings_add(environment, ours.items[i]);
    for (size_t i = 0; i < set->count; i++)
        if (!is_named_in(set->items[i], set, i + 1))
            strings_add(environment, set->items[i]);
    strings_free(&ours);
    return true;
}

json_t *environment_to_json(const struct arguments *arguments, const struct strings *environment) {
    json_t *json = json_object();
    for (size_t i = 0; i < arguments->unset_variables.count; i++)
        json_put(json, arguments->unset_variables.items[i], json_null());

    for (size_t i = 0; i < environment->count; i++) {
        const char *pair = environment->items[i];
        if (!strchr(pair, '=') ||
            !(variable_affects_inference(pair) || is_named_in(pair, &arguments->set_variables, 0)))
            continue;
        char *masked = command_line_mask_variable(arguments, pair), *equals = strchr(masked, '=');
        *equals = '\0';
        json_put_text(json, masked, equals + 1);
        free(masked);
    }
    return json;
}
