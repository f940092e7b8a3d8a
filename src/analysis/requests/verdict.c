// Why the speed fell, as far as the recording shows, and the sentence that says so.
#include <stdlib.h>
#include <string.h>

#include "analysis/checks/checks.h"
#include "analysis/readings.h"
#include "analysis/requests/steps.h"
#include "analysis/throttling.h"

// Phones and boards start to throttle at about this; below it a falling clock has another cause.
static const double HOT_C = 70;
// What counts as a change. Each is well above what wavers in a steady soak.
static const double MORE_FLAGGED_SHARE = 0.1, LOWER_CLOCK = 0.97, WARMER_C = 1, MORE_CPUS = 0.3;
static const double MORE_PAGING = 4, LEAST_READ_BYTES_PER_S = MIB, LEAST_FAULTS_PER_S = 20;

// What the machine was doing while one speed held.
struct state {
    double limited_share[CAUSE_COUNT]; // of the time, by the device's own flags
    double faulty_share[CAUSE_COUNT];  // the same without the flags for normal conditions
    double temperature_c, clock_mhz, read_bytes_per_s, faults_per_s, other_cpus;
};

static struct state read_state(struct summary *summary, struct window window) {
    const struct soak_gauges *gauges = &summary->soak->gauges;
    const struct windows windows = {&window, 1};
    double length_s = windows_length_s(&windows);
    struct state state = {
        .temperature_c = gauge_range(&gauges->temperature, window).mean,
        .clock_mhz = gauges_clock_mhz(gauges, window),
        .read_bytes_per_s = readings_gain(summary, CHANNEL_PROCESS_READ, &windows) / length_s,
        .faults_per_s = readings_gain(summary, CHANNEL_PROCESS_FAULTS, &windows) / length_s,
        .other_cpus = conditions_other_cpus(summary, &windows)};

    struct phase limited = {0};
    throttling_measure(summary, &limited, &windows);
    for (size_t i = 0; i < limited.figures.throttles.count; i++) {
        const struct throttle *throttle = &limited.figures.throttles.items[i];
        double *share = &state.limited_share[throttle->cause];
        *share = fmax(*share, throttle->seconds / length_s);
        share = &state.faulty_share[throttle->cause];
        *share = fmax(*share, throttle->advice ? throttle->seconds / length_s : 0);
    }

    free(limited.figures.throttles.items);
    return state;
}

static bool clock_fell(const struct state *before, const struct state *after) {
    return after->clock_mhz < LOWER_CLOCK * before->clock_mhz;
}

// Evidence is something that changed when the speed did. What was so all along explains nothing.
static enum slowdown_cause find_cause(const struct state *before, const struct state *after,
                                      const struct soak *soak) {
    // Waiting for a disk or for other programs moves the clock a little too. So its fall must be at
    // least about a third of the speed's.
    bool clock_explains =
        clock_fell(before, after) && pow(after->clock_mhz / before->clock_mhz, 3) <
                                         soak->sustained.speed / soak->sustained.first_speed;

    for (enum slowdown_cause cause = CAUSE_UNDER_VOLTAGE; cause <= CAUSE_POWER_CAP; cause++)
        if (after->limited_share[cause] > before->limited_share[cause] + MORE_FLAGGED_SHARE ||
            after->faulty_share[cause] > before->faulty_share[cause] + MORE_FLAGGED_SHARE)
            return cause;

    // A limit that held all along can bite harder: a GPU at its cap leaks more as it warms.
    for (enum slowdown_cause cause = CAUSE_UNDER_VOLTAGE; cause <= CAUSE_POWER_CAP; cause++)
        if (clock_explains && after->limited_share[cause] > 0.5)
            return cause;

    if (clock_explains && soak->whole.temperature_c >= HOT_C &&
        after->temperature_c > before->temperature_c + WARMER_C)
        return CAUSE_HEAT;
    if (after->read_bytes_per_s >
            fmax(LEAST_READ_BYTES_PER_S, MORE_PAGING * before->read_bytes_per_s) ||
        after->faults_per_s > fmax(LEAST_FAULTS_PER_S, MORE_PAGING * before->faults_per_s))
        return CAUSE_PAGING;
    return after->other_cpus > fmax(0, before->other_cpus) + MORE_CPUS ? CAUSE_OTHER_LOAD
                                                                       : CAUSE_NONE;
}

