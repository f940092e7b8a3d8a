// Works out which GPUs variables such as CUDA_VISIBLE_DEVICES left to the subject.
#include "devices/load.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/privacy/secrets.h"
#include "recording/recording.h"

// What follows NAME= in an argument or in a shell's script. NULL if only the shell can tell.
static char *assigned_value(const char *text) {
    bool is_quoted = *text == '"' || *text == '\'';
    text += is_quoted;
    char *value = string_slice(text, strcspn(text, is_quoted ? "\"'" : " \t\n;&|"));
    if (!strpbrk(value, "$`"))
        return value;
    free(value);
    return NULL;
}

// Adds each value that the argument gives the variable. False if it does something else with it.
static bool find_assignments(const char *argument, const char *name, struct strings *values) {
    for (const char *at = argument; (at = strstr(at, name)); at += strlen(name)) {
        if (at > argument && at[-1] == '_')
            continue; // the end of a longer name
        char *value = at[strlen(name)] == '=' ? assigned_value(at + strlen(name) + 1) : NULL;
        if (!value)
            return false;
        strings_add_once(values, value);
        free(value);
    }
    return true;
}

static bool clears_environment(const struct strings *command, size_t index) {

    const struct program_name program = program_name(command->items[index]);
    return string_equal(program.text, "sudo") ||
           (string_equal(program.text, "env") &&
            string_is_listed(command->items[index + 1], "-i - --ignore-environment"));
}

// As the subject saw it, or NULL if it was unset or cannot be told. The caller frees it.
static char *variable(const struct recording *recording, const char *name) {
    if (recording->subject.is_outside || recording->subject.is_unknown)
        return string_copy(json_text_at(recording->subject.environment, name));

    const struct strings *command = &recording->command;
    const char *inherited = json_text_at(json_object_get(recording->run, "environment"), name);
    struct strings values = {0};
    bool is_plain = true;
    for (size_t i = 0; i < command->count; i++) {
        is_plain &= find_assignments(command->items[i], name, &values);
        if (clears_environment(command, i))
            inherited = NULL;
    }

    char *value = NULL;
    if (is_plain && values.count <= 1)
        value = string_copy(values.count ? values.items[0] : inherited);
    strings_free(&values);
    return value;
}

static bool is_uuid(const char *item) {
    return string_starts(item, "GPU-") || string_starts(item, "MIG-");
}

// A list ends at its first item that names no GPU, such as -1.
static void split_list(const char *list, struct strings *items) {
    struct strings all = {0};
    strings_add_split(&all, list, ", ");
    for (size_t i = 0; i < all.count; i++) {
        if (!isdigit((unsigned char)*all.items[i]) && !is_uuid(all.items[i]))
            break;
        strings_add_once(items, all.items[i]);
    }
    strings_free(&all);
}

// Each list chooses among what the lists before it have left.
static void limit_to(struct visible_gpus *visible, const char *list) {
    if (!list || string_equal(list, "all") || strstr(list, SECRET_MASK))
        return;

    struct strings items = {0};
    split_list(list, &items);
    if (!visible->is_limited || items.count < visible->count)
        *visible = (struct visible_gpus){.is_limited = true, .count = items.count};
    strings_free(&items);
}

static void limit_by(struct visible_gpus *visible, const struct recording *recording,
                     const char *name) {
    char *list = variable(recording, name);
    limit_to(visible, list);
    free(list);
}

// A fact that NVML gave about gpuN, or NULL.
static const char *nvidia_fact(const struct recording *recording, size_t index, const char *key) {
    char name[32];
    snprintf(name, sizeof name, "gpu%zu", index);
    return json_text_at(json_object_get(json_object_get(recording->run, "devices"), name), key);
}

static size_t count_nvidia_gpus(const struct recording *recording) {
    size_t count = 0;
    struct series series;
    for (size_t i = 0; recording_series_at(recording, i, &series); i++) {
        const char *number = string_after(series.channel->name, "gpu");
        size_t index =
            number && isdigit((unsigned char)*number) ? strtoul(number, NULL, 10) : MOST_NAMED_GPUS;
        if (index < MOST_NAMED_GPUS && index >= count)
            count = index + 1;
    }
    return count;
}

// NVML counts along the bus. So does CUDA when it is told to, or has no fastest GPU to put first.
static bool counts_along_bus(const struct recording *recording) {
    size_t gpu_count = count_nvidia_gpus(recording);
    const char *first = nvidia_fact(recording, 0, "model");
    bool are_alike = true;
    for (size_t i = 1; i < gpu_count; i++) {
        const char *model = nvidia_fact(recording, i, "model");
        are_alike &= (!first && !model) || string_equal(first, model);
    }

    char *order = variable(recording, "CUDA_DEVICE_ORDER");
    bool is_set = string_equal(order, "PCI_BUS_ID");
    free(order);
    // The lone GPU of a log is called gpu0 whatever its number was.
    return (are_alike || is_set) && (gpu_count > 1 || nvidia_fact(recording, 0, "uuid"));
}

