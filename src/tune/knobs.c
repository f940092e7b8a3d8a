// Chooses the knobs and their values, from llama-server's --help, the machine and the model.
#include "tune/knobs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "session/workload.h"

// A flag's spellings. The first that the help has is used.
#define THREADS "-t --threads"
#define PROMPT_THREADS "-tb --threads-batch"
#define FLASH_ATTENTION "-fa --flash-attn"
#define BATCH "-b --batch-size"
#define MICRO_BATCH "-ub --ubatch-size"
#define GPU_LAYERS "-ngl --n-gpu-layers --gpu-layers"
#define CPU_EXPERTS "-ncmoe --n-cpu-moe"
#define ALL_CPU_EXPERTS "-cmoe --cpu-moe"
#define KEY_CACHE "-ctk --cache-type-k"
#define VALUE_CACHE "-ctv --cache-type-v"

static const char NOT_OFFERED[] = "this llama-server does not offer it";
static const char KEPT[] = "you have set it";

enum { USUAL_MICRO_BATCH_TOKENS = 512, ALL_LAYERS = 999 };

// A flag as the help has it. Its name is empty if it has not.
struct entry {
    char name[24];
    char text[1024]; // with the lines that continue it
};

// A line starts with its flags, each perhaps with a value such as N. Its description, which may
// name other flags, starts with a small letter.
static bool line_has_flag(const char *line, const char *flag) {
    line += strspn(line, " \t");
    if (*line != '-')
        return false;

    while (*line && *line != '\n' && *line != '(' && !(*line >= 'a' && *line <= 'z')) {
        size_t length = strcspn(line, " \t,\r\n");
        if (length == strlen(flag) && string_starts(line, flag))
            return true;
        line += length;
        line += strspn(line, " \t,\r");
    }
    return false;
}

static const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return *line ? line + 1 : line;
}

static struct entry find_entry(const char *help, const char *names) {
    struct entry entry = {""};
    struct strings flags = {0};
    strings_add_split(&flags, names, " ");

    for (size_t i = 0; i < flags.count && !*entry.name; i++) {
        const char *line = help;
        while (*line && !line_has_flag(line, flags.items[i]))
            line = next_line(line);
        if (!*line)
            continue;

        const char *end = next_line(line);
        while (*end == ' ' && end[strspn(end, " ")] != '-')
            end = next_line(end);
        memcpy(entry.name, flags.items[i], min_size(strlen(flags.items[i]), sizeof entry.name - 1));
        memcpy(entry.text, line, min_size((size_t)(end - line), sizeof entry.text - 1));
    }

    strings_free(&flags);
    return entry;
}

bool help_offers(const char *help, const char *names) {
    return *find_entry(help, names).name;
}

bool user_has_set(const struct knob_facts *facts, const char *flags, const char *variables) {
    struct strings flag_names = {0}, variable_names = {0};
    strings_add_split(&flag_names, flags, " ");
    strings_add_split(&variable_names, variables, " ");
    bool is_set = false;

    for (size_t i = 0; i < facts->flags->count; i++) {
        char *flag = string_slice(facts->flags->items[i], strcspn(facts->flags->items[i], "="));
        for (char *at = flag; (at = strchr(at, '_'));) // llama-server takes --ctx_size too
            *at = '-';
        is_set |= strings_contain(&flag_names, flag);
        free(flag);
    }
    for (size_t i = 0; i < variable_names.count; i++)
        is_set |= variable_is_listed(variable_names.items[i], facts->environment, 0);

    strings_free(&flag_names);
    strings_free(&variable_names);
    return is_set;
}

// A library for the CPU is listed too, with no memory: "BLAS: MKL (0 MiB, 0 MiB free)".
static bool may_have_gpu(const struct knob_facts *facts) {
    if (!facts->devices)
        return true;
    for (const char *at = facts->devices; (at = strchr(at, '(')); at++) {
        char *end;
        if (strtol(at + 1, &end, 10) > 0 && string_starts(end, " MiB"))
            return true;
    }
    return false;
}

// Takes over the value. Small numbers can round to the same one.
static void add_value(struct knob *knob, char *value) {
    strings_add_once(&knob->values, value);
    free(value);
}

