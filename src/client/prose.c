// A story in which each word is drawn from a short list, and what each word costs in tokens.
#include "client/prose.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/json.h"
#include "base/random.h"
#include "os/clock.h"

// The words are short and common, so that nearly every tokenizer makes one token of each.
// Changing them makes new results incomparable with old ones.
#define WHO                                                                                        \
    " old|young|tall|kind|tired|wise|shy|proud "                                                   \
    "man|woman|boy|girl|cook|king|guard|nurse|poet|clerk"
#define TOOK " took|found|made|sold|lost|held|left|saw|kept|moved"
#define THING                                                                                      \
    " small|red|blue|heavy|new|fine|plain|round|dark|green "                                       \
    "box|book|lamp|boat|coat|map|key|bell|cup|ring|chair|bag"
#define WHERE                                                                                      \
    " near|by|past|under|over the|that|our|their "                                                 \
    "river|hill|road|farm|gate|lake|wall|tree|town|mill"
#define WHEN " that|one|each|every day|night|week|year|time"

// It asks for a long answer, for the servers that cannot be held to a length.
static const char OPENING[] = "Read this story , and then go on with it for many pages :";

static const char STORY[] =
    "The|One|Our|That" WHO TOOK " a|the|one" THING WHERE WHEN " ."
    " It was|felt|grew cold|warm|late|quiet|wet|dark there|then|again , and|but|so the|our" WHO
    " went|ran|came|rode home|back|north|south|away with|for a|the" THING " ."
    " When|After|Once the|that rain|snow|wind|storm|fog had come|gone|ended , they|we|she|he" TOOK
    " the|their|our" THING WHERE " ."
    " No one knew|asked|said|saw why|how|when|where the|that|this" WHO TOOK " the|a|my" THING
    " , but|yet|and many|some|most|few still|often|now talk|think|speak|write of|about it ."
    " Later|Soon|Then|Next the|one|some" WHO " sat|stood|slept|sang|read" WHERE
    " and|then ate|had|got|made some|the|more bread|soup|fish|rice|cake .";

// The prompts that measure a server without a tokenizer have so many words. The third is as long
// as the user's, up to a length that does not take a slow machine long.
enum { SHORT_PROBE_WORDS = 8, MIDDLE_PROBE_WORDS = 72, LONGEST_PROBE_TOKENS = 1024 };

struct tag tag_make(void) {
    uint64_t number = (uint64_t)os_wall_ns();
    uv_random(NULL, NULL, &number, sizeof number, 0, NULL);

    struct tag tag;
    snprintf(tag.text, sizeof tag.text, "%06u. ", (unsigned)(number % 1000000));
    return tag;
}

static void add_slots(struct prose *prose, const char *pattern) {
    struct strings slots = {0};
    strings_add_split(&slots, pattern, " ");

    for (size_t i = 0; i < slots.count; i++) {
        struct strings words = {0};
        struct prose_slot slot = {0};
        strings_add_split(&words, slots.items[i], "|");
        const char *space = strchr(".,:", *slots.items[i]) ? "" : " ";
        for (size_t j = 0; j < words.count; j++)
            ARRAY_PUSH(&slot, (struct prose_word){string_format("%s%s", space, words.items[j]), 1});
        ARRAY_PUSH(prose, slot);
        strings_free(&words);
    }
    strings_free(&slots);
}

void prose_init(struct prose *prose) {
    *prose = (struct prose){0};
    add_slots(prose, OPENING);
    prose->opening_slots = prose->count;
    add_slots(prose, STORY);
}

// Returns the tokens of the words. Near the end, those that are too long are passed over.
static double write_words(const struct prose *prose, uint64_t *random, double tokens,
                          struct text *out) {
    text_add(out, string_trim(tag_make().text));

    double written = 0;
    for (size_t at = 0, misses = 0; tokens - written >= 0.5 && misses < prose->count;) {
        const struct prose_slot *slot = &prose->items[at];
        const struct prose_word *word = &slot->items[random_next(random) % slot->count];
        if (written + word->tokens <= tokens + 0.5) {
            text_add(out, word->text);
            written += word->tokens;
        } else {
            misses++;
        }
        at = at + 1 < prose->count ? at + 1 : prose->opening_slots;
    }
    return written;
}

char *prose_write(const struct prose *prose, uint64_t *random, double tokens) {
    struct text text = {0};
    write_words(prose, random, tokens, &text);
    return text_take(&text);
}

// A word is counted after another, because some tokenizers treat the start of a text specially.
static bool count_words(struct prose *prose, const struct token_counter *counter) {
    double start_tokens = counter->count_text(counter->context, "so");
    json_t *known = json_object();
    bool ok = start_tokens > 0;

    for (size_t i = 0; i < prose->count; i++) {
        for (size_t j = 0; ok && j < prose->items[i].count; j++) {
            struct prose_word *word = &prose->items[i].items[j];
            if (!json_object_get(known, word->text)) {
                char *pair = string_format("so%s", word->text);
                json_put_number(known, word->text,
                                counter->count_text(counter->context, pair) - start_tokens);
                free(pair);
            }
            word->tokens = json_number_at(known, word->text);
            ok = word->tokens > 0;
        }
    }

    json_decref(known);
    return ok;
}

static void set_word_tokens(struct prose *prose, double tokens) {
    for (size_t i = 0; i < prose->count; i++)
        for (size_t j = 0; j < prose->items[i].count; j++)
            prose->items[i].items[j].tokens = tokens;
}

// What a prompt's words should have come to, and what the server counted for the whole prompt.
struct probe {
    double written, counted;
};

static struct probe probe(const struct prose *prose, const struct token_counter *counter,
                          double tokens) {
    struct text text = {0};
    struct probe result = {write_words(prose, &(uint64_t){0}, tokens, &text)};
    result.counted = counter->count_prompt(counter->context, text.data);
    free(text.data);
    return result;
}

static double slope(struct probe from, struct probe to) {
    return (to.counted - from.counted) / (to.written - from.written);
}

static double measure_tokens_per_word(const struct prose *prose,
                                      const struct token_counter *counter, struct probe first,
                                      double longest_tokens) {
    double per_word = slope(first, probe(prose, counter, MIDDLE_PROBE_WORDS));
    if (!(per_word > 0.5)) // it gives no counts, or the same for every prompt
        return NAN;

    double words = fmin(longest_tokens - first.counted, LONGEST_PROBE_TOKENS) / per_word;
    if (words <= MIDDLE_PROBE_WORDS)
        return per_word;

    // A server that cuts the long prompt counts far fewer.
    double finer = slope(first, probe(prose, counter, words));
    return fabs(finer / per_word - 1) < 0.15 ? finer : per_word;
}

void prose_measure(struct prose *prose, const struct token_counter *counter,
                   double longest_tokens) {
    prose->is_measured = true;
    bool is_exact = count_words(prose, counter);
    if (!is_exact)
        set_word_tokens(prose, 1);

    struct probe first = probe(prose, counter, SHORT_PROBE_WORDS);
    if (!is_exact) {
        double per_word = measure_tokens_per_word(prose, counter, first, longest_tokens);
        if (isnan(per_word))
            return;
        set_word_tokens(prose, per_word);
        first.written *= per_word;
    }
    prose->overhead_tokens = fmax(0, first.counted - first.written);
}

void prose_free(struct prose *prose) {
    for (size_t i = 0; i < prose->count; i++) {
        for (size_t j = 0; j < prose->items[i].count; j++)
            free(prose->items[i].items[j].text);
        free(prose->items[i].items);
    }
    free(prose->items);
}
