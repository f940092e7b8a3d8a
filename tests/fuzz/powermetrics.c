// powermetrics' text and plist, which must give the same blocks however they are cut.
#include "devices/powermetrics.h"

#include "fuzz.h"

static void describe(const struct powermetrics_block *block, struct text *out) {
    REQUIRE(block->elapsed_ns > 0);
    text_addf(out, "%lld %lld", (long long)block->elapsed_ns, (long long)block->end_unix_ns);
    for (size_t i = 0; i < POWERMETRICS_QUANTITIES; i++)
        text_addf(out, " %a", block->values[i]);
}

static char *parse(const char *at, const char *end, bool in_pieces) {
    struct powermetrics_parser parser = {0};
    struct powermetrics_block block;
    struct text blocks = {0};
    while (at < end)
        for (const char *stop = in_pieces ? at + fuzz_piece(at, end) : end;
             powermetrics_next(&parser, &at, stop, &block);)
            describe(&block, &blocks);
    while (powermetrics_finish(&parser, &block))
        describe(&block, &blocks);
    return text_take(&blocks);
}

void fuzz(const char *bytes, size_t size) {
    char *whole = parse(bytes, bytes + size, false), *pieced = parse(bytes, bytes + size, true);
    REQUIRE(string_equal(whole, pieced));
    free(whole);
    free(pieced);
}
