#include "os/system.h"

const char OS_SEPARATORS[] = "/";
const char OS_NVML_LIBRARY[] = "libnvidia-ml.so.1";
const char OS_NVML_ADVICE[] = "get nvidia-smi to work, starting with: sudo modprobe nvidia";
const char OS_CURL_ADVICE[] = "Debian's package libcurl4";
const char OS_PATH_ADVICE[] = "sudo has a PATH of its own; the full path always works";
