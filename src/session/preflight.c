#include "session/preflight.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "analysis/energy/rails.h"
#include "base/parse/parse.h"
#include "base/unicode.h"
#include "base/units.h"
#include "os/file.h"
#include "os/pattern.h"
#include "os/process.h"
#include "session/cooldown.h"
#include "session/snapshot.h"

enum { SHOWN_OUTPUT_BYTES = 1500 };

const struct option_group PREFLIGHT_OPTIONS = {
    "Conditions:",
    (const struct option_spec[]){
        {"lock-clocks", 0, OPTION_OPTIONAL_TEXT, AT(clock_spec), "SPEC",
         "hold every CPU and devfreq clock at its top, or as SPEC says: "
         "cpu=1800MHz,npu=max,gpu0=2100MHz,boost=off"},
        {"dry-run", 0, OPTION_FLAG, AT(is_dry_run), NULL,
         "only print what --lock-clocks would write"},
        {"cooldown", 0, OPTION_TEXT, AT(cooldown), "UNTIL",
         "wait first: for a time (90s), until below a temperature (55C), or until it is 'steady'"},
        {"cooldown-limit", 0, OPTION_DURATION, AT(cooldown_limit_ns), "TIME",
         "then start anyway, with a warning (default 10m)"},
        {"check", 0, OPTION_TEXT, AT(check_command), "COMMAND",
         "run this shell command in the command's environment, and start only if it succeeds"},
        {"expect", 0, OPTION_LIST, AT(expectations), "REGEX",
         "judge the check by a line of its output instead; repeatable"},
        {"check-timeout", 0, OPTION_DURATION, AT(check_timeout_ns), "TIME",
         "for the check (default 15s)"},
        {"require", 0, OPTION_LIST, AT(requirements), "energy",
         "do not start without a working energy sensor", "energy"},
        {"timeout", 0, OPTION_DURATION, AT(timeout_ns), "TIME",
         "then send TERM to the command and all that it started"},
        {"kill-after", 0, OPTION_DURATION, AT(grace_ns), "TIME",
         "and KILL this much later (default 5s)"},
        {0}}};

bool preflight_check_usage(const struct arguments *arguments, struct error *error) {
    for (size_t i = 0; i < arguments->requirements.count; i++)
        if (!string_equal(arguments->requirements.items[i], "energy"))
            return FAIL(error, "--require takes 'energy', not '%s'",
                        arguments->requirements.items[i]);
    if (arguments->expectations.count && !arguments->check_command)
        return FAIL(error, "--expect needs --check COMMAND");
    if (arguments->is_dry_run && !arguments->clock_spec)
        return FAIL(error, "--dry-run shows the writes of --lock-clocks, which is not given");
    for (size_t i = 0; i < arguments->expectations.count; i++) {
        struct pattern *pattern = pattern_compile(arguments->expectations.items[i], error);
        if (!pattern)
            return FAIL(error, "--expect: %s", error->message);
        pattern_free(pattern);
    }
    return cooldown_check_usage(arguments, error);
}

// Sets `dead` to a rail that would be summed but gave nothing, if there is one.
static bool has_live_rail(const struct arguments *arguments, const struct discovery *discovery,
                          int64_t look_ns, struct text *dead) {
    struct recording glance = {0};
    struct rails rails = {0};
    struct error error;
    bool found = false;
    strings_add_all(&glance.settings.scope, &arguments->settings.scope);
    if (sensors_snapshot(discovery, look_ns, &glance, &error))
        rails_find(&glance, NULL, &rails, &error);
    for (size_t i = 0; i < rails.count; i++) {
        const struct rail *rail = &rails.items[i];
        bool is_live = rail->state == RAIL_ASLEEP ||
                       (rail->state != RAIL_IMPLAUSIBLE && curve_mean_watts(&rail->curve) > 0);
        found |= is_live && (rail->in_scope || rail->was_wanted);
        if (!is_live && !rail->shortfall && rail->was_wanted && !dead->length)
            text_add(dead, rail->name);
    }
    rails_free(&rails);
    recording_free(&glance);
    return found;
}

