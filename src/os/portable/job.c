#include "os/job.h"

#include "base/units.h"
#include "os/clock.h"

// A GPU's driver takes seconds to free a large model. What survives KILL by longer is stuck.
static const int64_t LONGEST_DEATH_NS = 10 * SECOND;

const struct os_relative *os_relatives_find(const struct os_relatives *relatives, int pid) {
    for (size_t i = 0; i < relatives->count; i++)
        if (relatives->items[i].pid == pid)
            return &relatives->items[i];
    return NULL;
}

bool os_family_try_end(struct os_family *family, int64_t grace_ns) {
    if (family->is_over)
        return true;

    os_family_refresh(family);
    if (family->living.count == 0) {
        family->is_over = true;
    } else if (!family->asked_ns) {
        family->asked_ns = os_now_ns();
        os_family_end(family, false);
    } else if (os_now_ns() - family->asked_ns >= grace_ns) {
        family->is_over = !os_family_end(family, true) ||
                          os_now_ns() - family->asked_ns - grace_ns > LONGEST_DEATH_NS;
    }
    return family->is_over;
}
