// sweep.json: a sweep's plan, and what became of each run that it started. While a long sweep
// runs, the latest changes are lines in a second file, so that a run costs the same however many
// came before it.
#pragma once

#include "base/json.h"

#define FILE_SWEEP "sweep.json"
#define FILE_SWEEP_CHANGES "sweep-changes.jsonl"

enum attempt_state {
    ATTEMPT_RUNNING, // or the sweep was killed meanwhile
    ATTEMPT_DONE,
    ATTEMPT_FAILED,
    ATTEMPT_REFUSED,     // it ended without a recording
    ATTEMPT_INTERRUPTED, // by a signal to the sweep
};

struct attempt {
    size_t arm, round;
    enum attempt_state state;
    char *folder; // within the sweep's
    double exit_code, wall_s;
    char *reason; // for a refusal, or NULL
};

static inline bool attempt_has_ended(const struct attempt *attempt) {
    return attempt->state != ATTEMPT_RUNNING && attempt->state != ATTEMPT_INTERRUPTED;
}

void attempt_free(struct attempt *attempt);

struct ledger {
    json_t *plan;    // lists, rounds, seed and command, with secrets masked
    json_t *arms;    // each one's values, as an object of texts
    char *directory; // where its commands run
    struct {
        ARRAY_OF(struct attempt);
    } attempts;
    double changes;  // made so far; they are numbered, so that none is applied twice
    size_t appended; // by us to the second file, which is open unless this is 0
    int changes_fd;
};

bool ledger_exists(const char *folder);
// Free the ledger whatever this returns.
bool ledger_read(const char *folder, struct ledger *ledger, struct error *error);
// Saves a new last attempt, or a change to the last one.
bool ledger_write(const char *folder, struct ledger *ledger, struct error *error);
// Saves everything in sweep.json, and removes the second file.
bool ledger_write_whole(const char *folder, struct ledger *ledger, struct error *error);
size_t ledger_count(const struct ledger *ledger, enum attempt_state state);
// How many runs have ended, and how many the plan holds.
size_t ledger_ended(const struct ledger *ledger);
size_t ledger_planned(const struct ledger *ledger);
void ledger_free(struct ledger *ledger);

// A placeholder is {NAME} in the plan's command. Other braces, and a shell's ${NAME}, are plain
// text. A name is a letter or underscore, followed by those, digits and dashes.
bool placeholder_is_name(const char *name);
// Adds the name of every placeholder, known or not.
void placeholders_list(const struct strings *command, struct strings *names);
// Adds the command with an arm's values put in. What is put in is not looked at again.
void placeholders_fill(const struct strings *command, const json_t *values, struct strings *filled);
// "threads=4 batch=512", or "" without lists. The caller frees it.
char *arm_name_of(json_t *values);
