#include "report/private_words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "os/pattern.h"

#define FOLDER "[^/\\ :;,\"']+"

// The first group is the word.
static const struct {
    const char *expression, *stand_in;
} SHAPES[] = {
    {"((/var|/usr|/export|/data|/mnt/[a-z])?/(home|Users)/" FOLDER ")", PRIVATE_HOME},
    {"([A-Za-z]:\\\\Users\\\\[^/\\:;,\"']+)", PRIVATE_HOME},
    {"[/\\]Users[/\\](" FOLDER ")", PRIVATE_USER},
    {"/home/(" FOLDER ")", PRIVATE_USER},
    {"/media/(" FOLDER ")/", PRIVATE_USER},
    {"://([^/@: ]+)[^/@ ]*@", PRIVATE_USER},
    {"://[^/ ]*@([[:alnum:]_.-]+)", PRIVATE_HOST},
    {"://([[:alnum:]_.-]+|\\[[[:xdigit:]:]+\\])", PRIVATE_HOST},
    {"([[:alnum:]_.+-]+@[[:alnum:].-]+\\.[[:alpha:]]{2,})", PRIVATE_USER},
    {"([0-9]{1,3}(\\.[0-9]{1,3}){3})", PRIVATE_HOST},
    {"((GPU-|MIG-)?[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})", PRIVATE_SERIAL},
    {"(GPU-[[:xdigit:]]{4,})", PRIVATE_SERIAL},
};

void private_words_add(struct private_words *words, const char *word, const char *stand_in) {
    static const char *const common[] = {"root",  "localhost", "127.0.0.1", "0.0.0.0",
                                         "[::1]", "total",     "other",     NULL};
    // A short number is a count or a port, as in users=4.
    if (!word || strlen(word) < 2 || string_among(word, common) ||
        (strlen(word) < 6 && !word[strspn(word, "0123456789")]))
        return;
    for (size_t i = 0; i < words->count; i++)
        if (string_equal(words->items[i].word, word))
            return;
    ARRAY_PUSH(words, (struct private_word){string_copy(word), stand_in});
}

void private_words_find(struct private_words *words, const char *text) {
    for (size_t i = 0; text && strpbrk(text, "/\\@.-") && i < COUNT_OF(SHAPES); i++) {
        struct error ignored;
        struct pattern *pattern = pattern_compile(SHAPES[i].expression, &ignored);
        char *word;
        for (const char *at = text; pattern && (word = pattern_capture(pattern, at)); free(word)) {
            private_words_add(words, word, SHAPES[i].stand_in);
            at = strstr(at, word) + strlen(word);
        }
        pattern_free(pattern);
    }
}

// "USER@HOST:PORT", or a list of them.
static void add_destinations(struct private_words *words, const char *list) {
    struct strings places = {0};
    strings_add_split(&places, strstr(list, "://") ? "" : list, ",");
    for (size_t i = 0; i < places.count; i++) {
        char *host = strrchr(places.items[i], '@');
        if (host) {
            *host++ = '\0';
            private_words_add(words, places.items[i], PRIVATE_USER);
        }
        host = host ? host : places.items[i];
        if (strchr(host, ':') == strrchr(host, ':'))
            host[strcspn(host, ":")] = '\0';
        private_words_add(words, host, PRIVATE_HOST);
    }
    strings_free(&places);
}

void private_words_find_in_pair(struct private_words *words, const char *name, const char *value) {
    static const char *const hosts[] = {"host", "hostname", "rpc", NULL};
    static const char *const users[] = {"user", "username", "login", "owner", "author", NULL};
    static const char *const serials[] = {"serial", "sn", "uuid", "udid", NULL};
    char *slug = string_slug(name, '_');
    struct strings parts = {0};
    strings_add_split(&parts, slug, "_");
    for (size_t i = 0; value && *value != '-' && i < parts.count; i++) {
        if (string_among(parts.items[i], hosts))
            add_destinations(words, value);
        else if (string_among(parts.items[i], users))
            private_words_add(words, value, PRIVATE_USER);
        else if (string_among(parts.items[i], serials))
            private_words_add(words, value, PRIVATE_SERIAL);
    }
    strings_free(&parts);
    free(slug);
}

// `arguments` follow the word ssh, and end with NULL.
static void find_in_ssh(struct private_words *words, char *const *arguments) {
    for (; *arguments && **arguments == '-'; arguments++) {
        const char *letter = strpbrk(*arguments, "BbcDEeFIiJLlmOoPpQRSWw");
        const char *value = !letter ? NULL : letter[1] ? letter + 1 : *++arguments;
        if (letter && !value)
            return;
        if (letter && *letter == 'l')
            private_words_add(words, value, PRIVATE_USER);
        if (letter && *letter == 'J')
            add_destinations(words, value);
    }
    if (*arguments)
        add_destinations(words, *arguments);
}

void private_words_find_in_command(struct private_words *words, const struct strings *command) {
    for (size_t i = 0; i < command->count; i++) {
        const char *argument = command->items[i], *next = command->items[i + 1];
        private_words_find(words, argument);
        if (string_equal(program_name(argument).text, "ssh"))
            find_in_ssh(words, &command->items[i + 1]);
        if (string_equal(program_name(argument).text, "adb") && string_equal(next, "-s"))
            private_words_add(words, command->items[i + 2], PRIVATE_SERIAL);
        const char *equals = strchr(argument, '=');
        char *name = string_slice(argument, strcspn(argument, "="));
        if (equals || *argument == '-')
            private_words_find_in_pair(words, name, equals ? equals + 1 : next);
        free(name);
    }
}

static bool joins(const char *left, const char *right) {
    return isalnum((unsigned char)*left) && isalnum((unsigned char)*right);
}

static const struct private_word *longest_at(const struct private_words *words, const char *at) {
    const struct private_word *longest = NULL;
    for (size_t i = 0; i < words->count; i++) {
        size_t length = strlen(words->items[i].word);
        if (strncasecmp(at, words->items[i].word, length) == 0 &&
            !joins(at + length - 1, at + length) && (!longest || length > strlen(longest->word)))
            longest = &words->items[i];
    }
    return longest;
}

char *private_words_replace(const struct private_words *words, const char *text) {
    struct text out = {0};
    for (const char *at = text; *at;) {
        const struct private_word *found =
            at > text && joins(at - 1, at) ? NULL : longest_at(words, at);
        text_add_bytes(&out, found ? found->stand_in : at, found ? strlen(found->stand_in) : 1);
        at += found ? strlen(found->word) : 1;
    }
    return text_take(&out);
}

void private_words_free(struct private_words *words) {
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i].word);
    free(words->items);
    *words = (struct private_words){0};
}
