// A Mac's power rails, clocks and thermal pressure, from powermetrics.
#include <stdio.h>
#include <stdlib.h>

#include "base/units.h"
#include "devices/powermetrics.h"
#include "os/clock.h"
#include "os/file.h"
#include "recording/appender.h"
#include "sources/block_clock.h"
#include "sources/powermetrics_process.h"
#include "sources/source.h"

// A sample itself takes some 5 to 20 ms. And the run waits for two at either end.
static const int64_t SHORTEST_INTERVAL_NS = 50 * MS, LONGEST_INTERVAL_NS = SECOND;
enum { LOG_LIMIT_BYTES = 256 << 20 };

struct feed {
    struct probe *probe;
    struct powermetrics_process running;
    struct powermetrics_columns columns;
    struct block_clock clock;
    struct powermetrics_block block;
    bool owes_block; // it waits behind the row that ends a gap
    bool has_ended;
    size_t logged_bytes;
};

static void log_received(struct feed *feed) {
    struct text *unsaved = &feed->running.unsaved;
    if (unsaved->length == 0 || !feed->probe->log || feed->logged_bytes >= LOG_LIMIT_BYTES)
        return;
    appender_add(feed->probe->log, unsaved->data, unsaved->length);
    feed->logged_bytes += unsaved->length;
    text_clear(unsaved);
}

static bool give_row(struct feed *feed, const struct powermetrics_block *block, int64_t end_ns,
                     double *values) {
    powermetrics_fill_row(&feed->columns, block, values);
    feed->probe->row_ns = end_ns;
    return true;
}

static bool read_feed(void *state, double *values) {
    struct feed *feed = state;
    struct powermetrics_block *block = &feed->block;
    if (feed->owes_block) {
        feed->owes_block = false;
        return give_row(feed, block, feed->clock.end_ns, values);
    }
    bool has_block = powermetrics_read(&feed->running, block);
    log_received(feed);
    if (!has_block && (feed->running.output_fd >= 0 || feed->has_ended))
        return false;
    feed->has_ended = !has_block;
    if (feed->has_ended) // an empty row, so that nobody waits for another
        return give_row(feed, NULL, os_now_ns(), values);
    feed->owes_block = block_clock_advance(&feed->clock, block->elapsed_ns, block->arrival_ns);
    return feed->owes_block ? give_row(feed, NULL, feed->clock.end_ns - block->elapsed_ns, values)
                            : give_row(feed, block, feed->clock.end_ns, values);
}

static void keep_errors(void *state, const char *moment, struct snapshots *snapshots) {
    const struct feed *feed = state;
    if (!string_equal(moment, "after") || feed->probe->is_stuck || !*feed->running.errors)
        return;
    ARRAY_PUSH(snapshots, (struct snapshot){string_copy("powermetrics-stderr-after.txt")});
    text_add(&ARRAY_LAST(snapshots)->content, feed->running.errors);
}

static void close_feed(void *state) {
    struct feed *feed = state;
    powermetrics_stop(&feed->running);
    char *complaint = powermetrics_complaint(&feed->running);
    if (feed->has_ended)
        fprintf(stderr,
                "infermeter: powermetrics ended early, so there is no energy after that%s%s\n",
                *complaint ? ": " : "", complaint);
    free(complaint);
    free(feed);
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
    struct probe *probe = feed->probe = discovery_add_probe(discovery, "powermetrics");
    probe->is_stream = true;
    probe->log_name = "raw/powermetrics.log";
    probe->state = feed;
    probe->read = read_feed;
    probe->snapshot = keep_errors;
    probe->close = close_feed;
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
    if (string_equal(named, "none")) {
        discovery_add_absence(discovery, COMPONENT_CPU, "powermetrics", "it was turned off",
                              "leave out --powermetrics none");
        return;
    }
    if (!named && (!usual_path || *discovery->options.sysroot))
        return;
    struct strings environment = {0};
    char *path;
    os_environment(&environment);
    int status = os_find_program(named ? named : usual_path, &environment, &path);
    if (status == 0)
        open_feed(discovery, path);
    else if (named)
        DISCOVERY_REFUSE(discovery, "--powermetrics: cannot run %s: %s", named,
                         os_error_text(status));
    else
        give_up(discovery, os_error_text(status), "name the program with --powermetrics");
    free(path);
    strings_free(&environment);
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
