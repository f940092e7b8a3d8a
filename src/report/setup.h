// What was run, on what and how, in plain text.
#pragma once

#include "report/facts.h"

extern const struct fact CONDITION_FACTS[];
// They tell of the machine that ran the model, which need not be the one that recorded it.
const struct fact *setup_machine_facts(const struct summary *summary);

// Adds the names of the GPUs, the board and the CPU.
void setup_describe_hardware(const struct summary *summary, struct text *line);
// NULL where it is unknown.
const char *setup_engine_version(const struct summary *summary);
// NULL without a command.
const char *setup_program_name(const struct summary *summary);
// The caller frees all of these. This one is NULL where no model is known.
char *setup_model_name(const struct summary *summary);
// The model and the program.
char *setup_title(const struct summary *summary);
// The hardware and the day; empty where neither is known.
char *setup_subtitle(const struct summary *summary);
// The shell command that repeats the run. NULL for a log that names no command.
char *setup_repeat_command(const struct summary *summary);
