#include "engines/command.h"

#include <string.h>

#include "devices/remote_command.h"

// The value at argument `index` if that is one of the options, in either spelling.
static const char *value_at(const struct strings *command, size_t index,
                            const char *const *options) {
    for (; options && *options; options++) {
        const char *rest = string_after(command->items[index], *options);
        if (rest && (*rest == '\0' || *rest == '='))
            return *rest ? rest + 1 : command->items[index + 1];
    }
    return NULL;
}

const char *command_option(const struct strings *command, const char *const *options) {
    for (size_t i = command->count; i-- > 0;)
        if (value_at(command, i, options))
            return value_at(command, i, options);
    return NULL;
}

// Sets `position` to the argument that names it.
static const struct engine *find_program(const struct strings *command, size_t *position) {
    for (*position = 0; *position < command_program_places(command); ++*position) {
        const char *argument = command->items[*position];
        bool is_assignment = strchr(argument, '=') && *position > 0;
        for (const struct engine *const *engine = ENGINES; *engine && !is_assignment; engine++)
            if ((*engine)->is_program(program_name(argument).text))
                return *engine;
    }
    return NULL;
}

struct program_name command_engine_program(const struct strings *command) {
    size_t position;
    return program_name(find_program(command, &position) ? command->items[position] : "");
}

// `sh -c SCRIPT --help` would run the script.
static bool has_inline_script(const struct strings *command) {
    static const char *const shells[] = {"sh", "bash", "dash", "zsh", "fish", "ksh", NULL};
    bool has_interpreter = false;
    for (size_t i = 0; i < command->count; i++) {
        const char *argument = command->items[i];
        const struct program_name name = program_name(argument);
        if (has_interpreter && argument[0] == '-' && argument[1] != '-' && strchr(argument, 'c'))
            return true;
        has_interpreter = (has_interpreter && *argument == '-') ||
                          string_among(name.text, shells) || string_starts(name.text, "python");
    }
    return false;
}

void engine_command_inspect(const struct strings *command, const char *forced_name,
                            struct engine_command *found) {
    size_t position;
    bool is_remote = client_of_command(command, &(struct strings){0}).kind == CLIENT_REMOTE;
    const struct engine *named = find_program(command, &position);
    *found = (struct engine_command){.engine = forced_name ? engine_named(forced_name)
                                               : is_remote ? NULL
                                                           : named};
    if (!found->engine)
        return;
    // A program that we do not know by name may need all its arguments to reach the engine.
    bool is_named = named == found->engine;
    if (found->engine->ask_for_more && (is_named || !has_inline_script(command))) {
        for (size_t i = 0; i < (is_named ? position + 1 : command->count); i++)
            strings_add(&found->help_command, command->items[i]);
        strings_add(&found->help_command, "--help");
    }
    found->program = is_named ? command->items[position] : NULL;
    for (size_t i = 0; is_named && found->engine->tells_version && i <= position + 1; i++)
        strings_add(&found->version_command, i <= position ? command->items[i] : "--version");
    for (size_t i = is_named ? position + 1 : 1; !is_remote && i < command->count; i++)
        if (value_at(command, i, found->engine->model_options))
            strings_add(&found->models, value_at(command, i, found->engine->model_options));
}

void engine_command_free(struct engine_command *found) {
    strings_free(&found->help_command);
    strings_free(&found->version_command);
    strings_free(&found->models);
}
