#include "watch/rail_choice.h"

#include "analysis/energy/rails.h"
#include "session/steps.h"

// Some counters move only every second or two, so a silent one gets a longer try.
static const int64_t GLANCE_NS = 120 * MS, LONGER_TRY_NS = 2500 * MS;

struct sample {
    struct recording recording;
    struct rails rails;
};

static void sample_free(struct sample *sample) {
    rails_free(&sample->rails);
    recording_free(&sample->recording);
    *sample = (struct sample){0};
}

// One that has never counted at all is known to be dead already.
static bool has_silent_rail(const struct rails *rails) {
    for (size_t i = 0; i < rails->count; i++) {
        const struct rail *rail = &rails->items[i];
        if (rail->was_wanted && rail->state != RAIL_ASLEEP && rail->state != RAIL_STALLED &&
            !rail->series.channel->may_rest && !(curve_mean_watts(&rail->curve) > 0))
            return true;
    }
    return false;
}

static bool take_sample(const struct discovery *discovery, struct sample *sample,
                        struct error *error) {
    if (!sensors_sample(discovery, GLANCE_NS, &sample->recording, &sample->rails, error))
        return false;
    if (!has_silent_rail(&sample->rails))
        return true;

    sample_free(sample);
    if (!sensors_sample(discovery, LONGER_TRY_NS, &sample->recording, &sample->rails, error))
        return false;

    // With edges, even none, a rail that stands still is judged dead.
    rails_free(&sample->rails);
    sample->rails = (struct rails){0};
    return rails_find(&sample->recording, &(struct edges){0}, &sample->rails, error);
}

// A card that sleeps now will wake for the server's next request.
static bool is_default(const struct rail *rail) {
    return rail->in_scope || (rail->was_wanted && rail->state == RAIL_ASLEEP);
}

static bool are_all_default(const struct rails *rails, const struct strings *names) {
    size_t found = 0;
    for (size_t i = 0; i < rails->count; i++)
        found += is_default(&rails->items[i]) && strings_contain(names, rails->items[i].name);
    return found == names->count;
}

// A driver that is late at boot must not leave days that quietly lack their GPU.
static bool check_earlier(const struct rails *rails, const struct strings *earlier,
                          struct error *error) {
    for (size_t i = 0; i < earlier->count; i++)
        if (!scope_find(&rails->scope, earlier->items[i]))
            return FAIL(error,
                        "this watch has been adding up %s, which cannot be read now; `infermeter "
                        "sensors` tells why. To go on without it, name the rails with --scope",
                        earlier->items[i]);
    return true;
}

static void choose(struct discovery *discovery, const struct rails *rails,
                   const struct strings *names, struct rail_choice *choice) {
    discovery->source = "watch";
    for (size_t i = 0; i < rails->count; i++) {
        const struct rail *rail = &rails->items[i];
        if (names ? strings_contain(names, rail->name) : is_default(rail)) {
            strings_add(&choice->rails, rail->name);
            strings_add(&choice->channels, rail->series.channel->name);
        } else if (!names && rail->was_wanted && rail->state != RAIL_MIRROR) {
            discovery_add_absence(discovery, rail->series.channel->component, rail->name,
                                  "its sensor stood still, or gave no believable reading",
                                  "run `infermeter sensors` to see why");
        }
    }
}

bool rail_choice_make(struct discovery *discovery, const struct strings *requested,
                      const struct strings *earlier, struct rail_choice *choice,
                      struct error *error) {
    struct sample sample = {0};
    bool ok = take_sample(discovery, &sample, error) &&
              scope_check_request(&sample.rails.scope, requested, error) &&
              (requested->count || check_earlier(&sample.rails, earlier, error));

    // Rails that were not there before join. One that is silent for now stays, and shows as a gap.
    const struct strings *names = requested->count ? requested : NULL;
    if (!names && !are_all_default(&sample.rails, earlier))
        names = earlier;
    if (ok)
        choose(discovery, &sample.rails, names, choice);

    sample_free(&sample);
    return ok;
}

void rail_choice_free(struct rail_choice *choice) {
    strings_free(&choice->rails);
    strings_free(&choice->channels);
}
