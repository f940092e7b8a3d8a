// What Windows knows of the PC.
#pragma once

#include "base/text.h"

// The caller frees these. Empty or NULL where unknown.
char *os_board_name(void);
char *os_power_plan(void);
// "mains", "battery" or NULL.
const char *os_power_source(void);

// `hardware_id` is like PCI\VEN_10DE&DEV_2684. The memory is its own, or 0 if it does not say.
typedef void os_gpu_visitor(void *context, const char *name, const char *hardware_id,
                            double memory_bytes);
// The display adapters that are present. It wakes none.
void os_list_gpus(os_gpu_visitor *visit, void *context);
