// Notes what the command left running, for the analysis to judge.
#pragma once

#include "base/json.h"
#include "os/supervisor.h"

struct leftover {
    struct os_process_info process; // as it was last seen
    double age_s;                   // at the command's exit; negative if it started later
    double cpu_before_s, outlived_s;
    bool is_running;   // at the last check
    bool has_survived; // our attempt to end it
};

struct leftovers {
    ARRAY_OF(struct leftover);
};

// For a command that ran for `ran_s` and exited `after_s` ago. Returns whether any of them lives.
bool leftovers_update(struct leftovers *leftovers, struct child *command, double ran_s,
                      double after_s);
// Call after ending them.
void leftovers_check_ended(struct leftovers *leftovers, struct child *command);
json_t *leftovers_to_json(const struct leftovers *leftovers);
