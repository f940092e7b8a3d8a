// What a running watch knows at this moment, for the terminal's view and the listener, and what the
// relay tells it. Any thread may call these, and none waits for a sensor, a server or the disk.
#pragma once

#include "analysis/watch/days.h"

struct live;

enum watch_state { WATCH_UNKNOWN, WATCH_UNLOADED, WATCH_IDLE, WATCH_BUSY };

struct live_rail {
    char *name;
    double power_w, limit_w;
    double energy_j; // since this process began
};

// What is unknown is NaN or NULL.
struct live_snapshot {
    enum watch_state state;
    const char *server;    // "llama-server", "ollama" and so on
    struct strings models; // those that are loaded, as the server names them: they may be private
    double requests;       // that it is working on
    double power_w, tokens_per_s, j_per_token; // over the last few seconds
    double gauges[TALLY_GAUGES];
    struct strings limits; // what holds a clock down, as in "gpu0: power cap"
    struct {
        ARRAY_OF(struct live_rail); // those that are summed
    } rails;
    bool is_saving; // false while the recording cannot be written

    // `since_start` begins with this process and never falls, so it suits Prometheus's counters.
    struct watch_figures since_start, today;
};

struct live_snapshot live_snapshot(struct live *live);
void live_snapshot_free(struct live_snapshot *snapshot);
// The days and the charts' points, as `report` would give them now. The caller frees it.
struct watch_summary live_summary(struct live *live);

// A reply's own counts, or NaN. Tokens are taken from here only if the server counts none itself.
struct live_request {
    double output_tokens, prompt_tokens;
    bool has_failed; // it was refused, so it made no tokens
};

// For each relayed request that asks a model for work. The server is busy between the two calls.
void live_begin_request(struct live *live);
void live_end_request(struct live *live, const struct live_request *request);

// Ollama passes the requests for some models on to its cloud or another host. Their tokens take
// none of this machine's energy. Those are its cloud's tags, and the names that were last listed.
bool live_is_remote_model(struct live *live, const char *model);
// Takes over the names.
void live_list_remote_models(struct live *live, struct strings names);

// The rest is for the watch's own thread.

struct tick;

// Takes over the history, which this thread may still read, but changes only through these calls.
struct live *live_create(struct history *history, bool has_relay);
const struct history *live_history(const struct live *live);
// Takes over `run`.
void live_describe(struct live *live, json_t *run);
// Completes the tick with what the relay saw, and adds it to the history. Of `now`, it takes over
// the server, the models, the limits, the rails and `is_saving`.
void live_add(struct live *live, struct tick *tick, const struct live_snapshot *now);
void live_free(struct live *live);
