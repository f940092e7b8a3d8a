// The options that shape the analysis, as run.json stores them.
#include "recording/settings.h"

#include <math.h>
#include <stdlib.h>

void settings_to_json(const struct settings *settings, json_t *json) {
    json_put_text(json, "engine", settings->engine);
    json_put(json, "phases", json_of_strings(&settings->phases));
    json_put_text(json, "tokens_from", settings->tokens_from);
    json_put_number(json, "tokens", settings->tokens > 0 ? settings->tokens : NAN);
    json_put(json, "scope", json_of_strings(&settings->scope));
    json_put_number(json, "price_per_kwh",
                    settings->price_per_kwh > 0 ? settings->price_per_kwh : NAN);
}

void settings_from_json(const json_t *json, struct settings *settings) {
    *settings = (struct settings){.engine = string_copy(json_text_at(json, "engine")),
                                  .tokens_from = string_copy(json_text_at(json, "tokens_from")),
                                  .tokens = fmax(0, json_number_at(json, "tokens")),
                                  .price_per_kwh = fmax(0, json_number_at(json, "price_per_kwh"))};
    json_strings_at(json, "phases", &settings->phases);
    json_strings_at(json, "scope", &settings->scope);
}

static bool override_number(double *number, double change) {
    if (change > 0)
        *number = change;
    return change > 0;
}

static bool override_string(char **string, const char *change) {
    if (!change)
        return false;
    free(*string);
    *string = string_copy(change);
    return true;
}

static bool override_list(struct strings *list, const struct strings *change) {
    if (change->count == 0)
        return false;
    strings_free(list);
    strings_add_all(list, change);
    return true;
}

bool settings_override(struct settings *settings, const struct settings *changes) {
    bool changed = override_number(&settings->tokens, changes->tokens);
    settings->tokens_are_sure |= changed;

    changed |= override_number(&settings->price_per_kwh, changes->price_per_kwh);
    changed |= override_string(&settings->engine, changes->engine);
    changed |= override_string(&settings->tokens_from, changes->tokens_from);
    changed |= override_list(&settings->phases, &changes->phases);
    changed |= override_list(&settings->scope, &changes->scope);
    return changed;
}

void settings_free(struct settings *settings) {
    free(settings->engine);
    free(settings->tokens_from);
    strings_free(&settings->phases);
    strings_free(&settings->scope);
}
