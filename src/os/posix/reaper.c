// The process that ends our jobs if we are killed.
#include "os/job.h"

#include <sys/socket.h>
#include <uv.h>

#include "base/units.h"
#include "os/file.h"
#include "os/user.h"
#include "os/watchdog.h"

// Whoever killed us wants it all gone now, but an engine should get the chance to tidy up.
static const int64_t GRACE_NS = SECOND;

static struct os_watchdog reaper;

struct jobs {
    ARRAY_OF(struct os_job);
};

static void take_note(struct jobs *jobs, struct os_job job) {
    size_t kept = 0;
    for (size_t i = 0; i < jobs->count; i++)
        if (jobs->items[i].tag != job.tag)
            jobs->items[kept++] = jobs->items[i];
    jobs->count = kept;

    if (!job.is_over)
        ARRAY_PUSH(jobs, job);
}

static void end_all(struct jobs *jobs) {
    for (bool is_over = false; !is_over; uv_sleep(10)) {
        is_over = true;
        for (size_t i = 0; i < jobs->count; i++)
            is_over &= os_job_try_end(&jobs->items[i], GRACE_NS);
    }
}

static void serve(void *keeps_root, int fd) {
    struct error error;
    if (!*(bool *)keeps_root && !os_user_drop_root(&error))
        return;

    struct jobs jobs = {0};
    struct os_job job;
    while (recv(fd, &job, sizeof job, MSG_WAITALL) == sizeof job)
        take_note(&jobs, job);

    // A process that was forking just as the last was listed is caught by the second round.
    for (int round = 0; round < 2 && jobs.count; round++) {
        end_all(&jobs);
        for (size_t i = 0; i < jobs.count; i++)
            jobs.items[i].is_over = false;
    }
}

int os_reaper_start(bool keeps_root) {
    return os_watchdog_start("im-reaper", serve, &keeps_root, &reaper);
}

void os_reaper_tell(const struct os_job *job) {
    const struct os_job note = {
        .first = job->first, .tag = job->tag, .started_s = job->started_s, .is_over = job->is_over};
    if (reaper.pid)
        os_write_all(reaper.fd, (const char *)&note, sizeof note);
}

void os_reaper_finish(void) {
    if (reaper.pid)
        os_watchdog_finish(&reaper);
}
