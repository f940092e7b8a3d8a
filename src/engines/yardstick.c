// Places the phases of a Yardstick record within the command's time.
#include "engines/yardstick.h"

#include <math.h>

#include "base/parse/stamp.h"
#include "base/units.h"

// Yardstick rests for 0.2 s between the last token and the record, and takes a moment to start.
static const int64_t USUAL_OVERHEAD_NS = 500 * MS;
// Its times are rounded, and taken on the wall clock.
static const int64_t OVERRUN_NS = 50 * MS;

// When the record was written, or else the earliest that it can have been.
static int64_t written_ns(const struct recording *recording, const json_t *record,
                          struct window possible) {
    int64_t zero_ns, unix_ns;
    bool is_known = stamp_parse_utc(json_text_at(recording->run, "start_utc"), &zero_ns) &&
                    stamp_parse_utc(json_text_at(record, "written_utc"), &unix_ns);
    return is_known ? max_ns(possible.from_ns, min_ns(unix_ns - zero_ns, possible.to_ns))
                    : possible.from_ns;
}

// Never back from the exit, which a crash report can delay by half a minute. The phases start with
// the command, unless the record came too late for that: then other runs or a download came first.
bool yardstick_place(const struct recording *recording, struct window command,
                     struct yardstick_windows *windows, struct error *error) {
    const json_t *record = json_object_get(recording->snapshots, YARDSTICK_SNAPSHOT);
    int64_t load_ns = max_ns(0, ns_of(json_number_at(record, "load_s")));
    int64_t generation_ns = ns_of(json_number_at(record, "generation_s"));
    int64_t command_ns = command.to_ns - command.from_ns;
    if (generation_ns <= 0)
        return FAIL(error, "its last record has no metrics.totalGenerationTimeSeconds");

    if (load_ns + generation_ns > command_ns + OVERRUN_NS + command_ns / 1000)
        return FAIL(error, "its last record took %s, but the command only %s",
                    show_seconds(seconds_of(load_ns + generation_ns)).text,
                    show_seconds(seconds_of(command_ns)).text);

    int64_t earliest_ns = min_ns(command.from_ns + load_ns + generation_ns, command.to_ns);
    int64_t latest_ns = written_ns(recording, record, (struct window){earliest_ns, command.to_ns});
    int64_t usual_ns = USUAL_OVERHEAD_NS + ns_of(json_number_at(record, "written_slack_s"));
    int64_t to_ns = latest_ns - earliest_ns <= usual_ns ? earliest_ns : latest_ns;
    int64_t from_ns = max_ns(command.from_ns, to_ns - generation_ns);

    *windows = (struct yardstick_windows){{max_ns(command.from_ns, from_ns - load_ns), from_ns},
                                          {from_ns, to_ns},
                                          json_number_at(record, "tokens"),
                                          latest_ns - earliest_ns};
    return true;
}

void yardstick_read(const struct recording *recording, struct timeline *timeline) {
    struct yardstick_windows windows;
    struct error reported_elsewhere;
    if (!yardstick_place(recording, timeline->command, &windows, &reported_elsewhere))
        return;

    if (windows.load.to_ns > windows.load.from_ns)
        timeline_place(timeline, "load", ROLE_LOAD, windows.load, NAN);
    timeline_place(timeline, YARDSTICK_PHASE, ROLE_REQUEST, windows.generation, windows.tokens);
    timeline->generated_tokens =
        json_number_at(json_object_get(recording->snapshots, YARDSTICK_SNAPSHOT), "command_tokens");

    bool is_from_start = windows.load.from_ns == timeline->command.from_ns;
    for (size_t i = 0; i < timeline->spans.count; i++)
        warn(timeline->warnings, WARNING_INFERRED, timeline->spans.items[i].phase,
             "The Yardstick record says how long the phases took but not when they ran, so their "
             "times were counted %s. That leaves %s before the record unexplained.",
             is_from_start ? "from the command's start" : "back from the record's writing",
             show_seconds(seconds_of(windows.unexplained_ns)).text);
}
