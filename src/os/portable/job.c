#include "os/job.h"

#include "base/units.h"
#include "os/clock.h"

// A GPU's driver takes seconds to free a large model. What survives KILL by longer is stuck.
static const int64_t LONGEST_DEATH_NS = 10 * SECOND;

bool os_job_try_end(struct os_job *job, int64_t grace_ns) {
    if (job->is_over)
        return true;

    os_job_refresh(job);
    if (job->living.count == 0) {
        job->is_over = true;
    } else if (!job->asked_ns) {
        job->asked_ns = os_now_ns();
        os_job_end(job, false);
    } else if (os_now_ns() - job->asked_ns >= grace_ns) {
        job->is_over =
            !os_job_end(job, true) || os_now_ns() - job->asked_ns - grace_ns > LONGEST_DEATH_NS;
    }
    return job->is_over;
}
