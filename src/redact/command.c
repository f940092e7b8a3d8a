// Redacts the measured command, word by word.
#include "redact/redact.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/privacy/harmless.h"
#include "devices/names.h"
#include "engines/engine.h"
#include "redact/values.h"

// These run the first of their arguments that is no option, number or variable.
static const char LAUNCHERS[] = "env taskset numactl nice ionice chrt timeout stdbuf nohup setsid "
                                "time prlimit caffeinate prime-run sudo uv uvx";
// These run a program too, but hosts, accounts and images stand before it.
static const char REMOTES[] = "ssh sshpass adb docker podman";
static const char OTHER_PROGRAMS[] =
    "curl lms ollama vllm sglang llama-bench llama-server llama-cli "
    "llama-completion llama-batched-bench llama-perplexity";

// llama.cpp's options that have one dash and several letters. Any other such word may be an option
// with its value attached, as in -pSECRET.
static const char NUMBER_OPTIONS[] =
    "-b -c -d -n -r -s -t -pg -ub -tb -ngl -ngld -ncmoe -mg -ts -np "
    "-ns -npp -ntg -npl -fitt -fitc -cd -td -cram -dt -to -cr -crb";
static const char OTHER_OPTIONS[] =
    "-fa -ctk -ctv -ctkd -ctvd -sm -nkvo -kvo -kvu -dev -devd -mmp -dio -embd -ot -nopo -oe -rpc "
    "-cmoe -cb -nocb -cnv -no-cnv -st -sys -sysf -mli -sp -co -if -lv -pps -tgs -fit -nr -hft -mu "
    "-it -lc -ec -xc -euc -tp -pp";
static const char MODEL_OPTIONS[] =
    "--model --model-path --model-draft --draft-model --mmproj --lora "
    "--hf-repo --hf-file --served-model-name --model-name";
static const char ENGINE_MODEL_OPTIONS[] = "-m -md -mm -hf -hfr -hfd -hff";

struct parser {
    const json_t *lists;
    bool is_wrapped;      // the command starts with a launcher or a remote one
    bool expects_program; // the last program was a launcher
    bool is_remote;
    bool has_engine_program;
    bool is_engine;              // by its program or by --engine
    struct program_name program; // the last one
    size_t operands;             // since that program
    const char *previous;        // word
};

static bool is_engine_program(const char *name) {
    return engine_of_program(name) || string_equal(name, "vllm");
}

static bool is_interpreter(const char *name) {
    return string_is_listed(name, "sh bash dash zsh fish ksh node") ||
           (string_starts(name, "python") && harmless_is_numbers(name + strlen("python")));
}

static bool is_launcher(const char *name) {
    return string_is_listed(name, LAUNCHERS) || is_interpreter(name);
}

static char *take_program(struct parser *parser, const char *path) {
    parser->program = program_name(path);
    const char *name = parser->program.text;
    parser->operands = 0;
    parser->expects_program = is_launcher(name);
    parser->is_remote |= string_is_listed(name, "ssh adb docker podman");
    parser->is_wrapped |= parser->expects_program || string_is_listed(name, REMOTES);
    parser->has_engine_program |= is_engine_program(name);
    parser->is_engine |= parser->has_engine_program;
    return redact_program(path);
}

// What a launcher takes before its program: `timeout 60`, `env A=b`, `uv run`. An interpreter takes
// only options, and after -c or -e there is no program to come.
static bool belongs_to_launcher(const struct parser *parser, const char *word) {
    const char *launcher = parser->program.text;
    if (is_interpreter(launcher))
        return *word == '-' && !strchr(word, '=') && (word[1] == '-' || !strpbrk(word, "ce"));
    return *word == '-' || harmless_is_numbers(word) ||
           (strchr(word, '=') && string_is_listed(launcher, "env sudo")) ||
           (string_equal(word, "run") && string_equal(launcher, "uv"));
}

static bool names_program(const struct parser *parser, const char *word) {
    const struct program_name name = program_name(word);
    if (!parser->is_wrapped || *word == '-' || strchr(word, '=') ||
        belongs_to_launcher(parser, word))
        return false;

    // An engine is known by the start of its name, and a host may well be called llama-box.
    if (string_is_listed(name.text, OTHER_PROGRAMS) || string_is_listed(name.text, REMOTES) ||
        is_launcher(name.text) ||
        (!parser->is_remote && !parser->has_engine_program && is_engine_program(name.text)))
        return true;
    if (!parser->expects_program)
        return false;

    // After an option it may be that option's value, such as an account or a whole script.
    bool is_script = string_is_listed(strrchr(word, '.'), ".py .sh .js") && !strchr(word, ' ');
    bool is_module =
        string_starts(parser->program.text, "python") && string_equal(parser->previous, "-m");
    return *parser->previous != '-' || string_equal(parser->previous, "--") || is_script ||
           is_module;
}

