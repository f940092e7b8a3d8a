// The list of subcommands.
#include "cli/command.h"

#define POINT_TO_COMMAND(name) &command_##name,
const struct command *const COMMANDS[] = {EACH_COMMAND(POINT_TO_COMMAND) NULL};

const struct command *command_named(const char *name) {
    const struct command *const *command = COMMANDS;
    while (*command && !string_equal((*command)->name, name))
        command++;
    return *command;
}
