#include "analysis/energy/phase_energy.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/checks/caveats.h"
#include "analysis/energy/split.h"
#include "analysis/readings.h"
#include "base/units.h"
#include "os/parallel.h"

// Errors, as shares of their figure.
static const double PRECISE =
    0.03;                        // below this, a phase keeps its figure whatever its neighbours do
static const double ROUGH = 0.1; // above this, the figure is marked
static const double USELESS = 0.5; // above this, it is not given

// More than this many phases in one figure tell nothing, and the search for them is quadratic.
enum { MOST_JOINED = 8, MOST_SEARCHES = 200 };

// A phase's joules over the scope, whether or not they can be given.
struct estimate {
    double joules, holes_j;
    struct deviations deviations;
    const struct phase *phase;
    const struct estimate *worst; // the one whose doubt began its joint figure; or itself
    size_t joint;                 // 1 + its place among the summary's joint phases, or 0
};

static void split_rail(void *context, size_t index) {
    struct summary *summary = context;
    struct rail *rail = &summary->rails.items[index];
    if (rail->state == RAIL_SOUND || rail->state == RAIL_MIRROR)
        curve_split(&rail->series, &summary->pieces, &rail->curve);
}

void phase_energy_split(struct summary *summary) {
    pieces_start(&summary->pieces, summary->phases.count);
    for (size_t i = 0; i < summary->phases.count; i++) {
        const struct phase *phase = &summary->phases.items[i];
        for (size_t j = 0; j < phase->windows.count; j++)
            pieces_add(&summary->pieces, i, phase->windows.items[j], phase->role == ROLE_OTHER);
    }
    pieces_finish(&summary->pieces, summary->window);
    parallel_for(summary->rails.count, recording_readings(summary->recording), split_rail, summary);
}

static size_t index_of(const struct summary *summary, const struct phase *phase) {
    return phase == &summary->total ? summary->phases.count
                                    : (size_t)(phase - summary->phases.items);
}

static void add_rail(struct estimate *estimate, const struct summary *summary,
                     const struct rail *rail, const struct phase *phase) {
    estimate->joules += rail_energy_j(rail, phase->windows.items, phase->windows.count);
    deviations_add(&estimate->deviations, &rail->curve, index_of(summary, phase));
    for (size_t i = 0; rail->curve.holes.count && i < phase->windows.count; i++)
        estimate->holes_j += curve_hole_error_j(&rail->curve, phase->windows.items[i]);
}

static struct estimate join(struct estimate sum, const struct estimate *more) {
    sum.joules += more->joules;
    sum.holes_j += more->holes_j;
    for (size_t i = 0; i < SPLIT_DRAWS; i++)
        sum.deviations.joules[i] += more->deviations.joules[i];
    return sum;
}

static double error_j(const struct estimate *estimate) {
    return deviations_error_j(&estimate->deviations) + estimate->holes_j;
}

// False for a phase that was not measured at all.
static bool error_exceeds(const struct estimate *estimate, double share) {
    return error_j(estimate) > share * estimate->joules;
}

double phase_energy_error_j(const struct summary *summary, const struct rail *rail,
                            const struct phase *phase) {
    struct estimate estimate = {0};
    add_rail(&estimate, summary, rail, phase);
    return error_j(&estimate);
}

double window_energy_j(const struct rails *rails, struct window window) {
    double joules = rails_energy_j(rails, &window, 1), uncertainty_j = 0;
    for (size_t i = 0; !isnan(joules) && i < rails->count; i++)
        if (rails->items[i].in_scope)
            uncertainty_j += split_window_error_j(&rails->items[i].curve, window);
    return uncertainty_j > USELESS * joules ? NAN : joules;
}

double span_energy_j(const struct summary *summary, const struct phase *phase,
                     const struct span *span) {
    bool is_given = span->is_placed && !phase->is_unresolved;
    return is_given ? window_energy_j(&summary->rails, span->window) : NAN;
}

// Also sets the phase's joules of each rail.
static struct estimate estimate_phase(const struct summary *summary, struct phase *phase) {
    const struct rails *rails = &summary->rails;
    struct estimate sum = {rails_have_scope(rails) ? 0 : NAN};
    double scope_j = rails_energy_j(rails, phase->windows.items, phase->windows.count);
    phase->figures.rail_j = alloc_zeroed(rails->count, sizeof(double));

