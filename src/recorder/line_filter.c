#include "recorder/line_filter.h"

#include <stdlib.h>
#include <string.h>

static bool may_be_hidden(const struct line_filter *filter) {
    for (size_t i = 0; i < filter->hidden_prefixes->count; i++) {
        const char *prefix = filter->hidden_prefixes->items[i];
        size_t length = strlen(prefix) < filter->line.length ? strlen(prefix) : filter->line.length;
        if (memcmp(filter->line.data, prefix, length) == 0)
            return true;
    }
    return false;
}

bool filter_is_holding(const struct line_filter *filter) {
    return !filter->is_passing && filter->line.length > 0;
}

void filter_release(struct line_filter *filter) {
    if (!filter_is_holding(filter))
        return;
    text_add_bytes(&filter->shown, filter->line.data, filter->line.length);
    filter->is_passing = true;
}

static void add_to_line(struct line_filter *filter, const char *bytes, size_t length) {
    size_t room = LINE_LIMIT_BYTES - filter->line.length, kept = length < room ? length : room;
    size_t shown_from = 0;
    text_add_bytes(&filter->line, bytes, kept);
    if (!filter->is_passing) {
        if (kept == length && may_be_hidden(filter))
            return;
        filter_release(filter);
        shown_from = kept;
    }
    text_add_bytes(&filter->shown, bytes + shown_from, length - shown_from);
}

static void end_line(struct line_filter *filter, const char *ending, size_t length) {
    bool is_hidden = filter->line.length > 0 && filter->on_line(filter->context, &filter->line) &&
                     !filter->is_passing;
    if (!is_hidden) {
        filter_release(filter);
        text_add_bytes(&filter->shown, ending, length);
    }
    filter->swallows_lf = is_hidden && *ending == '\r';
    filter->is_passing = false;
    text_clear(&filter->line);
}

static const char *find(const char *from, const char *end, char byte) {
    const char *found = memchr(from, byte, (size_t)(end - from));
    return found ? found : end;
}

void filter_feed(struct line_filter *filter, const char *bytes, size_t length) {
    const char *end = bytes + length, *lf = find(bytes, end, '\n');
    for (const char *at = bytes; at < end;) {
        bool is_swallowed = filter->swallows_lf && *at == '\n';
        filter->swallows_lf = false;
        if (is_swallowed) {
            at++;
            continue;
        }

        if (lf < at)
            lf = find(at, end, '\n');
        const char *ending = find(at, lf, '\r');
        add_to_line(filter, at, (size_t)(ending - at));
        if (ending == end)
            break;
        end_line(filter, ending, 1);
        at = ending + 1;
    }
}

void filter_skip(struct line_filter *filter, const char *bytes, size_t length) {
    text_add_bytes(&filter->shown, bytes, length);
}

void filter_finish(struct line_filter *filter) {
    end_line(filter, "", 0);
}

void filter_free(struct line_filter *filter) {
    free(filter->shown.data);
    free(filter->line.data);
}
