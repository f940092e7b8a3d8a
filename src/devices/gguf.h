// What a GGUF file's header says about its model.
#pragma once

#include <stdint.h>

#include "base/json.h"

// Reads up to `size` bytes at `offset`, and returns how many.
typedef int gguf_read(void *context, char *buffer, size_t size, int64_t offset);

// Puts `name`, `architecture` and `quantization` into `json`, null where the header is broken or
// silent. It looks at no more than the first 64 MiB.
void gguf_describe(gguf_read *read, void *context, json_t *json);
