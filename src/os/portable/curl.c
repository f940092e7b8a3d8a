#include "os/curl.h"

#include "base/alloc.h"
#include "os/library.h"
#include "os/system.h"

#define SYMBOL(name) {"curl_" #name, offsetof(struct os_curl, name)},

bool os_curl_load(struct os_curl *curl, const char *purpose, struct error *error) {
    static const struct os_symbol symbols[] = {OS_CURL_FUNCTIONS(SYMBOL)};
    return os_library_load(OS_CURL_LIBRARY, symbols, COUNT_OF(symbols), curl, error) ||
           FAIL(error, "%s needs libcurl (%s): %s", purpose, OS_CURL_ADVICE, error->message);
}
