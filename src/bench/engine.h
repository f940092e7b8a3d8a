// From a model to the server that a bench measures: the user's own llama-server or Ollama.
#pragma once

#include "bench/model.h"
#include "bench/plan.h"
#include "client/endpoint.h"

#define ENGINE_ADVICE                                                                              \
    "You can install llama.cpp with `brew install llama.cpp`, `winget install llama.cpp` or "      \
    "`conda install -c conda-forge llama.cpp`, and Ollama from https://ollama.com."

struct bench_engine {
    // The caller sets these three, and zeroes the rest.
    const struct bench_model *model;
    const char *program;         // llama-server, or NULL for the one in PATH
    const struct strings *flags; // the user's, for llama-server

    struct bench_plan *plan;
    char *url;
    struct strings command, variables, labels, models; // the plan borrows these
    struct endpoint endpoint; // for our own questions, before and after the bench
    json_t *loaded_before;    // Ollama's models
    bool is_prepared;

    const struct session_driver *bench_driver;
    struct session_driver driver;
};

// Completes the plan with the server's address and command, and starts nothing. Free the engine
// after the session, whatever this returns.
bool bench_engine_plan(struct bench_engine *engine, struct bench_plan *plan, struct error *error);
// Call after bench_attach. Adds the engine's own steps before and after the recording.
void bench_engine_attach(struct bench_engine *engine);
void bench_engine_free(struct bench_engine *engine);

// For the engines' own files.

// What one user's short prompt and answer need.
enum { TOKENS_PER_USER = 256 };

// As --env sets it, or else our environment. NULL if it is not set.
const char *bench_engine_variable(const struct bench_engine *engine, const char *name);
// What every engine gets for a selection of tests, so that their memory can be compared.
double bench_engine_equal_context(const struct bench_plan *plan);
// Opens a client for `url` without sending anything. Free the endpoint whatever this returns.
bool bench_engine_connect(const char *url, struct endpoint *endpoint, struct error *error);

// In engine_llama.c.
bool llama_server_plan(struct bench_engine *engine, struct error *error);
// Has llama-server download the model, so that the recording starts with the file in its cache.
bool llama_server_download(struct bench_engine *engine, struct workload *workload,
                           struct error *error);

// In engine_ollama.c. `host` is the value of OLLAMA_HOST, or NULL. The caller frees the address.
char *ollama_url(const char *host);
// Adds the names of the installed models. False if no Ollama answers.
bool ollama_list(struct endpoint *endpoint, struct strings *names);
// Checks that Ollama has the model, and notes which models it has loaded.
bool ollama_prepare(struct bench_engine *engine, struct error *error);
// Unloads and loads models until they are as ollama_prepare found them.
void ollama_restore(struct bench_engine *engine);
// For a bench of several models, with an engine that has only its plan. The first unloads those of
// them that are Ollama's. The second loads again whatever was loaded before.
void ollama_unload_models(struct bench_engine *engine, const struct strings *typed);
void ollama_reload_models(struct bench_engine *engine);