    for (size_t i = 0; i < rails->count; i++) {
        struct estimate own = {0};
        add_rail(&own, summary, &rails->items[i], phase);
        if (rails->items[i].in_scope)
            sum = join(sum, &own);

        // A part that rests, such as an NPU, is nothing give or take next to nothing.
        bool is_resting = rails->items[i].series.channel->may_rest && error_j(&own) < scope_j / 100;
        phase->figures.rail_j[i] = own.joules;
        if (error_exceeds(&own, USELESS))
            phase->figures.rail_j[i] = is_resting ? fmax(0, own.joules) : NAN;
    }
    return sum;
}

static double length_of(const struct estimate *estimate) {
    double squares_j2 = 0;
    for (size_t i = 0; i < SPLIT_DRAWS; i++)
        squares_j2 += estimate->deviations.joules[i] * estimate->deviations.joules[i];
    return sqrt(squares_j2);
}

// The phase that takes the most error out of `sum`. SIZE_MAX for none.
static size_t find_partner(const struct summary *summary, const struct estimate *estimates,
                           const struct estimate *sum, size_t joint, bool has_tokens) {
    size_t best = SIZE_MAX;
    double best_gain = 0;
    for (size_t i = 0; i < summary->phases.count; i++) {
        // A rough figure for tokens is worth more than a joint one with a warm-up or a pause.
        bool is_worth_keeping = !has_tokens && summary->phases.items[i].figures.tokens > 0;
        if (estimates[i].joint == joint ||
            !error_exceeds(&estimates[i], is_worth_keeping ? USELESS : PRECISE))
            continue;
        double gain = 0; // what the two errors cancel
        for (size_t j = 0; j < SPLIT_DRAWS; j++)
            gain -= sum->deviations.joules[j] * estimates[i].deviations.joules[j];

        // One with a figure of its own gives that up only if most of its doubt is shared.
        double least = error_exceeds(&estimates[i], USELESS) ? 0.3 : 0.8;
        if (gain > best_gain && gain > least * length_of(sum) * length_of(&estimates[i])) {
            best_gain = gain;
            best = i;
        }
    }
    return best;
}

// Joins phases to `first` for as long as that makes their sum much surer.
static void find_joint(struct summary *summary, struct estimate *estimates, size_t first) {
    struct joint_phase joint = {0};
    struct estimate sum = {0};
    size_t number = summary->joints.count + 1;
    for (size_t next = first; next != SIZE_MAX && !estimates[next].joint;) {
        ARRAY_PUSH(&joint, &summary->phases.items[next]);
        estimates[next].joint = number;
        sum = join(sum, &estimates[next]);
        joint.duration_s += windows_length_s(&summary->phases.items[next].windows);
        if (!error_exceeds(&sum, ROUGH) || joint.count == MOST_JOINED)
            break;
        next = find_partner(summary, estimates, &sum, number, joint.items[0]->figures.tokens > 0);
    }

    if (joint.count > 1 && !error_exceeds(&sum, USELESS)) {
        joint.energy_j = sum.joules;
        joint.energy_error_j = error_j(&sum);
        for (size_t i = 0; i < joint.count; i++)
            estimates[index_of(summary, joint.items[i])].worst = &estimates[first];
        ARRAY_PUSH(&summary->joints, joint);
        return;
    }

    for (size_t i = 0; i < joint.count; i++)
        estimates[index_of(summary, joint.items[i])].joint = 0;
    free(joint.items);
}

static void find_joints(struct summary *summary, struct estimate *estimates, bool have_tokens) {
    for (size_t i = 0, searches = 0; i < summary->phases.count && searches < MOST_SEARCHES; i++) {
        bool is_turn = (summary->phases.items[i].figures.tokens > 0) == have_tokens;
        if (is_turn && !estimates[i].joint && error_exceeds(&estimates[i], USELESS)) {
            find_joint(summary, estimates, i);
            searches++;
        }
    }
}

char *joint_phase_name(const struct joint_phase *joint) {
    struct text name = {0};
    for (size_t i = 0; i < joint->count; i++)
        text_addf(&name, "%s%s", i ? " + " : "", joint->items[i]->name);
    return name.data;
}

// The sensor that sees the least sharply, of those in scope.
static const struct rail *slowest_rail(const struct rails *rails) {
    const struct rail *slowest = NULL;
    for (const struct rail *rail = rails->items; rail < rails->items + rails->count; rail++)
        if (rail->in_scope &&
            (!slowest || curve_resolution_ns(&rail->curve) > curve_resolution_ns(&slowest->curve)))
            slowest = rail;
    return slowest;
}

