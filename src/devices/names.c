// Tells components and engines' variables by their names.
#include "devices/names.h"

#include <string.h>

bool channel_is_of_card(const struct channel *channel) {
    const char *rail = channel->rail;
    if (!rail || channel->component != COMPONENT_GPU)
        return false;

    size_t length = strcspn(rail, DIGITS);
    return rail[length] && word_is_listed(rail, length, "gpu amdgpu intelgpu");
}

bool devices_have_gb10(const json_t *devices) {
    const char *model = json_text_at(json_object_get(devices, "gpu0"), "model");
    return model && string_ends(model, "GB10");
}

enum component component_of_platform_device(const char *name) {
    if (string_contains_any(name, "gpu mali gp10b gv11b ga10b gb10b"))
        return COMPONENT_GPU;
    if (strstr(name, "npu"))
        return COMPONENT_NPU;
    return string_contains_any(name, "dmc ddr") ? COMPONENT_DRAM : COMPONENT_NONE;
}

static enum component component_of_jetson_rail(const char *rail) {
    if (string_is_listed(rail, "vdd-in pom-5v-in vin"))
        return COMPONENT_BOARD;
    if (strstr(rail, "cpu"))
        return COMPONENT_CPU;
    if (strstr(rail, "gpu"))
        return COMPONENT_GPU;
    return strstr(rail, "ddr") || strstr(rail, "vddq") ? COMPONENT_DRAM : COMPONENT_NONE;
}

// The module's input holds all the others. An AGX has none, and its rails are summed.
void jetson_describe_rails(struct channels *channels) {
    const char *input = NULL;
    for (size_t i = 0; i < channels->count; i++) {
        struct channel *channel = &channels->items[i];
        if (!channel->rail)
            continue;
        channel->component = component_of_jetson_rail(channel->rail);
        channel->may_rest =
            channel->component != COMPONENT_BOARD && channel->component != COMPONENT_CPU;
        if (channel->component == COMPONENT_BOARD)
            input = channel->rail;
    }

    for (size_t i = 0; i < channels->count; i++) {
        struct channel *channel = &channels->items[i];
        if (string_equal(channel->rail, "vddq-vdd2-1v8ao"))
            channel->within = string_copy("vin-sys-5v0");
        else if (channel->rail && channel->rail != input)
            channel->within = string_copy(input);
    }
}

bool variable_affects_inference(const char *variable) {
    static const char families[] = "ggml llama ollama mlx vllm sglang pytorch torch tokenizers ort "
                                   "rkllm rknn omp gomp kmp mkl openblas blis veclib onednn dnnl "
                                   "cuda cublas cudnn nccl hip hsa rocr rocblas radv vk sycl "
                                   "oneapi ze zes malloc dyld";
    static const char others[] = "nvidia_visible_devices nvidia_tf32_override glibc_tunables "
                                 "ld_preload ld_library_path amd_vulkan_icd";
    size_t family_length = strcspn(variable, "_=");
    return (variable[family_length] == '_' && word_is_listed(variable, family_length, families)) ||
           word_is_listed(variable, strcspn(variable, "="), others);
}
