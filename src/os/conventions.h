// Names and advice that differ between systems.
#pragma once

// What may part the names in a path.
extern const char OS_SEPARATORS[];
extern const char OS_NVML_LIBRARY[], OS_NVML_ADVICE[];
// Where libcurl comes from, and why a program may not be found in PATH.
extern const char OS_CURL_ADVICE[], OS_PATH_ADVICE[];
