#include "control/cache.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "cli/shared_options.h"
#include "draw/grid.h"
#include "os/terminal.h"

static struct cached_file sum_files(const struct cached_files *files) {
    struct cached_file sum = {.path = "total"};
    for (size_t i = 0; i < files->count; i++) {
        sum.size_bytes += files->items[i].size_bytes;
        sum.before_bytes += files->items[i].before_bytes;
        sum.resident_bytes += files->items[i].resident_bytes;
    }
    return sum;
}

static void add_row(struct grid *grid, const struct cached_file *file, enum cache_action action) {
    char *share = string_format("%.0f%%", 100 * file->resident_bytes / file->size_bytes);
    grid_add(grid, file->path);
    grid_add(grid, show_bytes(file->size_bytes).text);
    grid_add(grid, action == CACHE_LOOK ? "" : show_bytes(file->before_bytes).text);
    grid_add(grid, isnan(file->resident_bytes) ? "unknown" : show_bytes(file->resident_bytes).text);
    grid_add(grid, isfinite(file->resident_bytes / file->size_bytes) ? share : "");
    free(share);
}

static void write_text(const struct cached_files *files, struct text *out) {
    static const struct grid_column columns[] = {
        {"file", true}, {"size", false}, {"before", false}, {"cached", false}, {"", false}};
    struct grid grid = {columns, COUNT_OF(columns), .last_row_is_total = files->count > 1};
    struct cached_file sum = sum_files(files);
    struct style style = style_of(OS_STDOUT);
    for (size_t i = 0; i < files->count; i++)
        add_row(&grid, &files->items[i], files->action);
    if (grid.last_row_is_total)
        add_row(&grid, &sum, files->action);
    grid_write(&grid, style, out);
    for (size_t i = 0; files->action == CACHE_LOOK && i < files->count; i++) {
        const struct cached_file *file = &files->items[i];
        if (!file->why_hidden)
            continue;
        char *body =
            string_format("%s: %s. To see it, %s.", file->path, file->why_hidden, file->fix);
        style_paragraph(out, style, YELLOW, "Unknown", 9, body);
        free(body);
    }
}

static void write_json(const struct cached_files *files, struct text *out) {
    struct cached_file sum = sum_files(files);
    json_t *json = json_object();
    json_put(json, "files", cache_to_json(files));
    json_put_number(json, "size_bytes", sum.size_bytes);
    json_put_number(json, "resident_bytes", sum.resident_bytes);
    json_add_document(out, json);
}

static int show(const struct cached_files *files, bool is_json) {
    struct text out = {0};
    (is_json ? write_json : write_text)(files, &out);
    int exit_code = deliver(&out, NULL);
    for (size_t i = 0; i < files->count; i++) {
        char *shortfall = cache_shortfall(&files->items[i], files->action);
        if (shortfall)
            exit_code =
                complain(files->items[i].fell_short ? EXIT_FAILED : exit_code, "%s", shortfall);
        free(shortfall);
    }
    return exit_code;
}

static int run(struct arguments *arguments) {
    if (arguments->operands.count == 0)
        return complain(EXIT_USAGE, "cache takes at least one file; see `infermeter cache --help`");
    if (arguments->evicts && arguments->warms)
        return complain(EXIT_USAGE, "--evict and --warm undo each other; give one");
    struct strings paths = {0};
    struct cached_files files = {0};
    struct error error;
    enum cache_action action = arguments->evicts  ? CACHE_EVICT
                               : arguments->warms ? CACHE_WARM
                                                  : CACHE_LOOK;
    bool ok = model_paths(&arguments->operands, &paths, &error) &&
              cache_apply(&paths, action, &files, &error);
    int exit_code =
        ok ? show(&files, arguments->is_json) : complain(EXIT_FAILED, "%s", error.message);
    cached_files_free(&files);
    strings_free(&paths);
    return exit_code;
}

static const struct option_group OPTIONS = {
    "Options:",
    (const struct option_spec[]){{"evict", 0, OPTION_FLAG, AT(evicts), NULL,
                                  "drop the files from the cache; exit 1 if they stay"},
                                 {"warm", 0, OPTION_FLAG, AT(warms), NULL,
                                  "read them into the cache; exit 1 if they do not fit"},
                                 {"json", 0, OPTION_FLAG, AT(is_json), NULL, "write JSON"},
                                 {0}}};

const struct command command_cache = {
    .name = "cache",
    .summary = "Show or change how much of a model is in the page cache.",
    .usage = "[--evict | --warm] [--json] FILE...",
    .examples = "  infermeter cache model.gguf\n"
                "  infermeter cache --evict model-00001-of-00004.gguf    # all four shards\n",
    .groups = (const struct option_group *const[]){&OPTIONS, NULL},
    .run = run,
};
