// Looks for many words at once, in one pass that reads only every few bytes.
#pragma once

#include <stdint.h>

#include "base/text.h"

struct keywords {
    struct strings words;
    size_t stride;        // any word covers a whole piece that starts at a multiple of this
    uint32_t mask;        // of a piece's bytes, where a word has fewer than four
    bool pieces[1 << 13]; // by their hashes
};

// No word may be empty.
void keywords_add(struct keywords *keywords, const struct strings *words);
bool keywords_found_in(const struct keywords *keywords, const char *bytes, size_t length);
void keywords_free(struct keywords *keywords);
