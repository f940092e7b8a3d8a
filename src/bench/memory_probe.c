// Measures how fast the processor can read its memory.
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "bench/survey.h"
#include "os/clock.h"
#include "os/system.h"

// The best of a few short rounds counts, since other programs can only slow a round down.
enum { ROUNDS = 8, ROUND_MS = 30 };
// One load in each cache line fetches all of it. No processor has shorter lines than this.
enum { LINE_BYTES = 32 };
// A core fetches ahead in several places at once, and an engine makes use of that.
enum { STREAMS = 4 };
// What a thread reads between two looks at the clock.
enum { CHUNK_BYTES = 1 << 18 };

static const double USUAL_BYTES = 256 * MIB, LEAST_BYTES = 32 * MIB, MOST_BYTES = 2 * GIB;
// The buffer's size in caches. At the least, few reads can be served from the cache.
static const double USUAL_CACHES = 8, LEAST_CACHES = 4;

// With less of the CPUs' time than this, the probe would measure the competition for them.
static const double LEAST_CPU_SHARE = 0.8;

struct probe_run {
    size_t chunks; // of each thread
    uv_sem_t ready, go;
    int64_t start_ns;
    atomic_size_t chunks_read[ROUNDS];
    atomic_size_t cpu_us;
    atomic_bool lacks_memory;
};

static void read_chunk(const volatile char *bytes, size_t stream_bytes) {
    for (size_t at = 0; at < CHUNK_BYTES / STREAMS; at += LINE_BYTES)
        for (size_t stream = 0; stream < STREAMS; stream++)
            (void)bytes[stream * stream_bytes + at];
}

// Each thread fills its own buffer, which puts that into the memory nearest to it.
static void read_memory(void *context) {
    struct probe_run *run = context;
    size_t size = run->chunks * CHUNK_BYTES;
    char *buffer = malloc(size);
    if (buffer)
        memset(buffer, 1, size);
    else
        run->lacks_memory = true;

    uv_sem_post(&run->ready);
    uv_sem_wait(&run->go);

    int64_t cpu_from_ns = os_thread_cpu_ns();
    for (size_t chunk = 0; buffer; chunk = (chunk + 1) % run->chunks) {
        read_chunk(buffer + chunk * (CHUNK_BYTES / STREAMS), size / STREAMS);
        int64_t round = (os_now_ns() - run->start_ns) / (ROUND_MS * MS);
        if (round >= ROUNDS)
            break;
        run->chunks_read[round]++;
    }

    run->cpu_us += (size_t)((os_thread_cpu_ns() - cpu_from_ns) / US);
    free(buffer);
}

// The server still holds its memory, and a cgroup's limit does not say how much of it is left.
static double choose_size_bytes(double cache_bytes) {
    struct os_system_load load = {.available_bytes = (double)uv_get_free_memory()};
    if (os_system_open() == 0)
        os_system_read(&load);

    double spare_bytes = fmin(MOST_BYTES, load.available_bytes / 4);
    if (uv_get_constrained_memory())
        spare_bytes = fmin(spare_bytes, (double)uv_get_constrained_memory() / 16);

    double bytes = fmin(spare_bytes, fmax(USUAL_BYTES, USUAL_CACHES * cache_bytes));
    return bytes >= fmax(LEAST_BYTES, LEAST_CACHES * cache_bytes) ? bytes : 0;
}

static size_t run_threads(struct probe_run *run, size_t count) {
    uv_thread_t *threads = alloc_zeroed(count, sizeof *threads);
    size_t started = 0;
    while (started < count && uv_thread_create(&threads[started], read_memory, run) == 0)
        started++;

    for (size_t i = 0; i < started; i++)
        uv_sem_wait(&run->ready);
    run->start_ns = os_now_ns();
    for (size_t i = 0; i < started; i++)
        uv_sem_post(&run->go);

    for (size_t i = 0; i < started; i++)
        uv_thread_join(&threads[i]);
    free(threads);
    return started;
}

double memory_probe(size_t threads, double cache_bytes) {
    struct probe_run run = {(size_t)(choose_size_bytes(cache_bytes) / CHUNK_BYTES) / threads};
    if (run.chunks == 0 || uv_sem_init(&run.ready, 0) != 0 || uv_sem_init(&run.go, 0) != 0)
        return NAN;

    bool has_run = run_threads(&run, threads) == threads && !run.lacks_memory;
    uv_sem_destroy(&run.ready);
    uv_sem_destroy(&run.go);

    double cpu_share = (double)run.cpu_us / (double)threads / (1e3 * ROUNDS * ROUND_MS);
    if (!has_run || cpu_share < LEAST_CPU_SHARE)
        return NAN;

    size_t best_chunks = 0;
    for (size_t i = 0; i < ROUNDS; i++)
        best_chunks = max_size(best_chunks, run.chunks_read[i]);
    return best_chunks ? (double)best_chunks * CHUNK_BYTES / seconds_of(ROUND_MS * MS) : NAN;
}