// A UUID may be cut short. A MIG slice has a UUID of its own, or in old drivers MIG-GPU-UUID/1/0.
static uint64_t gpus_with_uuid(const struct recording *recording, size_t gpu_count,
                               const char *item) {
    const char *start = string_starts(item, "MIG-GPU-") ? item + strlen("MIG-") : item;
    char *prefix = string_slice(start, strcspn(start, "/"));
    uint64_t exact = 0, by_prefix = 0;
    for (size_t i = 0; i < gpu_count; i++) {
        const char *uuid = nvidia_fact(recording, i, "uuid");
        const char *slices = nvidia_fact(recording, i, "mig_uuids");
        if (string_equal(uuid, prefix))
            exact |= UINT64_C(1) << i;
        if ((uuid && string_starts(uuid, prefix)) || (slices && strstr(slices, prefix)))
            by_prefix |= UINT64_C(1) << i;
    }

    free(prefix);
    return exact ? exact : by_prefix;
}

static void name_nvidia_gpus(const struct recording *recording, const struct strings *items,
                             bool knows_order, struct visible_gpus *visible) {
    size_t gpu_count = count_nvidia_gpus(recording);
    visible->are_named = true;
    for (size_t i = 0; i < items->count && visible->are_named; i++) {
        if (is_uuid(items->items[i])) {
            uint64_t gpus = gpus_with_uuid(recording, gpu_count, items->items[i]);
            visible->are_named = gpus != 0 && (gpus & (gpus - 1)) == 0;
            visible->named |= gpus;
            continue;
        }

        size_t index = strtoul(items->items[i], NULL, 10);
        visible->are_named = knows_order;
        if (knows_order && index >= gpu_count) {
            visible->count = i;
            return;
        }
        if (knows_order)
            visible->named |= UINT64_C(1) << index;
    }
}

// CUDA in a container counts only the GPUs that the container was given. The variable that gave
// them counts as NVML does, but may say "void" when they came another way.
static void read_cuda(const struct recording *recording, struct visible_gpus *visible) {
    bool is_container = recording->subject.is_container;
    char *list = variable(recording, "CUDA_VISIBLE_DEVICES");
    bool is_container_list = !list && is_container;
    if (is_container_list)
        list = variable(recording, "NVIDIA_VISIBLE_DEVICES");

    struct strings items = {0};
    split_list(list ? list : "", &items);
    if (!is_container_list || items.count)
        limit_to(visible, list);
    if (visible->is_limited)
        name_nvidia_gpus(recording, &items,
                         is_container ? is_container_list : counts_along_bus(recording), visible);
    strings_free(&items);
    free(list);
}

// HIP falls back on CUDA's variable.
static void read_rocm(const struct recording *recording, struct visible_gpus *visible) {
    limit_by(visible, recording, "HIP_VISIBLE_DEVICES");
    if (!visible->is_limited)
        limit_by(visible, recording, "CUDA_VISIBLE_DEVICES");
    limit_by(visible, recording, "ROCR_VISIBLE_DEVICES");
    limit_by(visible, recording, "GPU_DEVICE_ORDINAL");
}

// Of oneAPI's selectors, only one backend with a list or with "cpu" is read: "level_zero:0,1".
static void read_oneapi(const struct recording *recording, struct visible_gpus *visible) {
    char *selector = variable(recording, "ONEAPI_DEVICE_SELECTOR");
    const char *list = selector && !strpbrk(selector, ";!") ? strchr(selector, ':') : NULL;
    if (list && (isdigit((unsigned char)list[1]) || string_equal(list + 1, "cpu")))
        limit_to(visible, list + 1);
    free(selector);

    char *mask = variable(recording, "ZE_AFFINITY_MASK");
    limit_to(visible, mask && *mask ? mask : NULL);
    free(mask);
}

void visible_gpus_read(struct recording *recording) {
    struct visible_gpus *visible = recording->visible_gpus;
    read_cuda(recording, &visible[GPU_API_CUDA]);
    read_rocm(recording, &visible[GPU_API_ROCM]);
    read_oneapi(recording, &visible[GPU_API_ONEAPI]);
    limit_by(&visible[GPU_API_VULKAN], recording, "GGML_VK_VISIBLE_DEVICES");
}
