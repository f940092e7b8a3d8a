// What Linux and macOS have in common as machines.
#include <fcntl.h>
#include <unistd.h>

#include "os/system.h"

const char OS_SEPARATORS[] = "/";
const char OS_NVML_LIBRARY[] = "libnvidia-ml.so.1";
const char OS_NVML_ADVICE[] = "get nvidia-smi to work, starting with: sudo modprobe nvidia";
const char OS_CURL_ADVICE[] = "Debian's package libcurl4";
const char OS_PATH_ADVICE[] = "sudo has a PATH of its own; the full path always works";

enum { SPARE = 16 };

// The lowest free number is always given out, so all from the first spare one up are free if it is.
bool os_has_spare_descriptors(struct error *error) {
    long limit = sysconf(_SC_OPEN_MAX);
    return limit < 0 || (limit > SPARE && fcntl((int)(limit - SPARE), F_GETFD) < 0) ||
           FAIL(error, "too many open files: the limit is %ld; raise it with `ulimit -n`", limit);
}

int os_cpu_count(void) {
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}
