#include <stdlib.h>

#include "base/units.h"
#include "cli/shared_options.h"
#include "os/terminal.h"
#include "report/sensors.h"
#include "session/snapshot.h"

static bool is_explained(const struct absences *absences, const char *channel) {
    for (size_t i = 0; i < absences->count; i++)
        if (string_equal(absences->items[i].subject, channel))
            return true;
    return false;
}

// A file can open and still fail on every read.
static void note_silent_channels(struct discovery *discovery, const struct recording *glance) {
    for (size_t i = 0; i < glance->tables.count; i++) {
        const struct table *table = &glance->tables.items[i];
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

static bool survey(struct arguments *arguments, struct discovery *discovery, struct text *out,
                   struct error *error) {
    struct recording glance = {0};
    struct rails rails = {0};
    bool ok = sensors_snapshot(discovery, 350 * MS, &glance, error) &&
              rails_find(&glance, NULL, &rails, error);
    if (ok) {
        note_silent_channels(discovery, &glance);
        const struct survey found = {&glance, &rails, &discovery->absences, discovery->devices};
        (arguments->is_json ? sensors_json : sensors_text)(&found, style_of(OS_STDOUT), out);
    }
    rails_free(&rails);
    recording_free(&glance);
    return ok;
}

static int run(struct arguments *arguments) {
    struct discovery discovery = {0};
    struct text out = {0};
    struct error error;
    if (arguments->operands.count)
        return complain(EXIT_USAGE, "sensors takes no operand, but got '%s'",
                        arguments->operands.items[0]);
    bool ok = sysroot_check(arguments, &error) && sensors_open(arguments, &discovery, &error) &&
              survey(arguments, &discovery, &out, &error);
    discovery_free(&discovery);
    return ok ? deliver(&out, NULL) : complain(EXIT_FAILED, "%s", error.message);
}

static const struct option_group OPTIONS = {
    "Options:",
    (const struct option_spec[]){{"json", 0, OPTION_FLAG, AT(is_json), NULL, "write JSON"}, {0}}};

const struct command command_sensors = {
    .name = "sensors",
    .summary = "List what can be measured here, what cannot, and how to fix it.",
    .usage = "[OPTIONS]",
    .examples = "  infermeter sensors\n"
                "  sudo infermeter sensors    # what root would add\n"
                "  infermeter sensors --json | jq .energy_scope\n",
    .groups = (const struct option_group *const[]){&OPTIONS, &SENSOR_OPTIONS, NULL},
    .run = run,
};
