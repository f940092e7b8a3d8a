// The tag is the soft limit on file locks. Linux has not enforced that since 2.4, and unlike a
// variable it survives `env -i` and a program that rewrites its title, as vLLM does.
#include "os/posix/job_tag.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/file.h"

// Field numbers of /proc/PID/stat, from proc(5).
enum { PARENT = 4, FIRST_CPU_TIME = 14, LAST_CPU_TIME = 17, THREADS = 20, STARTED = 22 };

void lineage_tag_environment(unsigned long tag, struct strings *environment) {
    (void)tag, (void)environment;
}

void lineage_tag_self(unsigned long tag) {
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

bool lineage_has_tag(int pid, unsigned long tag) {
    return (tag_of(pid) & ~TAG_SPARED) == tag;
}

bool lineage_is_of_helper(int pid) {
    return tag_of(pid) & TAG_HELPER;
}

void lineage_spare_self(const char *name) {
    prctl(PR_SET_NAME, name);
    if (tag_of(0))
        lineage_tag_self(tag_of(0) | TAG_SPARED);
}

bool lineage_describe(int pid, struct lineage_entry *entry) {
    char path[32], text[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    int fd = os_open_read(path);
    os_read_text(fd, text, sizeof text);
    os_close(fd);

    // The name may hold spaces and brackets. One letter for the state follows it.
    char *name = strchr(text, '('), *at = strrchr(text, ')');
    if (!name || !at || strlen(at) < 4)
        return false;
    *entry = (struct lineage_entry){{.pid = pid, .is_spared = tag_of(pid) & TAG_SPARED}};
    snprintf(entry->relative.name, sizeof entry->relative.name, "%.*s", (int)(at - name - 1),
             name + 1);
    char state = at[2];

    double fields[STARTED + 1], tick_s = 1 / (double)sysconf(_SC_CLK_TCK);
    at += 3;
    for (int i = PARENT; i <= STARTED; i++)
        fields[i] = (double)strtoll(at, &at, 10);
    for (int i = FIRST_CPU_TIME; i <= LAST_CPU_TIME; i++)
        entry->relative.cpu_s += fields[i] * tick_s;
    entry->relative.started_s = fields[STARTED] * tick_s;
    entry->parent = (int)fields[PARENT];
    entry->is_dead = state == 'X' || (state == 'Z' && fields[THREADS] <= 1);
    return true;
}
