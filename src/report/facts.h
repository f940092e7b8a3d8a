// What the formats for people say in words. All of it is plain text, for them to escape.
#pragma once

#include "analysis/summary.h"
#include "draw/notes.h"

// A list of these ends with an empty one.
struct fact {
    const char *label;
    // Adds nothing where there is nothing to say.
    void (*describe)(const struct summary *summary, struct text *line);
    const char *machine_key; // instead of that, a text that run.json has under `machine`
};

// Energy, clocks, the process and the model.
extern const struct fact RESULT_FACTS[];

void describe_labels(const struct summary *summary, struct text *line);
// Adds "a=1, b=2" for the texts in a JSON object.
void describe_pairs(json_t *pairs, struct text *line);
void facts_add(const struct summary *summary, const struct fact *facts, struct notes *notes);
void facts_add_warnings(const struct summary *summary, struct style style, struct notes *notes);

// The caller frees these. The names of the rails in scope:
struct strings scope_list(const struct rails *rails);
// "package-0 + dram", or NULL without a scope.
char *scope_rails(const struct summary *summary);
// The same with the label of a partial scope: "gpu0 (GPU only)".
char *scope_name(const struct summary *summary);
// Each code once.
struct strings warnings_codes(const struct warnings *warnings);

// Sets `body` to the subjects and message of the warning at `index`, and of its neighbours that say
// the same, and moves past them. NULL after the last.
const struct warning *warnings_next(const struct warnings *warnings, size_t *index,
                                    struct text *body);
