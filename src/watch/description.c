#include "watch/description.h"

#include <stdlib.h>
#include <string.h>

#include "os/clock.h"
#include "recording/keys.h"
#include "recording/watch/folder.h"
#include "session/steps.h"

enum { MOST_MODELS = 64, MOST_SCOPES = 64, LONGEST_MODEL_BYTES = 256 };

static const json_t *last_scope(const json_t *scopes) {
    return json_array_get(scopes, json_array_size(scopes) - 1);
}

void description_earlier_rails(const json_t *earlier, struct strings *rails) {
    const json_t *scopes = json_object_get(json_object_get(earlier, "watch"), "scopes");
    json_strings_at(last_scope(scopes), "rails", rails);
}

static void note_scope(json_t *watch, const struct strings *rails) {
    if (!json_is_array(json_object_get(watch, "scopes")))
        json_put(watch, "scopes", json_array());
    json_t *scopes = json_object_get(watch, "scopes"), *names = json_of_strings(rails);

    if (rails->count && !json_equal(names, json_object_get(last_scope(scopes), "rails")))
        json_array_append_new(scopes, json_pack("{s:s,s:O}", "since_utc",
                                                show_utc(os_wall_ns()).text, "rails", names));
    if (json_array_size(scopes) > MOST_SCOPES)
        json_array_remove(scopes, 0);
    json_decref(names);
}

// So a start without --price or --label does not undo an earlier one's.
static void carry_over(json_t *run, const json_t *earlier) {
    json_t *settings = json_object_get(run, "settings");
    if (!(json_number_at(settings, "price_per_kwh") > 0))
        json_put_number(settings, "price_per_kwh",
                        json_number_at(json_object_get(earlier, "settings"), "price_per_kwh"));
    json_object_update_missing(json_object_get(run, "labels"), json_object_get(earlier, "labels"));

    const char *start_utc = json_text_at(earlier, "start_utc");
    json_put_text(run, "start_utc", start_utc ? start_utc : show_utc(os_wall_ns()).text);
    json_put(run, "watch",
             earlier ? json_deep_copy(json_object_get(earlier, "watch")) : json_object());
}

json_t *description_make(const struct watch_plan *plan, const struct discovery *discovery,
                         const struct strings *rails, const json_t *earlier) {
    json_t *run = provenance_describe(&plan->session, &(struct workload){0}, discovery);
    json_put_number(run, "format", WATCH_FORMAT);
    json_put(run, "missing", absences_to_json(&discovery->absences));
    carry_over(run, earlier);

    json_t *watch = json_object_get(run, "watch");
    note_scope(watch, rails);
    if (!plan->session.server_url)
        json_put_text(watch, "why_no_tokens", "No server was named; give its address with --url");

    json_t *masked = keys_mask_json(run), *copy = json_deep_copy(masked);
    json_decref(masked);
    json_decref(run);
    return copy;
}

static bool has_text(const json_t *list, const char *text) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (string_equal(json_string_value(json_array_get(list, i)), text))
            return true;
    return false;
}

static void note_models(json_t *watch, const struct strings *loaded) {
    if (!json_is_array(json_object_get(watch, "models")))
        json_put(watch, "models", json_array());

    json_t *models = json_object_get(watch, "models");
    for (size_t i = 0; i < loaded->count && json_array_size(models) < MOST_MODELS; i++) {
        char *name = keys_mask(loaded->items[i]);
        if (!has_text(models, name) && strlen(name) <= LONGEST_MODEL_BYTES)
            json_array_append_new(models, json_of_text(name));
        free(name);
    }
}

// What was once known of the server stays while it is away.
json_t *description_update(const json_t *run, const struct server_facts *facts) {
    json_t *watch = json_deep_copy(json_object_get(run, "watch"));
    if (facts->server)
        json_put_text(watch, "server", facts->server);
    if (facts->token_source)
        json_put_text(watch, "token_source", facts->token_source);
    json_put_text(watch, "why_no_tokens", facts->why_no_tokens);
    note_models(watch, &facts->models);

    json_t *changed = json_equal(watch, json_object_get(run, "watch")) ? NULL : json_deep_copy(run);
    if (changed)
        json_object_set(changed, "watch", watch);
    json_decref(watch);
    return changed;
}
