// Sockets are found through their holders, so another user's are not listed.
#include "os/network.h"

#include <arpa/inet.h>
#include <libproc.h>
#include <stdlib.h>
#include <sys/proc_info.h>

static void add_socket(const struct os_process_info *holder, int fd, struct os_sockets *sockets) {
    struct socket_fdinfo info;
    if (proc_pidfdinfo(holder->pid, fd, PROC_PIDFDSOCKETINFO, &info, sizeof info) != sizeof info ||
        info.psi.soi_kind != SOCKINFO_TCP)
        return;
    const struct tcp_sockinfo *tcp = &info.psi.soi_proto.pri_tcp;
    const struct in_sockinfo *ip = &tcp->tcpsi_ini;
    if (tcp->tcpsi_state != TSI_S_LISTEN && tcp->tcpsi_state != TSI_S_ESTABLISHED)
        return;

    int local_port = ntohs((uint16_t)ip->insi_lport), peer_port = ntohs((uint16_t)ip->insi_fport);
    struct os_socket socket = {os_address_of_ipv6(&ip->insi_laddr.ina_6, local_port),
                               os_address_of_ipv6(&ip->insi_faddr.ina_6, peer_port),
                               tcp->tcpsi_state == TSI_S_LISTEN, .user = holder->user,
                               .pid = holder->pid};

    if (!(ip->insi_vflag & INI_IPV6)) {
        socket.local = os_address_of_ipv4(&ip->insi_laddr.ina_46.i46a_addr4, local_port);
        socket.peer = os_address_of_ipv4(&ip->insi_faddr.ina_46.i46a_addr4, peer_port);
    }
    ARRAY_PUSH(sockets, socket);
}

static void add_sockets(const struct os_process_info *holder, struct os_sockets *sockets) {
    int size = proc_pidinfo(holder->pid, PROC_PIDLISTFDS, 0, NULL, 0);
    if (size <= 0)
        return;
    struct proc_fdinfo *files = alloc_bytes((size_t)size);
    size = proc_pidinfo(holder->pid, PROC_PIDLISTFDS, 0, files, size);
    for (int i = 0; i < size / (int)sizeof *files; i++)
        if (files[i].proc_fdtype == PROX_FDTYPE_SOCKET)
            add_socket(holder, files[i].proc_fd, sockets);
    free(files);
}

void os_sockets_list(const struct os_processes *processes, struct os_sockets *sockets) {
    for (size_t i = 0; i < processes->count; i++)
        add_sockets(&processes->items[i], sockets);
}
