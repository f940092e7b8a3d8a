#include "os/network.h"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/parse/proc.h"
#include "os/file.h"
#include "os/lines.h"
#include "os/posix/process_table.h"

enum { STATE_ESTABLISHED = 1, STATE_LISTEN = 10 };

static struct proc_path net_file(int network, const char *name) {
    return proc_path(network ? network : getpid(), name);
}

// Each network has its own table, whose inode is open to any user. Its link in ns/ is not.
static uint64_t network_identity(int pid) {
    struct os_file_info info;
    return os_file_info(net_file(pid, "net/tcp").text, &info) == 0 ? info.inode : 0;
}

static void read_table(int network, const char *name, struct os_sockets *sockets) {
    struct line_reader reader;
    struct proc_socket row;
    for (lines_open(&reader, net_file(network, name).text); lines_next(&reader);)
        if (proc_parse_socket(reader.line, &row) &&
            (row.state == STATE_ESTABLISHED || row.state == STATE_LISTEN))
            ARRAY_PUSH(sockets, (struct os_socket){os_address_of_ipv6(row.local, row.local_port),
                                                   os_address_of_ipv6(row.peer, row.peer_port),
                                                   row.state == STATE_LISTEN, network, row.user,
                                                   .inode = row.inode});
    lines_close(&reader);
}

// Reading a table walks the kernel's whole hash, and a desktop's sandboxes have many empty ones.
static bool counts_say(int network, const char *name, const char *words) {
    char counts[1024];
    os_read_small_file(net_file(network, name).text, counts, sizeof counts);
    return strstr(counts, words) != NULL;
}

void os_sockets_list(const struct os_processes *processes, struct os_sockets *sockets) {
    struct {
        ARRAY_OF(uint64_t);
    } seen = {0};
    for (size_t i = 0; i <= processes->count; i++) {
        int network = i ? processes->items[i - 1].pid : OS_OUR_NETWORK;
        uint64_t identity = network_identity(network);
        bool is_new = identity != 0;
        for (size_t j = 0; j < seen.count; j++)
            is_new &= seen.items[j] != identity;
        if (!is_new)
            continue;

        ARRAY_PUSH(&seen, identity);
        if (!counts_say(network, "net/sockstat", "TCP: inuse 0 "))
            read_table(network, "net/tcp", sockets);
        if (!counts_say(network, "net/sockstat6", "TCP6: inuse 0\n"))
            read_table(network, "net/tcp6", sockets);
    }
    free(seen.items);
}

// Any program may talk to these: the journal, D-Bus, the display, name services and GPU daemons.
static bool is_system_service(const char *path) {
    static const char *const parts[] = {"/systemd/", "dbus",     "/bus",  "X11",  "wayland",
                                        "/pulse/",   "pipewire", "/sss/", "nscd", "nvidia"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(path, parts[i]))
            return true;
    return false;
}

// The end that was accepted has its listener's name. A pair that a program made for itself has
// none.
static void add_unix_connection(const char *message, size_t size, struct os_sockets *sockets) {
    struct unix_diag_msg accepted;
    struct rtattr field;
    char path[128] = "";
    uint32_t caller = 0;
    memcpy(&accepted, message, sizeof accepted);

    for (size_t at = sizeof accepted; at + sizeof field <= size; at += RTA_ALIGN(field.rta_len)) {
        memcpy(&field, message + at, sizeof field);
        if (field.rta_len <= sizeof field || at + field.rta_len > size)
            break;
        const char *value = message + at + sizeof field;
        int length = field.rta_len - (int)sizeof field;
        if (field.rta_type == UNIX_DIAG_NAME) // an abstract one starts with a NUL
            snprintf(path, sizeof path, "@%.*s", length - 1, value + 1);
        if (field.rta_type == UNIX_DIAG_PEER && length == sizeof caller)
            memcpy(&caller, value, sizeof caller);
    }

    if (accepted.udiag_type != SOCK_STREAM || !*path || !caller || is_system_service(path))
        return;
    ARRAY_PUSH(sockets, (struct os_socket){.inode = accepted.udiag_ino});
    ARRAY_PUSH(sockets, (struct os_socket){.inode = caller, .accepted_inode = accepted.udiag_ino});
}

// /proc does not tell which two are connected.
static void list_unix_connections(struct os_sockets *sockets) {
    const struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP},
                 {.sdiag_family = AF_UNIX,
                  .udiag_states = 1 << STATE_ESTABLISHED,
                  .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER}};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    bool has_more = fd >= 0 && send(fd, &request, sizeof request, 0) > 0;

    char reply[32768];

    for (ssize_t size; has_more && (size = recv(fd, reply, sizeof reply, MSG_DONTWAIT)) > 0;) {
        struct nlmsghdr header;
        for (size_t at = 0; has_more && at + sizeof header <= (size_t)size;
             at += NLMSG_ALIGN(header.nlmsg_len)) {
            memcpy(&header, reply + at, sizeof header);
            has_more = header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                       header.nlmsg_len >= sizeof header + sizeof(struct unix_diag_msg);
            if (has_more)
                add_unix_connection(reply + at + sizeof header, header.nlmsg_len - sizeof header,
                                    sockets);
        }
    }
    os_close(fd);
}

static int compare_inodes(const void *a, const void *b) {
    const struct os_socket *first = a, *second = b;
    return (first->inode > second->inode) - (first->inode < second->inode);
}

// The first `listed` sockets are in the order of their inodes.
static void claim_sockets(int pid, size_t listed, struct os_sockets *sockets) {
    int fd = os_open_read(proc_path(pid, "fd").text); // not opendir(): see process_table_open()
    DIR *folder = fdopendir(fd);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char target[40] = {0};
        if (readlinkat(fd, entry->d_name, target, sizeof target - 1) < 0 ||
            !string_starts(target, "socket:["))
            continue;

        struct os_socket held = {.inode = strtoull(string_after(target, "socket:["), NULL, 10)};
        struct os_socket *socket =
            bsearch(&held, sockets->items, listed, sizeof held, compare_inodes);
        if (socket && !socket->pid) {
            socket->pid = pid;
        } else if (socket) {
            held = *socket;
            held.pid = pid;
            ARRAY_PUSH(sockets, held);
        }
    }

    if (folder)
        closedir(folder);
    else
        os_close(fd);
}

void os_sockets_find_holders(const struct os_processes *processes, struct os_sockets *sockets) {
    list_unix_connections(sockets);
    size_t listed = sockets->count;
    if (listed == 0)
        return;
    qsort(sockets->items, listed, sizeof *sockets->items, compare_inodes);
    for (size_t i = 0; i < processes->count; i++)
        claim_sockets(processes->items[i].pid, listed, sockets);
}

bool os_network_has_address(int network, const struct os_address *address) {
    const uint8_t *ipv4 = address->bytes + 12;
    char *leaf = string_format("|-- %d.%d.%d.%d", ipv4[0], ipv4[1], ipv4[2], ipv4[3]);
    bool is_in_leaf = false, is_local = false;
    struct line_reader reader;

    for (lines_open(&reader, net_file(network, "net/fib_trie").text); lines_next(&reader);) {
        if (strstr(reader.line, "-- "))
            is_in_leaf = string_ends(reader.line, leaf);
        is_local |= is_in_leaf && string_ends(reader.line, "/32 host LOCAL");
    }

    lines_close(&reader);
    free(leaf);
    return is_local && os_address_is_ipv4(address);
}

bool os_network_has_process(int network, int pid) {
    return network_identity(network) == network_identity(pid);
}
