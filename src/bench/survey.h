// The facts that explain a bench's speed: the model's weights, the server's share of the processor,
// and the speed of the memory. They are recorded as one event, after the measured time.
#pragma once

#include "bench/experiment.h"
#include "devices/gguf.h"

// The server must still be running.
void survey_record(const struct experiment *experiment);
// Of a model's files, in their order.
struct gguf_weights survey_weights(const struct strings *paths);
// How many CPUs we and our children may use.
double survey_own_cpus(const char *sysroot);

// In memory_probe.c. The bytes per second that so many threads read from memory, or NaN if too
// little is free to get past the caches, or the CPUs are busy. `cache_bytes` may be NaN.
double memory_probe(size_t threads, double cache_bytes);
