// Makes a recording fit to post: of its texts, only those stay that are known to be harmless. It
// happens in memory and before the analysis, so our own sentences can only repeat what is left.
#pragma once

#include "recording/recording.h"

// One serves all the runs of a comparison, so that they agree on what stands for what.
struct redaction {
    // Redacts infermeter's own command line, which takes the table of its options.
    void (*redact_line)(struct strings *words, const json_t *lists);
    struct string_index hidden_numbers; // see struct recording
    json_t *replacements, *uses;        // by group and plain text; by group and replacement
};

// Redacts all but the output lines, prompts and answers, from which figures are computed.
void redact_recording(struct redaction *redaction, struct recording *recording);
// Drops those too, once the analysis is done.
void redact_measured_texts(struct recording *recording);

// What stands for `plain`: the first `shown` that was given for it, with a number where another
// text of its group has that already. Frees `shown`. The result lasts as long as the redaction.
const char *redaction_keep_apart(struct redaction *redaction, const char *group, const char *plain,
                                 char *shown);
void redaction_free(struct redaction *redaction);

// Adds one word to `shown` for each of the command's. Programs, options, sizes and the names of
// models stay, so the analysis tells the same engine from both. `engine` is --engine, or NULL.
// `lists` has a sweep's names as keys, or is NULL.
void redact_command(const struct strings *command, const char *engine, const json_t *lists,
                    struct strings *shown);
