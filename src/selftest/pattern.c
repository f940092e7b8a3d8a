#include "selftest/pattern.h"

#include <stdlib.h>
#include <uv.h>

#include "analysis/energy/self_test.h"
#include "os/system.h"

// When each turn ends, in hundredths of the whole. The first is a rest. They are uneven, so that no
// step keeps time with them and no lag looks like another. The long ones are for slow sensors.
static const double TURN_ENDS[] = {11.3, 14.9, 19.6, 25.7, 32.4, 58.3, 83.1, 88.7, 100};

// A step that is shorter than the interval shows only in readings that are closer together still.
static const int64_t BURST_NS = 500 * MS, BURST_GAP_NS = 250 * US;

struct schedule {
    struct driver *driver;
    int64_t start_ns, duration_ns;
};

static int64_t turn_start_ns(const struct schedule *schedule, size_t turn) {
    double share = turn ? TURN_ENDS[turn - 1] / 100 : 0;
    return schedule->start_ns + (int64_t)(share * (double)schedule->duration_ns);
}

static bool is_before(struct driver *driver, int64_t t_ns) {
    return driver_now_ns(driver) < t_ns && !driver_stop_reason(driver);
}

static void sleep_until(struct driver *driver, int64_t t_ns) {
    while (is_before(driver, t_ns))
        uv_sleep((unsigned)max_ns(0, min_ns((t_ns - driver_now_ns(driver)) / MS, 200)));
}

// Several independent sums keep a core's arithmetic units busy, and so draw real power.
static void work_until(struct driver *driver, int64_t t_ns) {
    enum { LANES = 16, ROUNDS = 500 };
    volatile float result = 1;
    while (is_before(driver, t_ns)) {
        float sums[LANES] = {result};
        for (int round = 0; round < ROUNDS; round++)
            for (int lane = 0; lane < LANES; lane++)
                sums[lane] = sums[lane] * 0.99F + (float)(round ^ lane);
        for (int lane = 0; lane < LANES; lane++)
            result = sums[lane];
    }
}

// Each thread keeps the time itself, so that hundreds of them start and stop together.
static void run_loads(void *argument) {
    const struct schedule *schedule = argument;
    for (size_t turn = 1; turn < COUNT_OF(TURN_ENDS); turn += 2) {
        sleep_until(schedule->driver, turn_start_ns(schedule, turn));
        work_until(schedule->driver, turn_start_ns(schedule, turn + 1));
    }
}

static void read_in_a_burst(struct driver *driver, int64_t until_ns) {
    while (is_before(driver, until_ns)) {
        driver_edge(driver);
        work_until(driver, driver_now_ns(driver) + BURST_GAP_NS);
    }
}

static void mark_turns(const struct schedule *schedule) {
    struct driver *driver = schedule->driver;
    for (size_t turn = 0; turn < COUNT_OF(TURN_ENDS) && !driver_stop_reason(driver); turn++) {
        int64_t from_ns = turn_start_ns(schedule, turn);
        driver_edge(driver);
        driver_add_event(driver, from_ns, "mark", turn_mark(turn % 2 ? TURN_LOAD : TURN_REST));
        sleep_until(driver, turn_start_ns(schedule, turn + 1));
    }
}

int pattern_drive(struct driver *driver, int64_t duration_ns) {
    read_in_a_burst(driver, driver_now_ns(driver) + min_ns(BURST_NS, duration_ns / 10));

    struct schedule schedule = {driver, driver_now_ns(driver), duration_ns};
    size_t count = 0, cpus = (size_t)os_cpu_count();
    uv_thread_t *threads = alloc_zeroed(cpus, sizeof *threads);
    while (count < cpus && uv_thread_create(&threads[count], run_loads, &schedule) == 0)
        count++;

    mark_turns(&schedule);
    driver_finish(driver);
    for (size_t i = 0; i < count; i++)
        uv_thread_join(&threads[i]);
    free(threads);
    return driver_stop_reason(driver) != NULL;
}
