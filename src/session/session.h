// What `run` and `soak` both do: prepare, set the conditions, record and summarise.
#pragma once

#include "recorder/recorder.h"
#include "session/clocks.h"
#include "session/preflight.h"
#include "session/workload.h"
#include "session/yardstick.h"

extern const struct option_group RECORDING_OPTIONS, COMMAND_OPTIONS;
#define MEASUREMENT_OPTIONS                                                                        \
    &RECORDING_OPTIONS, &COMMAND_OPTIONS, &PREFLIGHT_OPTIONS, &ANALYSIS_OPTIONS, &SENSOR_OPTIONS

struct measurement {
    struct arguments *arguments;
    struct discovery discovery;
    struct scope scope;
    struct workload workload;
    struct clocks clocks;
    struct snapshots attachments;
    struct yardstick yardstick;
    json_t *json; // becomes run.json
    struct error error;
};

bool measurement_check_usage(struct arguments *arguments, struct error *error);
// Everything that can refuse, before anything changes. Returns 0, or run's exit code for the error.
int measurement_prepare(struct measurement *run);
// `plan` holds only what is particular to the subcommand. Prints any error, and returns run's exit
// code.
int measurement_record(struct measurement *run, struct run_plan plan);
// Frees it, and returns `exit_code`; or exits with that at once, if a sensor is stuck.
int measurement_finish(struct measurement *run, int exit_code);
