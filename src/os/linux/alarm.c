// Edge-triggered epoll wakes one thread for each event, and the one whose caches are warmest. It
// also spares reading the two descriptors.
#include "os/alarm.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <uv.h>

#include "base/alloc.h"
#include "base/units.h"
#include "os/file.h"

struct os_alarm {
    int epoll_fd, timer_fd, ring_fd;
};

static bool watch(int epoll_fd, int fd) {
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    return epoll_fd >= 0 && fd >= 0 && epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

struct os_alarm *os_alarm_create(struct error *error) {
    struct os_alarm *alarm = alloc_bytes(sizeof *alarm);
    *alarm =
        (struct os_alarm){epoll_create1(EPOLL_CLOEXEC),
                          timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), eventfd(0, EFD_CLOEXEC)};
    if (watch(alarm->epoll_fd, alarm->timer_fd) && watch(alarm->epoll_fd, alarm->ring_fd))
        return alarm;

    error_set(error, "cannot make a timer: %s", os_error_text(uv_translate_sys_error(errno)));
    os_alarm_free(alarm);
    return NULL;
}

void os_alarm_set(struct os_alarm *alarm, int64_t delay_ns) {
    delay_ns = max_ns(1, min_ns(delay_ns, INT32_MAX * SECOND)); // 0 would turn it off
    struct itimerspec time = {.it_value = {(time_t)(delay_ns / SECOND), (long)(delay_ns % SECOND)}};
    timerfd_settime(alarm->timer_fd, 0, &time, NULL);
}

void os_alarm_ring(struct os_alarm *alarm) {
    eventfd_write(alarm->ring_fd, 1);
}

void os_alarm_wait(struct os_alarm *alarm) {
    struct epoll_event events[2];
    epoll_wait(alarm->epoll_fd, events, COUNT_OF(events), -1);
}

void os_alarm_free(struct os_alarm *alarm) {
    os_close(alarm->epoll_fd);
    os_close(alarm->timer_fd);
    os_close(alarm->ring_fd);
    free(alarm);
}
