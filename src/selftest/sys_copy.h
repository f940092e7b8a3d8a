// A copy of the part of /sys that the sources use. It is taken by watching them at work, so a new
// source needs no entry here.
#pragma once

#include "base/json.h"

struct sys_entry {
    char *path;   // below /sys, with no link in it
    char *target; // of a link, in the same form
    bool is_folder;
    struct text content;
};

struct sys_copy {
    char *root, *real_root; // of /sys: as the sources spell it, and without links
    struct {
        ARRAY_OF(struct sys_entry);
    } entries;               // a folder comes before what is in it
    json_t *known;           // each entry's index, by its path
    struct strings left_out; // the paths, from /sys on, that might have named a device or a person
};

// Copies whatever this thread looks at between the two calls, with the rights that it has then.
void sys_copy_start(struct sys_copy *copy, const char *sysroot);
void sys_copy_stop(void);
// Makes FOLDER/sys. Returns 0 or a libuv code. The second removes it again.
int sys_copy_write(const struct sys_copy *copy, const char *folder);
void sys_copy_remove(const struct sys_copy *copy, const char *folder);
void sys_copy_free(struct sys_copy *copy);
