#include <sys/stat.h>

#include "os/file.h"

int os_make_private_folder(const char *path) {
    int status = os_make_folders(path);
    // FAT and some network shares have no permissions, which is no reason to refuse a run.
    if (status == 0)
        chmod(path, S_IRWXU);
    return status;
}
