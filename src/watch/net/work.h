// The requests that put a model to work, and how their replies tell the tokens.
#pragma once

#include "client/reply.h"

enum work {
    WORK_NONE,      // a list of models, a download, a health check
    WORK_NO_ANSWER, // embeddings and reranking keep the server busy, but make no tokens
    WORK_OPENAI,
    WORK_OLLAMA,
    WORK_TYPED_EVENTS, // OpenAI's Responses and Anthropic's Messages
};

// Of a POST. The path may have any prefix.
enum work work_of_path(const char *path);
// For a `struct reply`. NULL where it reads the chunks as they are.
const struct native_api *work_api(enum work work);
