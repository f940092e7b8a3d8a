#include "base/privacy/variables.h"

#include <string.h>

#include "base/privacy/harmless.h"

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
