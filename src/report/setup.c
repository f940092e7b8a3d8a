// Puts the machine, the conditions and the command of a run into words.
#include "report/setup.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "engines/command.h"

static json_t *part_of(const struct summary *summary, const char *key) {
    return json_object_get(summary->recording->run, key);
}

static const char *text_of(const struct summary *summary, const char *part, const char *key) {
    return json_text_at(part_of(summary, part), key);
}

static void add_known(struct text *line, const char *separator, const char *item) {
    if (item && *item)
        text_add_item(line, separator, item);
}

static const char *cpu_name(const struct summary *summary) {
    const char *name = text_of(summary, "machine", "cpu");
    return name ? name : summary->timeline.cpu_name;
}

static void describe_cpu(const struct summary *summary, struct text *line) {
    double count = json_number_at(part_of(summary, "machine"), "cpu_count");
    add_known(line, "", cpu_name(summary));
    if (count > 0)
        text_add_itemf(line, ", ", "%.0f logical CPU%s", count, count > 1 ? "s" : "");
}

static void describe_memory(const struct summary *summary, struct text *line) {
    text_add(line, show_bytes(json_number_at(part_of(summary, "machine"), "memory_bytes")).text);
}

static void describe_gpu(const struct summary *summary, struct text *line) {
    const char *name;
    json_t *device;
    json_object_foreach (part_of(summary, "devices"), name, device) {
        const char *model = json_text_at(device, "model"), *driver = json_text_at(device, "driver");
        add_known(line, "; ", model);
        if (model && driver)
            text_addf(line, " (%s, driver %s)", name, driver);
    }

    if (line->length == 0)
        add_known(line, "", summary->timeline.gpu_name);
}

static void describe_system(const struct summary *summary, struct text *line) {
    static const char *const keys[] = {"system", "kernel", "architecture"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        add_known(line, " ", text_of(summary, "machine", keys[i]));
}

const char *setup_engine_version(const struct summary *summary) {
    const char *version = summary->timeline.engine_version;
    return version ? version : text_of(summary, "program", "version");
}

static void describe_engine(const struct summary *summary, struct text *line) {
    const char *version = setup_engine_version(summary),
               *path = text_of(summary, "program", "path");
    add_known(line, "", summary->timeline.engine);
    if (line->length == 0 && version && path)
        text_add(line, path_basename(path));
    add_known(line, " ", version);
}

static void describe_absences(const struct summary *summary, struct text *line) {
    for (size_t i = 0; i < summary->recording->absences.count; i++)
        add_known(line, ", ", summary->recording->absences.items[i].subject);
}

static const struct fact MACHINE_FACTS[] = {
    {"Board", .machine_key = "board"},   {"CPU", describe_cpu},
    {"Memory", describe_memory},         {"GPU", describe_gpu},
    {"System", describe_system},         {"Engine", describe_engine},
    {"Not measured", describe_absences}, {0}};

static void describe_remote_hardware(const struct summary *summary, struct text *line) {
    setup_describe_hardware(summary, line);
    if (line->length == 0)
        text_add(line, "unknown, because the model ran on another machine");
}

static const struct fact REMOTE_FACTS[] = {{"Hardware", describe_remote_hardware},
                                           {"Engine", describe_engine},
                                           {"Not measured", describe_absences},
                                           {0}};

const struct fact *setup_machine_facts(const struct summary *summary) {
    return summary->recording->subject.remote_through ? REMOTE_FACTS : MACHINE_FACTS;
}

static void describe_start(const struct summary *summary, struct text *line) {
    const char *utc = json_text_at(summary->recording->run, "start_utc");
    double celsius = json_number_at(part_of(summary, "machine"), "start_temperature_c");
    double waited_s = json_number_at(part_of(summary, "cooldown"), "waited_s");
    if (utc && strlen(utc) >= 16)
        text_addf(line, "%.10s %.5s UTC", utc, utc + 11);
    if (!isnan(celsius))
        text_add_itemf(line, ", ", "at %.0f °C", celsius);
    if (!isnan(waited_s))
        text_add_itemf(line, ", ", "after cooling for %s", show_seconds(waited_s).text);
}

static void describe_profile(const struct summary *summary, struct text *line) {
    const json_t *daemon = json_object_get(part_of(summary, "devices"), "penguinburner");
    const json_t *status = json_object_get(summary->recording->snapshots, "status-after");
    const char *profile = json_text_at(daemon, "profile");
    add_known(line, "",
              profile ? profile
                      : json_text_at(json_object_get(status, "active_job"), "profile_id"));
    add_known(line, ", ", json_text_at(daemon, "tier"));
}

static void describe_cache(const struct summary *summary, struct text *line) {
    const char *action = json_text_at(json_array_get(part_of(summary, "models"), 0), "action");
    if (action)
        text_addf(line, "model %s before the run",
                  string_equal(action, "evict") ? "evicted" : "warmed");
}

static void describe_sampling(const struct summary *summary, struct text *line) {
    double interval_s = json_number_at(part_of(summary, "settings"), "interval_s");
    if (interval_s > 0)
        text_addf(line, "every %s", show_seconds(interval_s).text);

    size_t index;
    json_t *import;
    json_array_foreach (part_of(summary, "imports"), index, import)
        if (json_text_at(import, "kind"))
            text_add_itemf(line, "; ", "imported from a %s log", json_text_at(import, "kind"));

    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        if (rail->in_scope && rail->curve.cadence.is_known)
            text_add_itemf(line, "; ", "%s updates every %s", rail->name,
                           show_seconds(seconds_of(rail->curve.cadence.step_ns)).text);
    }
}

