// Finds the files of eval sets, and hands each to the reader of its format.
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/parse/parse.h"
#include "base/unicode.h"
#include "client/sets/file.h"
#include "os/file.h"

enum { LARGEST_SET_MIB = 256, DEEPEST_FOLDER = 16 };

static const char *const USUAL_FIELDS[FIELD_COUNT] = {"text", "target", "action"};

enum set_format { FORMAT_UNKNOWN, FORMAT_JSON, FORMAT_CSV };

// `extensions` ends with NULL.
static bool has_extension(const char *path, const char *const *extensions) {
    char *extension = string_copy(strrchr(path, '.') ? strrchr(path, '.') : "");
    string_lower(extension);
    bool has = string_among(extension, extensions);
    free(extension);
    return has;
}

static enum set_format format_by_name(const char *path) {
    if (has_extension(path, (const char *const[]){".jsonl", ".ndjson", ".json", NULL}))
        return FORMAT_JSON;
    return has_extension(path, (const char *const[]){".csv", ".tsv", NULL}) ? FORMAT_CSV
                                                                            : FORMAT_UNKNOWN;
}

// Returns the number of lines that it ended.
static size_t unify_line_ends(char *content) {
    size_t lines = 0;
    char *out = content;
    for (const char *at = content; *at; at++) {
        if (*at == '\r' && at[1] == '\n')
            continue;
        *out = (char)(*at == '\r' ? '\n' : *at);
        lines += *out++ == '\n';
    }

    out[out > content && out[-1] == '\x1a' ? -1 : 0] = '\0'; // DOS's end of file
    return lines;
}

static bool parse_set(struct set_file *file, struct text *content, struct error *error) {
    const char *refusal = file_type_refusal(content->data, content->length);
    if (refusal)
        return FAIL_IN_SET(file, 1, error, "%s", refusal);

    size_t valid = unicode_valid_length(content->data, content->length),
           before = file->prompts->count;
    content->data[valid] = '\0';
    size_t lines = unify_line_ends(content->data);
    if (valid < content->length)
        return FAIL_IN_SET(file, lines + 1, error, "%s",
                           "this is not UTF-8 text, or holds a NUL; save the file as UTF-8 (in "
                           "Excel, \"CSV UTF-8\")");

    file->content = content->data + (unicode_skip_bom(content->data) - content->data);
    char first = *set_skip_fences(file->content);
    enum set_format format = format_by_name(file->path);
    bool is_json = format == FORMAT_JSON || (format == FORMAT_UNKNOWN && strchr("{[", first));
    return (!first || (is_json ? set_read_json(file, error) : set_read_csv(file, error))) &&
           (file->prompts->count > before || FAIL(error, "%s has no rows", file->path));
}

static bool read_set(struct set_file *file, struct error *error) {
    struct text content = {0};
    bool ok = os_load_file(file->path, LARGEST_SET_MIB, &content, error) == 0 &&
              parse_set(file, &content, error);
    free(content.data);
    return ok;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded
static bool find_files(const char *path, int depth, struct strings *files, struct strings *skipped,
                       struct error *error) {
    struct os_file_info info;
    if (os_file_info(path, &info) < 0 || !info.is_folder) {
        strings_add(depth == 0 || format_by_name(path) != FORMAT_UNKNOWN ? files : skipped, path);
        return true;
    }

    struct strings names = {0};
    int status = depth < DEEPEST_FOLDER ? os_list_folder(path, &names) : UV_ELOOP;
    bool ok = status >= 0 || FAIL(error, "cannot read %s: %s", path, os_error_text(status));
    for (size_t i = 0; ok && i < names.count; i++) {
        char *inner =
            string_format("%s%s%s", path, string_ends(path, "/") ? "" : "/", names.items[i]);
        // What systems and spreadsheets leave beside a file.
        if (!string_starts(names.items[i], ".") && !string_starts(names.items[i], "~$"))
            ok = find_files(inner, depth + 1, files, skipped, error);
        free(inner);
    }

    strings_free(&names);
    return ok;
}

static char *set_name(const char *path) {
    const char *name = path_basename(path), *dot = strrchr(name, '.');
    return unicode_repair(name, dot && dot > name ? (size_t)(dot - name) : strlen(name));
}

static int compare_names(const void *a, const void *b) {
    char *first = set_name(*(char *const *)a), *second = set_name(*(char *const *)b);
    int order = strcmp(first, second);
    free(first);
    free(second);
    return order;
}

// A folder that has nothing else may have a set that is packed, and reading that says so.
static bool find_sets(const char *path, struct strings *files, struct strings *notes,
                      struct error *error) {
    static const char *const packed[] = {".gz",   ".zst", ".xz",      ".bz2",   ".zip",
                                         ".xlsx", ".xls", ".parquet", ".arrow", NULL};
    struct strings skipped = {0};
    size_t before = files->count;
    bool ok = find_files(path, 0, files, &skipped, error);

    for (size_t i = 0; i < skipped.count; i++) {
        if (files->count == before && has_extension(skipped.items[i], packed))
            strings_add(files, skipped.items[i]);
        else
            strings_add_owned(
                notes,
                string_format("%s is left out: a set's name ends in .jsonl, .json, .csv or .tsv",
                              skipped.items[i]));
    }

    strings_free(&skipped);
    return ok && (files->count > before ||
                  FAIL(error, "%s holds no .jsonl, .json, .csv or .tsv file", path));
}

bool sets_read(const struct sets_plan *plan, struct prompts *prompts, struct strings *notes,
               struct error *error) {
    struct strings files = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < plan->paths->count; i++)
        ok = find_sets(plan->paths->items[i], &files, notes, error);
    if (ok && files.count)
        qsort(files.items, files.count, sizeof(char *), compare_names);

    struct set_findings findings = {notes};
    for (size_t i = 0; ok && i < files.count; i++) {
        char *name = set_name(files.items[i]);
        struct set_file file = {files.items[i], name, .match = plan->match, .prompts = prompts,
                                .findings = &findings};
        for (enum set_field field = 0; field < FIELD_COUNT; field++)
            file.fields[field] = plan->fields[field] ? plan->fields[field] : USUAL_FIELDS[field];
        if (i > 0 && compare_names(&files.items[i - 1], &files.items[i]) == 0)
            ok = FAIL(error, "%s and %s would both be the set '%s'; rename one", files.items[i - 1],
                      files.items[i], name);
        ok = ok && read_set(&file, error);
        free(name);
    }

    // A mistyped option would otherwise leave everything unscored.
    for (enum set_field field = FIELD_TARGET; ok && field < FIELD_COUNT; field++)
        if (plan->fields[field] && !findings.has_field[field])
            ok = FAIL(error, "--%s-field: no row has '%s' (the first has: %s)", USUAL_FIELDS[field],
                      plan->fields[field], findings.first_keys);
    free(findings.first_keys);
    strings_free(&files);
    return ok;
}
