// Long texts, such as a system prompt, cut down for people to read.
#pragma once

// A copy, unless the string is longer than two lines: then its start and its length. The caller
// frees it.
char *abridge(const char *string);
