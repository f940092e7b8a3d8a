// Opens the sensors, and takes a short sample to see which of them work.
#include <stdlib.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/supervisor.h"
#include "os/terminal.h"
#include "os/tree.h"
#include "os/user.h"
#include "recorder/sampler.h"
#include "report/sensors.h"
#include "session/output.h"
#include "session/steps.h"
#include "session/tasks.h"
#include "subject/subject.h"

// For the first rows of a sensor that sets its own pace, such as a wall meter.
static const int64_t STREAM_TIMEOUT_NS = 5 * SECOND;

// Long enough for two readings of the system's load, which is a difference.
static const int64_t SAMPLE_NS = 600 * MS;

bool sensors_open(struct discovery *discovery, bool keeps_root, struct error *error) {
    return discovery_run(discovery, SOURCE_DEVICE, error) &&
           (keeps_root || os_user_drop_root(error)) && discovery_run(discovery, SOURCE_USER, error);
}

void sensors_close(struct discovery *discovery, int exit_code) {
    bool is_stuck = discovery_is_stuck(discovery);
    discovery_free(discovery);
    if (is_stuck) // its thread may still use what it was given, or hold a driver's library
        _Exit(supervisor_close(exit_code));

    subject_free(discovery->options.subject);
    os_tree_free(discovery->options.tree);
}

// Each thread adds to its own table.
static void store_row(void *context, size_t probe_index, int64_t t_ns, const double *values) {
    struct recording *recording = context;
    table_add_row(&recording->tables.items[probe_index], t_ns, values);
}

// Returns the time of the latest row.
static int64_t await_row(struct sampler *sampler, const struct probe *probe, int64_t after_ns,
                         int64_t deadline_ns) {
    int64_t t_ns;
    while ((t_ns = sampler_latest(sampler, probe->channels.items).t_ns) <= after_ns &&
           os_now_ns() < deadline_ns)
        uv_sleep(10);
    return t_ns;
}

bool sensors_sample(const struct discovery *discovery, int64_t length_ns, struct recording *sample,
                    struct rails *rails, struct error *error) {
    const struct sampler_plan plan = {discovery, os_now_ns(), 50 * MS, store_row, sample};
    for (size_t i = 0; i < discovery->probes.count; i++) {
        const struct probe *probe = discovery->probes.items[i];
        recording_add_table(sample, probe->name, sampler_period_ns(probe, plan.interval_ns),
                            &probe->channels);
    }

    struct sampler *sampler = sampler_start(&plan, error);
    if (!sampler)
        return false;
    uv_sleep((unsigned)(length_ns / MS));

    for (size_t i = 0; i < discovery->probes.count; i++) {
        const struct probe *probe = discovery->probes.items[i];
        if (!probe->is_stream)
            continue;
        int64_t first_ns = await_row(sampler, probe, 0, plan.origin_ns + STREAM_TIMEOUT_NS);
        if (probe->channels.items->kind == CHANNEL_MEAN) // its first row only marks a start
            await_row(sampler, probe, first_ns, plan.origin_ns + STREAM_TIMEOUT_NS);
    }

    sampler_stop(sampler);
    return rails_find(sample, NULL, rails, error);
}

// Sets `error` if a rail that would be summed gave nothing.
static bool has_live_rail(const struct discovery *discovery, const struct strings *scope,
                          int64_t length_ns, struct error *error) {
    struct recording sample = {0};
    struct rails rails = {0};
    strings_add_all(&sample.settings.scope, scope);
    sensors_sample(discovery, length_ns, &sample, &rails, &(struct error){""});

    bool found = false;
    for (size_t i = 0; i < rails.count; i++) {
        const struct rail *rail = &rails.items[i];
        bool is_live = rail->state == RAIL_ASLEEP ||
                       (rail->state != RAIL_IMPLAUSIBLE && curve_mean_watts(&rail->curve) > 0);
        found |= is_live && (rail->in_scope || rail->was_wanted);
        if (!is_live && !rail->shortfall && rail->was_wanted && !*error->message)
            error_set(error,
                      "--require energy: the sensor of %s stands still or gives no reading. Run "
                      "`infermeter sensors` to see why.",
                      rail->name);
    }

    rails_free(&rails);
    recording_free(&sample);
    return found;
}

bool sensors_require_energy(const struct discovery *discovery, const struct strings *scope,
                            struct error *error) {
    *error->message = '\0';
    if (has_live_rail(discovery, scope, 120 * MS, error))
        return true;

    // Some counters move only every second or two, so a silent one gets a longer try.
    if (*error->message)
        return !discovery_is_stuck(discovery) && has_live_rail(discovery, scope, 2500 * MS, error);

    for (size_t i = 0; i < discovery->absences.count; i++) {
        const struct absence *absence = &discovery->absences.items[i];
        if (absence->component != COMPONENT_NONE)
            return FAIL(error, "--require energy: %s. Fix: %s", absence->reason, absence->fix);
    }
    return FAIL(error, "--require energy: no energy sensor is usable. Run `infermeter sensors` to "
                       "see why.");
}

static bool is_explained(const struct absences *absences, const char *channel) {
    for (size_t i = 0; i < absences->count; i++)
        if (string_equal(absences->items[i].subject, channel))
            return true;
    return false;
}

// A file can open and still fail on every read.
static void note_silent_channels(struct discovery *discovery, const struct recording *sample) {
    for (size_t i = 0; i < sample->tables.count; i++) {
        const struct table *table = &sample->tables.items[i];
        discovery->source = discovery->probes.items[i]->source;

        for (size_t column = 0; column < table->channels.count; column++) {
            struct series series = table_series(table, column);
            if (series_has_reading(&series) ||
                is_explained(&discovery->absences, series.channel->name))
                continue;

            char *reason = string_format(
                "%s %s", series.channel->origin,
                table->rows ? "gave no value: the read failed, or the device is asleep"
                            : "did not answer in time");
            discovery_add_absence(discovery, COMPONENT_NONE, series.channel->name, reason,
                                  "it is still tried in a run; if it stays empty, see dmesg");
            free(reason);
        }
    }
}

int task_sensors(const struct source_options *options, bool is_json) {
    struct error error;
    struct discovery discovery = {.options = *options};
    struct recording sample = {0};
    struct rails rails = {0};
    bool ok = sensors_open(&discovery, false, &error) &&
              sensors_sample(&discovery, SAMPLE_NS, &sample, &rails, &error);

    struct text out = {0};
    if (ok) {
        note_silent_channels(&discovery, &sample);
        const struct survey survey = {&sample, &rails, &discovery.absences, discovery.devices};
        (is_json ? sensors_json : sensors_text)(&survey, style_of(OS_STDOUT), &out);
    }

    rails_free(&rails);
    recording_free(&sample);
    discovery_free(&discovery);
    return ok ? deliver(&out, NULL) : complain(EXIT_FAILED, "%s", error.message);
}