// Inherited ones too, which the command to repeat the run does not name.
static void describe_variables(const struct summary *summary, struct text *line) {
    describe_pairs(part_of(summary, "environment"), line);
}

const struct fact CONDITION_FACTS[] = {{"Started", describe_start},
                                       {"Power source", .machine_key = "power_source"},
                                       {"Governors", .machine_key = "governors"},
                                       {"GPU profile", describe_profile},
                                       {"Page cache", describe_cache},
                                       {"Variables", describe_variables},
                                       {"Readings", describe_sampling},
                                       {0}};

char *setup_model_name(const struct summary *summary) {
    const json_t *file = json_array_get(part_of(summary, "models"), 0);
    struct engine_command found;
    engine_command_inspect(&summary->recording->command, summary->timeline.engine, &found);

    const char *path = found.models.count ? found.models.items[0] : json_text_at(file, "path");
    char *name = NULL;
    if (path && *path_basename(path))
        name = string_format("%s%s", path_basename(path),
                             found.models.count > 1 || strchr(path, ',') ? " and others" : "");

    engine_command_free(&found);
    const char *served = json_text_at(summary->recording->requests.info, "model");
    return name || !served ? name : string_copy(path_basename(served));
}

// A script says more than its interpreter.
const char *setup_program_name(const struct summary *summary) {
    static const char *const endings[] = {".py", ".sh", ".js"};
    const struct strings *command = &summary->recording->command;
    for (size_t i = 0; command->count > 1 && i < COUNT_OF(endings); i++)
        if (string_ends(command->items[1], endings[i]) && *command->items[1] != '-')
            return path_basename(command->items[1]);
    return command->count ? path_basename(command->items[0]) : NULL;
}

char *setup_title(const struct summary *summary) {
    const char *engine = summary->timeline.engine;
    struct text title = {0};
    char *model = setup_model_name(summary);
    add_known(&title, "", model);
    add_known(&title, " · ",
              engine && !string_equal(engine, "marks") ? engine : setup_program_name(summary));
    add_known(&title, " · ", summary->soak ? "soak" : NULL);

    const json_t *import = json_array_get(part_of(summary, "imports"), 0);
    if (title.length == 0 && !recording_is_redacted(summary->recording))
        add_known(&title, "", json_text_at(import, "file"));
    if (title.length == 0 && json_text_at(import, "kind"))
        text_addf(&title, "An imported %s log", json_text_at(import, "kind"));

    text_add(&title, title.length ? "" : "A recording");
    free(model);
    return title.data;
}

void setup_describe_hardware(const struct summary *summary, struct text *line) {
    // The hardware that infermeter sees is then the client's. Only the engine can name its own.
    if (summary->recording->subject.remote_through) {
        add_known(line, " · ", summary->timeline.gpu_name);
        add_known(line, " · ", summary->timeline.cpu_name);
        return;
    }

    const char *name;
    json_t *device;
    json_object_foreach (part_of(summary, "devices"), name, device)
        add_known(line, " · ", json_text_at(device, "model"));

    add_known(line, "", line->length ? NULL : summary->timeline.gpu_name);
    add_known(line, " · ", text_of(summary, "machine", "board"));
    add_known(line, " · ", cpu_name(summary));
}

char *setup_subtitle(const struct summary *summary) {
    struct text line = {0};
    const char *utc = json_text_at(summary->recording->run, "start_utc");
    setup_describe_hardware(summary, &line);
    if (utc)
        text_add_itemf(&line, " · ", "%.10s", utc);
    return text_take(&line);
}

// Frees the words.
static void add_command(struct text *out, const char *program, struct strings *words) {
    char *line = shell_words(words);
    if (words->count)
        text_add_itemf(out, " && ", "%s %s", program, line);
    free(line);
    strings_free(words);
}

char *setup_repeat_command(const struct summary *summary) {
    struct text lines = {0};
    struct strings words = {0};
    repeat_run_words(summary->recording, &words);
    add_command(&lines, part_of(summary, "clocks") ? "sudo infermeter" : "infermeter", &words);

    for (size_t i = 0; i < json_array_size(part_of(summary, "imports")); i++) {
        json_strings_at(json_array_get(part_of(summary, "imports"), i), "command_line", &words);
        add_command(&lines, "infermeter", &words);
    }
    return lines.data;
}
