// Writes the shells' completions. Each script is a fixed part around one entry for every subcommand
// and option.
#include <stdlib.h>
#include <string.h>

#include "cli/help.h"

enum value_kind { VALUE_NONE, VALUE_FREE, VALUE_FILE, VALUE_FOLDER, VALUE_CHOICE };

static enum value_kind kind_of(const struct option_spec *spec) {
    if (!spec->value_name || spec->type == OPTION_OPTIONAL_TEXT) // nothing need follow
        return VALUE_NONE;
    if (spec->choices || spec->list_choices)
        return VALUE_CHOICE;
    if (string_among(spec->value_name, (const char *const[]){"FILE", "PATH", NULL}))
        return VALUE_FILE;
    return string_equal(spec->value_name, "DIR") ? VALUE_FOLDER : VALUE_FREE;
}

static void add_choices(struct text *out, const char *before, const struct option_spec *spec,
                        const char *after) {
    char *choices = option_choices(spec);
    text_addf(out, "%s%s%s", before, choices, after);
    free(choices);
}

// Adds the help up to its first semicolon or bracket, for use inside single quotes. Each of
// `escaped` gets a backslash.
static void add_short_help(struct text *out, const char *help, const char *escaped) {
    const char *bracket = strstr(help, " (");
    for (const char *at = help; *at && *at != ';' && at != bracket; at++) {
        text_add(out, strchr(escaped, *at) ? "\\" : "");
        text_add(out, *at == '\'' ? "'\\'" : "");
        text_add_bytes(out, at, 1);
    }
}

static void write_bash_command(const struct command *command, struct text *out) {
    static const char *const actions[] = {"", "", "-f", "-d"};
    struct option_specs specs = options_list(command);
    text_addf(out, "    %s)\n        options='--help", command->name);
    for (size_t i = 0; i < specs.count; i++)
        text_addf(out, " --%s", specs.items[i].name);

    text_addf(out, "' operands='%s' wraps=%s\n        case $2 in\n",
              command->operand_choices ? command->operand_choices : "",
              command->wraps_command ? "yes" : "''");
    for (size_t i = 0; i < specs.count; i++) {
        const struct option_spec *spec = &specs.items[i];
        enum value_kind kind = kind_of(spec);
        if (kind == VALUE_NONE)
            continue;

        text_addf(out, "        --%s", spec->name);
        if (spec->letter)
            text_addf(out, " | -%c", spec->letter);
        text_addf(out, ") values=%d ", spec->type == OPTION_PAIRS ? 2 : 1);
        if (kind == VALUE_CHOICE)
            add_choices(out, "action=(-W '", spec, "') ;;\n");
        else
            text_addf(out, "action=(%s) ;;\n", actions[kind]);
    }

    text_add(out, "        esac\n        ;;\n");
    free(specs.items);
}

void completions_write_bash(struct text *out) {
    text_add(out, "# Sets what a subcommand takes, and what may follow the word after it.\n"
                  "_infermeter_look_up() {\n"
                  "    options='' wraps='' values=0\n"
                  "    case $1 in\n");
    for (const struct command *const *command = COMMANDS; *command; command++)
        write_bash_command(*command, out);

    text_add(out, "    *) options='--help --version' operands='");
    for (const struct command *const *command = COMMANDS; *command; command++)
        text_addf(out, "%s%s", command == COMMANDS ? "" : " ", (*command)->name);

    text_add(out, "' ;;\n    esac\n}\n\n"

                  "_infermeter() {\n"
                  "    local typed=$2 subcommand='' options operands wraps values=0 action word i\n"
                  "    for ((i = 1; i < COMP_CWORD; i++)); do\n"
                  "        word=${COMP_WORDS[i]}\n"
                  "        # Bash splits words at = and :, which do not end a value.\n"
                  "        if [[ $word == [=:] ]]; then\n"
                  "            ((values > 0)) || { values=1 action=(); }\n"
                  "            [[ ${COMP_WORDS[i + 1]} != --* ]] || ((values--))\n"
                  "            continue\n"
                  "        fi\n"

                  "        if ((values > 0)); then\n"
                  "            [[ ${COMP_WORDS[i + 1]} == [=:] ]] || ((values--))\n"
                  "            continue\n"
                  "        fi\n"

                  "        _infermeter_look_up \"$subcommand\" \"$word\"\n"
                  "        if [[ $word != -* && \" $operands \" == *\" $word \"* ]]; then\n"
                  "            [[ $subcommand && ! $wraps ]] && return\n"
                  "            subcommand=$word\n"
                  "        elif [[ $wraps && ($word == -- || $word != -*) ]]; then\n"
                  "            [[ $word == -- ]] && ((i++))\n"
                  "            compopt -o bashdefault -o default\n"
                  "            declare -F _command_offset >/dev/null && _command_offset \"$i\"\n"
                  "            return\n"
                  "        fi\n"
                  "    done\n"

                  "    if ((values == 0)); then\n"
                  "        _infermeter_look_up \"$subcommand\" ''\n"
                  "        action=(-f)\n"
                  "        [[ $wraps ]] && action=(-c)\n"
                  "        [[ $operands ]] && action=(-W \"$operands\")\n"
                  "        [[ $typed == -* ]] && action=(-W \"$options\")\n"
                  "    fi\n"
                  "    [[ ${action[*]} == -[fd] ]] && compopt -o filenames\n"
                  "    mapfile -t COMPREPLY < <(compgen \"${action[@]}\" -- \"$typed\")\n"
                  "}\n\n"
                  "complete -F _infermeter infermeter\n");
}

