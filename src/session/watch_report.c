#include "session/watch_report.h"

#include <stdlib.h>

#include "os/file.h"
#include "os/terminal.h"
#include "recording/format.h"
#include "recording/watch/folder.h"
#include "report/watch/watch.h"
#include "session/output.h"

enum { PRINTED_DAYS = 7 };

typedef void watch_writer(const struct watch_summary *summary, struct style style,
                          struct text *out);

static const struct {
    const char *name;
    watch_writer *write;
} FORMATS[] = {{"text", watch_write_text},
               {"json", watch_write_json},
               {"html", watch_write_html},
               {"md", watch_write_markdown},
               {"csv", watch_write_csv}};

// Makes an object of only these keys, which have spaces between them.
static json_t *pick(const json_t *object, const char *keys) {
    const char *key;
    json_t *value, *picked = json_object();
    json_object_foreach ((json_t *)object, key, value)
        if (string_is_listed(key, keys))
            json_put(picked, key, json_deep_copy(value));
    return picked;
}

static json_t *redact_models(const json_t *watch) {
    struct strings names = {0}, shown = {0};
    json_strings_at(watch, "models", &names);
    for (size_t i = 0; i < names.count; i++)
        strings_add_owned(&shown, privacy_redact(PRIVACY_MODEL, names.items[i], NULL));

    json_t *models = json_of_strings(&shown);
    strings_free(&names);
    strings_free(&shown);
    return models;
}

// Keeps only what the reports are known to need, and what infermeter itself has named.
static json_t *redact(const json_t *run) {
    const json_t *watch = json_object_get(run, "watch");
    json_t *shown = pick(run, "format start_utc"), *devices = json_object(),
           *missing = json_array();
    json_put(shown, "watch", pick(watch, "server token_source why_no_tokens scopes"));
    json_put(json_object_get(shown, "watch"), "models", redact_models(watch));
    json_put(shown, "machine", pick(json_object_get(run, "machine"), "cpu"));

    const char *name;
    json_t *item;
    json_object_foreach (json_object_get(run, "devices"), name, item)
        if (string_starts(name, "gpu"))
            json_put(devices, name, pick(item, "model"));
    json_put(shown, "devices", devices);

    size_t index;
    json_array_foreach (json_object_get(run, "missing"), index, item)
        if (json_text_at(item, "component"))
            json_array_append_new(
                missing, json_pack("{s:o,s:s}", "subject",
                                   json_sprintf("%s energy", json_text_at(item, "component")),
                                   "component", json_text_at(item, "component")));
    json_put(shown, "missing", missing);
    return shown;
}

static struct text render(const struct watch_summary *summary, watch_writer *write, bool redacts,
                          struct style style) {
    struct text out = {0};
    struct watch_summary shown = *summary;
    shown.run = redacts ? redact(summary->run) : json_incref(summary->run);
    write(&shown, style, &out);
    json_decref(shown.run);
    return out;
}

bool watch_report_save(const struct watch_summary *summary, const char *folder,
                       struct error *error) {
    struct text json = render(summary, watch_write_json, false, STYLE_PLAIN);
    struct text page = render(summary, watch_write_html, true, STYLE_PLAIN);
    bool ok =
        save_file(folder, FILE_SUMMARY, &json, error) && save_file(folder, FILE_PAGE, &page, error);
    free(json.data);
    free(page.data);
    return ok;
}

void watch_report_print(const struct watch_summary *summary, const char *folder) {
    struct style style = style_of(OS_STDERR);
    struct text out = {0};
    text_add(&out, "\n");
    watch_write_table(summary, PRINTED_DAYS, style, &out);
    notes_write(NULL, watch_notes(summary), style, &out);
    if (folder) {
        text_add(&out, "\n");
        style_paragraph(&out, style, BOLD, "Saved", NOTES_LABEL_WIDTH, folder);
    }

    os_write_all(OS_STDERR, out.data, out.length);
    free(out.data);
}

static watch_writer *writer_for(const struct report_plan *plan, struct error *error) {
    struct settings others = plan->changes, unused = {0};
    others.price_per_kwh = 0;
    bool changes_more = settings_override(&unused, &others) || plan->yardstick_path;
    settings_free(&unused);

    for (size_t i = 0; i < COUNT_OF(FORMATS) && !changes_more; i++)
        if (string_equal(FORMATS[i].name, plan->format))
            return FORMATS[i].write;

    if (changes_more)
        error_set(error,
                  "a watch keeps only totals, so of the analysis only --price can be changed");
    else
        error_set(error, "a watch has no --format %s; it has text, json, html, md and csv",
                  plan->format);
    return NULL;
}

int watch_report(const struct report_plan *plan) {
    struct error error;
    struct history history = {0};
    watch_writer *write = writer_for(plan, &error);
    if (!write || !watch_folder_read(plan->folder, &history, &error)) {
        history_free(&history);
        return complain(EXIT_FAILED, "%s", error.message);
    }

    struct watch_summary summary = watch_summarise(&history, plan->changes.price_per_kwh);
    struct text out = render(&summary, write, sharing_redacts(plan->sharing, plan->format),
                             plan->output ? STYLE_PLAIN : style_of(OS_STDOUT));
    // This fails for a read-only folder, which is still reported.
    if (plan->changes.price_per_kwh == 0)
        watch_report_save(&summary, plan->folder, &error);

    watch_summary_free(&summary);
    history_free(&history);
    return deliver(&out, plan->output);
}
