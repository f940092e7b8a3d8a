// The kernel's proportional sizes would also divide a file's pages by other processes that map it.
// So they serve only for anonymous pages, and a file's are told apart by their place in it.
#include "os/shared_pages.h"

#include <linux/kcmp.h>
#include <linux/magic.h>
#include <math.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <uv.h>

#include "base/parse/proc.h"
#include "base/units.h"
#include "os/file.h"
#include "os/lines.h"
#include "os/posix/process_table.h"

// In an entry of pagemap: the page is present, and is a file's or shared.
static const uint64_t PRESENT_FILE_PAGE = UINT64_C(1) << 63 | UINT64_C(1) << 61;
static const uint64_t LARGEST_FILE_BYTES = UINT64_C(1) << 42;

struct mapping {
    int pid;
    uint64_t device, inode;
    uint64_t address_page, file_page, pages;
    char *path;
};

struct mappings {
    ARRAY_OF(struct mapping);
};

static uint64_t page_bytes(void) {
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

static bool is_shared_memory_name(const char *path) {
    static const char *const prefixes[] = {"/dev/zero", "/dev/shm/", "/memfd:", "/SYSV",
                                           "[anon_shmem"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (string_starts(path, prefixes[i]))
            return true;
    return false;
}

// Devices' memory and reserved huge pages are not in a process's resident size.
static bool is_resident_kind(const char *path) {
    return is_shared_memory_name(path) || (*path == '/' && !string_starts(path, "/dev/") &&
                                           !string_starts(path, "/anon_hugepage"));
}

static enum memory_part part_of(const struct mapping *mapping) {
    struct statfs system;
    bool has_no_disk = mapping->device >> 32 == 0;
    bool is_in_memory = has_no_disk && statfs(mapping->path, &system) == 0 &&
                        (uint32_t)system.f_type == TMPFS_MAGIC;
    return is_in_memory || is_shared_memory_name(mapping->path) ? PART_SHMEM : PART_FILE;
}

static int add_mappings(int pid, struct mappings *mappings) {
    struct line_reader reader;
    struct proc_mapping line;
    uint64_t page = page_bytes();
    for (lines_open(&reader, proc_path(pid, "maps").text); lines_next(&reader);)
        if (proc_parse_mapping(reader.line, &line) && is_resident_kind(line.path) &&
            line.offset < LARGEST_FILE_BYTES && line.end - line.start < LARGEST_FILE_BYTES)
            ARRAY_PUSH(mappings,
                       (struct mapping){pid, line.device, line.inode, line.start / page,
                                        line.offset / page, (line.end - line.start) / page,
                                        string_copy(line.path)});

    int status = reader.status;
    lines_close(&reader);
    return status;
}

static int compare_files(const void *a, const void *b) {
    const struct mapping *first = a, *second = b;
    if (first->device != second->device)
        return first->device < second->device ? -1 : 1;
    return (first->inode > second->inode) - (first->inode < second->inode);
}

// Marks the file's pages that it has in `seen`, and returns how many were marked already.
static double mark_pages(const struct mapping *mapping, uint8_t *seen) {
    enum { BATCH = 2048 };
    uint64_t entries[BATCH];
    double repeated = 0;
    int fd = os_open_read(proc_path(mapping->pid, "pagemap").text);

    for (uint64_t done = 0; done < mapping->pages; done += BATCH) {
        size_t count = (size_t)(mapping->pages - done < BATCH ? mapping->pages - done : BATCH);
        int size = os_read_at(fd, (char *)entries, count * sizeof *entries,
                              (int64_t)((mapping->address_page + done) * sizeof *entries));
        if (size != (int)(count * sizeof *entries)) {
            repeated = NAN;
            break;
        }

        for (size_t i = 0; i < count; i++) {
            uint64_t page = mapping->file_page + done + i;
            if ((entries[i] & PRESENT_FILE_PAGE) != PRESENT_FILE_PAGE)
                continue;
            repeated += seen[page / 8] >> page % 8 & 1;
            seen[page / 8] |= (uint8_t)(1 << page % 8);
        }
    }

    os_close(fd);
    return repeated;
}

// A file that only one member maps, as a model usually is, costs nothing.
static void count_file(const struct mapping *mappings, size_t count,
                       double repeated_bytes[PART_COUNT]) {
    bool is_shared = false;
    uint64_t pages = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t end = mappings[i].file_page + mappings[i].pages;
        is_shared |= mappings[i].pid != mappings[0].pid;
        if (end > pages)
            pages = end;
    }

    if (!is_shared)
        return;

    uint8_t *seen = alloc_zeroed((size_t)(pages / 8 + 1), 1);
    enum memory_part part = part_of(mappings);
    for (size_t i = 0; i < count; i++)
        repeated_bytes[part] += mark_pages(&mappings[i], seen) * (double)page_bytes();
    free(seen);
}

static int count_files(const struct sharers *sharers, double repeated_bytes[PART_COUNT]) {
    struct mappings mappings = {0};
    int status = 0;
    for (size_t i = 0; i < sharers->count && status == 0; i++)
        status = add_mappings(sharers->items[i].pid, &mappings);
    if (mappings.count)
        qsort(mappings.items, mappings.count, sizeof *mappings.items, compare_files);

    for (size_t first = 0, end = 0; first < mappings.count && status == 0; first = end) {
        while (end < mappings.count &&
               compare_files(&mappings.items[first], &mappings.items[end]) == 0)
            end++;
        count_file(&mappings.items[first], end - first, repeated_bytes);
    }

    for (size_t i = 0; i < mappings.count; i++)
        free(mappings.items[i].path);
    free(mappings.items);
    return status;
}

// Between vfork and exec, a child has its parent's very address space.
static bool has_parents_memory(const struct sharer *sharer) {
    return sharer->is_fork && syscall(SYS_kcmp, sharer->pid, sharer->parent, KCMP_VM, 0, 0) == 0;
}

static double repeated_anon_bytes(const struct sharer *sharer) {
    if (has_parents_memory(sharer))
        return sharer->bytes[PART_ANON];
    char text[2048];
    os_read_small_file(proc_path(sharer->pid, "smaps_rollup").text, text, sizeof text);

    // A mapping that is being freed leaves this file at once, and the resident size only bit by
    // bit.
    double held_bytes = fmax(sharer->bytes[PART_ANON], field_number(text, "Anonymous:") * KIB);
    return held_bytes - field_number(text, "Pss_Anon:") * KIB;
}

// Pages that went while we counted would be in the members' sizes, but not among the repeated.
static bool has_shrunk(const struct sharers *sharers) {
    double before_bytes = 0, lost_bytes = 0;
    for (size_t i = 0; i < sharers->count; i++) {
        const double *bytes = sharers->items[i].bytes;
        char text[8192];
        os_read_small_file(proc_path(sharers->items[i].pid, "status").text, text, sizeof text);

        double own_bytes = bytes[PART_ANON] + bytes[PART_FILE] + bytes[PART_SHMEM];
        before_bytes += own_bytes;
        lost_bytes += fmax(0, own_bytes - fmax(0, field_number(text, "VmRSS:") * KIB));
    }
    return lost_bytes > fmax(MIB, before_bytes / 500);
}

enum page_count sharing_count_pages(const struct sharers *sharers, bool counts_anon,
                                    double repeated_bytes[PART_COUNT]) {
    int status = count_files(sharers, repeated_bytes);
    if (status == UV_EACCES || status == UV_EPERM)
        return PAGES_HIDDEN;

    if (counts_anon)
        repeated_bytes[PART_ANON] = 0;
    for (size_t i = 0; counts_anon && i < sharers->count; i++)
        repeated_bytes[PART_ANON] += repeated_anon_bytes(&sharers->items[i]);

    if (status < 0 || has_shrunk(sharers))
        return PAGES_MOVED;
    // Pss_Anon came with Linux 5.3, and a kernel can be built without pagemap.
    return isnan(repeated_bytes[PART_ANON] + repeated_bytes[PART_FILE] + repeated_bytes[PART_SHMEM])
               ? PAGES_HIDDEN
               : PAGES_COUNTED;
}
