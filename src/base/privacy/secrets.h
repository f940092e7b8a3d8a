// Finds keys and passwords by their names and forms, so that a recording can do without them.
#pragma once

#include "base/text.h"

#define SECRET_MASK "***"

// Whether `value` is a secret. A label is meant to be read, so its name must leave no doubt.
bool secret_is_label(const char *name, size_t name_length, const char *value);

// These mask values under a secret name, passwords in URLs and keys in well-known formats. They add
// what they masked to `found`, which may be NULL. The caller frees the result.
char *secrets_mask_text(const char *string, struct strings *found);
// For NAME=value, where the value is one whole.
char *secrets_mask_pair(const char *pair, struct strings *found);
// Also masks the arguments that follow a secret option.
void secrets_mask_command(const struct strings *arguments, struct strings *found,
                          struct strings *masked);
