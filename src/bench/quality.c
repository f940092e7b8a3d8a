// Records the model's predictions, beside those of the model that it is compared with.
#include "bench/experiment.h"

#include <stdlib.h>

#include "client/predictions.h"
#include "devices/load.h"

// So many give an agreement to about 6 points at worst. The whole text gives it to about 3.
enum { QUICK_PREFIXES = 256 };
// A slow reference model gets so many times its bench's duration. The others then follow it.
enum { MOST_DURATIONS = 3 };

struct progress {
    struct driver *driver;
    int64_t from_ns;
};

bool bench_read_reference(const char *folder, struct predictions *reference, struct error *error) {
    struct recording recording;
    bool ok = recording_load(folder, &recording, error);
    *reference = recording.predictions;
    recording.predictions = (struct predictions){0};
    recording_free(&recording);

    return ok && (reference->outcome || FAIL(error, "%s holds no predictions", folder));
}

static void show_progress(void *context, size_t done, size_t planned) {
    const struct progress *progress = context;
    int64_t each_ns = (driver_now_ns(progress->driver) - progress->from_ns) / (int64_t)done;
    char *note = string_format("%zu of %zu prefixes", done, planned);
    driver_show(progress->driver, "agreement", each_ns * (int64_t)(planned - done), note);
    free(note);
}

// The label is as the user typed it. A server at an address has none.
static const char *model_name(const struct experiment *experiment) {
    const struct strings *labels = &experiment->plan->session.labels;
    for (size_t i = labels->count; i-- > 0;)
        if (string_starts(labels->items[i], "model="))
            return string_after(labels->items[i], "model=");
    return experiment->endpoint->model;
}

void experiment_predict(const struct experiment *experiment, json_t *body) {
    const struct bench_plan *plan = experiment->plan;
    const struct predictions *reference = plan->reference;
    if ((!reference && !plan->is_reference) || experiment_is_over(experiment))
        return;

    struct driver *driver = experiment->client->driver;
    struct progress progress = {driver, driver_now_ns(driver)};
    struct prediction_plan asked = {plan->is_quick ? QUICK_PREFIXES : SIZE_MAX,
                                    MOST_DURATIONS * min_ns(experiment->duration_ns, 3600 * SECOND),
                                    plan->timeouts.request_ns,
                                    body,
                                    reference,
                                    show_progress,
                                    &progress};
    if (reference) {
        asked.prefixes = reference->count;
        asked.limit_ns = LONGEST_NS;
    }

    struct predictions own;
    predictions_ask(experiment->endpoint, &asked, &own);
    own.model = string_copy(model_name(experiment));

    // A request that was cut off by Ctrl-C is no failure of the server's.
    if (!driver_stop_reason(driver)) {
        if (reference)
            driver_add_event(driver, driver_now_ns(driver), "reference",
                             predictions_to_json(reference));
        driver_add_event(driver, driver_now_ns(driver), "predictions", predictions_to_json(&own));
    }
    predictions_free(&own);
}