// "45 s", "3 min 10 s", "2 h 5 min".
static void add_time(struct text *out, int64_t ns) {
    long long seconds = llround(seconds_of(ns));
    bool has_hours = seconds >= 3600;
    long long parts = has_hours ? (seconds + 30) / 60 : seconds;
    if (seconds < 10)
        text_addf(out, "%.2g s", seconds_of(ns));
    else if (seconds < 60)
        text_addf(out, "%lld s", seconds);
    else
        text_addf(out, "%lld %s", parts / 60, has_hours ? "h" : "min");

    if (seconds >= 60 && parts % 60)
        text_addf(out, " %lld %s", parts % 60, has_hours ? "min" : "s");
}

// False without a temperature.
static bool add_temperature(const struct soak *soak, struct text *out) {
    const struct channel *channel = soak->gauges.temperature.channel;
    if (isnan(soak->whole.temperature_c))
        return false;
    if (channel->component == COMPONENT_NONE)
        text_addf(out, "; the sensor %.*s", (int)strcspn(channel->name, "."), channel->name);
    else
        text_addf(out, "; the %s", component_name(channel->component));
    text_addf(out, " reached %.0f C", soak->whole.temperature_c);
    return true;
}

static void add_heat_and_clock(const struct soak *soak, const struct state *before,
                               const struct state *after, struct text *out) {
    const struct soak_gauges *gauges = &soak->gauges;
    bool has_temperature = add_temperature(soak, out);
    if (!clock_fell(before, after))
        return;

    text_add(out, has_temperature ? " and " : "; ");
    if (has_temperature && gauges->temperature.channel->component == gauges->component)
        text_add(out, "its");
    else
        text_addf(out, "the %s's", component_name(gauges->component));

    text_addf(out, " %sclock fell from %.0f to %.0f MHz",
              gauges->clock_is_requested ? "requested " : "", before->clock_mhz, after->clock_mhz);
}

static void explain_fall(struct summary *summary, struct text *out) {
    struct soak *soak = summary->soak;
    struct sustained *sustained = &soak->sustained;

    // The change itself lies somewhere near the edge between the two.
    struct window first = sustained->before, last = sustained->after;
    first.to_ns -= (first.to_ns - first.from_ns) / 8;
    last.from_ns += (last.to_ns - last.from_ns) / 8;

    struct state before = read_state(summary, first), after = read_state(summary, last);
    sustained->cause = find_cause(&before, &after, soak);
    add_heat_and_clock(soak, &before, &after, out);
    if (sustained->cause == CAUSE_NONE)
        text_add(out, "; no cause was seen");
    else
        text_addf(out, "; the cause was %s", slowdown_cause_name(sustained->cause));

    if (sustained->cause == CAUSE_PAGING)
        text_addf(out, ", with %s/s read from disk", show_bytes(after.read_bytes_per_s).text);
    else if (sustained->cause == CAUSE_OTHER_LOAD)
        text_addf(out, ", which kept %.1f CPUs busy", after.other_cpus);
    else if (sustained->cause != CAUSE_NONE && after.limited_share[sustained->cause] > 0)
        text_addf(out, ", flagged %.0f%% of the time", 100 * after.limited_share[sustained->cause]);
}

// Whether the last fifth was warmer than the one before it.
static bool is_warming(const struct soak *soak) {
    struct window whole = soak->whole.window;
    int64_t fifth_ns = (whole.to_ns - whole.from_ns) / 5, from_ns = whole.to_ns - fifth_ns;
    const struct series *temperature = &soak->gauges.temperature;
    return gauge_range(temperature, (struct window){from_ns, whole.to_ns}).mean >
           gauge_range(temperature, (struct window){from_ns - fifth_ns, from_ns}).mean + WARMER_C;
}

