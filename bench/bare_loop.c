// The least that sampling can cost: it wakes on time, reads six files of /proc, and keeps nothing.
//
// usage: bare-loop HZ [MORE_FILES...]
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { FILES = 6, MOST_FILES = 64, NS_PER_S = 1000000000 };

int main(int argc, char **argv) {
    static const char *const paths[FILES] = {"/proc/self/stat", "/proc/self/status",
                                             "/proc/self/io",   "/proc/meminfo",
                                             "/proc/stat",      "/proc/loadavg"};
    long hz = argc >= 2 ? strtol(argv[1], NULL, 10) : 0;
    int fds[MOST_FILES], count = 0;
    for (; count < FILES + argc - 2 && count < MOST_FILES; count++)
        fds[count] = open(count < FILES ? paths[count] : argv[count - FILES + 2], O_RDONLY);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (hz <= 0 || write(STDOUT_FILENO, "started\n", 8) < 0)
        return 2;
    for (int64_t due_ns = (int64_t)now.tv_sec * NS_PER_S + now.tv_nsec;; due_ns += NS_PER_S / hz) {
        struct timespec due = {(time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S)};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        char text[16384];
        for (int i = 0; i < count; i++)
            if (pread(fds[i], text, sizeof text, 0) < 0)
                return 1;
    }
}
