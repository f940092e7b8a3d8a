// Lists the models that Ollama and the usual caches hold, each with the command that benches it.
#include <stdlib.h>
#include <string.h>

#include "bench/engine.h"
#include "client/dialects/ollama_store.h"
#include "draw/escape.h"
#include "os/file.h"
#include "os/process.h"

// Hugging Face's cache has REPO/snapshots/COMMIT/QUANT/FILE. The limit also ends a loop of links.
enum { DEEPEST_LEVEL = 6 };

// A folder below the one that a variable names, or below the root if there is no variable.
struct place {
    const char *title, *variable, *folder;
};

static const struct place OLLAMA_PLACES[] = {
    {"Ollama", "OLLAMA_MODELS", ""},
    {"Ollama", "HOME", "/.ollama/models"},
    {"Ollama", "USERPROFILE", "/.ollama/models"},
    {"Ollama", NULL, "/usr/share/ollama/.ollama/models"},
    {"Ollama", NULL, "/var/lib/ollama"},
};

static const struct place GGUF_PLACES[] = {
    {"llama.cpp", "LLAMA_CACHE", ""},
    {"llama.cpp", "XDG_CACHE_HOME", "/llama.cpp"},
    {"llama.cpp", "HOME", "/.cache/llama.cpp"},
    {"llama.cpp", "HOME", "/Library/Caches/llama.cpp"},
    {"llama.cpp", "LOCALAPPDATA", "/llama.cpp"},
    {"Hugging Face", "HF_HUB_CACHE", ""},
    {"Hugging Face", "HF_HOME", "/hub"},
    {"Hugging Face", "XDG_CACHE_HOME", "/huggingface/hub"},
    {"Hugging Face", "HOME", "/.cache/huggingface/hub"},
    {"Hugging Face", "USERPROFILE", "/.cache/huggingface/hub"},
    {"LM Studio", "HOME", "/.lmstudio/models"},
    {"LM Studio", "HOME", "/.cache/lm-studio/models"},
    {"LM Studio", "USERPROFILE", "/.lmstudio/models"},
};

struct catalog {
    const char *sysroot, *last_title;
    struct strings seen; // names in Ollama, and files without their links
    struct text *out;
};

static void sort_entries(const char *folder, struct strings *files, struct strings *subfolders) {
    struct strings names = {0};
    os_list_folder(folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        char *path = string_format("%s/%s", folder, names.items[i]);
        struct os_file_info info;
        bool is_folder = os_file_info(path, &info) == 0 && info.is_folder;
        strings_add_owned(is_folder ? subfolders : files, path);
    }
    strings_free(&names);
}

// Adds the files below `top`, level by level.
static void walk(const char *top, struct strings *files) {
    struct strings folders = {0};
    strings_add(&folders, top);
    for (int level = 0; level < DEEPEST_LEVEL; level++) {
        struct strings deeper = {0};
        for (size_t i = 0; i < folders.count; i++)
            sort_entries(folders.items[i], files, &deeper);
        strings_free(&folders);
        folders = deeper;
    }
    strings_free(&folders);
}

// NULL if its variable is not set.
static char *folder_of(const struct catalog *catalog, const struct place *place) {
    const char *start = place->variable ? getenv(place->variable) : catalog->sysroot;
    if (place->variable && (!start || !*start))
        return NULL;
    return string_format("%s%s", start, place->folder);
}

// Each line can be pasted into a shell as it is, since the rest is a comment there.
static void add_entry(struct catalog *catalog, const char *title, const char *model,
                      const char *identity, double size_bytes) {
    if (strings_contain(&catalog->seen, identity))
        return;
    strings_add(&catalog->seen, identity);

    if (!string_equal(title, catalog->last_title))
        text_addf(catalog->out, "%s# %s\n", catalog->last_title ? "\n" : "", title);
    catalog->last_title = title;

    char *word = shell_words(&(struct strings){(char **)&model, 1});
    text_addf(catalog->out, "infermeter bench %s", word);
    if (size_bytes > 0)
        text_addf(catalog->out, "  # %s", show_bytes(size_bytes).text);
    text_add(catalog->out, "\n");
    free(word);
}

