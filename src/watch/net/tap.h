// Follows the HTTP that passes over one relayed connection, and tells of each request that puts a
// model to work. It only looks: whatever it makes of the bytes, they have already been passed on.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum outcome {
    OUTCOME_COUNTED,
    OUTCOME_UNREAD, // tokens may have been made, but their count never came
    OUTCOME_FAILED, // the server refused it
    OUTCOME_COUNT,
};

// What is unknown is NaN. The times run from the request's last byte.
struct tapped_request {
    enum outcome outcome;
    double output_tokens, prompt_tokens;
    double first_token_s, duration_s;
};

// Each `begin` is followed by one `end`.
struct tap_events {
    void (*begin)(void *context);
    void (*end)(void *context, const struct tapped_request *request);
    // Then the request is no work of this server's, and nothing is told of it.
    bool (*runs_elsewhere)(void *context, const char *model);
    void *context;
};

enum side { SIDE_CLIENT, SIDE_SERVER };

struct tap *tap_create(struct tap_events events);
// `from` sent these. A length of 0 says that it will send no more.
void tap_feed(struct tap *tap, enum side from, int64_t now_ns, const char *bytes, size_t length);
// Whether a request of any kind awaits the end of its reply.
bool tap_is_busy(const struct tap *tap);
// Ends the requests that are still open.
void tap_free(struct tap *tap, int64_t now_ns);
