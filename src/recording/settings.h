// The options that shape the analysis. `run` records them, and `report` can change them.
#pragma once

#include "base/json.h"

struct settings {
    char *engine;          // NULL: tell it from the output
    struct strings phases; // NAME=REGEX
    char *tokens_from;     // REGEX
    double tokens;         // 0 when not given
    bool tokens_are_sure;  // given after the run, so they hold even if the command failed
    struct strings scope;
    double price_per_kwh; // in any currency; 0 when not given
};

void settings_to_json(const struct settings *settings, json_t *json);
void settings_from_json(const json_t *json, struct settings *settings);
// Copies what `changes` sets, and says whether that was anything.
bool settings_override(struct settings *settings, const struct settings *changes);
void settings_free(struct settings *settings);
