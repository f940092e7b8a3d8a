// An alarm that many threads wait for, and that wakes one of them. Any thread may set it.
#pragma once

#include <stdint.h>

#include "base/error.h"

struct os_alarm;

struct os_alarm *os_alarm_create(struct error *error);
// Replaces the time that was set before. On Linux this wakes no thread.
void os_alarm_set(struct os_alarm *alarm, int64_t delay_ns);
// Wakes a thread now. The one that wakes must set the alarm again.
void os_alarm_ring(struct os_alarm *alarm);
// Returns at once if it rang while no thread waited. It may also return for no reason.
void os_alarm_wait(struct os_alarm *alarm);
void os_alarm_free(struct os_alarm *alarm);
