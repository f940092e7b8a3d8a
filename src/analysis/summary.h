// The figures and warnings of a recording, which depend on nothing else. Unknown numbers are NaN.
#pragma once

#include "analysis/bench/bench.h"
#include "analysis/energy/rails.h"
#include "analysis/quality.h"
#include "analysis/requests/soak.h"

struct windows {
    ARRAY_OF(struct window);
};

struct throttle {
    const char *channel, *reason;
    const char *advice; // NULL for a normal condition, or one from before the run
    enum throttle_time {
        THROTTLED_NOW,     // seen while it lasted
        THROTTLED_BRIEFLY, // during the run, but between two readings
        THROTTLED_BEFORE,
    } when;
    double seconds;
    enum slowdown_cause cause;
};

struct figures {
    double duration_s, tokens, tokens_per_s, tokens_per_s_stddev;
    double energy_j, energy_error_j, power_w, j_per_token, net_j_per_token;
    double cost_per_million_tokens;
    double *rail_j; // one for each of the summary's rails
    double cpu_s, major_faults, read_bytes, rchar_bytes, read_bytes_per_token;
    double peak_rss_bytes, peak_rss_anon_bytes, peak_rss_file_bytes, rss_high_water_bytes;
    double peak_gpu_memory_bytes, peak_cached_delta_bytes;
    double peak_model_resident_bytes, model_resident_bytes;
    double peak_temperature_c;
    double gpu_s, dram_bytes_per_s;
    struct {
        ARRAY_OF(struct throttle);
    } throttles;
};

struct phase {
    const char *name; // no other phase has it, nor the total
    enum phase_role role;
    struct {
        ARRAY_OF(struct span); // their names are borrowed
    } spans;
    struct windows windows; // of the spans that have a place
    struct figures figures;
    bool is_unresolved; // its energy is withheld, because the sensors cannot tell it apart
};

// Phases that the sensors cannot tell apart. None of them has an energy of its own.
struct joint_phase {
    ARRAY_OF(const struct phase *);
    double duration_s, energy_j, energy_error_j;
};

enum model_reading { MODEL_UNKNOWN, MODEL_UNREAD, MODEL_FROM_CACHE, MODEL_BUFFERED, MODEL_DIRECT };

struct summary {
    const struct recording *recording; // must outlive the summary
    struct rails rails;
    struct recording derived; // power channels worked out from the energy counters
    struct timeline timeline;
    struct edges edges;
    struct pieces pieces;
    struct window window; // of `total`

    char *scope_label;   // "GPU only" for a partial scope, else NULL
    bool scope_did_work; // otherwise joules per token would mean nothing
    double idle_power_w;
    struct phase total;
    struct {
        ARRAY_OF(struct phase);
    } phases;
    struct {
        ARRAY_OF(struct joint_phase);
    } joints;
    struct strings new_names; // owns those of phases that were renamed afterwards
    enum model_reading model_reading;
    char *model_reading_text; // or NULL
    struct soak *soak;        // NULL for any other recording
    struct bench *bench;      // the same; a bench is no soak
    struct quality *quality;  // NULL unless a bench measured some
    struct warnings warnings;
};

struct redaction;

// Free the summary whatever this returns, and do not move it.
bool summary_make(const struct recording *recording, struct summary *summary, struct error *error);
// Redacts the recording and analyses it. `summary` is zeroed, or is its plain analysis, whose
// rails are then kept. Free the summary whatever this returns.
bool summary_make_redacted(struct redaction *redaction, struct recording *recording,
                           struct summary *summary, struct error *error);
void summary_free(struct summary *summary);
// NaN for a soak, whose exit code is not that of its worker or server.
double summary_command_exit_code(const struct summary *summary);
