#include <stdlib.h>

#include "cli/options.h"
#include "os/supervisor.h"
#include "os/terminal.h"

static void write_overview(struct style style, struct text *out) {
    text_add(
        out,
        "What local LLM inference really costs: speed, joules, heat and memory, by phase.\n\n");
    style_add(out, style, BOLD, "Usage:");
    text_add(out, " infermeter SUBCOMMAND [OPTIONS]\n\n");
    for (size_t i = 0; COMMANDS[i]; i++) {
        text_add(out, "  ");
        style.columns -= 2;
        style_paragraph(out, style, BOLD, COMMANDS[i]->name, 10, COMMANDS[i]->summary);
        style.columns += 2;
    }
    style_add(out, style, BOLD, "\nExamples:");
    text_add(out, "\n  infermeter sensors\n"
                  "  infermeter run -- llama-bench -m model.gguf\n\n"
                  "Each subcommand has its own --help.\n");
}

static int run_supervised(const struct command *command, struct arguments *arguments) {
    if (!command->wraps_command && !arguments->meter_command)
        return command->run(arguments);

    // Under sudo, a sweep's runs start as root to open their sensors.
    struct error error;
    if (!supervisor_open(arguments->keeps_root || command == &command_sweep, &error))
        return complain(command->passes_exit_code ? EXIT_RECORDER_FAILED : EXIT_FAILED, "%s",
                        error.message);
    return supervisor_close(command->run(arguments));
}

static int run_command(const struct command *command, int argc, char **argv) {
    struct arguments arguments;
    struct error error;
    struct text help = {0};
    int exit_code;
    switch (options_parse(command, argc, argv, &arguments, &error)) {
    case PARSED:
        exit_code = run_supervised(command, &arguments);
        break;
    case WANTS_HELP:
        options_write_help(command, style_of(OS_STDOUT), &help);
        exit_code = deliver(&help, NULL);
        break;
    default:
        exit_code = complain(command->passes_exit_code ? EXIT_RECORDER_FAILED : EXIT_USAGE, "%s",
                             error.message);
    }
    options_free(command, &arguments);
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
    bool wants_help = argc > 1 && string_among(argv[1], helps);
    for (size_t i = 0; argc > 1 + wants_help && COMMANDS[i]; i++)
        if (string_equal(argv[1 + wants_help], COMMANDS[i]->name))
            return wants_help ? run_command(COMMANDS[i], 2, (char *[]){argv[2], "--help", NULL})
                              : run_command(COMMANDS[i], argc - 1, argv + 1);
    struct text out = {0};
    if (wants_help)
        write_overview(style_of(OS_STDOUT), &out);
    else if (argc < 2)
        return complain(
            EXIT_USAGE,
            "which subcommand? Try `infermeter run -- COMMAND`, or `infermeter --help`");
    else if (string_equal(argv[1], "--version") || string_equal(argv[1], "-V"))
        text_add(&out, "infermeter " INFERMETER_VERSION "\n");
    else
        return refuse_unknown(argv[1]);
    return deliver(&out, NULL);
}
