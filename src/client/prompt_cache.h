// Keeps a server from reusing its work on earlier prompts, and records where that is sure.
#pragma once

#include "client/chat.h"

// The dialect's remedy if it works on this server, and otherwise CACHE_TAG. The model has loaded.
enum cache_remedy prompt_cache_choose(struct chat *chat, int64_t timeout_ns);
// Sets each prompt's shared_bytes, which a cache could serve even the first time that it is asked.
void prompt_cache_find_overlaps(struct prompts *prompts);
// Asks as chat_ask does. A prompt that is scored is never changed.
void prompt_cache_bypass(struct chat *chat, enum cache_remedy remedy, const struct prompt *prompt,
                         int64_t timeout_ns, struct request *request);
