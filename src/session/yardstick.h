// Takes the phases from the last record of a Yardstick result file, and adds the energy to that.
#pragma once

#include "interop/yardstick_file.h"
#include "session/analyse.h"

struct yardstick {
    struct yardstick_file file; // as last read
    struct error why_not;       // it is left alone; empty until there is a reason
    bool has_failed;            // and that reason is a fault, not a rule
};

// For `run`, in this order. The first notes what the file holds before the command. The second
// keeps the times of the record that the command added in the recording.
bool yardstick_open(struct yardstick *yardstick, const char *path, struct error *error);
void yardstick_after_run(struct yardstick *yardstick, const char *folder);

// For `report`: gives the recording the times of the file's last record.
bool yardstick_adopt(struct yardstick *yardstick, const char *path, struct recording *recording,
                     struct error *error);

// Adds the energy to the file, and says on stderr what it did, or why it did not.
bool yardstick_patch(struct yardstick *yardstick, const struct summary *summary, bool is_quiet);
