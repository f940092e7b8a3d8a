// Keeps a server from reusing its work on earlier prompts, and records where that is sure.
#pragma once

#include "client/chat.h"

// The dialect's remedy if it works on this server and under this load, and otherwise CACHE_TAG.
// The model has loaded.
enum cache_remedy prompt_cache_choose(struct chats *chats, bool overlaps, int64_t timeout_ns);
// Sets each prompt's shared_bytes, which a cache could serve even the first time that it is asked.
void prompt_cache_find_overlaps(struct prompts *prompts);
// Applies the remedy before a request is sent. True if its first message must start with a tag.
bool prompt_cache_bypass(struct chats *chats, enum cache_remedy remedy, bool is_scored,
                         int64_t timeout_ns, struct request *request);
// Sets is_uncached, once the chat has ended.
void prompt_cache_judge(const struct chat *chat, enum cache_remedy remedy);