static void add_ollama_name(struct catalog *catalog, const char *name) {
    char *model = string_format("ollama:%s", name);
    add_entry(catalog, "Ollama", model, model, 0);
    free(model);
}

// A manifest at HOST/OWNER/MODEL/TAG is named without the usual host and owner.
static void add_manifest(struct catalog *catalog, const char *folder, const char *manifest) {
    char *whole = string_copy(manifest), *slash = strrchr(whole, '/');
    if (slash)
        *slash = ':';

    const char *name = string_after(whole, "registry.ollama.ai/library/");
    if (!name)
        name = string_after(whole, "registry.ollama.ai/");
    if (!name)
        name = whole;

    char *weights = ollama_store_find(folder, name);
    if (weights && os_exists(weights))
        add_ollama_name(catalog, name);
    free(weights);
    free(whole);
}

static void read_ollama_folder(struct catalog *catalog, const char *folder) {
    char *manifests = string_format("%s/manifests", folder);
    struct strings files = {0};
    walk(manifests, &files);

    for (size_t i = 0; i < files.count; i++)
        add_manifest(catalog, folder, files.items[i] + strlen(manifests) + 1);
    strings_free(&files);
    free(manifests);
}

// Only a server that the user has named is asked.
static bool ask_ollama(struct catalog *catalog) {
    const char *host = getenv("OLLAMA_HOST");
    if (!host || !*host)
        return false;

    char *url = ollama_url(host);
    struct endpoint endpoint = {0};
    struct strings names = {0};
    struct error ignored;
    bool ok = bench_engine_connect(url, &endpoint, &ignored) && ollama_list(&endpoint, &names);
    for (size_t i = 0; i < names.count; i++)
        add_ollama_name(catalog, names.items[i]);

    strings_free(&names);
    endpoint_free(&endpoint);
    free(url);
    return ok;
}

// A split model is listed by its first part. A projector for images is no model.
static void add_gguf(struct catalog *catalog, const char *title, const char *path) {
    if (!string_ends(path, ".gguf") || strstr(path_basename(path), "mmproj"))
        return;

    struct bench_model model;
    struct error ignored;
    char *real_path = bench_model_open(path, &model, &ignored) && model.files.count
                          ? os_real_path(model.files.items[0])
                          : NULL;
    if (real_path)
        add_entry(catalog, title, model.files.items[0], real_path, model.size_bytes);
    free(real_path);
    bench_model_free(&model);
}

static void read_cache(struct catalog *catalog, const struct place *place) {
    char *folder = folder_of(catalog, place);
    struct strings files = {0};
    if (folder)
        walk(folder, &files);

    for (size_t i = 0; i < files.count; i++)
        add_gguf(catalog, place->title, files.items[i]);
    strings_free(&files);
    free(folder);
}

static bool is_installed(const char *program) {
    char *path = NULL;
    bool is_found = os_find_program(program, NULL, &path) == 0;
    free(path);
    return is_found;
}

void catalog_write(const char *sysroot, struct text *out) {
    struct catalog catalog = {sysroot, .out = out};
    bool has_server = ask_ollama(&catalog);
    for (size_t i = 0; !has_server && i < COUNT_OF(OLLAMA_PLACES); i++) {
        char *folder = folder_of(&catalog, &OLLAMA_PLACES[i]);
        if (folder)
            read_ollama_folder(&catalog, folder);
        free(folder);
    }
    for (size_t i = 0; i < COUNT_OF(GGUF_PLACES); i++)
        read_cache(&catalog, &GGUF_PLACES[i]);

    if (catalog.seen.count == 0)
        text_add(out,
                 "# No model was found in Ollama, or in the caches of llama.cpp, Hugging Face\n"
                 "# and LM Studio. Name a GGUF file, or let llama-server download a small model:\n"
                 "infermeter bench hf:Qwen/Qwen3-0.6B-GGUF:Q8_0\n");
    if (!has_server && !is_installed("llama-server") && !is_installed("ollama"))
        text_add(out,
                 "\n# A bench needs an engine, but neither llama-server nor ollama is in PATH.\n"
                 "# " ENGINE_ADVICE "\n");
    strings_free(&catalog.seen);
}
