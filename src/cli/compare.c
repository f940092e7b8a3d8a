#include "cli/comparing.h"
#include "cli/groups.h"
#include "os/user.h"
#include "session/analyse.h"

static int run(struct invocation *call) {
    struct compare_arguments *arguments = call->options;
    struct error error;
    if (!comparing_check_usage(arguments, &error))
        return complain(EXIT_USAGE, "%s", error.message);
    struct comparison comparison = {0};
    bool ok = os_user_drop_root(&error) &&
              comparing_open(arguments, &call->operands, &comparison, &error);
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
    .groups = (const struct option_place[]){{&COMPARISON_OPTIONS},
                                            {&OPTIONS},
                                            {&SHARING_OPTIONS, AT(sharing)},
                                            {&ANALYSIS_OPTIONS, AT(settings)},
                                            {0}},
    .options_size = sizeof(struct compare_arguments),
    .operands = OPERANDS_SOME,
    .operand_help = "a sweep's folder, or two or more recordings or folders of them",
    .run = run,
};
