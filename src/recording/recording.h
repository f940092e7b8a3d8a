// A recording in memory.
#pragma once

#include "base/string_index.h"
#include "recording/bench/predictions.h"
#include "recording/bench/tests.h"
#include "recording/channel.h"
#include "recording/line.h"
#include "recording/requests.h"
#include "recording/samples.h"
#include "recording/settings.h"

// The readings of one samples file, in time order. A failed read is NaN.
struct table {
    char *name;
    int64_t period_ns; // at which it was polled, or 0
    struct channels channels;
    size_t rows, capacity, loose_capacity; // the last is for the rows that are not packed
    int64_t *t_ns;
    struct samples *columns; // all have the same rows packed
};

// One channel's readings. `count` is 0 for a channel that the recording lacks.
struct series {
    const struct channel *channel;
    const int64_t *t_ns;
    struct samples samples; // borrowed
    size_t count;
    int64_t period_ns;
    const struct table *table;
};

static inline double series_at(const struct series *series, size_t row) {
    return samples_at(&series->samples, row);
}

struct output_line {
    int64_t t_ns;
    enum stream_id stream;
    size_t order; // in the file
    char *text;   // without escape sequences
    bool is_late; // it may have been written well before we could read it
};

// From one reading to the next.
struct pause {
    int64_t from_ns, to_ns;
};

// Whose CPU time, memory and reads the `process` channels show.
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

enum { MOST_GPU_APIS = 4, MOST_NAMED_GPUS = 64 };

// The GPUs that the subject's environment let it use through one API.
struct visible_gpus {
    bool is_limited;
    size_t count;   // at most this many
    bool are_named; // otherwise the API counts in an order that we do not know
    uint64_t named; // bit N is for gpuN
};

struct recording {
    json_t *run;
    json_t *snapshots; // the files in raw/ that the analysis reads, by their names without .json
    // Numbers the hidden texts that tell phases apart, alike for all the runs of a comparison,
    // which
    // pairs phases by their names. It is set only while a redacted recording is analysed.
    struct string_index *hidden_numbers;
    struct strings command;
    struct settings settings;
    struct absences absences;
    struct recorded_subject subject;
    struct visible_gpus visible_gpus[MOST_GPU_APIS];
    struct {
        ARRAY_OF(struct table);
    } tables;
    struct {
        ARRAY_OF(struct output_line);
    } lines; // in time order
    struct {
        ARRAY_OF(struct pause);
    } pauses; // in time order
    struct {
        ARRAY_OF(int64_t);
    } resumes;                // when the recorder was told to continue
    struct requests requests; // of a soak or a bench
    struct bench_tests tests;
    struct predictions predictions,
        reference_predictions; // the second is a copy from another bench

    bool has_started, has_exited;
    int64_t start_ns, exit_ns;
    double exit_code;
    bool was_finished;        // the recorder lived to close it
    struct strings cut_files; // shorter than when it was closed
    int64_t last_event_ns;
    int64_t over_limit_ns; // when the lines end, because there were too many marks; or 0
    double skipped_bytes;  // output that is in the logs but not among the events
};

// Takes a copy of the channels.
struct table *recording_add_table(struct recording *recording, const char *name, int64_t period_ns,
                                  const struct channels *channels);
void table_reserve(struct table *table, size_t rows);
void table_add_row(struct table *table, int64_t t_ns, const double *values);
// Makes every row one that can be changed in place.
void table_unpack(struct table *table);
struct series table_series(const struct table *table, size_t column);
bool table_row_is_empty(const struct table *table, size_t row);
// For each row, whether the device was awake and so read. NULL for one that never sleeps.
const struct samples *table_awake(const struct table *table);
// Counts through the channels of all tables; false past the last.
bool recording_series_at(const struct recording *recording, size_t index, struct series *series);
struct series recording_series(const struct recording *recording, const char *channel_name);
// How many cells its tables hold.
size_t recording_readings(const struct recording *recording);
// Points the series at a copy of its values, which the caller may change and must free.
double *series_detach(struct series *series);
// The last value that was read, or NaN.
double series_latest(const struct series *series);
bool series_has_reading(const struct series *series);
// The index of the first reading at or after `t_ns`, or `count`.
size_t series_seek(const struct series *series, int64_t t_ns);
// Whether a count given before the run can be taken as met.
bool recording_has_succeeded(const struct recording *recording);
// --tokens if it can be believed, else NaN.
double recording_given_tokens(const struct recording *recording);
bool recording_is_complete(const struct recording *recording);
// What run.json says of the soak, or NULL for any other recording.
const json_t *recording_soak_plan(const struct recording *recording);
// A bench has a soak's plan too, which describes its server.
static inline bool recording_is_bench(const struct recording *recording) {
    return json_true_at(recording_soak_plan(recording), "is_bench");
}
void recording_free(struct recording *recording);

// What the command left running when it exited, from `exit.leftovers` in run.json.

// Whether this process was doing the command's work, and was not just an idle server or a filter.
bool background_is_work(const struct recording *recording, const json_t *leftover);
// Whether any was, so that the command's time covers only a part of its work.
bool background_has_work(const struct recording *recording);
const json_t *background_leftovers(const struct recording *recording);

// What a sentence of ours may repeat of the command's output.

#define HIDDEN "[hidden]"

static inline bool recording_is_redacted(const struct recording *recording) {
    return json_true_at(recording->run, "redacted");
}

// Output lines, the user's patterns, prompts and answers stay whole in a redacted recording, since
// figures come from them. So whatever puts one of them into a warning or a name takes it from here.
static inline const char *recording_quote(const struct recording *recording, const char *text) {
    return recording_is_redacted(recording) ? HIDDEN : text;
}

// Adds what run.json says of a subject that is on another machine.
void subject_describe_remote(json_t *subject, const char *through);
