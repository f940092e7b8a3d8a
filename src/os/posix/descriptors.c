#include "os/system.h"

#include <fcntl.h>
#include <unistd.h>

enum { SPARE = 16 };

// The lowest free number is always given out, so all from the first spare one up are free if it is.
bool os_has_spare_descriptors(struct error *error) {
    long limit = sysconf(_SC_OPEN_MAX);
    return limit < 0 || (limit > SPARE && fcntl((int)(limit - SPARE), F_GETFD) < 0) ||
           FAIL(error, "too many open files: the limit is %ld; raise it with `ulimit -n`", limit);
}
