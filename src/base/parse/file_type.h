// Files that people take for text, and that are not.
#pragma once

#include <stddef.h>

// From a file's first bytes: what it is and what to do, as a clause. NULL for anything else.
const char *file_type_refusal(const char *bytes, size_t length);
