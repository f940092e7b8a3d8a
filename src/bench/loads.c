// Has the server load its model twice, once from storage and once from the page cache.
#include <math.h>

#include "bench/experiment.h"
#include "client/server.h"
#include "control/cache.h"

// A cold load is planned for a modest SSD, and only if it takes no more than this share of the
// time.
static const double STORAGE_BYTES_PER_S = 500e6, RELOAD_SHARE = 0.2;

struct residency {
    double size_bytes, cached_share;
};

static struct residency apply_to_cache(const struct experiment *experiment,
                                       enum cache_action action) {
    struct cached_files files = {0};
    struct error ignored;
    double size_bytes = 0, cached_bytes = 0;
    bool ok = cache_apply(experiment->model_paths, action, &files, &ignored);

    for (size_t i = 0; ok && i < files.count; i++) {
        size_bytes += files.items[i].size_bytes;
        cached_bytes += files.items[i].resident_bytes;
    }
    cached_files_free(&files);
    return (struct residency){size_bytes, size_bytes > 0 ? cached_bytes / size_bytes : NAN};
}

static bool load(struct experiment *experiment, struct bench_test *test, enum cache_action action) {
    struct client *client = experiment->client;
    test->cached_share = apply_to_cache(experiment, action).cached_share;
    experiment_begin(experiment, test);

    experiment->has_failed =
        !client->transport.prepare(client->transport.state, client->driver, &client->fault);
    return !experiment->has_failed;
}

bool experiment_load(struct experiment *experiment) {
    bool is_unloaded = server_unload(&experiment->client->transport, experiment->client->driver);
    int64_t from_ns = experiment_now_ns(experiment);

    experiment->first_load = (struct bench_test){TEST_LOAD};
    bool ok = load(experiment, &experiment->first_load, CACHE_LOOK);

    experiment->first_load_s = NAN;
    if (is_unloaded)
        experiment->first_load_s = seconds_of(experiment_now_ns(experiment) - from_ns);
    return ok;
}

static double reload_s(const struct experiment *experiment) {
    double storage_s = apply_to_cache(experiment, CACHE_LOOK).size_bytes / STORAGE_BYTES_PER_S;
    if (test_is_warm(&experiment->first_load))
        return experiment->first_load_s + storage_s;
    return experiment->first_load_s;
}

int64_t experiment_reload_ns(const struct experiment *experiment) {
    double seconds = reload_s(experiment);
    return seconds <= RELOAD_SHARE * seconds_of(experiment->duration_ns) ? ns_of(seconds) + 1 : 0;
}

void experiment_reload(struct experiment *experiment) {
    // The user's --warm is a wish that the model stay in the cache.
    bool is_cold = test_is_warm(&experiment->first_load);
    if (isnan(experiment->first_load_s) ||
        (is_cold && experiment->plan->session.cache_action == CACHE_WARM))
        return;

    struct bench_test test = {TEST_LOAD, .is_optional = true, .is_reload = true,
                              .cached_share = is_cold ? 0 : 1};
    if (experiment_is_over(experiment))
        experiment_drop(experiment, test, DROPPED_STOP);
    else if (!experiment_reload_ns(experiment) ||
             experiment_now_ns(experiment) > experiment->cutoff_ns)
        experiment_drop(experiment, test, DROPPED_TIME);
    else if (server_unload(&experiment->client->transport, experiment->client->driver))
        load(experiment, &test, is_cold ? CACHE_EVICT : CACHE_LOOK);
}
