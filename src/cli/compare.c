#include "cli/comparing.h"
#include "cli/shared_options.h"
#include "os/user.h"
#include "session/analyse.h"

static int run(struct arguments *arguments) {
    struct error error;
    if (arguments->operands.count == 0)
        return complain(EXIT_USAGE, "compare takes a sweep's folder, or two or more recordings or "
                                    "folders of them; see `infermeter compare --help`");
    if (!comparing_check_usage(arguments, &error) || !sharing_check(arguments, &error) ||
        !analysis_options_check(&arguments->settings, &error))
        return complain(EXIT_USAGE, "%s", error.message);
    struct comparison comparison = {0};
    bool ok = os_user_drop_root(&error) &&
              comparing_open(arguments, &arguments->operands, &comparison, &error);
    int exit_code = ok ? comparing_deliver(arguments, &comparison, arguments->output)
                       : complain(EXIT_FAILED, "%s", error.message);
    comparison_free(&comparison);
    return exit_code;
}

static const struct option_group OPTIONS = {
    "Options:", (const struct option_spec[]){{"by", 0, OPTION_TEXT, AT(compare.label), "LABEL",
                                              "group all the runs by this --label, not by folder"},
                                             {"output", 'o', OPTION_TEXT, AT(output), "FILE",
                                              "write here instead of to stdout"},
                                             {0}}};

const struct command command_compare = {
    .name = "compare",
    .summary = "Tell whether one setup is really better than another. Each DIR is a sweep, a "
               "recording, or a folder of repeated recordings.",
    .usage = "DIR... [OPTIONS]",
    .examples = "  infermeter compare threads --format html -o threads.html\n"
                "  infermeter compare before after --only speed --fail-if-worse 5%\n"
                "  infermeter compare results/* --by quant --baseline quant=q8_0\n",
    .groups = (const struct option_group *const[]){&COMPARISON_OPTIONS, &OPTIONS, &SHARING_OPTIONS,
                                                   &ANALYSIS_OPTIONS, NULL},
    .run = run,
};
