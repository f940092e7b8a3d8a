#include "os/shared_pages.h"

// Windows does not tell which pages two processes have in common.
enum page_count sharing_count_pages(const struct sharers *sharers, bool counts_anon,
                                    double repeated_bytes[PART_COUNT]) {
    (void)sharers;
    (void)counts_anon;
    (void)repeated_bytes;
    return PAGES_HIDDEN;
}
