// Something that the reader of a figure should know.
#pragma once

#include "base/json.h"
#include "recording/warning_table.h"

#define WARNING_KIND(name, ...) WARNING_##name,
// The caveats come first, so every kind below CAVEAT_COUNT is one.
enum warning_kind { EACH_CAVEAT(WARNING_KIND) EACH_WARNING(WARNING_KIND) WARNING_COUNT };
#define CAVEAT_COUNT (WARNING_DISAGREE + 1)

struct warning_row {
    const char *code, *meaning;
    const char *mark; // empty unless it is a caveat
};

extern const struct warning_row WARNINGS[WARNING_COUNT];

struct warning {
    enum warning_kind kind;
    char *subject; // a phase, channel or file
    char *message; // what was seen, the likely cause, and what to try
};

struct warnings {
    ARRAY_OF(struct warning);
    json_t *given; // the subjects, by code
};

// A second warning with the same kind and subject is dropped.
PRINTF_LIKE(4, 5)
void warn(struct warnings *warnings, enum warning_kind kind, const char *subject,
          const char *format, ...);
bool warnings_have(const struct warnings *warnings, enum warning_kind kind, const char *subject);
json_t *warnings_to_json(const struct warnings *warnings);
void warnings_free(struct warnings *warnings);
