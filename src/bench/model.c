// Tells which kind of model a name stands for, and checks the files of a GGUF.
#include "bench/model.h"

#include <string.h>

#include "control/model_files.h"
#include "os/file.h"
#include "os/user.h"

#define GGUF_MAGIC "GGUF"
#define NAMING_ADVICE                                                                              \
    "A model is a GGUF file, ollama:NAME or hf:USER/REPO. `infermeter bench` lists the ones that " \
    "you have."

// What a file that is not a GGUF most likely is, from its first bytes.
static const char *describe_other_file(const char *path, const char *start, int length) {
    if (length == 0)
        return "It is empty, so its download probably failed.";
    if (string_starts(start, "version https://git-lfs"))
        return "It is a Git LFS pointer. Run `git lfs pull` to download the model itself.";
    if (start[strspn(start, " \t\r\n")] == '<')
        return "It is a web page, so the download's address was probably wrong.";
    if (string_ends_any(path, ".safetensors .pt .pth .bin"))
        return "Convert it with llama.cpp's convert_hf_to_gguf.py, or give --url for a server "
               "that can load it.";
    return NAMING_ADVICE;
}

static bool check_part(const char *path, struct bench_model *model, struct error *error) {
    char start[32] = {0};
    int fd = os_open_read(path);
    int length = fd < 0 ? fd : os_read_at(fd, start, sizeof start - 1, 0);
    if (fd >= 0)
        model->size_bytes += (double)os_size_bytes(fd);
    os_close(fd);

    if (length < 0)
        return FAIL(error, "cannot read the model %s: %s", path, os_error_text(length));
    return string_starts(start, GGUF_MAGIC) ||
           FAIL(error, "%s is not a GGUF file. %s", path, describe_other_file(path, start, length));
}

static bool open_files(struct bench_model *model, struct error *error) {
    struct os_file_info info;
    int status = os_file_info(model->name, &info);
    if (status < 0)
        return FAIL(error, "cannot open the model %s: %s. " NAMING_ADVICE, model->name,
                    os_error_text(status));
    if (!info.is_regular)
        return FAIL(error, "%s is %s. " NAMING_ADVICE, model->name,
                    info.is_folder ? "a folder" : "not a regular file");

    if (!model_files_add(&model->files, model->name, error))
        return FAIL(error, "the model is split into several files, and one of them is missing: %s",
                    error->message);
    for (size_t i = 0; i < model->files.count; i++)
        if (!check_part(model->files.items[i], model, error))
            return false;
    return true;
}

static bool is_repository(const char *name) {
    const char *slash = strchr(name, '/');
    return slash && slash > name && slash[1] && !strchr(slash + 1, '/');
}

bool bench_model_open(const char *typed, struct bench_model *model, struct error *error) {
    const char *in_ollama = string_after(typed, OLLAMA_PREFIX),
               *on_hub = string_after(typed, HUGGING_FACE_PREFIX);
    if (in_ollama) {
        *model = (struct bench_model){MODEL_OLLAMA, typed, in_ollama};
        return *in_ollama || FAIL(error, "ollama: needs a model's name, as in ollama:qwen3:8b");
    }

    if (on_hub) {
        *model = (struct bench_model){MODEL_HUGGING_FACE, typed, on_hub};
        return is_repository(on_hub) ||
               FAIL(error,
                    "hf: takes USER/REPO or USER/REPO:QUANT, as in hf:Qwen/Qwen3-8B-GGUF:Q4_K_M, "
                    "not '%s'",
                    on_hub);
    }

    *model = (struct bench_model){MODEL_FILE, typed, typed};
    return open_files(model, error);
}

bool bench_model_open_as_user(const char *typed, bool keeps_root, struct bench_model *model,
                              struct error *error) {
    bool ok = (keeps_root || os_user_borrow(error)) && bench_model_open(typed, model, error);
    os_user_return();
    return ok;
}

void bench_model_free(struct bench_model *model) {
    strings_free(&model->files);
}
