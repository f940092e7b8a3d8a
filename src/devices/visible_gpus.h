// Which GPUs the subject's environment let it use, as plain numbers.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct recording;

enum gpu_api { GPU_API_CUDA, GPU_API_ROCM, GPU_API_ONEAPI, GPU_API_VULKAN, GPU_APIS };

enum { MOST_NAMED_GPUS = 64 };

struct visible_gpus {
    bool is_limited;
    size_t count;   // at most this many
    bool are_named; // otherwise the API counts in an order that we do not know
    uint64_t named; // bit N is for gpuN
};

// Sets the recording's `visible_gpus` from its run.json and its channels.
void visible_gpus_read(struct recording *recording);
