// Both sides of a relayed connection. A byte of 1 hands the turn to the other side.
#include <math.h>
#include <string.h>

#include "fuzz.h"
#include "watch/net/address.h"
#include "watch/net/tap.h"

static void on_begin(void *open) {
    ++*(int *)open;
}

static void on_end(void *open, const struct tapped_request *request) {
    --*(int *)open;
    REQUIRE(*(int *)open >= 0);
    REQUIRE((request->outcome == OUTCOME_UNREAD) == !(request->output_tokens >= 0));
    REQUIRE(!(request->first_token_s < 0) && !(request->duration_s < 0));
}

static bool runs_elsewhere(void *open, const char *model) {
    (void)open;
    return strchr(model, ':');
}

void fuzz(const char *bytes, size_t size) {
    int open = 0;
    struct tap *tap = tap_create((struct tap_events){on_begin, on_end, runs_elsewhere, &open});
    enum side from = SIDE_CLIENT;
    int64_t now_ns = 0;
    for (const char *at = bytes, *end = bytes + size; at < end; at++) {
        const char *turn = memchr(at, 1, (size_t)(end - at)), *stop = turn ? turn : end;
        if (at == stop)
            tap_feed(tap, from, ++now_ns, at, 0);
        for (; at < stop; at += fuzz_piece(at, stop))
            tap_feed(tap, from, ++now_ns, at, fuzz_piece(at, stop));
        from = from == SIDE_CLIENT ? SIDE_SERVER : SIDE_CLIENT;
    }

    tap_free(tap, now_ns);
    REQUIRE(open == 0);
    authority_parse(bytes, strcspn(bytes, " "), &(struct authority){0});
}
