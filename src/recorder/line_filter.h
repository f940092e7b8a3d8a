// Splits a stream into lines and takes hidden ones out, holding back no byte longer than it must:
// a prompt without a newline passes at once.
#pragma once

#include "base/text.h"

enum { LINE_LIMIT_BYTES = 1 << 18 }; // the rest of a longer line is shown but not looked at

struct line_filter {
    const struct strings *hidden_prefixes;
    // Gets each line without its ending, which is LF, CR or both, and says whether to hide it.
    // Only a line that starts with a hidden prefix can be.
    bool (*on_line)(void *context, const struct text *line);
    void *context;

    struct text shown; // what to pass on; the caller empties it
    struct text line;
    bool is_passing;  // the current line cannot be hidden any more
    bool swallows_lf; // a hidden line ended with CR
};

void filter_feed(struct line_filter *filter, const char *bytes, size_t length);
// Shows whole lines without looking at them. The filter must be between lines.
void filter_skip(struct line_filter *filter, const char *bytes, size_t length);
bool filter_is_holding(const struct line_filter *filter);
// Shows what is held, for when the rest of its line does not come.
void filter_release(struct line_filter *filter);
// Ends a last line that has no ending.
void filter_finish(struct line_filter *filter);
void filter_free(struct line_filter *filter);
