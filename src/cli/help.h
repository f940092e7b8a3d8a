// --help, the man page and the shells' completions, all from the tables of options.
#pragma once

#include "cli/options.h"
#include "draw/style.h"

void help_write_overview(struct style style, struct text *out);
void help_write_command(const struct command *command, struct style style, struct text *out);
void help_write_man(struct text *out);

void completions_write_bash(struct text *out);
void completions_write_zsh(struct text *out);
void completions_write_fish(struct text *out);