// The least number of layers that fits is usually the best, and those that do not fit fail quickly.
static const char *place_experts(const struct knob_facts *facts, struct knob *knob) {
    const struct entry layers = find_entry(facts->help, GPU_LAYERS),
                       some = find_entry(facts->help, CPU_EXPERTS),
                       all = find_entry(facts->help, ALL_CPU_EXPERTS);
    knob->name = "experts on the CPU";
    if (user_has_set(facts, CPU_EXPERTS " " ALL_CPU_EXPERTS " -ot --override-tensor",
                     "LLAMA_ARG_N_CPU_MOE LLAMA_ARG_CPU_MOE LLAMA_ARG_OVERRIDE_TENSOR"))
        return KEPT;

    char *rest = user_has_set(facts, GPU_LAYERS, "LLAMA_ARG_N_GPU_LAYERS")
                     ? string_copy("")
                     : string_format("%s %d ", layers.name, ALL_LAYERS);
    for (int eighths = 0; *some.name && eighths <= 8; eighths++)
        add_value(knob,
                  string_format("%s%s %.0f", rest, some.name, ceil(facts->layers * eighths / 8)));
    if (!*some.name)
        add_value(knob, string_format("%s%s", rest, all.name));
    free(rest);
    return NULL;
}

static const char *choose_placement(const struct knob_facts *facts, struct knob *knob) {
    const struct entry flag = find_entry(facts->help, GPU_LAYERS);
    if (!*flag.name)
        return NOT_OFFERED;
    if (!may_have_gpu(facts))
        return "llama-server lists no GPU";
    if (facts->goal == GOAL_ENERGY && facts->lacks_some_energy)
        return "the work could move to where no sensor measures it";
    if (facts->has_experts && help_offers(facts->help, CPU_EXPERTS " " ALL_CPU_EXPERTS))
        return place_experts(facts, knob);
    if (user_has_set(facts, GPU_LAYERS, "LLAMA_ARG_N_GPU_LAYERS"))
        return KEPT;

    static const double SHARES[] = {0.875, 0.75, 0.625, 0.5, 0.25, 0};
    add_value(knob, string_format("%s %d", flag.name, ALL_LAYERS));
    for (size_t i = 0; i < COUNT_OF(SHARES); i++)
        add_value(knob, string_format("%s %.0f", flag.name, floor(SHARES[i] * facts->layers)));
    return NULL;
}

static const char *choose_attention(const struct knob_facts *facts, struct knob *knob) {
    const struct entry flag = find_entry(facts->help, FLASH_ATTENTION);
    if (!*flag.name)
        return NOT_OFFERED;
    if (user_has_set(facts, FLASH_ATTENTION, "LLAMA_ARG_FLASH_ATTN"))
        return KEPT;

    if (string_contains_any(flag.text, "on|off on,off 'off'")) {
        add_value(knob, string_format("%s off", flag.name));
        add_value(knob, string_format("%s on", flag.name));
    } else { // it was a plain switch until August 2025
        add_value(knob, string_copy(flag.name));
    }
    return NULL;
}

// Prefill has a flag of its own, which leaves the speed of decode alone.
static const char *choose_threads(const struct knob_facts *facts, struct knob *knob) {
    const bool is_prefill = facts->goal == GOAL_PREFILL;
    const struct entry flag =
        find_entry(facts->help, is_prefill ? PROMPT_THREADS " " THREADS : THREADS);
    if (!*flag.name)
        return NOT_OFFERED;
    if (user_has_set(facts, is_prefill ? PROMPT_THREADS " " THREADS : THREADS, "LLAMA_ARG_THREADS"))
        return KEPT;

    static const double SHARES[] = {1, 0.75, 0.5, 0.375, 0.25, 0.125, 0};
    for (size_t i = 0; i < COUNT_OF(SHARES); i++)
        add_value(knob,
                  string_format("%s %.0f", flag.name, fmax(1, round(SHARES[i] * facts->cpus))));
    return NULL;
}

