// One thread keeps the time, and the others queue behind it.
#include "os/alarm.h"

#include <stdlib.h>
#include <uv.h>

#include "base/alloc.h"
#include "base/units.h"
#include "os/clock.h"

struct os_alarm {
    uv_mutex_t queue, lock;
    uv_cond_t changed;
    int64_t due_ns;
    bool has_rung;
};

struct os_alarm *os_alarm_create(struct error *error) {
    (void)error;
    struct os_alarm *alarm = alloc_bytes(sizeof *alarm);
    *alarm = (struct os_alarm){.due_ns = INT64_MAX};
    uv_mutex_init(&alarm->queue);
    uv_mutex_init(&alarm->lock);
    uv_cond_init(&alarm->changed);
    return alarm;
}

void os_alarm_set(struct os_alarm *alarm, int64_t delay_ns) {
    int64_t due_ns = os_now_ns() + delay_ns;
    uv_mutex_lock(&alarm->lock);
    if (due_ns < alarm->due_ns)
        uv_cond_signal(&alarm->changed);
    alarm->due_ns = due_ns;
    uv_mutex_unlock(&alarm->lock);
}

void os_alarm_ring(struct os_alarm *alarm) {
    uv_mutex_lock(&alarm->lock);
    alarm->has_rung = true;
    uv_cond_signal(&alarm->changed);
    uv_mutex_unlock(&alarm->lock);
}

void os_alarm_wait(struct os_alarm *alarm) {
    uv_mutex_lock(&alarm->queue);
    uv_mutex_lock(&alarm->lock);
    for (int64_t left_ns; !alarm->has_rung && (left_ns = alarm->due_ns - os_now_ns()) > 0;)
        uv_cond_timedwait(&alarm->changed, &alarm->lock, (uint64_t)min_ns(left_ns, 3600 * SECOND));

    alarm->has_rung = false;
    alarm->due_ns = INT64_MAX;
    uv_mutex_unlock(&alarm->lock);
    uv_mutex_unlock(&alarm->queue);
}

void os_alarm_free(struct os_alarm *alarm) {
    uv_cond_destroy(&alarm->changed);
    uv_mutex_destroy(&alarm->lock);
    uv_mutex_destroy(&alarm->queue);
    free(alarm);
}
