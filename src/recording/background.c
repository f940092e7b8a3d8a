// Tells whether what a command left running was doing its work.
#include "recording/recording.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "recording/reader.h"

// A filter such as tee finishes within this.
static const double FILTER_S = 0.1;
// An idle server or a monitor uses less of a CPU, and less than a few of the kernel's ticks.
static const double BUSY_CPUS = 0.05, BUSY_CPU_S = 0.03;
// A script that exits this soon after starting a program has had no use of it.
static const double JUST_STARTED_S = 0.25;
// The command's own last line can be read just after its exit.
static const int64_t READING_NS = 20 * MS;

const json_t *background_leftovers(const struct recording *recording) {
    return json_object_get(json_object_get(recording->run, "exit"), "leftovers");
}

bool background_is_work(const struct recording *recording, const json_t *leftover) {
    double ran_s = seconds_of(recording->exit_ns - recording->start_ns);
    double outlived_s = json_number_at(leftover, "outlived_s");
    double age_s = json_number_at(leftover, "age_s");
    bool stayed = json_true_at(leftover, "stayed");

    // One that ended by itself matters only if it would have added noticeably to the time.
    if (json_number_at(leftover, "cpu_s") >= fmax(BUSY_CPU_S, BUSY_CPUS * outlived_s))
        return stayed || outlived_s > fmax(FILTER_S, 0.05 * ran_s);

    // A monitor's loop may have begun its last pause just before the exit.
    if (ran_s >= 1 && string_equal(json_text_at(leftover, "name"), "sleep"))
        return false;

    // An engine behind ssh or docker is idle here. So is a monitor's latest probe, but that starts
    // well after the exit, or soon ends.
    bool is_new = age_s < JUST_STARTED_S && (age_s > -FILTER_S || ran_s < JUST_STARTED_S);
    return is_new && (stayed || outlived_s > fmax(FILTER_S, ran_s));
}

bool background_has_work(const struct recording *recording) {
    size_t index;
    const json_t *leftover;
    json_array_foreach (background_leftovers(recording), index, leftover)
        if (background_is_work(recording, leftover))
            return true;
    return false;
}

void background_drop_late_lines(struct recording *recording) {
    if (!background_has_work(recording))
        return;
    while (recording->lines.count &&
           ARRAY_LAST(&recording->lines)->t_ns > recording->exit_ns + READING_NS)
        free(recording->lines.items[--recording->lines.count].text);
}
