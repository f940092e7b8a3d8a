// Shows or changes how much of a model is in the page cache.
#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "control/model_files.h"
#include "draw/grid.h"
#include "os/terminal.h"
#include "session/output.h"
#include "session/tasks.h"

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

int task_cache(const struct strings *models, enum cache_action action, bool is_json) {
    struct error error;
    struct strings paths = {0};
    struct cached_files files = {0};
    bool ok =
        model_files_add_all(&paths, models, &error) && cache_apply(&paths, action, &files, &error);
    int exit_code = ok ? show(&files, is_json) : complain(EXIT_FAILED, "%s", error.message);

    cached_files_free(&files);
    strings_free(&paths);
    return exit_code;
}
