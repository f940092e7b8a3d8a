// What vendors' names say about a device, a rail or an environment variable.
#pragma once

#include "recording/channel.h"

// Whether its rail is a graphics card's, such as gpu1 or amdgpu0, and not a part of a processor.
bool channel_is_of_card(const struct channel *channel);
// Whether NVIDIA's GPU is that of a GB10, as in a DGX Spark. Its rail is a fraction of the machine.
bool devices_have_gb10(const json_t *devices);
#define GB10_SCOPE_LABEL "GB10 GPU only, a fraction of the machine"
// Of a devfreq device, from a name such as fdab0000.npu or 17000000.ga10b.
enum component component_of_platform_device(const char *name);
// Sets what each of a Jetson's rails covers, and which rail contains it.
void jetson_describe_rails(struct channels *channels);
// Whether engines or their libraries read this variable. Takes a name, or NAME=value.
bool variable_affects_inference(const char *variable);
