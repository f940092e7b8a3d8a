// The subject: the processes whose CPU time, memory and reads we measure. They are the command's
// own tree, unless that only asks a server or a container to do the work.
#pragma once

#include "os/tree.h"
#include "recording/writer.h"

struct subject_plan {
    const struct strings *command, *environment;
    const char *url; // a soak's, or NULL
    int pid;         // the user's choice, or 0
    const char *sysroot;
    bool is_lasting; // a watch's: it follows the server through any number of restarts
};

struct subject;

// `own` is the tree of our command.
struct subject *subject_create(struct os_tree *own);
// Looks for it, just before the idle baseline. What the plan points to must last.
void subject_prepare(struct subject *subject, const struct subject_plan *plan);
// The measured time starts. From now on a thread keeps looking where that is needed, and a
// reading writes any change of subject as an event, unless `writer` is NULL.
void subject_start(struct subject *subject, struct writer *writer, int64_t origin_ns);

// For a lasting subject whose server answers: its process, found now if need be, or 0.
int subject_find_server(struct subject *subject);

// For one thread. False when there is nothing to read.
bool subject_read(struct subject *subject, struct os_tree_usage *usage);
// These three are for any thread. The first adds the members, and is false before the start.
// The last gives what run.json says of it.
bool subject_list(struct subject *subject, struct pids *pids);
bool subject_contains(struct subject *subject, int pid);
json_t *subject_to_json(struct subject *subject);
void subject_free(struct subject *subject);
