#include "os/processes.h"

#include "os/posix/process_table.h"

void os_process_ids(struct pids *pids) {
    struct process_table table;
    process_table_open(&table);
    process_table_list(&table, pids);
    process_table_close(&table);
}
