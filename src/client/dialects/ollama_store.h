// Finds a model's weights in Ollama's folder, for an Ollama that is not yet running to be asked.
#pragma once

#include "base/text.h"

// `model` is a name such as qwen3 or user/model:tag, or NULL for the only one that is installed.
// The caller frees the path, which is NULL if there is none.
char *ollama_store_find(const char *folder, const char *model);
