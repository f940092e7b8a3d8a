// From a folder to its report, for every subcommand that ends with one.
#pragma once

#include "cli/command.h"
#include "session/formats.h"

struct analysis {
    struct recording recording;
    struct summary summary;
    bool is_as_recorded; // no setting was changed
    bool is_redacted;
};

// `changes` may be NULL. Free the analysis whatever this returns.
bool analysis_open(const char *folder, const struct settings *changes, struct analysis *analysis,
                   struct error *error);
// Writes the folder's derived files: summary.json whole, and the page redacted. The analysis is
// redacted afterwards, so use it first for what must show everything.
bool analysis_save(struct analysis *analysis, const char *folder, struct error *error);
// Analyses it again from the redacted recording, unless that has been done.
bool analysis_redact(struct analysis *analysis, struct error *error);
void analysis_free(struct analysis *analysis);

// --redact and --no-redact.
extern const struct option_group SHARING_OPTIONS;
bool sharing_check(const struct arguments *arguments, struct error *error);
// The formats that people post are redacted without being asked.
bool sharing_redacts(const struct arguments *arguments);
