// A watch's run.json: what is known at each start, and what is learnt of the server later.
#pragma once

#include "watch/poller.h"
#include "watch/watch.h"

// These two read the run.json of the folder's last start, which may be NULL.
void description_earlier_rails(const json_t *earlier, struct strings *rails);
json_t *description_make(const struct watch_plan *plan, const struct discovery *discovery,
                         const struct strings *rails, const json_t *earlier);

// A changed copy of `run`, or NULL if the facts add nothing to it.
json_t *description_update(const json_t *run, const struct server_facts *facts);
