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

struct walk {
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

static bool is_listed(const char *word, const char *list) {
    return word_is_listed(word, strlen(word), list);
}

static bool is_engine_program(const char *name) {
    for (const struct engine *const *engine = ENGINES; *engine; engine++)
        if ((*engine)->is_program(name))
            return true;
    return string_equal(name, "vllm");
}

static bool is_interpreter(const char *name) {
    return is_listed(name, "sh bash dash zsh fish ksh node") ||
           (string_starts(name, "python") && harmless_is_numbers(name + strlen("python")));
}

static bool is_launcher(const char *name) {
    return is_listed(name, LAUNCHERS) || is_interpreter(name);
}

static char *take_program(struct walk *walk, const char *path) {
    walk->program = program_name(path);
    const char *name = walk->program.text;
    walk->operands = 0;
    walk->expects_program = is_launcher(name);
    walk->is_remote |= is_listed(name, "ssh adb docker podman");
    walk->is_wrapped |= walk->expects_program || is_listed(name, REMOTES);
    walk->has_engine_program |= is_engine_program(name);
    walk->is_engine |= walk->has_engine_program;
    return redact_program(path);
}

// What a launcher takes before its program: `timeout 60`, `env A=b`, `uv run`. An interpreter takes
// only options, and after -c or -e there is no program to come.
static bool is_launchers_own(const struct walk *walk, const char *word) {
    const char *launcher = walk->program.text;
    if (is_interpreter(launcher))
        return *word == '-' && !strchr(word, '=') && (word[1] == '-' || !strpbrk(word, "ce"));
    return *word == '-' || harmless_is_numbers(word) ||
           (strchr(word, '=') && is_listed(launcher, "env sudo")) ||
           (string_equal(word, "run") && string_equal(launcher, "uv"));
}

static bool names_program(const struct walk *walk, const char *word) {
    const struct program_name name = program_name(word);
    if (!walk->is_wrapped || *word == '-' || strchr(word, '=') || is_launchers_own(walk, word))
        return false;
    // An engine is known by the start of its name, and a host may well be called llama-box.
    if (is_listed(name.text, OTHER_PROGRAMS) || is_listed(name.text, REMOTES) ||
        is_launcher(name.text) ||
        (!walk->is_remote && !walk->has_engine_program && is_engine_program(name.text)))
        return true;
    if (!walk->expects_program)
        return false;

    // After an option it may be that option's value, such as an account or a whole script.
    const char *ending = strrchr(word, '.');
    bool is_script = ending && is_listed(ending, ".py .sh .js") && !strchr(word, ' ');
    bool is_module =
        string_starts(walk->program.text, "python") && string_equal(walk->previous, "-m");
    return *walk->previous != '-' || string_equal(walk->previous, "--") || is_script || is_module;
}

static bool is_model(const struct walk *walk, const char *option, const char *value) {
    // What follows the model of `ollama run` is the prompt.
    if (is_listed(walk->program.text, "ollama vllm") && walk->operands == 1 &&
        is_listed(option, "run serve --verbose"))
        return true;
    return redact_is_model_file(value) || is_listed(option, MODEL_OPTIONS) ||
           (walk->is_engine && is_listed(option, ENGINE_MODEL_OPTIONS));
}

// Which tensors go where, as in exps=CPU.
static bool places_tensors(const struct walk *walk, const char *option, const char *value) {
    return walk->is_engine && is_listed(option, "-ot --override-tensor") && strchr(value, '=') &&
           harmless_is_value(strrchr(value, '=') + 1);
}

static bool takes_numbers(const struct walk *walk, const char *option) {
    if (string_starts(option, "--"))
        return harmless_names_quantity(option, strlen(option));
    if (string_equal(option, "-p"))
        return string_equal(walk->program.text, "llama-bench");
    // One letter means something else to every program.
    return is_listed(option, NUMBER_OPTIONS) && (walk->is_engine || strlen(option) > 2);
}

static bool is_harmless(const struct walk *walk, const char *option, const char *value) {
    // Elsewhere these letters give a password, which can be as short as 123.
    bool may_be_password = !walk->is_engine && is_listed(option, "-p -a -k -w");
    return (takes_numbers(walk, option) && harmless_is_numbers(value)) ||
           (harmless_is_value(value) && !may_be_password) || places_tensors(walk, option, value) ||
           redact_is_placeholder(value, walk->lists);
}

// `option` is the word before it, or its own name in --option=value.
static char *redact_value(const struct walk *walk, const char *option, const char *value) {
    if (is_harmless(walk, option, value))
        return string_copy(value);
    if (is_model(walk, option, value))
        return redact_model(value);
    if (strchr(value, '=') && !strchr(value, ' ') && variable_affects_inference(value))
        return redact_variable(value, walk->lists);

    // A URL gives no more than its scheme away, and anything else is hidden whole.
    return redact_url(value);
}

static char *redact_option(const struct walk *walk, const char *word) {
    size_t length = strcspn(word, "=");
    char *name = string_slice(word, length), *shown;
    bool is_long = word[1] == '-' && length <= 48 &&
                   strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789-_") == length;
    bool is_known = is_long || (length == 2 && isalpha((unsigned char)word[1])) ||
                    is_listed(name, NUMBER_OPTIONS) || is_listed(name, OTHER_OPTIONS) ||
                    is_listed(name, ENGINE_MODEL_OPTIONS);

    if (!is_known) {
        shown = string_format("%.*s" HIDDEN, isalpha((unsigned char)word[1]) ? 2 : 0, word);
    } else if (word[length]) {
        char *value = redact_value(walk, name, word + length + 1);
        shown = string_format("%s=%s", name, value);
        free(value);
    } else {
        shown = string_copy(word);
    }
    free(name);
    return shown;
}

static char *redact_word(struct walk *walk, const char *word) {
    if (names_program(walk, word))
        return take_program(walk, word);
    walk->expects_program = walk->expects_program && is_launchers_own(walk, word);
    if (*word == '-' && !is_harmless(walk, walk->previous, word))
        return redact_option(walk, word);

    char *shown = redact_value(walk, walk->previous, word);
    walk->operands += *word != '-';
    return shown;
}

void redact_command(const struct strings *command, const char *engine, const json_t *lists,
                    struct strings *shown) {
    struct walk walk = {lists, .is_engine = engine_named(engine), .previous = ""};
    for (size_t i = 0; i < command->count; i++) {
        const char *word = command->items[i];
        strings_add_owned(shown, i ? redact_word(&walk, word) : take_program(&walk, word));
        walk.previous = *word == '-' && strchr(word, '=') ? "" : word;
    }
}
