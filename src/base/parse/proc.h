// Lines of Linux's /proc that are more than a key and a number.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Field numbers of /proc/PID/stat, from proc(5).
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS,
    STAT_MAJOR_FAULTS = 12,
    STAT_CHILD_MAJOR_FAULTS,
    STAT_USER,
    STAT_SYSTEM,
    STAT_CHILD_USER,
    STAT_CHILD_SYSTEM,
    STAT_STARTED = 22,
    STAT_RESIDENT = 24,
    STAT_IGNORED_SIGNALS = 33,
    STAT_FIELDS
};

struct proc_stat {
    char name[16], state;
    double fields[STAT_FIELDS];
};

bool proc_parse_stat(const char *text, struct proc_stat *stat);

// Of net/tcp or net/tcp6. An IPv4 address is given in its IPv6 form.
struct proc_socket {
    uint8_t local[16], peer[16];
    int local_port, peer_port, state, user;
    uint64_t inode;
};

bool proc_parse_socket(const char *line, struct proc_socket *socket);

// Of maps.
struct proc_mapping {
    uint64_t start, end, offset, device, inode;
    const char *path; // within the line
};

bool proc_parse_mapping(const char *line, struct proc_mapping *mapping);

// Finds the container's id in the text of PID/cgroup: 64 hexadecimal digits, for every runtime.
bool proc_parse_container(const char *text, char id[65]);

// Text with one "key value" pair a line, as in /proc/meminfo.

// What follows `key` on the line that starts with it, or NULL.
const char *field_text(const char *text, const char *key);
// The integer there, or NaN.
double field_number(const char *text, const char *key);