static bool is_model(const struct parser *parser, const char *option, const char *value) {
    // What follows the model of `ollama run` is the prompt.
    if (string_is_listed(parser->program.text, "ollama vllm") && parser->operands == 1 &&
        string_is_listed(option, "run serve --verbose"))
        return true;
    return redact_is_model_file(value) || string_is_listed(option, MODEL_OPTIONS) ||
           (parser->is_engine && string_is_listed(option, ENGINE_MODEL_OPTIONS));
}

// Which tensors go where, as in exps=CPU.
static bool places_tensors(const struct parser *parser, const char *option, const char *value) {
    return parser->is_engine && string_is_listed(option, "-ot --override-tensor") &&
           strchr(value, '=') && harmless_is_value(strrchr(value, '=') + 1);
}

static bool takes_numbers(const struct parser *parser, const char *option) {
    if (string_starts(option, "--"))
        return harmless_names_quantity(option, strlen(option));
    if (string_equal(option, "-p"))
        return string_equal(parser->program.text, "llama-bench");
    // One letter means something else to every program.
    return string_is_listed(option, NUMBER_OPTIONS) && (parser->is_engine || strlen(option) > 2);
}

static bool is_harmless(const struct parser *parser, const char *option, const char *value) {
    // Elsewhere these letters give a password, which can be as short as 123.
    bool may_be_password = !parser->is_engine && string_is_listed(option, "-p -a -k -w");
    return (takes_numbers(parser, option) && harmless_is_numbers(value)) ||
           (harmless_is_value(value) && !may_be_password) ||
           places_tensors(parser, option, value) || redact_is_placeholder(value, parser->lists);
}

// `option` is the word before it, or its own name in --option=value.
static char *redact_value(const struct parser *parser, const char *option, const char *value) {
    if (is_harmless(parser, option, value))
        return string_copy(value);
    if (is_model(parser, option, value))
        return redact_model(value);
    if (strchr(value, '=') && !strchr(value, ' ') && variable_affects_inference(value))
        return redact_variable(value, parser->lists);

    // A URL gives no more than its scheme away, and anything else is hidden whole.
    return redact_url(value);
}

static char *redact_option(const struct parser *parser, const char *word) {
    size_t length = strcspn(word, "=");
    char *name = string_slice(word, length), *shown;
    bool is_long = word[1] == '-' && length <= 48 &&
                   strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789-_") == length;
    bool is_known = is_long || (length == 2 && isalpha((unsigned char)word[1])) ||
                    string_is_listed(name, NUMBER_OPTIONS) ||
                    string_is_listed(name, OTHER_OPTIONS) ||
                    string_is_listed(name, ENGINE_MODEL_OPTIONS);

    if (!is_known) {
        shown = string_format("%.*s" HIDDEN, isalpha((unsigned char)word[1]) ? 2 : 0, word);
    } else if (word[length]) {
        char *value = redact_value(parser, name, word + length + 1);
        shown = string_format("%s=%s", name, value);
        free(value);
    } else {
        shown = string_copy(word);
    }

    free(name);
    return shown;
}

static char *redact_word(struct parser *parser, const char *word) {
    if (names_program(parser, word))
        return take_program(parser, word);
    parser->expects_program = parser->expects_program && belongs_to_launcher(parser, word);
    if (*word == '-' && !is_harmless(parser, parser->previous, word))
        return redact_option(parser, word);

    char *shown = redact_value(parser, parser->previous, word);
    parser->operands += *word != '-';
    return shown;
}

void redact_command(const struct strings *command, const char *engine, const json_t *lists,
                    struct strings *shown) {
    // A bench's flags for llama-server come without the program.
    bool has_program = command->count && *command->items[0] != '-';
    struct parser parser = {lists, .is_engine = engine_named(engine) || !has_program,
                            .previous = ""};
    for (size_t i = 0; i < command->count; i++) {
        const char *word = command->items[i];
        strings_add_owned(shown, i || !has_program ? redact_word(&parser, word)
                                                   : take_program(&parser, word));
        parser.previous = *word == '-' && strchr(word, '=') ? "" : word;
    }
}
