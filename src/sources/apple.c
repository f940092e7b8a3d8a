#include "sources/apple.h"

// A symbol is also looked for in the libraries that this one depends on, such as CoreFoundation.
bool apple_load(struct discovery *discovery, const char *usual_path,
                const struct os_symbol *symbols, size_t count, void *functions) {
    const char *named = discovery->options.ioreport_path;
    if (!named && *discovery->options.sysroot)
        return false;

    struct error error;
    bool ok = os_library_load(named ? named : usual_path, symbols, count, functions, &error);
    if (!ok && named)
        error_set(&discovery->refusal, "--ioreport: %s", error.message);
    return ok;
}
