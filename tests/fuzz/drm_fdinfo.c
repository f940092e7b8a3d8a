#include "devices/drm_fdinfo.h"

#include <stdlib.h>

#include "base/text.h"
#include "fuzz.h"

void fuzz(const char *bytes, size_t size) {
    char *text = string_slice(bytes, size);
    struct drm_client client;
    if (drm_fdinfo_parse(text, &client))
        REQUIRE(client.busy_ticks >= 0 && !(client.resident_bytes < 0));
    free(text);
}