// A span that holds a few of the sensor's steps is measured whatever its neighbours do. Shorter
// ones are told apart by their number, and the error falls with its square root.
static char *advise(const struct summary *summary, const struct estimate *estimate,
                    double resolution_s) {
    const struct phase *phase = estimate->phase;
    double span_s = windows_length_s(&phase->windows) / (double)phase->windows.count;
    struct shown needed = show_seconds(fmax(3 * resolution_s, 2 * span_s));
    double error_share = error_j(estimate) / fmax(estimate->joules, 1e-9);
    if (phase->windows.count < 10 || error_share > 1)
        return string_format("Make `%s` last at least %s at a time, with more tokens or with "
                             "repetitions back to back.",
                             phase->name, needed.text);

    double run_s = seconds_of(summary->window.to_ns - summary->window.from_ns);
    return string_format("A run of about %s would tell them apart if the spans vary in length, and "
                         "so would spans of at least %s.",
                         show_seconds(run_s * pow(fmax(1.5, error_share / ROUGH), 2)).text,
                         needed.text);
}

// A sensor that is much quicker than the spans cannot be what blurs them.
static bool is_due_to_gaps(const struct summary *summary, const struct estimate *estimate,
                           double resolution_s) {
    const struct windows *windows = &estimate->phase->windows;
    bool is_quick = 3 * resolution_s * (double)windows->count < windows_length_s(windows);
    return estimate->holes_j > error_j(estimate) / 2 ||
           (is_quick && caveat_applies(summary, estimate->phase, WARNING_GAP));
}

static void warn_unresolved(struct summary *summary, const struct phase *phase,
                            const struct estimate *estimate) {
    const struct rail *rail = slowest_rail(&summary->rails);
    double resolution_s = seconds_of(curve_resolution_ns(&rail->curve));
    struct text verdict = {0};
    if (estimate->joint) {
        char *names = joint_phase_name(&summary->joints.items[estimate->joint - 1]);
        text_addf(&verdict, "only the joint energy of %s is given", names);
        free(names);
    } else if (error_exceeds(estimate, USELESS)) {
        text_add(&verdict, "its energy is not given");
    } else {
        text_addf(&verdict, "its energy may be off by %.0f%%",
                  100 * error_j(estimate) / estimate->joules);
    }

    if (is_due_to_gaps(summary, estimate->worst, resolution_s)) {
        warn(&summary->warnings, WARNING_UNRESOLVED, phase->name,
             "Too many of its energy readings are missing, so %s.", verdict.data);
        free(verdict.data);
        return;
    }

    char *advice = advise(summary, estimate->worst, resolution_s);
    warn(&summary->warnings, WARNING_UNRESOLVED, phase->name,
         "%s blurs changes of power over %s and cannot tell it well from its neighbours, so %s. %s",
         rail->name, show_seconds(resolution_s).text, verdict.data, advice);
    free(advice);
    free(verdict.data);
}

static void give_figures(struct summary *summary, struct phase *phase,
                         const struct estimate *estimate) {
    struct figures *figures = &phase->figures;
    bool is_withheld = estimate->joint || error_exceeds(estimate, USELESS);
    phase->is_unresolved = is_withheld;
    figures->energy_j = is_withheld ? NAN : estimate->joules;
    figures->energy_error_j = isnan(figures->energy_j) ? NAN : error_j(estimate);
    for (size_t i = 0; is_withheld && i < summary->rails.count; i++)
        if (summary->rails.items[i].in_scope && figures->rail_j[i] == estimate->joules)
            figures->rail_j[i] = NAN;

    // Nobody asks for the joules of a moment between two spans.
    bool is_wanted =
        figures->tokens > 0 || (is_withheld && phase->role != ROLE_OTHER &&
                                phase->role != ROLE_WARMUP && phase->role != ROLE_LOAD);
    if (is_wanted && (is_withheld || error_exceeds(estimate, ROUGH)))
        warn_unresolved(summary, phase, estimate);
}

void phase_energy_measure(struct summary *summary) {
    size_t count = summary->phases.count;
    struct estimate *estimates = alloc_zeroed(count + 1, sizeof *estimates);
    for (size_t i = 0; i <= count; i++) {
        struct phase *phase = i < count ? &summary->phases.items[i] : &summary->total;
        estimates[i] = estimate_phase(summary, phase);
        estimates[i].phase = phase;
        estimates[i].worst = &estimates[i];
    }

    find_joints(summary, estimates, true);
    find_joints(summary, estimates, false);

    for (size_t i = 0; i < count; i++)
        give_figures(summary, &summary->phases.items[i], &estimates[i]);
    give_figures(summary, &summary->total, &estimates[count]);
    free(estimates);
}
