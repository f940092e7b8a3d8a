#include "os/processes.h"

#include <stdlib.h>

#include "os/posix/process_table.h"

void os_process_ids(struct pids *pids) {
    struct process_table table;
    process_table_open(&table);
    process_table_list(&table, pids);
    process_table_close(&table);
}

void os_processes_list(struct os_processes *processes) {
    struct pids pids = {0};
    os_process_ids(&pids);

    struct os_process_info info;
    for (size_t i = 0; i < pids.count; i++)
        if (os_process_describe(pids.items[i], &info) && !info.is_zombie)
            ARRAY_PUSH(processes, info);
    free(pids.items);
}
