// A model as people name it to a bench: a GGUF file, ollama:NAME or hf:REPO[:QUANT].
#pragma once

#include "base/text.h"

#define OLLAMA_PREFIX "ollama:"
#define HUGGING_FACE_PREFIX "hf:"

enum model_kind { MODEL_FILE, MODEL_OLLAMA, MODEL_HUGGING_FACE };

struct bench_model {
    enum model_kind kind;
    const char *typed, *name; // borrowed; the second is without its prefix
    struct strings files;     // of a MODEL_FILE, all parts in their order
    double size_bytes;        // of those files
};

// Refuses what is plainly no model, and starts nothing. Free the model whatever this returns.
bool bench_model_open(const char *typed, struct bench_model *model, struct error *error);
// The same, but under sudo the model must be one that the user may read.
bool bench_model_open_as_user(const char *typed, bool keeps_root, struct bench_model *model,
                              struct error *error);
void bench_model_free(struct bench_model *model);

// In catalog.c. Writes the command for each model that Ollama and the usual caches hold.
void catalog_write(const char *sysroot, struct text *out);
