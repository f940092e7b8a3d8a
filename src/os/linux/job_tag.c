// The tag is the soft limit on file locks. Linux has not enforced that since 2.4, and unlike a
// variable it survives `env -i` and a program that rewrites its title, as vLLM does.
#include "os/posix/job_tag.h"

#include <sys/prctl.h>
#include <sys/resource.h>

void job_tag_environment(unsigned long tag, struct strings *environment) {
    (void)tag, (void)environment;
}

void job_tag_self(unsigned long tag) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_LOCKS, &limit) == 0)
        setrlimit(RLIMIT_LOCKS, &(struct rlimit){tag, limit.rlim_max});
}

// Or 0.
static unsigned long tag_of(int pid) {
    struct rlimit limit;
    bool is_tag = prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 && limit.rlim_cur / TAG_BASE == 1;
    return is_tag ? (unsigned long)limit.rlim_cur : 0;
}

bool job_has_tag(int pid, unsigned long tag) {
    return (tag_of(pid) & ~TAG_SPARED) == tag;
}

bool job_is_of_helper(int pid) {
    return tag_of(pid) & TAG_HELPER;
}

void job_spare_self(const char *name) {
    prctl(PR_SET_NAME, name);
    if (tag_of(0))
        job_tag_self(tag_of(0) | TAG_SPARED);
}

bool job_is_spared(int pid) {
    return tag_of(pid) & TAG_SPARED;
}
