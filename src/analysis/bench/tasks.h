// The accuracy of a model on a bench's generated tasks. Unknown numbers are NaN.
#pragma once

#include "analysis/score.h"
#include "recording/recording.h"

// Only whole groups are scored, so that every score is of the same mix.
enum { FEWEST_TASKS = 2 * TASKS_IN_GROUP };

struct summary;

struct task_kind {
    const char *name; // borrowed from the recording
    struct score score;
};

struct tasks {
    bool were_planned;
    const struct phase *phase; // of the scored ones, or NULL
    struct score score;
    struct task_kind kinds[TASKS_IN_GROUP];
    struct grades grades;
    double j_per_right_answer; // the joules of all scored tasks, over the right answers
    const char *reason;        // why none is scored, as a constant; or NULL
};

// Why this request cannot be scored, nor any after it. NULL if it can.
const char *tasks_find_obstacle(const struct request *request);
// How many of a test's requests are scored, counted from the first.
size_t tasks_count_scored(const struct request *requests, size_t count);
// With a score of none, where the recording has no tasks. Free its grades.
struct tasks tasks_measure(const struct summary *summary);
