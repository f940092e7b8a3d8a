// A source is one sensor interface. It finds its devices and makes a probe for each, or says why it
// cannot. To add one, write its file and list it in list_SYSTEM.c.
#pragma once

#include "recording/channel.h"

struct appender;
struct os_tree;
struct subject;

// A file for the recording's raw/ folder.
struct snapshot {
    char *name;
    struct text content;
};

struct snapshots {
    ARRAY_OF(struct snapshot);
};

// Leaves the list empty.
void snapshots_free(struct snapshots *snapshots);

// Channels that are read together, on a thread of their own, into samples/NAME.csv.
struct probe {
    char *name;
    const char *source;
    struct channels channels;

    int64_t shortest_period_ns; // not worth reading more often, whatever the interval; or 0
    int64_t longest_period_ns;  // must be read this often, whatever the interval; or 0
    bool reads_at_edges;        // also when a phase starts or ends, and last of all
    int rest_factor;            // after a read, rests this many times its CPU time; or 0

    bool is_stream; // sets its own pace: `read` waits briefly for the next row
    int64_t row_ns; // set by such a `read` if it knows when its row was taken, by os_now_ns

    const char *log_name; // optional: a file in raw/ for what the device really said
    struct appender *log; // that file, while there is a recording

    void *state;
    // Sets a value for each channel that answers; all start as NaN. False when there is no row.
    // It may block, and should neither allocate nor open files.
    bool (*read)(void *state, double *values);
    // Optional, and bounded in time. `moment` is "before" or "after"; a stuck read may be running.
    void (*snapshot)(void *state, const char *moment, struct snapshots *snapshots);
    void (*close)(void *state);
    bool is_stuck; // a read never returned, so the state cannot be closed
};

struct source_options {
    const char *sysroot;          // "" for the real machine
    struct os_tree *tree;         // the command's processes
    struct subject *subject;      // those that do the work
    const struct strings *models; // paths
    bool watches_limits;          // the clocks' limits too, since they are locked
    const char *nvml_path, *meter_command, *required_tier, *powermetrics_path;
    int64_t interval_ns;              // for a source that paces itself
    const char *penguinburner_socket; // "" asks for the default one
};

// What the sources have found so far.
struct discovery {
    struct source_options options;
    const char *source; // whose turn it is
    struct {
        ARRAY_OF(struct probe *);
    } probes;
    struct absences absences;
    json_t *devices;        // facts about each device, by its name
    struct strings claimed; // hwmon chips that a source of their own reads
    bool has_refused;       // something that the user asked for cannot be had
    struct error refusal;
};

struct source {
    const char *name;
    enum source_stage {
        SOURCE_DEVICE,  // discovered before root is given up
        SOURCE_USER,    // after that
        SOURCE_COMMAND, // once the command's model files are known
    } stage;
    // Opens what it will read. It must not read a sensor, which could block or wake a device.
    void (*discover)(struct discovery *discovery);
};

// A probe that ends up without channels is dropped.
struct probe *discovery_add_probe(struct discovery *discovery, const char *name);
// Adds DEVICE.QUANTITY as a gauge, made unique. The pointer lasts until the probe's next channel.
struct channel *discovery_add_channel(struct discovery *discovery, struct probe *probe,
                                      const char *device, const char *quantity, const char *origin);
// `component` is whose energy goes unmeasured because of it, if any.
void discovery_add_absence(struct discovery *discovery, enum component component,
                           const char *subject, const char *reason, const char *fix);
// Makes the channel the measure of the rail named after its device.
void channel_make_rail(struct channel *channel);
void discovery_describe(struct discovery *discovery, const char *device, const char *key,
                        const char *value);
// Stops the run from starting.
#define DISCOVERY_REFUSE(discovery, ...)                                                           \
    ((discovery)->has_refused = true, error_set(&(discovery)->refusal, __VA_ARGS__))
// The first channel of a rail that another source has found, or NULL.
const struct channel *discovery_find_rail(const struct discovery *discovery, const char *rail);
// Whether the current source has added a channel.
bool discovery_found_any(const struct discovery *discovery);

bool discovery_run(struct discovery *discovery, enum source_stage stage, struct error *error);
bool discovery_is_stuck(const struct discovery *discovery);
void discovery_free(struct discovery *discovery);
