// A case's name: its test, then each setting that differs within the run.

#include <string.h>

#include "engines/llama.h"

static bool varies(const struct bench_results *results, const char *key) {
    const json_t *first = json_object_get(results->items[0].fields, key);
    for (size_t i = 1; i < results->count; i++) {
        const json_t *value = json_object_get(results->items[i].fields, key);
        if (value != first && !json_equal(value, first))
            return true;
    }
    return false;
}

static bool is_setting(const char *key) {
    return !string_is_listed(
        key, "n_prompt n_gen n_depth test test_time t/s avg_ns stddev_ns avg_ts stddev_ts "
             "samples_ns samples_ts model_type model_size model_n_params size params build_number");
}

static bool basenames_clash(const struct bench_results *results) {
    for (size_t i = 0; i < results->count; i++) {
        const char *path = json_text_at(results->items[i].fields, "model_filename");
        for (size_t j = 0; path && j < i; j++) {
            const char *other = json_text_at(results->items[j].fields, "model_filename");
            if (other && !string_equal(path, other) &&
                string_equal(path_basename(path), path_basename(other)))
                return true;
        }
    }
    return false;
}

// Such as q8_0, CUDA0/CUDA1 or "llama 7B Q4_0", but no address and no pattern of the user's.
static bool is_plain_setting(const char *key, const char *text) {
    static const char PLAIN[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_,./- ";
    return !string_is_listed(key, "rpc_servers rpc tensor_buft_overrides ot") &&
           text[strspn(text, PLAIN)] == '\0' && *text != '/';
}

static void add_setting(const struct recording *recording, struct text *name, const char *key,
                        const json_t *value, bool keeps_folders) {
    const char *text = json_string_value(value);
    bool is_model = string_equal(key, "model_filename");
    const char *short_key = string_starts(key, "n_") ? key + 2 : key;
    text_addf(name, " %s=", is_model ? "model" : short_key);

    bool is_private = text && (is_model ? keeps_folders : !is_plain_setting(key, text));
    if (is_private && recording->hidden_numbers)
        text_addf(name, "%s (%zu)", is_model ? path_basename(text) : HIDDEN,
                  string_index_number(recording->hidden_numbers, text) + 1);
    else if (text)
        text_add(name, is_model && !keeps_folders ? path_basename(text) : text);
    else
        text_addf(name, "%.12g", json_is_true(value) ? 1 : json_number_value(value));
}

static void add_test(struct text *name, const struct bench_result *result) {
    if (result->n_prompt > 0)
        text_addf(name, "pp%.0f%s", result->n_prompt, result->n_gen > 0 ? "+" : "");
    if (result->n_gen > 0)
        text_addf(name, "tg%.0f", result->n_gen);
    if (result->n_depth > 0)
        text_addf(name, "@d%.0f", result->n_depth);
}

void bench_results_name(const struct recording *recording, struct bench_results *results) {
    if (results->count == 0)
        return;

    struct strings settings = {0};
    const char *key;
    json_t *value, *uses = json_object();
    json_object_foreach (results->items[0].fields, key, value)
        if (is_setting(key) && varies(results, key))
            strings_add(&settings, key);

    bool keeps_folders = strings_contain(&settings, "model_filename") && basenames_clash(results);
    for (size_t i = 0; i < results->count; i++) {
        struct bench_result *result = &results->items[i];
        struct text name = {0};
        add_test(&name, result);
        for (size_t j = 0; j < settings.count; j++)
            add_setting(recording, &name, settings.items[j],
                        json_object_get(result->fields, settings.items[j]), keeps_folders);

        // A table may not show the setting that differs, so even equal names are not merged.
        json_int_t use = json_integer_value(json_object_get(uses, name.data)) + 1;
        json_put(uses, name.data, json_integer(use));
        if (use > 1)
            text_addf(&name, " #%d", (int)use);
        result->name = text_take(&name);
    }

    json_decref(uses);
    strings_free(&settings);
}
