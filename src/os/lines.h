// Reads a file line by line in constant memory. Lines end in LF or CRLF, or in CR if it has no LF.
#pragma once

#include "base/text.h"

struct line_reader {
    char *line;    // without its end or the file's byte order mark; the caller may edit it
    size_t number; // from 1
    bool is_torn;  // the file ended before this line did
    int status;    // negative after a failed open or read, or a line over 16 MiB
    bool has_nul;  // which cuts the line short; UTF-16 is full of them

    int fd;
    struct text buffer;
    size_t next;
    char line_end;
};

void lines_open(struct line_reader *reader, const char *path);
bool lines_next(struct line_reader *reader);
void lines_close(struct line_reader *reader);
