// The command line that made a recording. The first release stored only the settings.
#include "engines/command.h"

#include <math.h>

static void add_option(struct strings *words, const char *option, const char *value) {
    if (!value)
        return;
    strings_add(words, option);
    strings_add(words, value);
}

static void add_number(struct strings *words, const char *option, double value, const char *unit) {
    if (isnan(value))
        return;
    strings_add(words, option);
    strings_add_owned(words, string_format("%.12g%s", value, unit));
}

static void add_repeated(struct strings *words, const char *option, const struct strings *values) {
    for (size_t i = 0; i < values->count; i++)
        add_option(words, option, values->items[i]);
}

// A variable without a value was unset.
static void add_pairs(struct strings *words, const char *option, json_t *pairs) {
    const char *name;
    json_t *value;
    json_object_foreach (pairs, name, value) {
        strings_add(words, json_is_string(value) ? option : "--unset");
        strings_add_owned(words, json_is_string(value)
                                     ? string_format("%s=%s", name, json_string_value(value))
                                     : string_copy(name));
    }
}

// A known engine's own models are found without being named.
static void add_models(struct strings *words, const struct recording *recording) {
    const json_t *models = json_object_get(recording->run, "models");
    struct engine_command found;
    engine_command_inspect(&recording->command, recording->settings.engine, &found);

    const char *action = json_text_at(json_array_get(models, 0), "action");
    size_t index;
    json_t *model;
    json_array_foreach (models, index, model) {
        const char *path = json_text_at(model, "path");
        if (!strings_contain(&found.models, path))
            add_option(words, "--model", path);
    }

    if (action)
        strings_add_owned(words, string_format("--%s", action));
    engine_command_free(&found);
}

static void add_conditions(struct strings *words, const json_t *run) {
    const json_t *settings = json_object_get(run, "settings");
    const char *spec = json_text_at(json_object_get(run, "clocks"), "spec");
    double interval_s = json_number_at(settings, "interval_s");
    double idle_s = json_number_at(settings, "idle_s");
    struct strings expected = {0};

    json_strings_at(settings, "expect", &expected);
    if (spec)
        strings_add_owned(words, string_format("--lock-clocks%s%s", *spec ? "=" : "", spec));
    add_option(words, "--cooldown", json_text_at(json_object_get(run, "cooldown"), "until"));
    add_number(words, "--interval", interval_s == 0.1 ? NAN : interval_s * 1e3, "ms");

    // An imported log has no interval, and nobody chose its lack of a baseline.
    add_number(words, "--idle", idle_s == 2 || isnan(interval_s) ? NAN : idle_s, "s");
    add_number(words, "--timeout", json_number_at(settings, "timeout_s"), "s");
    add_option(words, "--meter", json_text_at(settings, "meter"));
    add_option(words, "--check", json_text_at(settings, "check"));
    add_repeated(words, "--expect", &expected);
    add_pairs(words, "--env", json_object_get(run, "environment"));
    add_pairs(words, "--label", json_object_get(run, "labels"));
    strings_free(&expected);
}

static void add_analysis(struct strings *words, const struct settings *settings) {
    add_option(words, "--engine", settings->engine);
    add_repeated(words, "--phase", &settings->phases);
    add_option(words, "--tokens-from", settings->tokens_from);
    add_number(words, "--tokens", settings->tokens > 0 ? settings->tokens : NAN, "");
    add_repeated(words, "--scope", &settings->scope);
}

// The first release stored the settings but not the command line.
static void rebuild(const struct recording *recording, struct strings *words) {
    const json_t *soak = recording_soak_plan(recording);
    strings_add(words, soak ? "soak" : "run");
    json_strings_at(soak, "options", words);
    add_models(words, recording);
    add_conditions(words, recording->run);
    add_analysis(words, &recording->settings);
    if (recording->command.count)
        strings_add(words, "--");
    strings_add_all(words, &recording->command);
}

void repeat_run_words(const struct recording *recording, struct strings *words) {
    json_strings_at(recording->run, "command_line", words);
    if (words->count == 0 && (recording->command.count || recording_soak_plan(recording)))
        rebuild(recording, words);
}
