// Makes the short tasks of a bench, which a program can mark. Changing any of them makes new
// results incomparable with old ones.
#include <stdlib.h>

#include "base/random.h"
#include "client/sets/sets.h"
#include "recording/bench/tests.h"

// Each kind has five levels, from one that a tiny model solves to one that a large model seldom
// solves without working it out first.
enum { LEVELS = TASKS_IN_GROUP, CHOICES = 24 };

static const uint64_t SEED = 20261231;

static const char *const NAMES[CHOICES] = {"Anna",  "Boris",  "Clara", "David", "Elena", "Felix",
                                           "Grace", "Hugo",   "Irene", "Jack",  "Karen", "Leo",
                                           "Maria", "Noah",   "Olga",  "Peter", "Rosa",  "Sam",
                                           "Tina",  "Victor", "Wendy", "Oscar", "Julia", "Martin"};
static const char *const THINGS[CHOICES] = {
    "apple",  "bridge", "candle",  "desk",   "engine", "forest", "garden", "hammer",
    "island", "jacket", "kitchen", "ladder", "mirror", "needle", "orange", "pencil",
    "river",  "stone",  "table",   "valley", "window", "basket", "cloud",  "bottle"};
static const char *const CITIES[] = {"Oslo", "Lima", "Cairo", "Tokyo", "Rome", "Delhi", "Perth"};

// C does not say in which order arguments are worked out, so no call has two draws among them.
struct task {
    uint64_t random;
    int level;
    size_t *order; // of names and things, shuffled
    struct text text, target;
};

static int draw(struct task *task, int low, int high) {
    return low + (int)(random_next(&task->random) % (uint64_t)(high - low + 1));
}

static const char *name(const struct task *task, int index) {
    return NAMES[task->order[index]];
}

static const char *thing(const struct task *task, int index) {
    return THINGS[task->order[index]];
}

// The last two levels lead from one record to the next.
static enum match make_fact(struct task *task) {
    const int count = (int[]){1, 4, 16, 8, 12}[task->level],
              steps = (int[]){0, 0, 0, 2, 7}[task->level];
    const int first = draw(task, 0, count - 1), last = (first + steps) % count;
    size_t *lines = random_order(&task->random, (size_t)count);

    for (int i = 0; i < count; i++) {
        int person = (int)lines[i],
            locker = 100 + 37 * (int)task->order[person] + draw(task, 0, 36);
        text_addf(&task->text, "%s has locker %d", name(task, person), locker);
        if (steps)
            text_addf(&task->text, " and calls %s", name(task, (person + 1) % count));
        text_add(&task->text, ".\n");
        if (person == last)
            text_addf(&task->target, "%d", locker);
    }
    free(lines);

    if (steps)
        text_addf(&task->text,
                  "%s makes call 1, whoever gets it makes call 2, and so on. Which locker does the "
                  "person have who gets call %d?",
                  name(task, first), steps);
    else
        text_addf(&task->text, "Which locker does %s have?", name(task, first));
    text_add(&task->text, " Answer with the number only.");
    return MATCH_NUMBER;
}

// The first three levels are words, and the others one string of letters.
static enum match make_copy(struct task *task) {
    const int count = (int[]){3, 10, 7, 12, 20}[task->level];
    const bool is_reversed = task->level == 2 || task->level == 4, has_words = task->level < 3;
    const char *separator = has_words ? " " : "";
    struct strings items = {0};
    for (int i = 0; i < count; i++)
        strings_add_owned(&items, has_words ? string_copy(thing(task, i))
                                            : string_format("%c", draw(task, 'a', 'z')));

    for (int i = 0; i < count; i++)
        text_add_item(&task->target, separator, items.items[is_reversed ? count - 1 - i : i]);

    char *list = strings_join(&items, separator);
    text_addf(&task->text, "Repeat these %s %s, and write nothing else: %s",
              has_words ? "words" : "letters", is_reversed ? "in reverse order" : "exactly", list);
    free(list);
    strings_free(&items);
    return MATCH_CONTAINS;
}

static void ask_for_person(struct task *task) {
    const int age = draw(task, 20, 59), city = draw(task, 0, COUNT_OF(CITIES) - 1);
    const char *who = name(task, 0);
    if (task->level == 2)
        text_addf(&task->text, "%s is %d and lives in Bern. ", name(task, 1), age + 9);
    text_addf(&task->text, "%s is %d and lives in %s.\n", who, age, CITIES[city]);

    if (task->level == 0) {
        text_add(&task->text, "Write a JSON object with the keys \"name\" and \"age\".");
        text_addf(&task->target, "{\"name\": \"%s\", \"age\": %d}", who, age);
    } else {
        text_addf(&task->text,
                  "Write a JSON object with the keys \"name\", \"age\" and \"city\"%s.",
                  task->level == 2 ? " for the younger person" : "");
        text_addf(&task->target, "{\"name\": \"%s\", \"age\": %d, \"city\": \"%s\"}", who, age,
                  CITIES[city]);
    }
    text_add(&task->text, " The age is a number.");
}

