// llama.cpp's programs that print results of their own. Each adds no span for any other output.
#pragma once

#include "recording/timeline.h"

void llama_batched_bench_read(const struct recording *recording, struct timeline *timeline);
void llama_perplexity_read(const struct recording *recording, struct timeline *timeline);
