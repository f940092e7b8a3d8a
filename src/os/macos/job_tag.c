// The tag is a variable's name, so that those of several infermeters add up. macOS hides the
// environment of its own programs, which are then found by their parent or their group alone.
#include "os/posix/job_tag.h"

#include <stdlib.h>

#define TAG_VARIABLE "INFERMETER_CHILD_%lx=1"

void job_tag_environment(unsigned long tag, struct strings *environment) {
    strings_add_owned(environment, string_format(TAG_VARIABLE, tag));
}

void job_tag_self(unsigned long tag) {
    (void)tag;
}

bool job_has_tag(int pid, unsigned long tag) {
    char *variable = string_format(TAG_VARIABLE, tag);
    struct strings environment = {0};
    os_process_environment(pid, &environment);
    bool has_tag = strings_contain(&environment, variable);

    strings_free(&environment);
    free(variable);
    return has_tag;
}

// Orphans go to launchd.
bool job_is_of_helper(int pid) {
    (void)pid;
    return false;
}

// A process cannot be renamed here, and no clocks are locked.
void job_spare_self(const char *name) {
    (void)name;
}

bool job_is_spared(int pid) {
    (void)pid;
    return false;
}
