// The files of a run's recording. They are made and closed as the user, even under sudo.
#pragma once

#include "recorder/recorder.h"
#include "recording/writer.h"

struct run_files {
    struct writer *writer;
    struct table_writer **tables; // one for each probe
    struct appender *logs[STREAM_COUNT];
    int64_t origin_ns; // by os_now_ns; the times in the files count from it
    bool made_folder;
};

bool run_files_open(struct run_files *files, const struct run_plan *plan, struct error *error);
// For the sampler, whose context is the run_files.
void run_files_store_row(void *context, size_t probe_index, int64_t t_ns, const double *values);
// Takes the last snapshots, calls the plan's `before_closing`, and completes run.json.
bool run_files_close(struct run_files *files, const struct run_plan *plan, struct error *error);
// After a refused start it also removes the files, so that the same folder can be given again.
void run_files_free(struct run_files *files, const struct run_plan *plan, bool was_refused);
