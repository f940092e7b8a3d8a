// The power of Apple silicon's CPU, GPU, Neural Engine and memory, without root.
//
// The counters are usually live. But macOS 27 publishes some in batches, up to two seconds apart,
// and may freeze them. So a row is the mean power between two publications, and a counter that
// stands still gives no row at all.
#include <math.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"
#include "sources/ioreport_library.h"

static const int64_t SHORTEST_PERIOD_NS = 50 * MS, LONGEST_PERIOD_NS = 100 * MS;
static const int64_t LONGEST_BATCH_NS = 3 * SECOND, SHORTEST_FREEZE_NS = 500 * MS;
// A GPU that is this busy cannot be drawing nothing.
static const double BUSY_PCT = 10;

static const struct {
    const char *device, *quantity;
    enum component component;
    bool may_rest;
} COLUMNS[] = {
    [IOREPORT_CPU_J] = {"cpu", "power_w", COMPONENT_CPU},
    [IOREPORT_ANE_J] = {"ane", "power_w", COMPONENT_NPU, true},
    [IOREPORT_DRAM_J] = {"dram", "power_w", COMPONENT_DRAM},
    [IOREPORT_GPU_J] = {"gpu", "power_w", COMPONENT_GPU, true},
    [IOREPORT_GPU_BUSY_TICKS] = {"gpu", "load_pct", COMPONENT_GPU},
};

// Counters that one driver publishes together. The first shows when it has.
struct feed {
    struct ioreport *report;
    enum ioreport_quantity quantities[IOREPORT_QUANTITIES];
    int64_t period_ns;

    struct ioreport_sample row, seen; // at the last row, and at the last look
    int64_t row_ns, seen_ns;
    int64_t span_ns;  // of the last row
    int64_t still_ns; // for how long since then it was seen not to move
    bool may_trail;   // a batch can be followed by a small one, some milliseconds later
};

// Since the last row.
static double mean_of(const struct feed *feed, enum ioreport_quantity quantity, int64_t span_ns) {
    const double *from = feed->row.totals, *to = feed->seen.totals;
    double gain = to[quantity] - from[quantity];
    if (gain < 0) // the counter was reset
        return NAN;
    if (quantity != IOREPORT_GPU_BUSY_TICKS)
        return gain / seconds_of(span_ns);

    double ticks = to[IOREPORT_GPU_ALL_TICKS] - from[IOREPORT_GPU_ALL_TICKS];
    return ticks > 0 ? 100 * gain / ticks : NAN;
}

// Takes a sample, and returns whether the counters have moved since the one before.
static bool look(struct feed *feed) {
    double before_j = feed->seen.totals[feed->quantities[0]];
    feed->seen = ioreport_read(feed->report);
    feed->seen_ns = os_now_ns();
    return feed->seen.totals[feed->quantities[0]] != before_j;
}

static bool is_resting(const struct feed *feed) {
    return COLUMNS[feed->quantities[0]].may_rest && feed->still_ns == 0 &&
           !(mean_of(feed, IOREPORT_GPU_BUSY_TICKS, 0) >= BUSY_PCT);
}

static void start_row(struct feed *feed, int64_t t_ns) {
    feed->span_ns = t_ns - feed->row_ns;
    feed->may_trail = feed->still_ns > 0 || 2 * feed->span_ns > 5 * feed->period_ns;
    feed->row = feed->seen;
    feed->row_ns = t_ns;
    feed->still_ns = 0;
}

// A counter that was only late makes up for it, but one that froze does not. So a standstill that
// is much longer than the last one gives an empty row.
static void give_row(struct probe *probe, int64_t t_ns, double *values) {
    struct feed *feed = probe->state;
    int64_t longest_ns = min_ns(max_ns(5 * feed->span_ns, SHORTEST_FREEZE_NS), LONGEST_BATCH_NS);
    for (size_t i = 0; feed->still_ns <= longest_ns && i < probe->channels.count; i++)
        values[i] = mean_of(feed, feed->quantities[i], t_ns - feed->row_ns);

    probe->row_ns = t_ns;
    start_row(feed, t_ns);
}

