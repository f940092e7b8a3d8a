// Makes the command's environment.
#include <string.h>

#include "base/parse/parse.h"
#include "devices/plug.h"
#include "os/file.h"
#include "os/lines.h"
#include "os/process.h"
#include "session/workload.h"

bool variable_is_listed(const char *pair, const struct strings *list, size_t first) {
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
        ok = reader.has_nul ? FAIL(error, "it holds a NUL byte; save the file as UTF-8")
                            : env_file_parse_line(reader.line, ours, pairs, error);

    if (!ok)
        error_set(error, "%s, line %zu: %s", path, reader.number, error->message);
    else if (reader.status < 0)
        ok = FAIL(error, "--env-file: cannot read %s: %s", path, os_error_text(reader.status));
    lines_close(&reader);
    return ok;
}

bool environment_make(const struct session_plan *plan, struct workload *workload,
                      struct error *error) {
    struct strings ours = {0}, from_files = {0};
    os_environment(&ours);
    bool ok = true;
    for (size_t i = 0; ok && i < plan->env_files.count; i++)
        ok = read_file(plan->env_files.items[i], &ours, &from_files, error);

    const struct strings *unset = &plan->unset_variables;
    struct strings *set = &workload->set_variables;
    for (size_t i = 0; i < from_files.count; i++)
        if (!variable_is_listed(from_files.items[i], unset, 0))
            strings_add(set, from_files.items[i]);
    strings_add_all(set, &plan->set_variables);

    for (size_t i = 0; i < ours.count; i++)
        if (!variable_is_listed(ours.items[i], unset, 0) &&
            !variable_is_listed(ours.items[i], set, 0) &&
            !string_starts(ours.items[i], PLUG_PASSWORD_VARIABLE "="))
            strings_add(&workload->environment, ours.items[i]);
    for (size_t i = 0; i < set->count; i++)
        if (!variable_is_listed(set->items[i], set, i + 1)) // the last one wins
            strings_add(&workload->environment, set->items[i]);

    strings_free(&from_files);
    strings_free(&ours);
    return ok;
}
