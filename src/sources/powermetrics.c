// A Mac's power rails, clocks and thermal pressure, from powermetrics.
#include <stdio.h>
#include <stdlib.h>

#include "base/units.h"
#include "devices/powermetrics.h"
#include "os/clock.h"
#include "os/file.h"
#include "sources/block_clock.h"
#include "sources/powermetrics_process.h"
#include "sources/source.h"

// A sample itself takes some 5 to 20 ms. And the run waits for two at either end.
static const int64_t SHORTEST_INTERVAL_NS = 50 * MS, LONGEST_INTERVAL_NS = SECOND;
enum { LOG_LIMIT_BYTES = 256 << 20 };

struct feed {
    struct powermetrics_process running;
    struct powermetrics_columns columns;
    struct block_clock clock;
    struct powermetrics_block block;
    bool owes_block; // it waits behind the row that ends a gap
    bool has_ended;
};

// A row without a block is empty.
static bool give_row(struct probe *probe, const struct powermetrics_block *block, int64_t end_ns,
                     double *values) {
    powermetrics_fill_row(&((struct feed *)probe->state)->columns, block, values);
    probe->row_ns = end_ns;
    return true;
}

static bool read_feed(struct probe *probe, double *values) {
    struct feed *feed = probe->state;
    struct powermetrics_block *block = &feed->block;
    if (feed->owes_block) {
        feed->owes_block = false;
        return give_row(probe, block, feed->clock.end_ns, values);
    }

    bool has_block = powermetrics_read(&feed->running, block);
    struct text *unsaved = &feed->running.unsaved;
    if (probe_log(probe, unsaved->data, unsaved->length))
        text_clear(unsaved);
    if (!has_block && (feed->running.program.output_fd >= 0 || feed->has_ended))
        return false;

    feed->has_ended = !has_block;
    if (feed->has_ended) // an empty row, so that nobody waits for another
        return give_row(probe, NULL, os_now_ns(), values);

    feed->owes_block = block_clock_advance(&feed->clock, block->elapsed_ns, block->arrival_ns);
    if (feed->owes_block)
        return give_row(probe, NULL, feed->clock.end_ns - block->elapsed_ns, values);
    return give_row(probe, block, feed->clock.end_ns, values);
}

static void keep_errors(struct probe *probe, const char *moment, struct snapshots *snapshots) {
    const char *errors = ((struct feed *)probe->state)->running.errors;
    if (string_equal(moment, "after") && !probe->is_stuck && *errors)
        text_add(snapshots_add(snapshots, string_copy("powermetrics-stderr-after.txt")), errors);
}

static void close_feed(struct probe *probe) {
    struct feed *feed = probe->state;
    powermetrics_stop(&feed->running);
    char *complaint = powermetrics_complaint(&feed->running);
    if (feed->has_ended)
        fprintf(stderr,
                "infermeter: powermetrics ended early, so there is no energy after that%s%s\n",
                *complaint ? ": " : "", complaint);
    free(complaint);
}

// Said at once too, so that nobody learns only after ten minutes that they have no energy.
static void give_up(struct discovery *discovery, const char *reason, const char *fix) {
    discovery_add_absence(discovery, COMPONENT_CPU, "powermetrics", reason, fix);
    fprintf(stderr, "infermeter: no energy from powermetrics: %s\n", reason);
}

static void open_feed(struct discovery *discovery, const char *path) {
    int64_t interval_ns =
        min_ns(max_ns(discovery->options.interval_ns, SHORTEST_INTERVAL_NS), LONGEST_INTERVAL_NS);
    struct feed *feed = alloc_zeroed(1, sizeof *feed);
    struct probe *probe = discovery_add_probe(
        discovery,
        (struct probe){"powermetrics", .is_stream = true, .log_name = "raw/powermetrics.log",
                       .log_limit_bytes = LOG_LIMIT_BYTES, .state = feed, .read = read_feed,
                       .snapshot = keep_errors, .close = close_feed});

    struct error error;
    if (!powermetrics_start(&feed->running, path, interval_ns, &feed->block, &error)) {
        give_up(discovery, error.message,
                "run it on a terminal, or under sudo, or allow powermetrics in sudoers as "
                "docs/how-to/macos.md shows");
    } else if (!powermetrics_has_power(&feed->block)) {
        give_up(discovery, "its samples have no power lines",
                "a virtual machine has none; on a real Mac, report its output as a bug");
    } else {
        block_clock_advance(&feed->clock, feed->block.elapsed_ns, feed->block.arrival_ns);
        powermetrics_add_channels(&feed->running.parser, path, &probe->channels, &feed->columns);
    }

    for (size_t i = 0; i < probe->channels.count; i++)
        probe->channels.items[i].update_ns = interval_ns;
}

static void discover_with(struct discovery *discovery, const char *usual_path) {
    const char *named = discovery->options.powermetrics_path;
    if (discovery_find_rail(discovery, "cpu")) // IOReport has it, without root
        return;
    if (string_equal(named, "none")) {
        discovery_add_absence(discovery, COMPONENT_CPU, "powermetrics", "it was turned off",
                              "leave out --powermetrics none");
        return;
    }
    if (!named && (!usual_path || *discovery->options.sysroot))
        return;

    char *path;
    int status = os_find_program(named ? named : usual_path, NULL, &path);
    if (status == 0)
        open_feed(discovery, path);
    else if (named)
        error_set(&discovery->refusal, "--powermetrics: cannot run %s: %s", named,
                  os_error_text(status));
    else
        give_up(discovery, os_error_text(status), "name the program with --powermetrics");
    free(path);
}

static void discover(struct discovery *discovery) {
    discover_with(discovery, "/usr/bin/powermetrics");
}

static void discover_if_named(struct discovery *discovery) {
    discover_with(discovery, NULL);
}

const struct source source_powermetrics = {"powermetrics", SOURCE_DEVICE, discover};
// For systems that have none of their own, where a stand-in can play it.
const struct source source_powermetrics_if_named = {"powermetrics", SOURCE_DEVICE,
                                                    discover_if_named};