// The people are numbered from the oldest down, and listed in another order.
static void ask_for_ranking(struct task *task) {
    const int count = task->level == 3 ? 5 : 16, wanted = task->level == 3 ? 3 : 9;
    size_t *lines = random_order(&task->random, (size_t)count);
    for (int i = 0; i < count; i++)
        text_addf(&task->text, "%s is %d. ", name(task, (int)lines[i]),
                  80 - 3 * (int)lines[i] - draw(task, 0, 2));
    free(lines);

    text_addf(&task->text,
              "\nWrite a JSON list of the names of the %d oldest people, as strings, with the "
              "oldest first.",
              wanted);
    for (int i = 0; i < wanted; i++)
        text_addf(&task->target, "%s\"%s\"", i ? ", " : "[", name(task, i));
    text_add(&task->target, "]");
}

static enum match make_extraction(struct task *task) {
    if (task->level < 3)
        ask_for_person(task);
    else
        ask_for_ranking(task);
    text_add(&task->text, " Write only the JSON.");
    return MATCH_JSON;
}

static enum match make_format(struct task *task) {
    const char *who = name(task, 0), *what = thing(task, 1);
    const int count = task->level == 4 ? draw(task, 17, 23) : draw(task, 4, 7);

    if (task->level == 0) {
        text_addf(&task->text, "Write one sentence about the %s that starts with the word %s.",
                  what, who);
        text_addf(&task->target, "^\"?%s[ ,'][^.!?]*[.!?]\"?$", who);
    } else if (task->level == 1) {
        text_addf(&task->text, "Write the word %s in capital letters.", what);
        for (const char *at = what; *at; at++)
            text_addf(&task->target, "%s%c", at == what ? "^\"?" : "", *at - 'a' + 'A');
        text_add(&task->target, "[.\"]*$");
    } else if (task->level == 2) {
        text_addf(&task->text,
                  "Name %d animals of one word each, in lower case, on one line, with semicolons "
                  "between them.",
                  count);
        text_addf(&task->target, "^([a-z]+; ?){%d}[a-z]+\\.?$", count - 1);
    } else {
        text_addf(&task->text,
                  "Write a sentence of exactly %d words that starts with %s and ends with %s.",
                  count, who, what);
        text_addf(&task->target, "^\"?%s[^ ]* ([^ ]+ ){%d}%s[.!\"]*$", who, count - 2, what);
    }
    text_add(&task->text, " Write nothing else.");
    return MATCH_REGEX;
}

static enum match make_sum(struct task *task) {
    static const struct {
        char sign;
        int lowest[2], highest[2];
    } levels[LEVELS] = {{'+', {2, 2}, {9, 9}},
                        {'+', {11, 11}, {99, 99}},
                        {'*', {12, 3}, {99, 9}},
                        {'*', {101, 12}, {999, 99}},
                        {'*', {100001, 10001}, {999999, 99999}}};
    int64_t terms[2];
    for (int i = 0; i < 2; i++)
        terms[i] = draw(task, levels[task->level].lowest[i], levels[task->level].highest[i]);

    char sign = levels[task->level].sign;
    text_addf(&task->text, "What is %d %c %d? Answer with the number only.", (int)terms[0], sign,
              (int)terms[1]);
    text_addf(&task->target, "%.0f",
              (double)(sign == '+' ? terms[0] + terms[1] : terms[0] * terms[1]));
    return MATCH_NUMBER;
}

static const struct {
    const char *name;
    enum match (*make)(struct task *task);
} KINDS[TASKS_IN_GROUP] = {{"fact", make_fact},
                           {"copy", make_copy},
                           {"json", make_extraction},
                           {"format", make_format},
                           {"arithmetic", make_sum}};

// The levels move on by one kind with each group, so five groups hold every pair once.
double sets_add_task(struct prompts *prompts) {
    const size_t number = prompts->count, kind = number % TASKS_IN_GROUP;
    struct task task = {SEED + number, (int)((kind + number / TASKS_IN_GROUP) % LEVELS)};
    task.order = random_order(&task.random, CHOICES);
    enum match match = KINDS[kind].make(&task);
    free(task.order);

    ARRAY_PUSH(prompts,
               (struct prompt){string_copy(KINDS[kind].name), number + 1, text_take(&task.text),
                               text_take(&task.target), .match = match});

    // A right answer fits with room for a sentence around it, and a wrong one is not waited for.
    return (double[]){
        [MATCH_NUMBER] = 24, [MATCH_CONTAINS] = 32, [MATCH_REGEX] = 40, [MATCH_JSON] = 64}[match];
}
