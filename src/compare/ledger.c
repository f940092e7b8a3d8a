// Reads and writes sweep.json and its file of changes.
#include "compare/ledger.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "os/file.h"

enum { SWEEP_FORMAT = 1, LARGEST_MIB = 64 };

// sweep.json is written again after one change for this many of its runs.
enum { RUNS_PER_CHANGE = 32 };

static const char *const STATES[] = {"running", "done", "failed", "refused", "interrupted"};

bool ledger_exists(const char *folder) {
    char *path = string_format("%s/" FILE_SWEEP, folder);
    bool exists = os_exists(path);
    free(path);
    return exists;
}

void attempt_free(struct attempt *attempt) {
    free(attempt->folder);
    free(attempt->reason);
}

static bool read_attempt(const json_t *json, struct ledger *ledger) {
    size_t state = 0;
    while (state < COUNT_OF(STATES) && !string_equal(STATES[state], json_text_at(json, "state")))
        state++;

    double arm = json_number_at(json, "arm"), round = json_number_at(json, "round");
    bool is_planned = arm >= 0 && arm < (double)json_array_size(ledger->arms) && round >= 1 &&
                      round <= json_number_at(ledger->plan, "rounds");
    if (!is_planned || state == COUNT_OF(STATES) || !json_text_at(json, "folder"))
        return false;

    ARRAY_PUSH(&ledger->attempts,
               (struct attempt){(size_t)arm, (size_t)round, (enum attempt_state)state,
                                string_copy(json_text_at(json, "folder")),
                                json_number_at(json, "exit_code"), json_number_at(json, "wall_s"),
                                string_copy(json_text_at(json, "reason"))});
    return true;
}

static bool holds_only_texts(json_t *values) {
    const char *name;
    json_t *value;
    json_object_foreach (values, name, value)
        if (!json_is_string(value))
            return false;
    return json_is_object(values);
}

static bool read_json(const json_t *json, struct ledger *ledger, struct error *error) {
    if (json_number_at(json, "format") > SWEEP_FORMAT)
        return FAIL(error, "it is from a newer infermeter");

    ledger->plan = json_incref(json_object_get(json, "plan"));
    ledger->arms = json_incref(json_object_get(json, "arms"));
    ledger->directory = string_copy(json_text_at(json, "directory"));
    ledger->changes = fmax(0, json_number_at(json, "changes"));
    double rounds = json_number_at(ledger->plan, "rounds");
    if (!(rounds >= 1 && rounds < 1e6) || json_array_size(ledger->arms) == 0)
        return FAIL(error, "it holds no plan");

    size_t index;
    json_t *item;
    json_array_foreach (ledger->arms, index, item)
        if (!holds_only_texts(item))
            return FAIL(error, "arm %zu in it is damaged", index + 1);
    json_array_foreach (json_object_get(json, "runs"), index, item)
        if (!read_attempt(item, ledger))
            return FAIL(error, "run %zu in it is damaged", index + 1);
    return true;
}

static bool read_whole(const char *folder, struct ledger *ledger, struct error *error) {
    char *path = string_format("%s/" FILE_SWEEP, folder);
    struct text content = {0};
    bool ok = os_load_file(path, LARGEST_MIB, &content, error) == 0;

    json_error_t problem;
    json_t *json = json_loadb(content.data, content.length, 0, &problem);
    if (ok && !json)
        ok = FAIL(error, "cannot read %s: line %d: %s", path, problem.line, problem.text);
    if (ok && !read_json(json, ledger, error))
        ok = FAIL(error, "cannot read %s: %s", path, error->message);

    json_decref(json);
    free(content.data);
    free(path);
    return ok;
}

// A line that was cut, or that sweep.json already holds, is not the next change and is passed over.
static bool apply_change(const char *line, struct ledger *ledger) {
    json_t *json = json_loads(line, 0, NULL);
    bool is_next = json_number_at(json, "change") == ledger->changes + 1;
    size_t count = ledger->attempts.count;
    if (is_next && count > 0 && json_number_at(json, "run") == (double)count)
        attempt_free(&ledger->attempts.items[--ledger->attempts.count]);

    bool ok = !is_next || read_attempt(json, ledger);
    ledger->changes += is_next;
    json_decref(json);
    return ok;
}

