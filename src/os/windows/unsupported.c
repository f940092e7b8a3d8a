// What Windows has no counterpart to: root, clock locks with their guardian and journal, a
// view of the page cache, and a limit on descriptors that we could reach.
#include <math.h>
#include <uv.h>

#include "os/file.h"
#include "os/job.h"
#include "os/nofollow.h"
#include "os/page_cache.h"
#include "os/stream.h"
#include "os/system.h"
#include "os/user.h"
#include "os/watchdog.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

const char *const OS_WHY_NO_CLOCK_LOCK =
    "infermeter cannot lock clocks on Windows. Choose a fixed power plan, and lock an NVIDIA GPU "
    "yourself with nvidia-smi --lock-gpu-clocks";

// An administrator is the same user, and no sensor needs one.
bool os_is_root(void) {
    return false;
}

bool os_user_drop_root(struct error *error) {
    return true;
}

bool os_user_borrow(struct error *error) {
    return true;
}

void os_user_return(void) {
}

const char *os_cache_why_hidden(int fd, const char *path, const char **fix) {
    *fix = "look under File Summary in Sysinternals' RAMMap";
    return "Windows does not tell a program how much of a file is cached";
}

double os_cache_resident_bytes(int fd, uint64_t size_bytes) {
    return NAN;
}

int os_cache_evict(int fd) {
    return OS_NOT_ON_WINDOWS;
}

void os_cache_stop_readahead(int fd) {
}

int os_watchdog_start(const char *name, void (*serve)(void *context, int fd), void *context,
                      struct os_watchdog *watchdog) {
    return OS_NOT_ON_WINDOWS;
}

void os_watchdog_finish(struct os_watchdog *watchdog) {
}

int os_socket_ask(int fd, const char *request, int64_t timeout_ns, struct text *reply) {
    return OS_NOT_ON_WINDOWS;
}

char *os_boot_id(void) {
    return string_copy("");
}

// Nothing was ever locked, so there is no journal.
int os_open_folder_nofollow(const char *root, const char *relative) {
    return UV_ENOENT;
}

int os_read_in(int folder_fd, const char *name, struct text *content) {
    text_clear(content);
    return UV_ENOENT;
}

int os_write_in(int folder_fd, const char *name, const char *value) {
    return OS_NOT_ON_WINDOWS;
}

int os_replace_in(int folder_fd, const char *name, const char *content) {
    return OS_NOT_ON_WINDOWS;
}

int os_remove_in(int folder_fd, const char *name) {
    return OS_NOT_ON_WINDOWS;
}

int os_make_folder_in(int folder_fd, const char *name) {
    return OS_NOT_ON_WINDOWS;
}

bool os_is_private_in(int folder_fd, const char *name) {
    return false;
}

int os_lock_in(int folder_fd, const char *name, const char *note) {
    return OS_NOT_ON_WINDOWS;
}

bool os_is_locked_in(int folder_fd, const char *name) {
    return false;
}

bool os_has_spare_descriptors(struct error *error) {
    return true;
}

// A job object ends with the process that holds it.
int os_reaper_start(bool keeps_root) {
    return 0;
}

void os_reaper_finish(void) {
}

// Windows documents no way to read these of another process, so none is known to be a client.
struct strings os_process_arguments(int pid) {
    return (struct strings){0};
}

bool os_process_environment(int pid, struct strings *environment) {
    return false;
}

void os_tree_list_changed(struct os_tree *tree, struct pids *pids) {
}

void os_tree_leave_out(struct os_tree *tree, int pid) {
}

// NOLINTEND(misc-unused-parameters)