static void describe_change(struct summary *summary, struct text *out) {
    const struct soak *soak = summary->soak;
    const struct sustained *sustained = &soak->sustained;
    struct window whole = soak->whole.window;
    bool fell_in_warm_up = sustained->after.from_ns <= whole.from_ns;
    bool opened_in_warm_up = sustained->before.to_ns <= whole.from_ns;

    text_addf(out, "%s %s at first%s, %s sustained (%+.0f%%) from ",
              show_number(sustained->first_speed).text, sustained->unit,
              opened_in_warm_up && !fell_in_warm_up ? " (in the warm-up)" : "",
              show_number(sustained->speed).text, sustained->change_pct);
    add_time(out,
             sustained->after.from_ns -
                 (fell_in_warm_up ? summary->recording->requests.items[0].sent_ns : whole.from_ns));
    text_add(out, fell_in_warm_up ? " into the warm-up" : "");

    if (sustained->trend == TREND_FELL)
        explain_fall(summary, out);
    else if (sustained->after.from_ns - whole.from_ns < (whole.to_ns - whole.from_ns) / 4)
        text_add(out, "; a longer --warmup would leave the slow start out");
}

static void describe_no_change(const struct soak *soak, struct text *out) {
    const struct sustained *sustained = &soak->sustained;
    text_addf(out, "%s %s over ", show_number(sustained->speed).text, sustained->unit);
    add_time(out, soak->whole.window.to_ns - soak->whole.window.from_ns);
    if (sustained->has_shifting_work) {
        text_add(out,
                 ", but the work changed too much as it went on to tell whether the device slowed");
    } else if (sustained->trend == TREND_UNKNOWN) {

        text_addf(out, ", in too few %s to tell whether it lasts",
                  soak->is_load ? "rounds of requests" : "requests");
    } else if (!isnan(sustained->late_speed)) {
        text_addf(out, ", but %s in the last ", show_number(sustained->late_speed).text);
        add_time(out, sustained->late.to_ns - sustained->late.from_ns);
    } else if (sustained->high_speed > 1.5 * sustained->low_speed) {
        text_addf(out, ", ranging from %s to %s with no clear trend",
                  show_number(sustained->low_speed).text, show_number(sustained->high_speed).text);
    } else {
        text_add(out, ", with no clear change");
    }
    add_temperature(soak, out);
}

static double phase_speed(const struct summary *summary, enum phase_role role) {
    const struct phase *found = NULL;
    for (size_t i = 0; i < summary->phases.count; i++) {
        if (summary->phases.items[i].role != role)
            continue;
        if (found)
            return NAN;
        found = &summary->phases.items[i];
    }
    return found ? found->figures.tokens_per_s : NAN;
}

// People quote the first speed that they read as that of decoding.
static void name_speeds(const struct summary *summary, struct text *out) {
    double decode = phase_speed(summary, ROLE_OUTPUT), prefill = phase_speed(summary, ROLE_INPUT);
    const struct request *first = &summary->recording->requests.items[0];
    if (summary->soak->is_load) {
        const struct sustained *sustained = &summary->soak->sustained;
        if (sustained->is_per_answer)
            text_add(out, "Allowing for how many ran at once, one answer was made at ");
        else
            text_add(out, sustained->trend ? "At full load, all users together got "
                                           : "All users together got ");
        return;
    }

    if (!isnan(decode)) {
        text_addf(out, "Decode ran at %s%s tokens/s",
                  summary->soak->tokens_are_inferred ? "about " : "", show_number(decode).text);
        if (!isnan(prefill))
            text_addf(out, ", and prefill at %s", show_number(prefill).text);
        text_add(out, ". ");
    }
    if (!isnan(decode) || first->is_from_server)
        text_add(out, "Whole requests, prefill included, gave ");
}

void soak_explain_speed(struct summary *summary) {
    struct soak *soak = summary->soak;
    struct sustained *sustained = &soak->sustained;
    struct text out = {0};
    if (!isnan(sustained->speed))
        name_speeds(summary, &out);

    if (isnan(sustained->speed) && soak->is_load && soak->whole.count > soak->whole.failed)
        text_add(&out, "The client held the requests up, so there is no speed");
    else if (isnan(sustained->speed))
        text_add(&out, "No counted request was answered and timed, so there is no speed");
    else if (sustained->trend >= TREND_FELL)
        describe_change(summary, &out);
    else
        describe_no_change(soak, &out);

    sustained->is_settled &= !is_warming(soak);
    if (sustained->trend != TREND_UNKNOWN && !sustained->is_settled)
        text_add(&out, "; the device had not yet settled");
    sustained->sentence = out.data;
}
