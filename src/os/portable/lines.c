#include "os/lines.h"

#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "os/file.h"

enum { CHUNK_BYTES = 1 << 16, LONGEST_LINE_BYTES = 1 << 24 };

void lines_open(struct line_reader *reader, const char *path) {
    *reader = (struct line_reader){.fd = os_open_stream(path), .line_end = '\n'};
    reader->status = reader->fd < 0 ? reader->fd : 0;
    text_clear(&reader->buffer);
}

static bool refill(struct line_reader *reader) {
    struct text *buffer = &reader->buffer;
    buffer->length -= reader->next;
    memmove(buffer->data, buffer->data + reader->next, buffer->length);
    reader->next = 0;

    size_t room = buffer->length > CHUNK_BYTES ? buffer->length : CHUNK_BYTES;
    buffer->data = alloc_reserve(buffer->data, buffer->length + room + 1, &buffer->capacity, 1);
    int count = buffer->length >= LONGEST_LINE_BYTES
                    ? OS_LINE_TOO_LONG
                    : os_read_at(reader->fd, buffer->data + buffer->length, room, -1);

    if (count <= 0) {
        reader->status = count;
        return false;
    }

    buffer->length += (size_t)count;
    return true;
}

bool lines_next(struct line_reader *reader) {
    struct text *buffer = &reader->buffer;
    char *end = NULL;
    while (reader->status == 0 &&
           !(end = memchr(buffer->data + reader->next, reader->line_end,
                          buffer->length - reader->next)) &&
           refill(reader)) {
    }

    if (reader->status < 0 || reader->next == buffer->length)
        return false;

    if (!end && reader->number == 0 && (end = memchr(buffer->data, '\r', buffer->length)))
        reader->line_end = '\r';
    reader->is_torn = !end;
    reader->line = buffer->data + reader->next;
    reader->next = end ? (size_t)(end + 1 - buffer->data) : buffer->length;

    if (!end)
        end = buffer->data + buffer->length;
    reader->has_nul = memchr(reader->line, '\0', (size_t)(end - reader->line));
    end[end > reader->line && end[-1] == '\r' ? -1 : 0] = '\0';
    if (++reader->number == 1)
        reader->line += unicode_skip_bom(reader->line) - reader->line;
    return true;
}

void lines_close(struct line_reader *reader) {
    os_close(reader->fd);
    free(reader->buffer.data);
}
