// Makes the plan's command ready to start.
#include "session/workload.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "control/model_files.h"
#include "engines/command.h"
#include "os/file.h"
#include "os/process.h"
#include "os/system.h"
#include "session/output.h"

// A GPU build sets up its devices before it prints its help or version.
static const int64_t HELP_TIMEOUT_NS = 20 * SECOND;

static int find_program(const char *name, struct workload *workload, struct error *error) {
    int status = os_find_program(name, &workload->environment, &workload->program_path);
    if (status == 0)
        return 0;

    if (status != UV_ENOENT)
        error_set(error, "cannot run %s: %s", name,
                  status == UV_EISDIR ? "it is a folder" : os_error_text(status));
    else if (strpbrk(name, OS_SEPARATORS))
        error_set(error, "%s: command not found", name);
    else
        error_set(error, "%s: command not found in PATH (%s)", name, OS_PATH_ADVICE);
    return status == UV_ENOENT ? 127 : 126; // as a shell does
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
    if (found->program)
        os_find_program(found->program, &workload->environment, &workload->engine_path);

    struct text output = {0};
    struct strings lines = {0};
    if (found->version_command.count &&
        os_capture(&found->version_command, &workload->environment, HELP_TIMEOUT_NS, &output) >= 0)
        strings_add_split(&lines, output.data, "\r\n");

    static const char *const prefixes[] = {"version: ", "version is "};
    for (size_t i = 0; i < lines.count; i++) {
        for (size_t j = 0; j < COUNT_OF(prefixes) && !workload->engine_version; j++) {
            const char *at = strstr(lines.items[i], prefixes[j]);
            workload->engine_version = at ? string_copy(at + strlen(prefixes[j])) : NULL;
        }
    }

    strings_free(&lines);
    free(output.data);
}

static bool find_models(const struct session_plan *plan, const struct engine_command *found,
                        struct workload *workload, struct error *error) {
    for (size_t i = 0; i < found->models.count; i++) // the engine reports one that is missing
        model_files_add(&workload->model_paths, found->models.items[i], error);
    if (!model_files_add_all(&workload->model_paths, &plan->models, error))
        return FAIL(error, "--model: %s", error->message);

    return plan->cache_action == CACHE_LOOK || workload->model_paths.count ||
           FAIL(error,
                "--%s needs a model file, but the command names none that exists. Name it with "
                "--model FILE.",
                plan->cache_action == CACHE_EVICT ? "evict" : "warm");
}

int workload_prepare(const struct session_plan *plan, struct workload *workload,
                     struct error *error) {
    if (!environment_make(plan, workload, error) ||
        !live_rules_init(&workload->live, &plan->settings, error))
        return EXIT_RECORDER_FAILED;

    int exit_code = plan->command.count ? find_program(plan->command.items[0], workload, error) : 0;
    if (exit_code)
        return exit_code;

    strings_add_all(&workload->arguments, &plan->command);
    struct engine_command found;
    engine_command_inspect(&plan->command, plan->settings.engine, &found);
    bool ok = find_models(plan, &found, workload, error) &&
              check_run(plan, &workload->environment, error);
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
    strings_free(&workload->set_variables);
    strings_free(&workload->model_paths);
    live_rules_free(&workload->live);
}