static void write_zsh_option(const struct option_spec *spec, struct text *out) {
    static const char *const actions[] = {"", " ", "_files", "_files -/", ""};
    enum value_kind kind = kind_of(spec);
    bool repeats = spec->type == OPTION_LIST || spec->type == OPTION_PAIRS;
    text_add(out, repeats ? "            '*'" : "            ");
    if (spec->letter)
        text_addf(out, "{-%c%s,", spec->letter, kind == VALUE_NONE ? "" : "+");

    text_addf(out, "--%s%s", spec->name, kind == VALUE_NONE ? "" : "=");
    bool is_optional = spec->type == OPTION_OPTIONAL_TEXT;
    text_addf(out, "%s%s'[", is_optional ? "=-" : "", spec->letter ? "}" : "");
    add_short_help(out, spec->help, "[]:");
    text_add(out, "]");

    if (is_optional)
        text_add(out, "::value: ");
    else if (kind != VALUE_NONE)
        text_addf(out, ":%s:%s", spec->value_name, actions[kind]);
    if (kind == VALUE_CHOICE)
        add_choices(out, "(", spec, ")");
    text_add(out, spec->type == OPTION_PAIRS ? ":values: ' \\\n" : "' \\\n");
}

static void write_zsh_command(const struct command *command, struct text *out) {
    struct option_specs specs = options_list(command);
    text_addf(out, "    %s)\n        _arguments -S '--help[show its help]' \\\n", command->name);
    for (size_t i = 0; i < specs.count; i++)
        write_zsh_option(&specs.items[i], out);

    text_add(out, "            ");
    if (command->operand_choices)
        text_addf(out, "'(-)1:kind:(%s)'%s", command->operand_choices,
                  command->wraps_command ? " '*:: :_infermeter_subcommand'" : "");
    else
        text_add(out, command->wraps_command ? "'(-)1:command: _command_names -e' '*:: :_normal'"
                                             : "'*: :_files'");

    text_add(out, "\n        ;;\n");
    free(specs.items);
}

void completions_write_zsh(struct text *out) {
    text_add(out, "#compdef infermeter\n\n_infermeter_subcommand() {\n    case $words[1] in\n");
    for (const struct command *const *command = COMMANDS; *command; command++)
        write_zsh_command(*command, out);
    text_add(out, "    esac\n}\n\n_infermeter() {\n    local -a subcommands=(\n");

    for (const struct command *const *command = COMMANDS; *command; command++) {
        text_addf(out, "        '%s:", (*command)->name);
        add_short_help(out, (*command)->summary, "");
        text_add(out, "'\n");
    }

    text_add(out, "    )\n    _arguments '(- *)'--{help,version} '(-)1: :{_describe subcommand "
                  "subcommands}' \\\n        '*:: :_infermeter_subcommand'\n}\n\n"
                  "# Autoloaded at the first Tab, or sourced.\n"
                  "if [[ $zsh_eval_context[-1] == loadautofunc ]]; then\n"
                  "    _infermeter \"$@\"\nelse\n    compdef _infermeter infermeter\nfi\n");
}

static void write_fish_command(const struct command *command, struct text *out) {
    static const char *const actions[] = {"", " -x", " -r -F",
                                          " -x -a '(__fish_complete_directories)'"};
    text_addf(out, "\ncomplete -c infermeter -n __infermeter_in -f -a %s -d '", command->name);
    add_short_help(out, command->summary, "");
    text_add(out, "'\n");

    char *start = string_format("complete -c infermeter -n '__infermeter_in %s'", command->name);
    if (command->operand_choices)
        text_addf(out, "%s -f -a '%s'\n", start, command->operand_choices);
    struct option_specs specs = options_list(command);

    for (size_t i = 0; i < specs.count; i++) {
        const struct option_spec *spec = &specs.items[i];
        text_addf(out, "%s -l %s", start, spec->name);
        if (spec->letter)
            text_addf(out, " -s %c", spec->letter);

        if (kind_of(spec) == VALUE_CHOICE)
            add_choices(out, " -x -a '", spec, "' -d '");
        else
            text_addf(out, "%s -d '", actions[kind_of(spec)]);

        add_short_help(out, spec->help, "");
        text_add(out, "'\n");
    }

    free(specs.items);
    free(start);
}

void completions_write_fish(struct text *out) {
    text_add(out, "# Whether these are a subcommand's own words; for no subcommand, the first.\n"
                  "function __infermeter_in\n"
                  "    set -l words (commandline -opc)\n"
                  "    set -l subcommand $words[2]\n"
                  "    if test \"$subcommand\" = sweep; and set -l inner (string match -r "
                  "'^(?:run|soak)$' -- $words)\n"
                  "        set subcommand $inner[1]\n"
                  "    end\n"
                  "    not contains -- -- $words; and test \"$subcommand\" = \"$argv\"\n"
                  "end\n\n"

                  "function __infermeter_complete_command\n"
                  "    set -l words (commandline -opc | string escape) (commandline -ct)\n"
                  "    set -e words[1..(contains -i -- -- $words)]\n"
                  "    complete -C \"$words\"\n"
                  "end\n\n"

                  "complete -c infermeter -l help\n"
                  "complete -c infermeter -n __infermeter_in -l version\n"
                  "complete -c infermeter -n 'contains -- -- (commandline -opc)' -f -a "
                  "'(__infermeter_complete_command)'\n");

    for (const struct command *const *command = COMMANDS; *command; command++)
        write_fish_command(*command, out);
}
