// What the subject's processes do on each NVIDIA GPU.
#pragma once

#include "sources/nvml_session.h"

void nvml_add_processes(struct discovery *discovery, struct nvml_session *session);
