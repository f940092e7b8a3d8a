// The commands that made a recording.
#pragma once

#include "recording/recording.h"

// Adds the words of its `run` or `soak`, from the subcommand on. An imported log has none.
void repeat_run_words(const struct recording *recording, struct strings *words);
