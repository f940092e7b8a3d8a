// macOS's named values.
#pragma once

// NULL when there is none. The caller frees it.
char *os_sysctl_text(const char *name);
