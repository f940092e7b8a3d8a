// What a column of readings means.
#pragma once

#include <stdint.h>

#include "base/json.h"

enum channel_kind {
    CHANNEL_GAUGE,   // the value when it was read
    CHANNEL_COUNTER, // a running total
    CHANNEL_MEAN,    // the mean since the previous row
    CHANNEL_MASK,    // bits
};

enum component {
    COMPONENT_NONE,
    COMPONENT_CPU,
    COMPONENT_DRAM,
    COMPONENT_GPU,
    COMPONENT_NPU,
    COMPONENT_BOARD,  // an input rail that feeds the components
    COMPONENT_SYSTEM, // the whole machine: platform, battery or wall
};

struct channel {
    char *name; // device.quantity_unit
    enum channel_kind kind;
    enum component component;
    char *origin;      // the file or call that it is read from
    double range;      // where a counter wraps, or 0
    int64_t update_ns; // how often the sensor has a new value, or 0 if unknown
    int64_t window_ns; // how long the sensor averages, or 0
    bool decays;       // its average forgets exponentially, and `window_ns` is the time constant

    char *bits; // whose bits a mask holds: a name that the analysis knows

    // Energy and power channels only. Of several for one rail, a counter is preferred.
    char *rail;
    char *within;   // the rail that contains this one
    double limit_w; // the device's own power limit where it is not read as a channel, or 0
    double sustained_limit_w; // a lower one that it may pass for a while only, or 0
    bool may_rest;            // can really draw nothing for a while
    bool on_request;          // summed only when --scope names it
    bool has_other_clock;     // not the events' own, so its readings may be early or late
};

struct channels {
    ARRAY_OF(struct channel);
};

// Something that could not be measured.
struct absence {
    char *source, *subject, *reason, *fix;
    enum component component; // whose energy is missing because of it, if any
};

struct absences {
    ARRAY_OF(struct absence);
};

// The channels that the analysis knows by name.
#define CHANNEL_PROCESS_CPU "process.cpu_s"
#define CHANNEL_PROCESS_FAULTS "process.major_faults"
#define CHANNEL_PROCESS_READ "process.read_bytes"
#define CHANNEL_PROCESS_RCHAR "process.rchar_bytes"
#define CHANNEL_PROCESS_ANON "process.rss_anon_bytes"
#define CHANNEL_PROCESS_FILE "process.rss_file_bytes"
#define CHANNEL_PROCESS_SHARED "process.rss_shared_bytes"
#define CHANNEL_PROCESS_RSS "process.rss_bytes"
#define CHANNEL_PROCESS_HIGH_WATER "process.rss_high_water_bytes"
#define CHANNEL_PROCESS_GPU_MEMORY "process.gpu_memory_bytes"
#define CHANNEL_PROCESS_DRM_MEMORY "process.drm_memory_bytes" // on GPUs other than NVIDIA's
#define CHANNEL_PROCESS_GPU "process.gpu_s"
#define CHANNEL_DRAM_READS "dram.read_bytes_per_s"
#define CHANNEL_DRAM_WRITES "dram.write_bytes_per_s"
#define CHANNEL_SYSTEM_CPU "system.cpu_s"
#define CHANNEL_SYSTEM_CACHED "system.cached_bytes"
#define CHANNEL_MODEL_RESIDENT "model.resident_bytes"

// 0 while the device sleeps. Its table's other cells are then empty, and it draws next to nothing.
#define QUANTITY_AWAKE "awake"

// From the name's ending: "uJ", "W", "C", "MHz", "bytes", or "" for a plain number.
const char *channel_unit(const struct channel *channel);
// Joules in one unit of an energy channel.
double channel_joules_per_unit(const struct channel *channel);
// "CPU", "GPU" and so on; NULL for none.
const char *component_name(enum component component);

struct channel channel_copy(const struct channel *channel);
json_t *channel_to_json(const struct channel *channel);
// False when the JSON names no channel.
bool channel_from_json(const json_t *json, struct channel *channel);
void channels_free(struct channels *channels);

// Copies the texts.
void absences_add(struct absences *absences, const char *source, const char *subject,
                  const char *reason, const char *fix, enum component component);
json_t *absences_to_json(const struct absences *absences);
void absences_from_json(const json_t *json, struct absences *absences);
void absences_free(struct absences *absences);
