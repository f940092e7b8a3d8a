// Finds the engine, its models and its options in a command.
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
        const struct engine *engine = engine_of_program(program_name(argument).text);
        bool is_assignment = strchr(argument, '=') && *position > 0;
        if (engine && !is_assignment)
            return engine;
    }
    return NULL;
}

struct program_name command_engine_program(const struct strings *command) {
    size_t position;
    return program_name(find_program(command, &position) ? command->items[position] : "");
}

// `sh -c SCRIPT --help` would run the script.
static bool has_inline_script(const struct strings *command) {

    bool has_interpreter = false;
    for (size_t i = 0; i < command->count; i++) {
        const char *argument = command->items[i];
        const struct program_name name = program_name(argument);
        if (has_interpreter && argument[0] == '-' && argument[1] != '-' && strchr(argument, 'c'))
            return true;
        has_interpreter = (has_interpreter && *argument == '-') ||
                          string_is_listed(name.text, "sh bash dash zsh fish ksh") ||
                          string_starts(name.text, "python");
    }
    return false;
}

// The command's first `count` words, and then the option.
static void add_query(const struct strings *command, size_t count, const char *option,
                      struct strings *words) {
    strings_add_all(words, &(struct strings){command->items, count});
    strings_add(words, option);
}

void engine_command_inspect(const struct strings *command, const char *forced_name,
                            struct engine_command *found) {
    size_t position;
    bool is_remote = client_of_command(command, &(struct strings){0}).kind == CLIENT_REMOTE;
    const struct engine *named = find_program(command, &position),
                        *engine = is_remote ? NULL : named;
    if (forced_name)
        engine = engine_named(forced_name);
    *found = (struct engine_command){engine};
    if (!engine)
        return;

    // A program that we do not know by name may need all its arguments to reach the engine.
    bool is_named = named == engine;
    if (engine->ask_for_more && (is_named || !has_inline_script(command)))
        add_query(command, is_named ? position + 1 : command->count, "--help",
                  &found->help_command);
    if (engine->tells_version && is_named)
        add_query(command, position + 1, "--version", &found->version_command);
    found->program = is_named ? command->items[position] : NULL;

    for (size_t i = is_named ? position + 1 : 1; !is_remote && i < command->count; i++)
        if (value_at(command, i, engine->model_options))
            strings_add(&found->models, value_at(command, i, engine->model_options));
}

void engine_command_free(struct engine_command *found) {
    strings_free(&found->help_command);
    strings_free(&found->version_command);
    strings_free(&found->models);
}
