// Finds the subcommand, and runs it.
#include <stdlib.h>

#include "cli/command_line.h"
#include "cli/help.h"
#include "os/signals.h"
#include "os/terminal.h"

static int run_command(const struct command *command, int argc, char **argv) {
    struct invocation call;
    struct error error;
    command_line_take_password(&(struct strings){argv, (size_t)argc});
    enum parse_result result = options_parse(command, argc, argv, &call, &error);

    int exit_code = command->passes_exit_code ? EXIT_RECORDER_FAILED : EXIT_USAGE;
    if (result == PARSED) {
        exit_code = command->run(&call);
    } else if (result == WANTS_HELP) {
        struct text help = {0};
        help_write_command(command, style_of(OS_STDOUT), &help);
        exit_code = deliver(&help, NULL);
    } else {
        complain(exit_code, "%s", error.message);
    }

    options_free(&call);
    return exit_code;
}

static int refuse_unknown(const char *word) {
    struct strings names = {0};
    for (size_t i = 0; COMMANDS[i]; i++)
        strings_add(&names, COMMANDS[i]->name);
    strings_add_split(&names, "--help --version", " ");

    const char *closest = closest_word(word, &names);
    if (closest)
        complain(EXIT_USAGE, "unknown subcommand '%s'; did you mean '%s'?", word, closest);
    else
        complain(EXIT_USAGE,
                 "unknown subcommand '%s'; to measure a program, use: infermeter run -- COMMAND",
                 word);
    strings_free(&names);
    return EXIT_USAGE;
}

int main(int argc, char **argv) {
    static const char *const helps[] = {"--help", "-h", "help", NULL};
    os_prepare_process();
    json_set_alloc_funcs(alloc_bytes, free); // or Jansson would leave out what it has no room for
    if (argc < 2)
        return complain(EXIT_USAGE,
                        "no subcommand was given. To measure a program, use `infermeter run -- "
                        "COMMAND`. To see all subcommands, use `infermeter --help`.");

    bool wants_help = string_among(argv[1], helps);
    const struct command *command = command_named(argv[1 + wants_help]);
    if (command && wants_help)
        return run_command(command, 2, (char *[]){argv[2], "--help", NULL});
    if (command)
        return run_command(command, argc - 1, argv + 1);

    struct text out = {0};
    if (wants_help)
        help_write_overview(style_of(OS_STDOUT), &out);
    else if (string_equal(argv[1], "--version") || string_equal(argv[1], "-V"))
        text_add(&out, "infermeter " INFERMETER_VERSION "\n");
    else
        return refuse_unknown(argv[1]);
    return deliver(&out, NULL);
}
