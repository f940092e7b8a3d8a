// The subject's memory and time on AMD and Intel GPUs, from the kernel's fdinfo.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "devices/drm_fdinfo.h"
#include "os/clock.h"
#include "os/file.h"
#include "sources/sysfs.h"
#include "subject/subject.h"

enum { MEMORY, TIME, MOST_CLIENTS = 64, LONGEST_TEXT = 4096 };
// A search looks at every descriptor, so most readings only follow the clients that are known.
static const int64_t SEARCH_PERIOD_NS = 500 * MS;

struct client {
    int fd, status_fd; // its fdinfo, and its card's runtime_status
    struct drm_client first;
    int64_t first_ns;
    double unseen_s;      // for how long it may have been open before we found it
    double counted_ticks; // NaN until its time has been counted once
};

struct clients {
    ARRAY_OF(struct client);
    int64_t searched_ns, next_search_ns; // 0 before the first
    bool has_seen_any;
    bool uses_rocm; // whose queues bypass the scheduler that keeps the time
    double busy_s;
};

static bool read_client(int fd, struct drm_client *client) {
    char text[LONGEST_TEXT];
    return os_read_text(fd, text, sizeof text) && drm_fdinfo_parse(text, client);
}

static bool is_same(const struct drm_client *a, const struct drm_client *b) {
    return a->id == b->id && string_equal(a->bus, b->bus);
}

static void close_client(const struct client *client) {
    os_close(client->fd);
    os_close(client->status_fd);
}

static void follow_if_new(struct clients *clients, const char *info_path, const char *status_path,
                          int64_t now_ns) {
    struct client client = {os_open_read(info_path), os_open_read(status_path),
                            .first_ns = os_now_ns(), .counted_ticks = NAN};
    client.unseen_s = clients->searched_ns ? seconds_of(now_ns - clients->searched_ns) : 0;

    bool is_new = clients->count < MOST_CLIENTS && !sysfs_is_asleep(client.status_fd) &&
                  read_client(client.fd, &client.first);
    for (size_t i = 0; i < clients->count; i++)
        is_new &= !is_same(&clients->items[i].first, &client.first);
    if (is_new)
        ARRAY_PUSH(clients, client);
    else
        close_client(&client);
}

// Under xe, reading fdinfo wakes the card. So we first learn from the link which card it is.
static void search_descriptor(struct clients *clients, const char *sysroot, int pid,
                              const char *number, int64_t now_ns) {
    char *link = string_format("%s/proc/%d/fd/%s", sysroot, pid, number);
    char *node = os_real_path(link);
    if (node && strstr(node, "/dev/dri/")) {
        char *info = string_format("%s/proc/%d/fdinfo/%s", sysroot, pid, number);
        char *status = string_format("%s/sys/class/drm/%s/device/power/runtime_status", sysroot,
                                     path_basename(node));
        follow_if_new(clients, info, status, now_ns);
        free(status);
        free(info);
    }
    free(node);
    free(link);
}

static void search_process(struct clients *clients, const char *sysroot, int pid, int64_t now_ns) {
    char *folder = string_format("%s/proc/%d/fd", sysroot, pid);
    struct strings names = {0};
    os_list_folder(folder, &names);
    for (size_t i = 0; i < names.count; i++)
        search_descriptor(clients, sysroot, pid, names.items[i], now_ns);

    char *rocm = string_format("%s/sys/class/kfd/kfd/proc/%d", sysroot, pid);
    clients->uses_rocm |= os_exists(rocm);
    free(rocm);
    strings_free(&names);
    free(folder);
}

static void search(struct clients *clients, const struct source_options *options) {
    int64_t now_ns = os_now_ns();
    struct pids pids = {0};
    if (now_ns < clients->next_search_ns || !subject_list(options->subject, &pids))
        return;

    int64_t cpu_ns = os_thread_cpu_ns(); // a server may have thousands of sockets
    for (size_t i = 0; i < pids.count; i++)
        search_process(clients, options->sysroot, pids.items[i], now_ns);
    clients->searched_ns = now_ns;
    clients->next_search_ns =
        now_ns + max_ns(SEARCH_PERIOD_NS, 200 * (os_thread_cpu_ns() - cpu_ns));
    free(pids.items);
}

// The time that the client has worked since it was last counted.
static double take_busy_s(struct client *client, const struct drm_client *now) {
    double ticks_per_s = 1e9, followed_s = seconds_of(os_now_ns() - client->first_ns);
    if (!isnan(now->clock_ticks) && followed_s < 0.05) // too soon to tell the clock's rate
        return 0;
    if (!isnan(now->clock_ticks))
        ticks_per_s = (now->clock_ticks - client->first.clock_ticks) / followed_s;
    if (!(ticks_per_s > 0))
        return 0;

    // One that has worked for longer than we can have missed it is a server's, from before the run.
    if (isnan(client->counted_ticks)) {
        bool is_older = client->first.busy_ticks / ticks_per_s > client->unseen_s;
        client->counted_ticks = is_older ? client->first.busy_ticks : 0;
    }

    // The kernel allows the count to fall for a moment.
    double ticks = fmax(0, now->busy_ticks - client->counted_ticks);
    client->counted_ticks += ticks;
    return ticks / ticks_per_s;
}

static bool read_clients(struct probe *probe, double *values) {
    struct clients *clients = probe->state;
    search(clients, &probe->discovery->options);

    double bytes = 0;
    size_t kept = 0;
    for (size_t i = 0; i < clients->count; i++) {
        struct client *client = &clients->items[i];
        struct drm_client now;
        if (sysfs_is_asleep(client->status_fd)) { // then it neither works nor holds anything
            clients->items[kept++] = *client;
            continue;
        }
        if (!read_client(client->fd, &now) || !is_same(&now, &client->first)) {
            close_client(client);
            continue;
        }
        bytes += now.resident_bytes;
        clients->busy_s += take_busy_s(client, &now);
        clients->items[kept++] = *client;
    }
    clients->count = kept;
    clients->has_seen_any |= kept > 0;

    values[MEMORY] = kept ? bytes : NAN;
    values[TIME] = clients->busy_s > 0 && !clients->uses_rocm ? clients->busy_s : NAN;
    return clients->has_seen_any;
}

static void close_clients(struct probe *probe) {
    struct clients *clients = probe->state;
    for (size_t i = 0; i < clients->count; i++)
        close_client(&clients->items[i]);
    free(clients->items);
}

static bool has_gpu(const struct discovery *discovery) {
    for (size_t i = 0; i < discovery->probes.count; i++)
        if (string_is_listed(discovery->probes.items[i]->source, "amdgpu intel-gpu"))
            return true;
    return false;
}

static void discover(struct discovery *discovery) {
    if (!discovery->options.subject || !has_gpu(discovery))
        return;

    struct probe *probe = discovery_add_probe(
        discovery,
        (struct probe){"drm-processes", 100 * MS, .reads_at_edges = true, .rest_factor = 100,
                       .state = alloc_zeroed(1, sizeof(struct clients)), .read = read_clients,
                       .close = close_clients});
    probe_add_channel(probe, "process", "drm_memory_bytes", COMPONENT_NONE, "fdinfo");
    probe_add_channel(probe, "process", "gpu_s", COMPONENT_NONE, "fdinfo")->kind = CHANNEL_COUNTER;
}

const struct source source_drm_processes = {"drm-processes", SOURCE_COMMAND, discover};
