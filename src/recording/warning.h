// Something that the reader of a figure should know.
#pragma once

#include "base/json.h"

struct warning {
    char *code;
    char *subject; // a phase, channel or file
    char *message; // what was seen, the likely cause, and what to try
};

struct warnings {
    ARRAY_OF(struct warning);
    json_t *given; // the subjects, by code
};

// A second warning with the same code and subject is dropped.
PRINTF_LIKE(4, 5)
void warn(struct warnings *warnings, const char *code, const char *subject, const char *format,
          ...);
bool warnings_have(const struct warnings *warnings, const char *code, const char *subject);
json_t *warnings_to_json(const struct warnings *warnings);
void warnings_free(struct warnings *warnings);
