// What the listener serves. Neither shows anything private. `relayed` is NULL without a relay.
#pragma once

#include "watch/net/http_relay.h"

void metrics_write(const struct live_snapshot *now, const struct relay_counts *relayed,
                   struct text *out);
void live_page_write(const struct live_snapshot *now, const struct watch_summary *summary,
                     const struct relay_counts *relayed, struct text *out);

// The rails that are summed, as in "package-0 + gpu0". The caller frees it.
char *content_scope(const struct live_snapshot *now);
