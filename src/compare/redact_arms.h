// What a page may show of a comparison's arms: their names, values, commands and folders.
#pragma once

#include "compare/comparison.h"
#include "redact/redact.h"

// Call it once the baseline is chosen. Arms that differed still do.
void redact_arms(struct redaction *redaction, struct comparison *comparison);
