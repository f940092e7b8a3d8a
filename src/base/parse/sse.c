// Cuts a stream into lines, and gathers their fields into events.
#include "base/parse/sse.h"

#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"

static void take_field(struct sse_parser *parser, char *line, size_t length) {
    char *colon = memchr(line, ':', length);
    const char *value = !colon ? line + length : colon + 1 + (colon[1] == ' ');
    if (colon)
        *colon = '\0';
    if (string_equal(line, "event"))
        parser->is_error = string_equal(value, "error");

    parser->is_error |= string_equal(line, "error");
    if (!string_equal(line, "data") && !string_equal(line, "error"))
        return;

    text_add(&parser->data, parser->has_data ? "\n" : "");
    text_add_bytes(&parser->data, value, (size_t)(line + length - value));
    parser->has_data = true;
}

static void end_line(struct sse_parser *parser) {
    struct text *line = &parser->line;
    size_t skipped = parser->has_begun ? 0 : (size_t)(unicode_skip_bom(line->data) - line->data);
    parser->has_begun = true;
    if (line->length > skipped) {
        take_field(parser, line->data + skipped, line->length - skipped);
    } else {
        if (parser->has_data)
            parser->on_event(parser->context, &parser->data, parser->is_error);
        text_clear(&parser->data);
        parser->has_data = parser->is_error = false;
    }
    text_clear(line);
}

static const char *find_or_end(const char *start, const char *end, char byte) {
    const char *found = memchr(start, byte, (size_t)(end - start));
    return found ? found : end;
}

void sse_feed(struct sse_parser *parser, const char *bytes, size_t length) {
    for (const char *at = bytes, *end = bytes + length; at < end;) {
        const char *stop = find_or_end(at, find_or_end(at, end, '\n'), '\r');
        text_add_bytes(&parser->line, at, (size_t)(stop - at));
        bool completes_crlf = parser->follows_cr && *at == '\n';
        parser->follows_cr = stop < end && *stop == '\r';
        if (stop < end && !completes_crlf)
            end_line(parser);
        at = stop + (stop < end);
    }
}

size_t sse_pending_bytes(const struct sse_parser *parser) {
    return parser->line.length + parser->data.length;
}

void sse_free(struct sse_parser *parser) {
    free(parser->line.data);
    free(parser->data.data);
}
