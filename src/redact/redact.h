// Makes a recording fit to post: of its texts, only those stay that are known to be harmless. It
// happens in memory and before the analysis, so our own sentences can only repeat what is left.
#pragma once

#include "analysis/summary.h"

// One serves all the runs of a comparison, so that they agree on what stands for what.
struct redaction {
    // Redacts infermeter's own command line, which takes the table of its options.
    void (*redact_line)(struct strings *words, const json_t *lists);
    json_t *hidden_numbers;   // see recording_hidden_number
    json_t *stand_ins, *uses; // by group and plain text; by group and stand-in
};

// Redacts the recording and analyses it. `summary` is zeroed, or is its plain analysis, whose
// rails are then kept. Free the summary whatever this returns.
bool summary_make_redacted(struct redaction *redaction, struct recording *recording,
                           struct summary *summary, struct error *error);

// What stands for `plain`: the first `shown` that was given for it, with a number where another
// text of its group has that already. Frees `shown`. The result lasts as long as the redaction.
const char *redaction_keep_apart(struct redaction *redaction, const char *group, const char *plain,
                                 char *shown);
void redaction_free(struct redaction *redaction);
