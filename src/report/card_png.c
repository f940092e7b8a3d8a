// Has librsvg draw the card as a PNG. The library is loaded only for this, and the few declarations
// are written from its manual and cairo's, so a build needs neither.
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "os/system.h"
#include "report/bench.h"
#include "report/report.h"

// Twice the card's size stays sharp on a phone.
enum { SCALE = 2, CAIRO_FORMAT_ARGB32 = 0 };

struct rectangle {
    double x, y, width, height;
};

typedef int png_writer(void *context, const unsigned char *bytes, unsigned length);

struct rsvg {
    void *(*rsvg_handle_new_from_data)(const char *svg, size_t length, void **error);
    int (*rsvg_handle_render_document)(void *handle, void *cairo, const struct rectangle *viewport,
                                       void **error);
    void (*g_object_unref)(void *object);
    void *(*cairo_image_surface_create)(int format, int width, int height);
    void *(*cairo_create)(void *surface);
    int (*cairo_surface_write_to_png_stream)(void *surface, png_writer *write, void *context);
    void (*cairo_destroy)(void *cairo);
    void (*cairo_surface_destroy)(void *surface);
};

// The libraries stay loaded, since GLib cannot be unloaded.
static bool find_function(const char *name, void *function) {
    void *address = NULL;
    for (const char *const *file = OS_RSVG_LIBRARIES; *file && !address; file++) {
        uv_lib_t library;
        if (uv_dlopen(*file, &library) == 0)
            uv_dlsym(&library, name, &address);

        library.handle = NULL; // so that this frees only libuv's last message
        uv_dlclose(&library);
    }

    memcpy(function, &address, sizeof address);
    return address;
}

static bool load_rsvg(struct rsvg *rsvg) {
#define FIND(name) find_function(#name, &rsvg->name)
    return FIND(rsvg_handle_new_from_data) && FIND(rsvg_handle_render_document) &&
           FIND(g_object_unref) && FIND(cairo_image_surface_create) && FIND(cairo_create) &&
           FIND(cairo_surface_write_to_png_stream) && FIND(cairo_destroy) &&
           FIND(cairo_surface_destroy);
}

static int add_bytes(void *out, const unsigned char *bytes, unsigned length) {
    text_add_bytes(out, (const char *)bytes, length);
    return 0;
}

static void write_png(const struct summary *summary, struct style style, struct text *out) {
    (void)style;
    struct rsvg rsvg;
    if (!load_rsvg(&rsvg))
        return;

    struct text svg = {0};
    int width_px = SCALE * CARD_WIDTH_PX, height_px = SCALE * card_write(summary, &svg);
    void *handle = rsvg.rsvg_handle_new_from_data(svg.data, svg.length, NULL);
    free(svg.data);
    if (!handle)
        return;

    void *surface = rsvg.cairo_image_surface_create(CAIRO_FORMAT_ARGB32, width_px, height_px);
    void *cairo = rsvg.cairo_create(surface);
    const struct rectangle viewport = {0, 0, width_px, height_px};
    if (!rsvg.rsvg_handle_render_document(handle, cairo, &viewport, NULL) ||
        rsvg.cairo_surface_write_to_png_stream(surface, add_bytes, out) != 0)
        text_clear(out);

    rsvg.cairo_destroy(cairo);
    rsvg.cairo_surface_destroy(surface);
    rsvg.g_object_unref(handle);
}

static const char *refusal(const struct summary *summary) {
    struct rsvg rsvg;
    if (bench_has_result(summary) && !load_rsvg(&rsvg))
        return OS_RSVG_ADVICE;
    return card_refusal(summary);
}

const struct report_format format_png = {"png", write_png, refusal, .is_for_posting = true,
                                         .is_binary = true};
