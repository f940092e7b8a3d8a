// Finds the processes that serve an address, through any proxy and into any container. It only
// reads what the kernel lists, and connects to nothing.
#pragma once

#include "subject/listeners.h"

enum server_outcome {
    SERVER_NOT_LISTENING, // or not where we can see it
    SERVER_HIDDEN,        // another user's
    SERVER_FORWARDED,     // to where we cannot see
    SERVER_REMOTE,
    SERVER_FOUND,
};

struct server {
    enum server_outcome outcome;
    struct pids pids;    // if found; their descendants belong to it too
    bool is_engine;      // known by name, so it will not turn out to be a proxy
    double rss_bytes;    // roughly
    const char *through; // the known forwarder that led there, or NULL
};

struct seen_proxy {
    int pid;
    double rss_bytes;
};

// What lasts from one scan to the next. A proxy shows itself only while it carries a request.
struct server_search {
    struct os_addresses addresses;
    struct {
        ARRAY_OF(struct seen_proxy);
    } proxies;
};

// The caller frees its pids.
struct server server_search_scan(struct server_search *search, const struct machine_view *view);
// Whether the process has been seen to pass requests on.
bool server_search_saw_proxy(const struct server_search *search, int pid);
void server_search_free(struct server_search *search);
