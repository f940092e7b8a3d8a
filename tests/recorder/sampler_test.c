// The sampler over probes that hang when told to. No test depends on how fast the machine is.
#include <stdatomic.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"
#include "recorder/sampler.h"
#include "support/unit.h"

enum { PROBES = 6, ROWS = 20 };

static struct fake {
    atomic_bool must_hang;
    atomic_int rows;
} fakes[PROBES];

static bool read_fake(struct probe *probe, double *values) {
    struct fake *fake = probe->state;
    while (fake->must_hang)
        uv_sleep(1);
    values[0] = 1;
    return true;
}

static void count_row(void *context, size_t index, int64_t t_ns, const double *values) {
    (void)context, (void)t_ns, (void)values;
    fakes[index].rows++;
}

static struct sampler *start(int64_t interval_ns) {
    static struct channel channel = {"fake.power_w"};
    static struct probe probes[PROBES], *list[PROBES];
    static const struct discovery discovery = {.probes = {list, PROBES}};
    for (size_t i = 0; i < PROBES; i++) {
        fakes[i].rows = 0;
        probes[i] = (struct probe){"fake", .reads_at_edges = true, .state = &fakes[i],
                                   .read = read_fake, .channels = {&channel, 1}};
        list[i] = &probes[i];
    }

    const struct sampler_plan plan = {&discovery, os_now_ns(), interval_ns, count_row};
    return sampler_start(&plan, &(struct error){""});
}

// `edges_of` is asked for an edge again and again, unless it is NULL.
static void await_rows(struct fake *fake, struct sampler *edges_of) {
    int64_t deadline_ns = os_now_ns() + 30 * SECOND;
    for (int wanted = fake->rows + ROWS; fake->rows < wanted; uv_sleep(1)) {
        assert_true(os_now_ns() < deadline_ns);
        if (edges_of)
            sampler_edge(edges_of);
    }
}

// Each has long been quick when it hangs, so others are queued behind it.
static void hang_one_after_another(struct sampler *sampler, struct sampler *edges_of) {
    for (size_t hung = 0; hung < PROBES; hung++) {
        for (size_t i = hung; i < PROBES; i++)
            await_rows(&fakes[i], edges_of);
        fakes[hung].must_hang = true;
    }

    for (size_t i = 0; i < PROBES; i++) {
        fakes[i].must_hang = false;
        await_rows(&fakes[i], edges_of);
    }
    sampler_stop(sampler);
}

TEST(a_quick_probe_that_hangs_stops_no_other_from_ticking) {
    hang_one_after_another(start(MS), NULL);
}

TEST(a_quick_probe_that_hangs_keeps_no_other_from_an_edge) {
    struct sampler *sampler = start(3600 * SECOND);
    hang_one_after_another(sampler, sampler);
}

int run_sampler_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quick_probe_that_hangs_stops_no_other_from_ticking),
        cmocka_unit_test(a_quick_probe_that_hangs_keeps_no_other_from_an_edge)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
