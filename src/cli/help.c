// Writes --help and the man page from the tables of options.
#include "cli/help.h"

#include <stdlib.h>
#include <string.h>

// Such as "  -o, --output DIR". The caller frees it.
static char *label_of(const struct option_spec *spec) {
    char letter[] = {'-', spec->letter, ',', '\0'};
    bool is_optional = spec->type == OPTION_OPTIONAL_TEXT;
    return string_format("  %3s --%s%s%s%s", spec->letter ? letter : "", spec->name,
                         is_optional ? "[=" : " ", spec->value_name ? spec->value_name : "",
                         is_optional ? "]" : "");
}

// The caller frees it.
static char *help_of(const struct option_spec *spec) {
    char *choices = spec->list_choices ? spec->list_choices() : NULL;
    char *help =
        choices ? string_format("%s; one of %s", spec->help, choices) : string_copy(spec->help);
    free(choices);
    return help;
}

void help_write_overview(struct style style, struct text *out) {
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

void help_write_command(const struct command *command, struct style style, struct text *out) {
    style_paragraph(out, style, NULL, "", 0, command->summary);
    style_add(out, style, BOLD, "\nUsage:");
    text_addf(out, " infermeter %s %s\n", command->name, command->usage);

    for (const struct option_place *place = command->groups; place->group; place++) {
        text_add(out, "\n");
        style_paragraph(out, style, BOLD, place->group->title, 0, "");
        for (const struct option_spec *spec = place->group->options; spec->name; spec++) {
            char *label = label_of(spec), *help = help_of(spec);
            style_paragraph(out, style, NULL, label, 28, help);
            free(label);
            free(help);
        }
    }

    style_add(out, style, BOLD, "\nExamples:");
    text_addf(out, "\n%s", command->examples);
}

// A plain - or ' would be typeset as a character that a shell does not take for it.
static void add_escaped(struct text *out, const char *text) {
    static const char special[] = "\\-'^~`";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ha", "\\(ti", "\\(ga"};
    for (const char *at = text; *at; at++) {
        const char *found = strchr(special, *at);
        if (*at == '.' && (at == text || at[-1] == '\n')) // or it would start a request
            text_add(out, "\\&");
        if (found)
            text_add(out, escapes[found - special]);
        else
            text_add_bytes(out, at, 1);
    }
}

static void add_line(struct text *out, const char *before, const char *text, const char *after) {
    text_add(out, before);
    add_escaped(out, text);
    text_addf(out, "%s\n", after);
}

// A group's options are listed under the first command that takes them.
static const struct command *first_user(const struct option_group *group) {
    for (const struct command *const *command = COMMANDS;; command++)
        for (const struct option_place *place = (*command)->groups; place->group; place++)
            if (place->group == group)
                return *command;
}

static void write_man_group(const struct command *command, const struct option_group *group,
                            struct text *out) {
    add_line(out, ".SS\n", group->title, "");
    if (first_user(group) != command) {
        text_addf(out, "As for\n.BR %s .\n", first_user(group)->name);
        return;
    }

    for (const struct option_spec *spec = group->options; spec->name; spec++) {
        char *label = label_of(spec), *help = help_of(spec);
        add_line(out, ".TP\n\\fB", string_trim(label), "\\fR");
        add_line(out, "", help, "");
        free(label);
        free(help);
    }
}

static void write_man_command(const struct command *command, struct text *out) {
    text_addf(out, ".SH \"INFERMETER ");
    for (const char *at = command->name; *at; at++)
        text_addf(out, "%c", *at - 'a' + 'A');
    text_addf(out, "\"\n.B infermeter %s\n", command->name);
    add_line(out, "", command->usage, "\n.PP");
    add_line(out, "", command->summary, "");

    for (const struct option_place *place = command->groups; place->group; place++)
        write_man_group(command, place->group, out);
    add_line(out, ".SS Examples:\n.EX\n", command->examples, ".EE");
}

void help_write_man(struct text *out) {
    text_add(out,
             ".TH INFERMETER 1 \"\" \"infermeter " INFERMETER_VERSION "\"\n.nh\n.ad l\n"
             ".SH NAME\ninfermeter \\- measure the speed, energy, heat and memory of local LLM "
             "inference\n"
             ".SH SYNOPSIS\n.B infermeter\n.I SUBCOMMAND\n.RI [ OPTIONS ]\n"
             ".SH DESCRIPTION\nIt wraps any command and reports each of its phases.\n"
             "A figure that it cannot measure is left out with the reason, never estimated.\n"
             "Durations take ms, s, m or h.\n");

    for (const struct command *const *command = COMMANDS; *command; command++)
        write_man_command(*command, out);

    text_add(out, ".SH \"EXIT STATUS\"\n.B run\n"
                  "exits with the command's code (128+N after signal N), 125 for its own failure,\n"
                  "and 126 or 127 when the command cannot be run or found.\n"
                  "The others exit 0, 1 on failure and 2 on bad usage.\n"
                  ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nturns colours off.\n"
                  ".TP\n.B OPENAI_API_KEY\nis the key that a soak sends to a server.\n"
                  ".SH FILES\n.TP\n.I /run/infermeter/clocks.json\n"
                  "holds the settings to put back, while clocks are locked.\n"
                  ".SH \"SEE ALSO\"\nThe manual, in\n.I share/doc/infermeter\n"
                  "under the prefix of the installation, such as\n.IR /usr .\n");
}
