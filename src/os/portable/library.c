#include "os/library.h"

#include <string.h>
#include <uv.h>

bool os_library_load(const char *path, const struct os_symbol *symbols, size_t count,
                     void *functions, struct error *error) {
    uv_lib_t library;
    bool ok = uv_dlopen(path, &library) == 0;
    for (size_t i = 0; ok && i < count; i++) {
        void *address = NULL;
        ok = uv_dlsym(&library, symbols[i].name, &address) == 0;
        memcpy((char *)functions + symbols[i].offset, &address, sizeof address);
    }
    if (!ok)
        error_set(error, "%s", uv_dlerror(&library));

    library.handle = NULL; // so that this frees only libuv's last message
    uv_dlclose(&library);
    return ok;
}
