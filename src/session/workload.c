#include "session/workload.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "cli/shared_options.h"
#include "control/model_files.h"
#include "engines/command.h"
#include "os/file.h"
#include "os/process.h"
#include "os/system.h"
#include "session/environment.h"
#include "session/preflight.h"

// GPU builds set up their devices before they print it.
static const int64_t HELP_TIMEOUT_NS = 20 * SECOND;

static int find_program(const char *name, struct workload *workload, struct error *error) {
    int status = os_find_program(name, &workload->environment, &workload->program_path);
    if (status == UV_ENOENT && strpbrk(name, OS_SEPARATORS))
        error_set(error, "%s: command not found", name);
    else if (status == UV_ENOENT)
        error_set(error, "%s: command not found in PATH (%s)", name, OS_PATH_ADVICE);
    else if (status < 0)
        error_set(error, "cannot run %s: %s", name,
                  status == UV_EISDIR ? "it is a folder" : os_error_text(status));
    return status == 0 ? 0 : status == UV_ENOENT ? 127 : 126;
}

static void ask_for_more(const struct engine_command *found, struct workload *workload) {
    struct text help = {0};
    if (found->help_command.count &&
        os_capture(&found->help_command, &workload->environment, HELP_TIMEOUT_NS, &help) >= 0)
        found->engine->ask_for_more(&workload->arguments, help.data, &workload->added_arguments,
                                    &workload->live.rules.hidden_prefixes);
    strings_add_all(&workload->arguments, &workload->added_arguments);
    free(help.data);
}

static void ask_for_version(const struct engine_command *found, struct workload *workload) {
    struct text output = {0};
    struct strings lines = {0};
    if (found->program)
        os_find_program(found->program, &workload->environment, &workload->engine_path);
    if (found->version_command.count &&
        os_capture(&found->version_command, &workload->environment, HELP_TIMEOUT_NS, &output) >= 0)
        strings_add_split(&lines, output.data, "\r\n");
    for (size_t i = 0; i < lines.count && !workload->engine_version; i++) {
        const char *at = strstr(lines.items[i], "version: "),
                   *other = strstr(lines.items[i], "version is ");
        if (at || other)
            workload->engine_version =
                string_copy(at ? at + strlen("version: ") : other + strlen("version is "));
    }
    strings_free(&lines);
    free(output.data);
}

static bool find_models(const struct arguments *arguments, const struct engine_command *found,
                        struct workload *workload, struct error *error) {
    struct error for_the_engine_to_report;
    for (size_t i = 0; i < found->models.count; i++)
        model_files_add(&workload->model_paths, found->models.items[i], &for_the_engine_to_report);
    if (!model_paths(&arguments->models, &workload->model_paths, error))
        return FAIL(error, "--model: %s", error->message);
    if ((arguments->evicts || arguments->warms) && workload->model_paths.count == 0)
        return FAIL(
            error,
            "--%s needs a model file, and the command names none that exists; add --model FILE",
            arguments->evicts ? "evict" : "warm");
    return true;
}

int workload_prepare(const struct arguments *arguments, struct workload *workload,
                     struct error *error) {
    if (!environment_make(arguments, &workload->environment, error) ||
        !live_rules_init(&workload->live, &arguments->settings, error))
        return EXIT_RECORDER_FAILED;
    int exit_code =
        arguments->operands.count ? find_program(arguments->operands.items[0], workload, error) : 0;
    if (exit_code)
        return exit_code;
    strings_add_all(&workload->arguments, &arguments->operands);
    struct engine_command found;
    engine_command_inspect(&arguments->operands, arguments->settings.engine, &found);
    bool ok = find_models(arguments, &found, workload, error) &&
              preflight_probe(arguments, &workload->environment, error);
    if (ok) {
        ask_for_more(&found, workload);
        ask_for_version(&found, workload);
    }
    engine_command_free(&found);
    return ok ? 0 : EXIT_RECORDER_FAILED;
}

void workload_free(struct workload *workload) {
    free(workload->program_path);
    free(workload->engine_path);
    free(workload->engine_version);
    strings_free(&workload->arguments);
    strings_free(&workload->added_arguments);
    strings_free(&workload->environment);
    strings_free(&workload->model_paths);
    live_rules_free(&workload->live);
}
