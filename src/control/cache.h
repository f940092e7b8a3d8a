// Puts model files into the page cache or takes them out, and measures whether that worked.
#pragma once

#include "base/json.h"

enum cache_action { CACHE_LOOK, CACHE_EVICT, CACHE_WARM };

struct cached_file {
    const char *path;
    double size_bytes;
    double before_bytes, resident_bytes; // NaN where hidden
    const char *why_hidden, *fix;
    json_t *header;  // what its GGUF header says
    bool fell_short; // measured, and not as asked
};

struct cached_files {
    ARRAY_OF(struct cached_file);
    enum cache_action action;
    bool reads_headers; // set by the caller; it brings a little of each file into the cache
};

// All files are measured after all were handled, since warming one can push out another.
// The result borrows the paths.
bool cache_apply(const struct strings *paths, enum cache_action action, struct cached_files *files,
                 struct error *error);
// What was seen, the likely cause and what to try; NULL if all is well. The caller frees it.
char *cache_shortfall(const struct cached_file *file, enum cache_action action);
json_t *cache_to_json(const struct cached_files *files);
void cached_files_free(struct cached_files *files);
