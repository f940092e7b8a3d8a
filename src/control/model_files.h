// From a model as people name it to the files that it consists of.
#pragma once

#include "base/text.h"

// Adds the files of a path, a comma-separated list, a folder of weights, or one shard of several.
// Each file is listed once, however it is named. On failure it has added those that exist.
bool model_files_add(struct strings *paths, const char *name, struct error *error);
// The same for each name, up to the first that fails.
bool model_files_add_all(struct strings *paths, const struct strings *names, struct error *error);
