#include "os/parallel.h"

#include <stdatomic.h>
#include <uv.h>

#include "os/system.h"

// Each job may hold a channel's worth of memory, and more threads would only wait for that.
enum { MOST_HELPERS = 3, READINGS_A_THREAD = 50000 };

struct jobs {
    parallel_job *job;
    void *context;
    size_t count;
    atomic_size_t next;
};

static void work(void *shared) {
    struct jobs *jobs = shared;
    for (size_t index; (index = atomic_fetch_add(&jobs->next, 1)) < jobs->count;)
        jobs->job(jobs->context, index);
}

void parallel_for(size_t count, size_t readings, parallel_job *job, void *context) {
    struct jobs jobs = {job, context, count};
    uv_thread_t helpers[MOST_HELPERS];
    size_t started = 0;
    while (started < MOST_HELPERS && started + 1 < count &&
           started + 1 < readings / READINGS_A_THREAD && (int)started + 1 < os_cpu_count() &&
           uv_thread_create(&helpers[started], work, &jobs) == 0)
        started++;
    work(&jobs);
    while (started)
        uv_thread_join(&helpers[--started]);
}
