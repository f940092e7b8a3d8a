#include "os/tree.h"

#include <math.h>

void os_tree_add_totals(struct os_tree_usage *sum, const struct os_tree_usage *more) {
    sum->cpu_s += more->cpu_s;
    sum->major_faults += more->major_faults;
    sum->read_bytes += more->read_bytes;
    sum->rchar_bytes += more->rchar_bytes;
    sum->rss_high_water_bytes = fmax(sum->rss_high_water_bytes, more->rss_high_water_bytes);
    sum->is_foreign |= more->is_foreign;
}

void os_tree_add_memory(struct os_tree_usage *sum, const struct os_tree_usage *more) {
    sum->rss_bytes += more->rss_bytes;
    sum->rss_anon_bytes += more->rss_anon_bytes;
    sum->rss_file_bytes += more->rss_file_bytes;
    sum->rss_shared_bytes += more->rss_shared_bytes;
    sum->rss_doubt_bytes += more->rss_doubt_bytes;
    sum->count += more->count;
}

void os_tree_discount(struct os_tree_usage *sum, const struct os_tree_usage *past) {
    sum->cpu_s -= past->cpu_s;
    sum->major_faults -= past->major_faults;
    sum->read_bytes -= past->read_bytes;
    sum->rchar_bytes -= past->rchar_bytes;
}
