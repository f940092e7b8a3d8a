// Appends to a file through a buffer and a lock.
#include "recording/appender.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "os/file.h"
#include "recording/keys.h"

struct appender {
    uv_mutex_t lock;
    int fd;
    struct appender_state state;
    bool masks_keys;
    struct key_filter filter;
    size_t length;
    char buffer[8192];
};

struct appender *appender_create(int fd, bool masks_keys) {
    struct appender *appender = alloc_zeroed(1, sizeof *appender);
    uv_mutex_init(&appender->lock);
    appender->fd = fd;
    appender->masks_keys = masks_keys;
    return appender;
}

static void write_out(struct appender *appender, const char *bytes, size_t length) {
    if (appender->state.status == 0)
        appender->state.status = os_write_all(appender->fd, bytes, length);
}

static void empty_buffer(struct appender *appender) {
    write_out(appender, appender->buffer, appender->length);
    appender->length = 0;
}

static void add(struct appender *appender, const char *bytes, size_t length, bool is_last) {
    if (appender->masks_keys)
        bytes = key_filter_pass(&appender->filter, bytes, &length, is_last);
    if (length > sizeof appender->buffer - appender->length)
        empty_buffer(appender);

    if (length > sizeof appender->buffer) {
        write_out(appender, bytes, length);
    } else {
        memcpy(appender->buffer + appender->length, bytes, length);
        appender->length += length;
    }
    appender->state.bytes += length;
}

void appender_add(struct appender *appender, const char *bytes, size_t length) {
    uv_mutex_lock(&appender->lock);
    add(appender, bytes, length, false);
    appender->state.records++;
    uv_mutex_unlock(&appender->lock);
}

struct appender_state appender_flush(struct appender *appender, bool is_last) {
    uv_mutex_lock(&appender->lock);
    if (is_last)
        add(appender, "", 0, true);
    empty_buffer(appender);
    struct appender_state state = appender->state;
    uv_mutex_unlock(&appender->lock);
    return state;
}

void appender_free(struct appender *appender) {
    key_filter_free(&appender->filter);
    os_close(appender->fd);
    uv_mutex_destroy(&appender->lock);
    free(appender);
}
