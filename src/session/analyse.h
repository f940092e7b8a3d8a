// From a recording's folder to its summary, and to the files that are made from that.
#pragma once

#include "session/formats.h"
#include "session/privacy.h"

struct analysis {
    struct recording recording;
    struct summary summary;
    bool is_redacted;
};

// Free the analysis whatever this returns.
bool analysis_open(const char *folder, struct analysis *analysis, struct error *error);
// Writes summary.json whole, and the page redacted. The analysis is redacted afterwards, so use it
// first for what must show everything.
bool analysis_save(struct analysis *analysis, const char *folder, line_redactor *redact_line,
                   struct error *error);
// Analyses it again from the redacted recording, unless that has been done. Without a
// `redact_line`, no word of the stored command line is shown.
bool analysis_redact(struct analysis *analysis, line_redactor *redact_line, struct error *error);
void analysis_free(struct analysis *analysis);

enum sharing { SHARING_BY_FORMAT, SHARING_REDACTED, SHARING_WHOLE };

// The formats that people post are redacted without being asked.
bool sharing_redacts(enum sharing sharing, const char *format);