// Decode has one token in each batch. A small micro-batch only helps it by leaving more of a GPU's
// memory to the model.
static const char *choose_micro_batch(const struct knob_facts *facts, struct knob *knob) {
    const struct entry flag = find_entry(facts->help, MICRO_BATCH);
    const bool is_prefill = facts->goal == GOAL_PREFILL;
    if (!*flag.name)
        return NOT_OFFERED;
    if (user_has_set(facts, MICRO_BATCH, "LLAMA_ARG_UBATCH"))
        return KEPT;
    if (!is_prefill && !may_have_gpu(facts))
        return "it matters only to prefill";

    // All sizes that hold the whole prompt do the same.
    for (int tokens = is_prefill ? 2048 : 128; tokens >= 128; tokens /= 2)
        if (tokens != USUAL_MICRO_BATCH_TOKENS && (!is_prefill || tokens <= facts->prompt_tokens))
            add_value(knob, string_format("%s %d", flag.name, tokens));
    return knob->values.count > 1 ? NULL : "the prompt is too short to tell";
}

static const char *choose_batch(const struct knob_facts *facts, struct knob *knob) {
    const struct entry flag = find_entry(facts->help, BATCH);
    if (!*flag.name)
        return NOT_OFFERED;
    if (user_has_set(facts, BATCH, "LLAMA_ARG_BATCH"))
        return KEPT;
    if (facts->goal != GOAL_PREFILL)
        return "it matters only to prefill";

    for (int tokens = 1024; tokens >= USUAL_MICRO_BATCH_TOKENS; tokens /= 2)
        if (tokens < facts->prompt_tokens)
            add_value(knob, string_format("%s %d", flag.name, tokens));
    return knob->values.count > 1 ? NULL : "the prompt is too short to tell";
}

// Both halves get the same type, since GPU builds have fast attention only for such pairs.
static const char *choose_cache(const struct knob_facts *facts, struct knob *knob) {
    const struct entry keys = find_entry(facts->help, KEY_CACHE),
                       values = find_entry(facts->help, VALUE_CACHE);
    if (user_has_set(facts, KEY_CACHE " " VALUE_CACHE,
                     "LLAMA_ARG_CACHE_TYPE_K LLAMA_ARG_CACHE_TYPE_V"))
        return KEPT;
    if (*keys.name && !facts->compares_answers)
        return "it changes the answers, and they cannot be compared";

    static const char *const TYPES[] = {"q8_0", "q4_0"};
    for (size_t i = 0; *keys.name && i < COUNT_OF(TYPES); i++) {
        if (strstr(keys.text, "allowed values") && !strstr(keys.text, TYPES[i]))
            continue;
        add_value(knob, *values.name ? string_format("%s %s %s %s", keys.name, TYPES[i],
                                                     values.name, TYPES[i])
                                     : string_format("%s %s", keys.name, TYPES[i]));
    }
    return knob->values.count > 1 ? NULL : NOT_OFFERED;
}

// The likeliest gains come first.
static const struct {
    struct knob knob;
    const char *(*choose)(const struct knob_facts *facts, struct knob *knob);
} KNOBS[MOST_KNOBS] = {
    {{"GPU layers", .is_ordered = true}, choose_placement},
    {{"flash attention"}, choose_attention},
    {{"threads", .is_ordered = true}, choose_threads},
    {{"micro-batch size", .is_ordered = true}, choose_micro_batch},
    {{"batch size"}, choose_batch},
    {{"KV cache type", .is_lossy = true}, choose_cache},
};

struct knobs knobs_choose(const struct knob_facts *facts) {
    struct knobs knobs;
    for (size_t i = 0; i < MOST_KNOBS; i++) {
        struct knob *knob = &knobs.items[i];
        *knob = KNOBS[i].knob;
        strings_add(&knob->values, "");
        knob->why_not = KNOBS[i].choose(facts, knob);
    }
    return knobs;
}

char *knobs_spell(const struct knobs *knobs, struct setting setting) {
    struct text flags = {0};
    for (size_t i = 0; i < MOST_KNOBS; i++)
        if (setting.values[i])
            text_add_item(&flags, " ", knobs->items[i].values.items[setting.values[i]]);
    return text_take(&flags);
}

void knobs_free(struct knobs *knobs) {
    for (size_t i = 0; i < MOST_KNOBS; i++)
        strings_free(&knobs->items[i].values);
}
