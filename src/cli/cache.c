// `infermeter cache`, which shows or changes a model's place in the page cache.
#include "cli/command.h"
#include "session/tasks.h"

#define AT(field) offsetof(struct cache_options, field)

struct cache_options {
    enum cache_action action;
    bool is_json;
};

static const struct option_spec OPTIONS[] = {
    {"evict", 0, OPTION_SWITCH, AT(action), NULL,
     "drop the files from the cache; exit 1 if they stay", .switch_value = CACHE_EVICT},
    {"warm", 0, OPTION_SWITCH, AT(action), NULL,
     "read the files into the cache; exit 1 if they do not fit", .switch_value = CACHE_WARM},
    {"json", 0, OPTION_FLAG, AT(is_json), NULL, "write JSON"},
    {0}};

static int run(struct invocation *call) {
    const struct cache_options *options = call->options;
    return task_cache(&call->operands, options->action, options->is_json);
}

const struct command command_cache = {
    .name = "cache",
    .summary = "Show or change how much of a model is in the page cache.",
    .usage = "[--evict | --warm] [--json] FILE...",
    .examples = "  infermeter cache model.gguf\n"
                "  infermeter cache --evict model-00001-of-00004.gguf    # all four shards\n",
    .groups = (const struct option_place[]){{OWN_OPTIONS(OPTIONS)}, {0}},
    .options_size = sizeof(struct cache_options),
    .operands = OPERANDS_SOME,
    .operand_help = "at least one file",
    .run = run,
};
