#include "os/processes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/parse/proc.h"
#include "os/file.h"
#include "os/posix/process_table.h"

static bool read_file(const char *root, int pid, const char *name, struct text *content) {
    char *path = string_format("%s/proc/%d/%s", root, pid, name);
    text_clear(content);
    bool was_read = os_read_file(path, 4 << 20, content) == 0;
    free(path);
    return was_read;
}

bool os_process_describe(int pid, struct os_process_info *info) {
    enum { STAT_THREADS = 20 };
    char text[1024];
    struct proc_stat line;
    struct stat folder;
    os_read_small_file(proc_path(pid, "stat").text, text, sizeof text);
    if (!proc_parse_stat(text, &line) || stat(proc_path(pid, "").text, &folder) != 0)
        return false;

    const double *fields = line.fields, tick_s = 1 / (double)sysconf(_SC_CLK_TCK);
    *info =
        (struct os_process_info){pid, (int)fields[STAT_PARENT], (int)(folder.st_uid & INT32_MAX),
                                 fields[STAT_STARTED] * tick_s};
    for (int i = STAT_USER; i <= STAT_CHILD_SYSTEM; i++)
        info->cpu_s += fields[i] * tick_s;
    info->rss_bytes = fields[STAT_RESIDENT] * (double)sysconf(_SC_PAGESIZE);
    memcpy(info->name, line.name, sizeof line.name);

    // A process whose first thread has ended is shown as a zombie, although its others still run.
    info->is_zombie = line.state == 'X' || (line.state == 'Z' && fields[STAT_THREADS] <= 1);
    return true;
}

// Each of them ends in a NUL.
static bool read_strings(int pid, const char *name, struct strings *strings) {
    struct text content = {0};
    bool was_read = read_file("", pid, name, &content);
    for (size_t at = 0; was_read && at < content.length; at += strlen(content.data + at) + 1)
        strings_add(strings, content.data + at);
    free(content.data);
    return was_read;
}

struct strings os_process_arguments(int pid) {
    struct strings arguments = {0};
    read_strings(pid, "cmdline", &arguments);
    return arguments;
}

// A program that sets its title, as vLLM's do, writes over its environment.
bool os_process_environment(int pid, struct strings *environment) {
    return read_strings(pid, "environ", environment) &&
           (environment->count == 0 || strchr(environment->items[0], '='));
}

struct os_container os_process_container(int pid, const char *sysroot) {
    struct os_container container = {0};
    struct text content = {0};
    if (read_file(sysroot, pid, "cgroup", &content) || read_file("", pid, "cgroup", &content))
        proc_parse_container(content.data, container.id);

    // Its id in each namespace, from ours inwards.
    const char *ids =
        read_file("", pid, "status", &content) ? field_text(content.data, "NSpid:\t") : NULL;
    size_t length = ids ? strcspn(ids, "\n") : 0;
    container.is_first = length > 2 && string_starts(ids + length - 2, "\t1");
    free(content.data);
    return container;
}
