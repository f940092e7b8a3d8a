#include "os/system.h"

const char OS_SEPARATORS[] = "/\\";
const char OS_NVML_LIBRARY[] = "nvml.dll";
const char OS_NVML_ADVICE[] = "get nvidia-smi to work, by installing NVIDIA's driver again";
const char OS_CURL_ADVICE[] = "as libcurl-4.dll, beside infermeter.exe or in PATH";
const char OS_PATH_ADVICE[] = "write .\\ before a program in this folder, and cmd /c before one of "
                              "the shell's own commands";
