// Writes prompts of plain English that have a wanted length in tokens, and share no prefix.
#pragma once

#include <stdint.h>

#include "base/text.h"

struct prose_word {
    char *text; // with the space before it
    double tokens;
};

// The words of which one stands at a place in the story.
struct prose_slot {
    ARRAY_OF(struct prose_word);
};

struct prose {
    ARRAY_OF(struct prose_slot);
    size_t opening_slots;   // which are not repeated
    double overhead_tokens; // the chat template, the system prompt and the tag
    bool is_measured;
};

// Random digits, with which a prompt starts.
struct tag {
    char text[16];
};

// It is not seeded, since the server may still hold the prompts of an earlier soak.
struct tag tag_make(void);

// How a server counts. Either function gives NaN where it cannot.
struct token_counter {
    double (*count_text)(void *context, const char *text);   // by its tokenizer alone
    double (*count_prompt)(void *context, const char *text); // by a request, with its template
    void *context;
};

// Until it is measured, each word counts as one token.
void prose_init(struct prose *prose);
void prose_measure(struct prose *prose, const struct token_counter *counter, double longest_tokens);
// A tag, then words that come to `tokens`. The caller frees it.
char *prose_write(const struct prose *prose, uint64_t *random, double tokens);
void prose_free(struct prose *prose);
