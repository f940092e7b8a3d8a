// What a GGUF file's header says about its model.
#pragma once

#include <stdint.h>

#include "base/json.h"

// Reads up to `size` bytes at `offset`, and returns how many.
typedef int gguf_read(void *context, char *buffer, size_t size, int64_t offset);

// Puts `name`, `architecture` and `quantization` into `json`, null where the header is broken or
// silent. It looks at no more than the first 64 MiB.
void gguf_describe(gguf_read *read, void *context, json_t *json);

// What the tensors of a model's files add up to. Start with it zeroed.
struct gguf_weights {
    double dense_bytes;                     // all of these are read for each token
    double experts_bytes, one_expert_bytes; // over all layers
    double embedding_bytes;
    bool has_output; // otherwise the embedding table is the output too
    uint64_t used_experts, blocks, draft_blocks;
    uint64_t files, split_files; // that were added, and that the model says it has
    bool is_broken;
};

// Adds one file. The parts of a split model must come in order.
void gguf_weigh(gguf_read *read, void *context, uint64_t size_bytes, struct gguf_weights *weights);

// Both are NaN unless the files were sound, and exactly those of one model.
struct gguf_sizes {
    double weight_bytes;    // that decode computes with, so without tables that it only looks up
    double bytes_per_token; // the same, with only the experts that a token goes through
};

struct gguf_sizes gguf_sizes(const struct gguf_weights *weights);
