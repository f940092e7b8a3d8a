#include "recorder/line_queue.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/alloc.h"
#include "os/clock.h"
#include "recording/format.h"

struct piece {
    struct piece *next;
    int64_t t_ns;
    bool is_late, is_overflow;
    size_t length;
    char bytes[];
};

struct line_queue {
    line_queue_work *work;
    void *context;
    uv_thread_t thread;

    uv_mutex_t lock;
    uv_cond_t changed;
    struct piece *first, **end;
    size_t waiting_bytes;
    bool is_closed;
};

// NULL once the queue is closed and empty.
static struct piece *take_piece(struct line_queue *queue) {
    uv_mutex_lock(&queue->lock);
    while (!queue->first && !queue->is_closed)
        uv_cond_wait(&queue->changed, &queue->lock);

    struct piece *piece = queue->first;
    if (piece) {
        queue->first = piece->next;
        queue->waiting_bytes -= sizeof *piece + piece->length;
    }
    if (!queue->first)
        queue->end = &queue->first;
    uv_mutex_unlock(&queue->lock);
    return piece;
}

static void run_queue(void *argument) {
    struct line_queue *queue = argument;
    os_thread_wake_promptly();
    for (struct piece *piece; (piece = take_piece(queue)); free(piece))
        queue->work(queue->context, piece->t_ns, piece->is_late,
                    piece->is_overflow ? NULL : piece->bytes, piece->length);
}

static void release(struct line_queue *queue) {
    uv_cond_destroy(&queue->changed);
    uv_mutex_destroy(&queue->lock);
    free(queue);
}

struct line_queue *line_queue_start(line_queue_work *work, void *context) {
    struct line_queue *queue = alloc_bytes(sizeof *queue);
    *queue = (struct line_queue){.work = work, .context = context, .end = &queue->first};
    uv_mutex_init(&queue->lock);
    uv_cond_init(&queue->changed);
    if (uv_thread_create(&queue->thread, run_queue, queue) == 0)
        return queue;
    release(queue);
    return NULL;
}

void line_queue_add(struct line_queue *queue, int64_t t_ns, bool is_late, const char *bytes,
                    size_t length) {
    struct piece *piece = alloc_bytes(sizeof *piece + length);
    *piece = (struct piece){.t_ns = t_ns, .is_late = is_late, .length = length};
    memcpy(piece->bytes, bytes, length);

    uv_mutex_lock(&queue->lock);
    if (queue->is_closed) {
        free(piece);
    } else {
        queue->waiting_bytes += sizeof *piece + length;
        queue->is_closed = piece->is_overflow = queue->waiting_bytes > MOST_UNMATCHED_MIB << 20;
        *queue->end = piece;
        queue->end = &piece->next;
        uv_cond_signal(&queue->changed);
    }
    uv_mutex_unlock(&queue->lock);
}

void line_queue_finish(struct line_queue *queue) {
    uv_mutex_lock(&queue->lock);
    queue->is_closed = true;
    uv_cond_signal(&queue->changed);
    uv_mutex_unlock(&queue->lock);

    uv_thread_join(&queue->thread);
    release(queue);
}