bool preflight_require_energy(const struct arguments *arguments, const struct discovery *discovery,
                              struct error *error) {
    struct text dead = {0};
    // A second, longer look, since some counters move only every second or two.
    bool ok = arguments->requirements.count == 0 ||
              has_live_rail(arguments, discovery, 120 * MS, &dead) ||
              (dead.length && !discovery_is_stuck(discovery) &&
               has_live_rail(arguments, discovery, 2500 * MS, &dead));
    const struct absence *absence = NULL;
    for (size_t i = 0; i < discovery->absences.count && !absence; i++)
        absence = discovery->absences.items[i].component != COMPONENT_NONE
                      ? &discovery->absences.items[i]
                      : NULL;
    if (!ok && dead.length)
        error_set(error,
                  "--require energy: %s stands still or gives no reading; see `infermeter sensors`",
                  dead.data);
    else if (!ok && absence)
        error_set(error, "--require energy: %s. Fix: %s", absence->reason, absence->fix);
    else if (!ok)
        error_set(error, "--require energy: no rail is usable; see `infermeter sensors`");
    free(dead.data);
    return ok;
}

// The first expectation that no line meets, or NULL.
static const char *find_unmet(const struct strings *expectations, const char *output) {
    struct strings lines = {0};
    const char *unmet = NULL;
    strings_add_split(&lines, output, "\r\n");
    for (size_t i = 0; i < expectations->count && !unmet; i++) {
        struct error checked_before;
        struct pattern *pattern = pattern_compile(expectations->items[i], &checked_before);
        bool is_met = pattern_matches(pattern, output);
        for (size_t j = 0; j < lines.count; j++)
            is_met |= pattern_matches(pattern, lines.items[j]);
        unmet = is_met ? NULL : expectations->items[i];
        pattern_free(pattern);
    }
    strings_free(&lines);
    return unmet;
}

static bool judge_probe(const struct arguments *arguments, int status, const char *output,
                        struct error *error) {
    if (status == UV_EFBIG)
        return FAIL(error, "printed more than %d MiB", OS_CAPTURE_MIB);
    if (status == UV_ETIMEDOUT)
        return FAIL(error, "did not end within %s",
                    show_seconds(seconds_of(arguments->check_timeout_ns)).text);
    if (status < 0)
        return FAIL(error, "could not be run: %s", os_error_text(status));
    const char *unmet = find_unmet(&arguments->expectations, output);
    if (unmet)
        return FAIL(error, "printed nothing that matches '%s'", unmet);
    // Engines print their usage and fail, so with an expectation the exit code says nothing.
    return status == 0 || arguments->expectations.count || FAIL(error, "exited with %d", status);
}

// A program says why it failed last. Starts at a line, or else at a character.
static const char *tail_of(const char *output) {
    size_t length = strlen(output);
    if (length <= SHOWN_OUTPUT_BYTES)
        return output;
    const char *tail = output + length - SHOWN_OUTPUT_BYTES, *line_end = strchr(tail, '\n');
    while (((unsigned char)*tail & 0xc0) == 0x80)
        tail++;
    return line_end && line_end - tail < SHOWN_OUTPUT_BYTES / 2 ? line_end + 1 : tail;
}

bool preflight_probe(const struct arguments *arguments, const struct strings *environment,
                     struct error *error) {
    if (!arguments->check_command)
        return true;
    struct strings shell = {0};
    struct text bytes = {0};
    os_shell_command(arguments->check_command, &shell);
    int status = os_capture(&shell, environment, arguments->check_timeout_ns, &bytes);
    char *output = unicode_repair(bytes.data, bytes.length);
    ansi_strip(output);
    bool ok = judge_probe(arguments, status, string_trim(output), error);
    const char *tail = tail_of(output);
    if (!ok)
        error_set(error, "--check %s.%s%s", error->message,
                  tail > output ? " The end of its output:\n"
                  : *output     ? " Its output:\n"
                                : "",
                  tail);
    free(output);
    free(bytes.data);
    strings_free(&shell);
    return ok;
}
