// It changes no mode of the terminal and does not hide the cursor, so that even a kill leaves a
// terminal that works.
#include "watch/view.h"

#include <stdlib.h>
#include <uv.h>

#include "base/units.h"
#include "os/file.h"
#include "os/terminal.h"
#include "watch/screen.h"

#define SECOND_SCREEN "\033[?1049h"
#define FIRST_SCREEN "\033[?1049l"

struct view {
    struct live *live;
    const char *folder;
    uv_thread_t thread;
    bool has_screen;

    uv_mutex_t lock;
    uv_cond_t changed;
    bool is_shown, must_draw, is_drawing, must_stop;
};

// Each line goes to its own row, so a low terminal loses the last lines and does not scroll.
static void add_screen(struct view *view, struct text *out) {
    struct strings lines = {0};
    struct live_snapshot snapshot = live_snapshot(view->live);
    struct watch_summary summary = live_summary(view->live);
    struct style style = style_of(OS_STDERR);
    if (os_terminal_columns(OS_STDERR)) // which may be fewer than a report is laid out for
        style.columns = os_terminal_columns(OS_STDERR);
    screen_write(&snapshot, &summary, view->folder, style, &lines);

    for (size_t i = 0; i < lines.count; i++)
        text_addf(out, "\033[%zuH\033[K%s", i + 1, lines.items[i]);
    text_addf(out, "\033[%zuH\033[J", lines.count + 1);

    strings_free(&lines);
    live_snapshot_free(&snapshot);
    watch_summary_free(&summary);
}

static void draw(struct view *view, bool is_shown) {
    struct text out = {0};
    is_shown &= os_terminal_in_foreground(OS_STDERR);
    if (is_shown != view->has_screen)
        text_add(&out, is_shown ? SECOND_SCREEN : FIRST_SCREEN);
    if (is_shown)
        add_screen(view, &out);

    view->has_screen = is_shown;
    os_write_all(OS_STDERR, out.data, out.length);
    free(out.data);
}

static void run_view(void *argument) {
    struct view *view = argument;
    uv_mutex_lock(&view->lock);
    while (view->must_draw || !view->must_stop) {
        if (!view->must_draw) {
            uv_cond_wait(&view->changed, &view->lock);
            continue;
        }

        bool is_shown = view->is_shown;
        view->must_draw = false;
        view->is_drawing = true;
        uv_mutex_unlock(&view->lock);
        draw(view, is_shown);
        uv_mutex_lock(&view->lock);
        view->is_drawing = false;
        uv_cond_broadcast(&view->changed);
    }
    uv_mutex_unlock(&view->lock);
}

static void free_view(struct view *view) {
    uv_cond_destroy(&view->changed);
    uv_mutex_destroy(&view->lock);
    free(view);
}

struct view *view_start(struct live *live, const char *folder) {
    if (!os_is_terminal(OS_STDERR) || string_equal(getenv("TERM"), "dumb"))
        return NULL;

    struct view *view = alloc_bytes(sizeof *view);
    *view = (struct view){live, folder, .is_shown = true, .must_draw = true};
    uv_mutex_init(&view->lock);
    uv_cond_init(&view->changed);
    if (uv_thread_create(&view->thread, run_view, view) == 0)
        return view;

    free_view(view);
    return NULL;
}

void view_refresh(struct view *view) {
    if (!view)
        return;
    uv_mutex_lock(&view->lock);
    view->must_draw = true;
    uv_cond_broadcast(&view->changed);
    uv_mutex_unlock(&view->lock);
}

void view_show(struct view *view, bool is_shown) {
    if (!view)
        return;
    uv_mutex_lock(&view->lock);
    view->is_shown = is_shown;
    view->must_draw = true;
    uv_cond_broadcast(&view->changed);
    while (!is_shown && (view->must_draw || view->is_drawing) &&
           uv_cond_timedwait(&view->changed, &view->lock, SECOND) == 0) {
    }
    uv_mutex_unlock(&view->lock);
}

void view_stop(struct view *view) {
    if (!view)
        return;
    uv_mutex_lock(&view->lock);
    view->is_shown = false;
    view->must_draw = view->must_stop = true;
    uv_cond_broadcast(&view->changed);
    uv_mutex_unlock(&view->lock);

    uv_thread_join(&view->thread);
    free_view(view);
}
