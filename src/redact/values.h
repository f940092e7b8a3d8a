// What a page may show of each kind of value. The caller frees every result.
#pragma once

#include "recording/recording.h"

// Whether it is a sweep's {NAME}. `lists` has the names as keys, or is NULL.
bool redact_is_placeholder(const char *text, const json_t *lists);

// A program's or a model's own name, with ... for its folders. Models may be a list.
char *redact_program(const char *path);
char *redact_model(const char *paths);
// Whether it names model files by their endings, wherever it stands.
bool redact_is_model_file(const char *paths);
// Only this machine's address shows.
char *redact_url(const char *url);

char *redact_variable_name(const char *name);
char *redact_variable_value(const char *name, const char *value);
char *redact_variable(const char *text, const json_t *lists);

// The user wrote a label to be read, so it loses only folders, addresses and accounts.
char *redact_label(const char *name, const char *value);
char *redact_label_pair(const char *text);
// A value that a sweep has put into a command is as private as its place there. `shown` is that
// command, redacted.
char *redact_arm_value(const char *name, const char *value, const struct strings *shown);
char *redact_arm_pair(const char *text, const struct strings *shown);

// A note that the recorder stored keeps its words, and of its paths those of the system.
// `known_paths` are the user's, which may hold blanks.
char *redact_note(const char *note, const struct strings *known_paths);