bool ledger_read(const char *folder, struct ledger *ledger, struct error *error) {
    *ledger = (struct ledger){0};

    // The changes come first, because a running sweep may move them into sweep.json meanwhile.
    char *path = string_format("%s/" FILE_SWEEP_CHANGES, folder);
    struct text content = {0};
    int status = os_load_file(path, LARGEST_MIB, &content, error);
    bool ok = (status == 0 || status == UV_ENOENT) && read_whole(folder, ledger, error);

    struct strings lines = {0};
    strings_add_split(&lines, content.data ? content.data : "", "\n");
    for (size_t i = 0; ok && i < lines.count; i++)
        ok = apply_change(lines.items[i], ledger) ||
             FAIL(error, "cannot read %s: line %zu is damaged", path, i + 1);

    strings_free(&lines);
    free(content.data);
    free(path);
    return ok;
}

static json_t *attempt_to_json(const struct attempt *attempt) {
    json_t *json = json_object();
    json_put_number(json, "round", (double)attempt->round);
    json_put_number(json, "arm", (double)attempt->arm);
    json_put_text(json, "folder", attempt->folder);
    json_put_text(json, "state", STATES[attempt->state]);
    json_put_number(json, "exit_code", attempt->exit_code);
    json_put_number(json, "wall_s", attempt->wall_s);
    json_put_text(json, "reason", attempt->reason);
    return json;
}

static void close_changes(struct ledger *ledger) {
    if (ledger->appended)
        os_close(ledger->changes_fd);
    ledger->appended = 0;
}

static void remove_changes(const char *folder, struct ledger *ledger) {
    char *path = string_format("%s/" FILE_SWEEP_CHANGES, folder);
    close_changes(ledger);
    os_remove_file(path);
    free(path);
}

bool ledger_write_whole(const char *folder, struct ledger *ledger, struct error *error) {
    json_t *json = json_object(), *runs = json_array();
    for (size_t i = 0; i < ledger->attempts.count; i++)
        json_array_append_new(runs, attempt_to_json(&ledger->attempts.items[i]));

    json_put_number(json, "format", SWEEP_FORMAT);
    json_put(json, "plan", json_incref(ledger->plan));
    json_put_text(json, "directory", ledger->directory);
    json_put(json, "arms", json_incref(ledger->arms));
    json_put(json, "runs", runs);
    json_put_number(json, "changes", ledger->changes);

    struct text document = {0};
    json_add_document(&document, json);
    char *path = string_format("%s/" FILE_SWEEP, folder);
    int status = os_replace_file(path, document.data, document.length);
    if (status < 0)
        error_set(error, "cannot write %s: %s", path, os_error_text(status));
    else
        remove_changes(folder, ledger);
    free(path);
    free(document.data);
    return status == 0;
}

static int append_last_attempt(const struct ledger *ledger) {
    json_t *json = attempt_to_json(ARRAY_LAST(&ledger->attempts));
    json_put_number(json, "run", (double)ledger->attempts.count);
    json_put_number(json, "change", ledger->changes);
    char *dumped = json_dumps(json, JSON_COMPACT), *line = string_format("%s\n", dumped);
    int status = os_write_all(ledger->changes_fd, line, strlen(line));
    free(line);
    free(dumped);
    json_decref(json);
    return status;
}

bool ledger_write(const char *folder, struct ledger *ledger, struct error *error) {
    ledger->changes++;
    size_t entries = ledger->attempts.count + json_array_size(ledger->arms);
    if ((ledger->appended + 1) * RUNS_PER_CHANGE > entries)
        return ledger_write_whole(folder, ledger, error);

    char *path = string_format("%s/" FILE_SWEEP_CHANGES, folder);
    if (ledger->appended++ == 0)
        ledger->changes_fd = os_create(path);
    int status = ledger->changes_fd < 0 ? ledger->changes_fd : append_last_attempt(ledger);
    if (status < 0)
        error_set(error, "cannot write %s: %s", path, os_error_text(status));
    free(path);
    return status >= 0;
}

size_t ledger_count(const struct ledger *ledger, enum attempt_state state) {
    size_t count = 0;
    for (size_t i = 0; i < ledger->attempts.count; i++)
        count += ledger->attempts.items[i].state == state;
    return count;
}

size_t ledger_ended(const struct ledger *ledger) {
    return ledger->attempts.count - ledger_count(ledger, ATTEMPT_RUNNING) -
           ledger_count(ledger, ATTEMPT_INTERRUPTED);
}

size_t ledger_planned(const struct ledger *ledger) {
    return json_array_size(ledger->arms) * (size_t)json_number_at(ledger->plan, "rounds");
}

void ledger_free(struct ledger *ledger) {
    close_changes(ledger);
    for (size_t i = 0; i < ledger->attempts.count; i++)
        attempt_free(&ledger->attempts.items[i]);
    free(ledger->attempts.items);
    json_decref(ledger->plan);
    json_decref(ledger->arms);
    free(ledger->directory);
    *ledger = (struct ledger){0};
}
