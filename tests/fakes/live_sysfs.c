// Preloaded into infermeter, this brings a folder of plain files to life without root or FUSE.
// A file that starts with one of these is worked out on each read:
//
//   =energy SHARE START_UJ RANGE_UJ STEP_S   a counter of that share of the load, in microjoules
//   =power SHARE SCALE STEP_S                that share of the load, times SCALE
//   =cpu WATTS                               a counter of that for each CPU that the reader uses
//   =slow SECONDS VALUE                      answers late
//   =fail                                    EIO
//
// A file with lines "COMMAND: REPLY" answers the Raspberry Pi firmware's ioctl; "|" is a newline.
// With FAKE_NO_CACHESTAT set, the kernel also seems to lack cachestat.
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "load.h"

static ssize_t evaluate(char *text, size_t size) {
    char *at = text + strcspn(text, " \n");
    double a[4], value;
    for (size_t i = 0; i < 4; i++)
        a[i] = strtod(at, &at);
    if (strncmp(text, "=energy", 7) == 0) {
        value = fmod(a[1] + a[0] * load_at(last_step_s(a[3])).joules * 1e6, a[2]);
    } else if (strncmp(text, "=power", 6) == 0) {
        value = a[0] * a[1] * load_at(last_step_s(a[2])).watts;
    } else if (strncmp(text, "=cpu", 4) == 0) {
        value = a[0] * 1e6 * (double)clock() / CLOCKS_PER_SEC;
    } else if (strncmp(text, "=slow", 5) == 0) {
        sleep_s(a[0]);
        value = a[1];
    } else {
        errno = EIO;
        return -1;
    }
    return snprintf(text, size, "%.0f\n", floor(value));
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t pread64(int fd, void *buffer, size_t size, off64_t offset) {
    ssize_t (*real)(int, void *, size_t, off64_t);
    *(void **)&real = dlsym(RTLD_NEXT, "pread64");
    ssize_t count = real(fd, buffer, size, offset);
    char *text = buffer;
    if (count <= 0 || (size_t)count == size || offset != 0 || text[0] != '=')
        return count;
    text[count] = '\0';
    return evaluate(text, size);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
long syscall(long number, ...) {
    enum { CACHESTAT = 451 };
    long (*real)(long, ...), a[6];
    if (number == CACHESTAT && getenv("FAKE_NO_CACHESTAT")) {
        errno = ENOSYS;
        return -1;
    }
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < 6; i++)
        a[i] = va_arg(arguments, long);
    va_end(arguments);
    *(void **)&real = dlsym(RTLD_NEXT, "syscall");
    return real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static int answer_firmware(int fd, uint32_t *words) {
    enum { TAG = 2, CAPACITY, ERROR = 5, TEXT };
    char table[4096] = "\n", key[64], *text = (char *)&words[TEXT];
    if (words[TAG] != 0x00030080 || words[0] != 4 * (TEXT + 1) + words[CAPACITY] ||
        pread(fd, table + 1, sizeof table - 2, 0) < 0)
        return -1;
    snprintf(key, sizeof key, "\n%.50s: ", text);
    const char *reply = strstr(table, key);
    words[ERROR] = !reply;
    reply = reply ? reply + strlen(key) : "error=1 error_msg=\"Command not registered\"";
    snprintf(text, words[CAPACITY], "%.*s", (int)strcspn(reply, "\n"), reply);
    for (char *bar; (bar = strchr(text, '|'));)
        *bar = '\n';
    return 0;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int ioctl(int fd, unsigned long request, ...) {
    int (*real)(int, unsigned long, ...);
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    *(void **)&real = dlsym(RTLD_NEXT, "ioctl");
    return request == _IOWR(100, 0, char *) ? answer_firmware(fd, argument)
                                            : real(fd, request, argument);
}
