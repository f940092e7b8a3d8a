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
    for (size_t threads = 2; threads <= count && started < MOST_HELPERS; threads++) {
        bool is_worth_it =
            threads <= readings / READINGS_A_THREAD && (int)threads <= os_cpu_count();
        if (!is_worth_it || uv_thread_create(&helpers[started], work, &jobs) != 0)
            break;
        started++;
    }

    work(&jobs);
    while (started)
        uv_thread_join(&helpers[--started]);
}
