// What the files that read llama.cpp's benchmarks share.
#pragma once

#include "base/stats.h"
#include "recording/timeline.h"

struct bench_result {
    int64_t t_ns; // when it was printed
    char *name;   // unique: "tg128@d4096", "pp512 threads=4"
    double n_prompt, n_gen, n_depth;
    struct numbers samples_ns; // only from json and jsonl
    double mean_ns;
    json_t *fields;
};

struct bench_results {
    ARRAY_OF(struct bench_result);
    size_t unread; // rows that were begun, but cut short or damaged
};

// Reads llama-bench's results from whichever of its five formats says most.
void bench_results_read(const struct recording *recording, const struct timeline *timeline,
                        struct bench_results *results);
void bench_results_free(struct bench_results *results);
// Gives each result its name.
void bench_results_name(const struct recording *recording, struct bench_results *results);

// Each of these adds no span for the output of another program.
void llama_batched_bench_read(const struct recording *recording, struct timeline *timeline);
void llama_perplexity_read(const struct recording *recording, struct timeline *timeline);
