// Loads a recording, and works out from it what takes knowledge of vendors' programs.
#pragma once

#include "recording/recording.h"

// The indexes of a recording's `visible_gpus`.
enum gpu_api { GPU_API_CUDA, GPU_API_ROCM, GPU_API_ONEAPI, GPU_API_VULKAN, GPU_APIS };
_Static_assert((int)GPU_APIS <= MOST_GPU_APIS, "a recording has room for every API");

// Reads the folder, however the run ended. Free the recording whatever this returns.
bool recording_load(const char *folder, struct recording *recording, struct error *error);
// Sets the recording's `visible_gpus` from its run.json and its channels.
void visible_gpus_read(struct recording *recording);
