// What a watch asks a server, and when. It only ever sends GET, and never to a sleeping model.
#pragma once

#include "client/endpoint.h"
#include "subject/subject.h"
#include "watch/tick.h"

#define TOKENS_FROM_COUNTERS "counters"
#define TOKENS_FROM_SLOTS "slots"

struct questions;

// What the server has told since the last turn.
struct answers {
    struct activity activity;
    const char *server;        // its dialect's name, or NULL
    const char *token_source;  // one of the two above, or NULL
    const char *why_no_tokens; // a sentence that names the remedy, or NULL
    bool wants_key;
    const struct strings *models; // the loaded ones; they last until the next turn
};

// How one turn is to go.
struct turn {
    bool sees_work; // the server's process, or else the machine, has used the CPU since the last
    bool is_last;
};

// `gives_up` is called while a question waits for its answer. The endpoint has been opened.
// `relayed` is told which models run elsewhere; it is NULL without a relay.
struct questions *questions_create(struct endpoint *endpoint, struct subject *subject,
                                   struct live *relayed, bool (*gives_up)(void *context),
                                   void *context);
struct answers questions_ask(struct questions *questions, struct turn turn);
void questions_free(struct questions *questions);
