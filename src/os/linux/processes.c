#include "os/processes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/parse/proc.h"
#include "os/file.h"

static bool read_file(const char *root, int pid, const char *name, struct text *content) {
    char *path = string_format("%s/proc/%d/%s", root, pid, name);
    text_clear(content);
    bool was_read = os_read_file(path, 4 << 20, content) == 0;
    free(path);
    return was_read;
}

static void add_process(struct os_processes *processes, int pid, struct text *content) {
    char folder[32];
    struct stat owner;
    struct proc_stat line;
    snprintf(folder, sizeof folder, "/proc/%d", pid);
    if (!read_file("", pid, "stat", content) || !proc_parse_stat(content->data, &line) ||
        line.state == 'Z' || stat(folder, &owner) != 0)
        return;

    struct os_process_facts facts = {pid, (int)line.fields[STAT_PARENT],
                                     (int)(owner.st_uid & INT32_MAX), line.fields[STAT_STARTED],
                                     line.fields[STAT_RESIDENT] * (double)sysconf(_SC_PAGESIZE)};
    memcpy(facts.name, line.name, sizeof line.name);
    ARRAY_PUSH(processes, facts);
}

void os_processes_list(struct os_processes *processes) {
    struct pids pids = {0};
    struct text content = {0};
    os_process_ids(&pids);
    for (size_t i = 0; i < pids.count; i++)
        add_process(processes, pids.items[i], &content);
    free(content.data);
    free(pids.items);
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

void os_process_arguments(int pid, struct strings *arguments) {
    read_strings(pid, "cmdline", arguments);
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