static bool read_feed(struct probe *probe, double *values) {
    struct feed *feed = probe->state;
    uv_sleep((unsigned)(feed->period_ns / MS));

    int64_t before_ns = feed->seen_ns;
    bool has_moved = look(feed), may_be_trailer = feed->may_trail;
    int64_t unseen_ns = feed->seen_ns - before_ns;
    feed->may_trail = false;
    if (!has_moved && !is_resting(feed)) {
        feed->still_ns += min_ns(unseen_ns, 2 * feed->period_ns);
        return false;
    }

    // Neither a trailer nor a move after a pause has a time that is known. The next row holds them.
    if (has_moved && (may_be_trailer || unseen_ns > 3 * feed->period_ns))
        return false;

    give_row(probe, feed->still_ns ? feed->seen_ns - unseen_ns / 2 : feed->seen_ns, values);
    return true;
}

static void close_feed(struct probe *probe) {
    ioreport_close(((struct feed *)probe->state)->report);
}

// Returns its probe, which has no channels yet, or NULL if the machine lacks the first quantity.
static struct probe *open_feed(struct discovery *discovery, enum ioreport_quantity first,
                               enum ioreport_quantity last) {
    struct ioreport *report = ioreport_open(discovery, first, last);
    if (!report)
        return NULL;

    struct feed *feed = alloc_bytes(sizeof *feed);
    int64_t period_ns = max_ns(discovery->options.interval_ns, SHORTEST_PERIOD_NS);
    *feed = (struct feed){report, {first}, min_ns(period_ns, LONGEST_PERIOD_NS)};
    look(feed);

    struct probe *probe = discovery_add_probe(
        discovery,
        (struct probe){scratch_format("ioreport-%s", COLUMNS[first].device), .is_stream = true,
                       .state = feed, .read = read_feed, .close = close_feed});
    return isnan(feed->seen.totals[first]) ? NULL : probe;
}

static void add_channels(struct probe *probe) {
    struct feed *feed = probe->state;
    start_row(feed, feed->seen_ns);

    for (enum ioreport_quantity quantity = 0; quantity < COUNT_OF(COLUMNS); quantity++) {
        if (isnan(feed->seen.totals[quantity]))
            continue;

        feed->quantities[probe->channels.count] = quantity;
        struct channel *channel =
            probe_add_channel(probe, COLUMNS[quantity].device, COLUMNS[quantity].quantity,
                              COLUMNS[quantity].component, "IOReport");
        channel->kind = CHANNEL_MEAN;
        channel->update_ns = feed->period_ns;
        channel->may_rest = COLUMNS[quantity].may_rest;
        if (quantity != IOREPORT_GPU_BUSY_TICKS)
            channel_make_rail(channel);
    }
}

// Our own polling is enough to move it.
static bool await_movement(struct feed *feed) {
    for (int64_t until_ns = feed->seen_ns + LONGEST_BATCH_NS; feed->seen_ns < until_ns;) {
        uv_sleep(20);
        if (look(feed))
            return !isnan(feed->seen.totals[IOREPORT_CPU_J]);
    }
    return false;
}

// Where this finds no rail for the CPU, powermetrics takes over.
static void discover_cpu(struct discovery *discovery) {
    const char *powermetrics = discovery->options.powermetrics_path;
    if (powermetrics && !string_equal(powermetrics, "none"))
        return;

    struct probe *probe = open_feed(discovery, IOREPORT_CPU_J, IOREPORT_DRAM_J);
    if (probe && await_movement(probe->state))
        add_channels(probe);
    else if (probe)
        discovery_add_absence(discovery, COMPONENT_CPU, "CPU energy",
                              "IOReport's counter stands still, as on some builds of macOS 27",
                              "allow powermetrics, or sum the whole Mac with --scope system");
}

// It comes after powermetrics, which has the GPU too if it runs.
static void discover_gpu(struct discovery *discovery) {
    if (discovery_find_rail(discovery, "gpu"))
        return;

    const struct channel *cpu = discovery_find_rail(discovery, "cpu");
    struct probe *probe = open_feed(discovery, IOREPORT_GPU_J, IOREPORT_GPU_ALL_TICKS);
    if (probe)
        add_channels(probe);
    else if (cpu && string_equal(cpu->origin, "IOReport"))
        discovery_add_absence(discovery, COMPONENT_GPU, "gpu", "IOReport has no counter for it",
                              "use --powermetrics /usr/bin/powermetrics");
}

const struct source source_ioreport_cpu = {"ioreport", SOURCE_DEVICE, discover_cpu};
const struct source source_ioreport_gpu = {"ioreport", SOURCE_DEVICE, discover_gpu};
