// The subject of a recording: whose CPU time, memory and reads its `process` channels show.
#pragma once

#include <stdint.h>

#include "base/json.h"

struct recording;

// Its texts are borrowed from run.json, or are constants.
struct recorded_subject {
    bool is_outside;     // a server or container that the command did not start as its descendant
    bool is_container;   // which numbers its GPUs in its own way
    bool is_unknown;     // so all `process` channels are empty
    const char *program; // or NULL
    const json_t *environment;  // the variables that choose its GPUs, or NULL if unknown
    const char *remote_through; // what leads to the other machine that did the work, or NULL
    double idle_cpus;           // what it kept busy during the idle baseline
    const char *reason, *fix;   // why some or all of its figures are null, or NULL
};

// Sets recording->subject, and takes out the readings that are not the subject's.
void recording_settle_subject(struct recording *recording);
// Adds what run.json says of a subject that is on another machine.
void subject_describe_remote(json_t *subject, const char *through);
