// What a command line says about the engine that it starts.
#pragma once

#include "engines/engine.h"

struct engine_command {
    const struct engine *engine; // or NULL
    // The command with --help for the engine's own arguments; empty if asking could do its work.
    struct strings help_command;
    struct strings version_command; // empty for an engine that has no --version
    const char *program;            // the argument that names the engine, or NULL
    struct strings models;          // as written: paths or comma-separated lists
};

// Looks through wrappers such as taskset. `forced_name` is --engine, or NULL.
void engine_command_inspect(const struct strings *command, const char *forced_name,
                            struct engine_command *found);
void engine_command_free(struct engine_command *found);

// The name of the known engine's program that the command starts, or an empty one.
struct program_name command_engine_program(const struct strings *command);

// The value of the last of these options, or NULL.
const char *command_option(const struct strings *command, const char *const *options);

// Adds the words of a recording's `run` or `soak`, from the subcommand on. An imported log has
// none.
void repeat_run_words(const struct recording *recording, struct strings *words);
