// The functions of libcurl that we use. It is loaded only by a run that needs it.
#pragma once

#include <curl/curl.h>

#include "base/error.h"

// clang-format off
#define OS_CURL_FUNCTIONS(X) \
    X(easy_init) X(easy_setopt) X(easy_getinfo) X(easy_strerror) X(easy_cleanup) \
    X(slist_append) X(slist_free_all) X(multi_init) X(multi_setopt) X(multi_add_handle) \
    X(multi_assign) X(multi_socket_action) X(multi_perform) X(multi_wait) X(multi_info_read) \
    X(multi_remove_handle) X(multi_cleanup)
// clang-format on

struct os_curl {
#define OS_CURL_DECLARE(name) __typeof__(curl_##name) *(name);
    OS_CURL_FUNCTIONS(OS_CURL_DECLARE)
};

// `purpose` is what the error says needs it.
bool os_curl_load(struct os_curl *curl, const char *purpose, struct error *error);
