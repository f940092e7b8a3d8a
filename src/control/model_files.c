// From a model as people name it to the files that it consists of.
#include "control/model_files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/string_index.h"
#include "os/file.h"

struct listing {
    struct strings *paths;
    struct string_index files; // by device and inode, since one file can have many names
};

static bool is_new(struct listing *listing, const struct os_file_info *info) {
    char *key = string_format("%" PRIu64 " %" PRIu64, info->device, info->inode);
    bool was_added = string_index_add(&listing->files, key);
    free(key);
    return was_added;
}

static bool add_file(struct listing *listing, const char *path, struct error *error) {
    struct os_file_info info;
    int status = os_file_info(path, &info);
    if (status < 0)
        return FAIL(error, "cannot open %s: %s", path, os_error_text(status));
    if (!info.is_regular)
        return FAIL(error, "%s is not a regular file", path);
    if (is_new(listing, &info))
        strings_add(listing->paths, path);
    return true;
}

// Where the first number of NAME-00001-of-00004.EXT starts, or NULL.
static const char *find_shard_number(const char *path) {
    static const char FORM[] = "-#####-of-#####.";
    const char *dot = strrchr(path_basename(path), '.');
    size_t length = strlen(FORM);
    if (!dot || (size_t)(dot + 1 - path) < length)
        return NULL;

    const char *start = dot + 1 - length;
    for (size_t i = 0; i < length; i++)
        if (FORM[i] == '#' ? start[i] < '0' || start[i] > '9' : start[i] != FORM[i])
            return NULL;
    return start + 1;
}

static bool add_shards(struct listing *listing, const char *path, struct error *error) {
    const char *number = find_shard_number(path);
    long count = number && os_exists(path) ? strtol(number + strlen("00001-of-"), NULL, 10) : 0;
    bool ok = true;
    for (long i = 1; ok && i <= count; i++) {
        char *shard = string_format("%.*s%05ld%s", (int)(number - path), path, i, number + 5);
        ok = add_file(listing, shard, error);
        free(shard);
    }
    return add_file(listing, path, error) && ok;
}

static bool add_folder(struct listing *listing, const char *folder, struct error *error) {
    static const char *const weights[] = {".gguf", ".safetensors", ".bin",  ".npz",   ".pt",
                                          ".pth",  ".onnx",        ".rknn", ".rkllm", NULL};
    struct strings names = {0};
    os_list_folder(folder, &names);

    bool found = false, ok = true;
    for (size_t i = 0; i < names.count; i++) {
        if (!string_among(strrchr(names.items[i], '.'), weights))
            continue;
        char *path = string_format("%s/%s", folder, names.items[i]);
        ok = add_file(listing, path, error) && ok;
        found = true;
        free(path);
    }

    strings_free(&names);
    return found ? ok
                 : FAIL(error, "the folder %s holds no weights (.gguf, .safetensors, ...)", folder);
}

static bool add_one(struct listing *listing, const char *path, struct error *error) {
    struct os_file_info info;
    return os_file_info(path, &info) == 0 && info.is_folder ? add_folder(listing, path, error)
                                                            : add_shards(listing, path, error);
}

static bool add_name(struct listing *listing, const char *name, struct error *error) {
    if (os_exists(name) || !strchr(name, ',')) // a file's own name may hold a comma
        return add_one(listing, name, error);
    struct strings parts = {0};
    strings_add_split(&parts, name, ",");
    bool ok = true;
    for (size_t i = 0; i < parts.count; i++)
        ok = add_one(listing, parts.items[i], error) && ok;
    strings_free(&parts);
    return ok;
}

bool model_files_add_all(struct strings *paths, const struct strings *names, struct error *error) {
    struct listing listing = {paths};
    struct os_file_info info;
    for (size_t i = 0; i < paths->count; i++)
        if (os_file_info(paths->items[i], &info) == 0)
            is_new(&listing, &info);

    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++)
        ok = add_name(&listing, names->items[i], error);
    string_index_free(&listing.files);
    return ok;
}

bool model_files_add(struct strings *paths, const char *name, struct error *error) {
    return model_files_add_all(paths, &(struct strings){(char **)&name, 1}, error);
}
