// The environment variables that engines and their libraries read.
#pragma once

#include <stdbool.h>

// Takes a name, or NAME=value.
bool variable_affects_inference(const char *variable);
