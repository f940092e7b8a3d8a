// `infermeter generate`, which prints the man page or completions.
#include "cli/help.h"

static const struct {
    const char *name;
    void (*write)(struct text *out);
} KINDS[] = {{"man", help_write_man},
             {"bash", completions_write_bash},
             {"zsh", completions_write_zsh},
             {"fish", completions_write_fish}};

static const struct option_spec OPTIONS[] = {
    {"output", 'o', OPTION_TEXT, 0, "FILE", "write here instead of to stdout"}, {0}};

static int run(struct invocation *call) {
    const char **output = call->options;
    for (size_t i = 0; call->operands.count == 1 && i < COUNT_OF(KINDS); i++) {
        if (!string_equal(call->operands.items[0], KINDS[i].name))
            continue;
        struct text out = {0};
        KINDS[i].write(&out);
        return deliver(&out, *output);
    }
    return complain(EXIT_USAGE, "generate takes one of man, bash, zsh and fish");
}

const struct command command_generate = {
    .name = "generate",
    .summary = "Print the man page, or a shell's completions.",
    .usage = "(man|bash|zsh|fish) [OPTIONS]",
    .examples = "  infermeter generate man | man -l -\n"
                "  source <(infermeter generate bash)\n",
    .groups = (const struct option_place[]){{OWN_OPTIONS(OPTIONS)}, {0}},
    .options_size = sizeof(const char *),
    .operand_choices = "man bash zsh fish",
    .run = run,
};
