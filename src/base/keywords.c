// Looks for many words at once.
#include "base/keywords.h"

#include <string.h>

static size_t hash_of_piece(const struct keywords *keywords, const char *bytes, size_t length) {
    uint32_t piece = 0;
    if (length >= sizeof piece) // with a constant size it is one load
        memcpy(&piece, bytes, sizeof piece);
    else
        memcpy(&piece, bytes, length);
    return (piece & keywords->mask) * UINT32_C(2654435761) >> 19;
}

void keywords_add(struct keywords *keywords, const struct strings *words) {
    strings_add_all(&keywords->words, words);
    size_t shortest = SIZE_MAX;
    for (size_t i = 0; i < keywords->words.count; i++)
        shortest = min_size(shortest, strlen(keywords->words.items[i]));

    size_t width = min_size(shortest, sizeof keywords->mask);
    keywords->stride = shortest - width + 1;
    keywords->mask = 0;
    memset(&keywords->mask, 0xff, width);

    memset(keywords->pieces, 0, sizeof keywords->pieces);
    for (size_t i = 0; i < keywords->words.count; i++)
        for (size_t at = 0; at < keywords->stride; at++)
            keywords->pieces[hash_of_piece(keywords, keywords->words.items[i] + at, width)] = true;
}

static bool has_word_around(const struct keywords *keywords, const char *bytes, size_t length,
                            size_t piece_at) {
    for (size_t back = 0; back < keywords->stride && back <= piece_at; back++) {
        const char *start = bytes + piece_at - back;
        for (char **word = keywords->words.items; *word; word++)
            if (**word == *start && strlen(*word) <= length - (piece_at - back) &&
                memcmp(start, *word, strlen(*word)) == 0)
                return true;
    }
    return false;
}

bool keywords_found_in(const struct keywords *keywords, const char *bytes, size_t length) {
    for (size_t at = 0; keywords->words.count && at < length; at += keywords->stride)
        if (keywords->pieces[hash_of_piece(keywords, bytes + at, length - at)] &&
            has_word_around(keywords, bytes, length, at))
            return true;
    return false;
}

void keywords_free(struct keywords *keywords) {
    strings_free(&keywords->words);
}
