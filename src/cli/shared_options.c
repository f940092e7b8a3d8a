#include "cli/shared_options.h"

#include <stdlib.h>
#include <string.h>

#include "control/model_files.h"
#include "engines/engine.h"
#include "engines/patterns.h"
#include "os/file.h"
#include "os/user.h"

const struct option_group ANALYSIS_OPTIONS = {
    "Phases and tokens:",
    (const struct option_spec[]){
        {"phase", 0, OPTION_LIST, AT(settings.phases), "NAME=REGEX",
         "start phase NAME at each line that matches; repeatable. The name 'other' only ends a "
         "phase"},
        {"tokens-from", 0, OPTION_TEXT, AT(settings.tokens_from), "REGEX",
         "add the number that this finds in a line to the current phase's tokens"},
        {"tokens", 0, OPTION_COUNT, AT(settings.tokens), "N",
         "how many tokens the command generates"},
        {"engine", 0, OPTION_TEXT, AT(settings.engine), "NAME",
         "llama-bench, llama.cpp, mlx_lm, ollama or none, where the program's name does not tell",
         "llama-bench llama.cpp mlx_lm ollama none"},
        {"scope", 0, OPTION_LIST, AT(settings.scope), "RAIL,...",
         "the rails to sum; `infermeter sensors` lists them"},
        {0}}};

const struct option_group SENSOR_OPTIONS = {
    "Sensors:",
    (const struct option_spec[]){
        {"meter", 0, OPTION_TEXT, AT(meter_command), "COMMAND",
         "a wall meter: a shell command that keeps printing watts, one number a line"},
        {"nvml", 0, OPTION_TEXT, AT(nvml_path), "PATH", "load NVIDIA's library from here"},
        {"powermetrics", 0, OPTION_TEXT, AT(powermetrics_path), "PATH",
         "run this in place of macOS's powermetrics; 'none' does without it, and without sudo"},
        {"penguinburner", 0, OPTION_OPTIONAL_TEXT, AT(penguinburner_socket), "SOCKET",
         "read PenguinBurner's daemon (automatic when its socket exists)"},
        {"require-tier", 0, OPTION_TEXT, AT(required_tier), "TIER",
         "do not start unless PenguinBurner's active profile has this tier"},
        {"sysroot", 0, OPTION_TEXT, AT(sysroot), "DIR", "look for /sys, /dev and /run under DIR"},
        {0}}};

bool analysis_options_check(struct settings *settings, struct error *error) {
    char *listed = strings_join(&settings->scope, ",");
    strings_free(&settings->scope);
    strings_add_split(&settings->scope, listed, ", ");
    free(listed);
    if (settings->engine && !engine_named(settings->engine) &&
        !string_equal(settings->engine, "none")) {
        char *names = engine_names();
        error_set(error, "--engine takes one of %s, not '%s'", names, settings->engine);
        free(names);
        return false;
    }
    struct patterns patterns;
    bool ok = patterns_compile(settings, &patterns, error);
    patterns_free(&patterns);
    return ok;
}

bool sysroot_check(struct arguments *arguments, struct error *error) {
    char *sysroot = arguments->sysroot;
    struct os_file_info info;
    if (sysroot && (os_file_info(sysroot, &info) < 0 || !info.is_folder))
        return FAIL(error, "--sysroot: %s is not a folder", sysroot);
    while (sysroot && string_ends(sysroot, "/"))
        sysroot[strlen(sysroot) - 1] = '\0';
    return true;
}

const char *sysroot_of(const struct arguments *arguments) {
    return arguments->sysroot ? arguments->sysroot : "";
}

bool sensors_open(const struct arguments *arguments, struct discovery *discovery,
                  struct error *error) {
    discovery->options.sysroot = sysroot_of(arguments);
    discovery->options.watches_limits = arguments->clock_spec;
    discovery->options.nvml_path = arguments->nvml_path;
    discovery->options.penguinburner_socket = arguments->penguinburner_socket;
    discovery->options.required_tier = arguments->required_tier;
    discovery->options.meter_command = arguments->meter_command;
    discovery->options.powermetrics_path = arguments->powermetrics_path;
    discovery->options.interval_ns = arguments->interval_ns;
    return discovery_run(discovery, SOURCE_DEVICE, error) &&
           (arguments->keeps_root || os_user_drop_root(error)) &&
           discovery_run(discovery, SOURCE_USER, error);
}

bool model_paths(const struct strings *names, struct strings *paths, struct error *error) {
    return model_files_add_all(paths, names, error);
}
