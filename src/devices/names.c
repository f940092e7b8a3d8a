#include "devices/names.h"

#include <string.h>

#include "base/privacy/harmless.h"

bool channel_is_of_card(const struct channel *channel) {
    static const char *const makers[] = {"gpu", "amdgpu", "intelgpu"};
    for (size_t i = 0; channel->rail && i < COUNT_OF(makers); i++) {
        const char *number = string_after(channel->rail, makers[i]);
        if (number && *number >= '0' && *number <= '9')
            return channel->component == COMPONENT_GPU;
    }
    return false;
}

enum component component_of_platform_device(const char *name) {
    static const char *const gpus[] = {"gpu", "mali", "gp10b", "gv11b", "ga10b", "gb10b"};
    for (size_t i = 0; i < COUNT_OF(gpus); i++)
        if (strstr(name, gpus[i]))
            return COMPONENT_GPU;
    if (strstr(name, "npu"))
        return COMPONENT_NPU;
    return strstr(name, "dmc") || strstr(name, "ddr") ? COMPONENT_DRAM : COMPONENT_NONE;
}

static enum component component_of(const char *rail) {
    if (string_among(rail, (const char *const[]){"vdd-in", "pom-5v-in", "vin", NULL}))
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
        channel->component = component_of(channel->rail);
        channel->may_rest =
            channel->component != COMPONENT_BOARD && channel->component != COMPONENT_CPU;
        input = channel->component == COMPONENT_BOARD ? channel->rail : input;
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
    static const char families[] =
        "ggml llama ollama mlx vllm sglang pytorch torch tokenizers ort rkllm rknn omp gomp kmp "
        "mkl "
        "openblas blis veclib onednn dnnl cuda cublas cudnn nccl hip hsa rocr rocblas radv vk sycl "
        "oneapi ze zes malloc dyld";
    static const char others[] = "nvidia_visible_devices nvidia_tf32_override glibc_tunables "
                                 "ld_preload ld_library_path amd_vulkan_icd";
    size_t family_length = strcspn(variable, "_=");
    return (variable[family_length] == '_' && word_is_listed(variable, family_length, families)) ||
           word_is_listed(variable, strcspn(variable, "="), others);
}
