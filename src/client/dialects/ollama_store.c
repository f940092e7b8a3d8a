// Reads Ollama's manifests to find a model's file.
#include "client/dialects/ollama_store.h"

#include <stdlib.h>
#include <string.h>

#include "client/dialects/dialect.h"
#include "os/file.h"

// A manifest lies at manifests/HOST/OWNER/MODEL/TAG.
enum { MANIFEST_DEPTH = 4, LONGEST_MANIFEST_BYTES = 1 << 20 };

static char *manifest_of(const char *folder, const char *model) {
    static const char *const usual_starts[] = {"registry.ollama.ai/library/", "registry.ollama.ai/",
                                               ""};
    size_t slashes = 0;
    for (const char *at = model; *at && slashes < COUNT_OF(usual_starts) - 1; at++)
        slashes += *at == '/';

    const char *colon = strchr(path_basename(model), ':');
    int length = (int)(colon ? (size_t)(colon - model) : strlen(model));
    return string_format("%s/manifests/%s%.*s/%s", folder, usual_starts[slashes], length, model,
                         colon ? colon + 1 : "latest");
}

static char *only_manifest(const char *folder) {
    char *path = string_format("%s/manifests", folder);
    for (int depth = 0; path && depth < MANIFEST_DEPTH; depth++) {
        struct strings names = {0};
        os_list_folder(path, &names);
        char *deeper = names.count == 1 ? string_format("%s/%s", path, names.items[0]) : NULL;
        free(path);
        path = deeper;
        strings_free(&names);
    }
    return path;
}

char *ollama_store_find(const char *folder, const char *model) {
    char *path = model ? manifest_of(folder, model) : only_manifest(folder);
    struct text content = {0};
    bool is_read = path && os_read_file(path, LONGEST_MANIFEST_BYTES, &content) == 0;
    json_t *manifest = is_read ? json_loadb(content.data, content.length, 0, NULL) : NULL;

    const json_t *layer = models_find(json_object_get(manifest, "layers"), "mediaType",
                                      "application/vnd.ollama.image.model");
    const char *digest = json_text_at(layer, "digest"),
               *hash = digest ? string_after(digest, "sha256:") : NULL;
    char *blob = hash ? string_format("%s/blobs/sha256-%s", folder, hash) : NULL;

    json_decref(manifest);
    free(content.data);
    free(path);
    return blob;
}
