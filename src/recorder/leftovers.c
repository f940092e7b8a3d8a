#include "recorder/leftovers.h"

#include <stdlib.h>

enum { MOST_LEFTOVERS = 1000 };

static struct leftover *find(struct leftovers *leftovers, const struct os_process_info *process) {
    for (size_t i = 0; i < leftovers->count; i++)
        if (leftovers->items[i].process.pid == process->pid)
            return &leftovers->items[i];
    return NULL;
}

bool leftovers_update(struct leftovers *leftovers, struct child *command, double ran_s,
                      double after_s) {
    struct os_processes living = {0};
    supervisor_list(command, &living);
    for (size_t i = 0; i < leftovers->count; i++)
        leftovers->items[i].is_running = false;

    for (size_t i = 0; i < living.count; i++) {
        const struct os_process_info *process = &living.items[i];
        if (!find(leftovers, process) && leftovers->count < MOST_LEFTOVERS)
            ARRAY_PUSH(leftovers, (struct leftover){*process, ran_s - process->started_s,
                                                    after_s > 0 ? 0 : process->cpu_s});

        struct leftover *leftover = find(leftovers, process);
        if (leftover) {
            leftover->process = *process;
            leftover->outlived_s = after_s;
            leftover->is_running = true;
        }
    }

    free(living.items);
    return living.count > 0;
}

void leftovers_check_ended(struct leftovers *leftovers, struct child *command) {
    struct os_processes living = {0};
    if (leftovers->count)
        supervisor_list(command, &living);
    for (size_t i = 0; i < leftovers->count; i++)
        leftovers->items[i].has_survived =
            os_processes_find(&living, leftovers->items[i].process.pid) != NULL;
    free(living.items);
}

json_t *leftovers_to_json(const struct leftovers *leftovers) {
    json_t *list = json_array();
    for (size_t i = 0; i < leftovers->count; i++) {
        const struct leftover *leftover = &leftovers->items[i];
        json_t *json = json_object();

        json_put_text(json, "name", leftover->process.name);
        json_put_number(json, "pid", leftover->process.pid);
        json_put_number(json, "age_s", leftover->age_s);
        json_put_number(json, "outlived_s", leftover->outlived_s);
        json_put_number(json, "cpu_s", leftover->process.cpu_s - leftover->cpu_before_s);
        json_put(json, "stayed", json_boolean(leftover->is_running));
        json_put(json, "survived", json_boolean(leftover->has_survived));
        json_array_append_new(list, json);
    }
    return list;
}
