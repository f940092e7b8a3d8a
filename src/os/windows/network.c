#include "os/network.h"

#include <stdlib.h>

#include "os/windows/native.h"

#include <iphlpapi.h>

// NULL on failure. The table can grow between asking for its size and reading it.
static void *read_table(ULONG family) {
    DWORD size = 1 << 16, status = ERROR_INSUFFICIENT_BUFFER;
    void *table = NULL;
    for (int tries = 0; status == ERROR_INSUFFICIENT_BUFFER && tries < 4; tries++) {
        size += size / 4;
        table = alloc_resize(table, size, 1);
        status = GetExtendedTcpTable(table, &size, FALSE, family, TCP_TABLE_OWNER_PID_ALL, 0);
    }

    if (status == NO_ERROR)
        return table;

    free(table);
    return NULL;
}

static int port_of(DWORD field) {
    return ntohs((u_short)field);
}

static void add_socket(struct os_sockets *sockets, struct os_address local, struct os_address peer,
                       DWORD state, DWORD pid) {
    if (state == MIB_TCP_STATE_LISTEN || state == MIB_TCP_STATE_ESTAB)
        ARRAY_PUSH(sockets, (struct os_socket){local, peer, state == MIB_TCP_STATE_LISTEN,
                                               .user = -1, .pid = (int)pid});
}

void os_sockets_list(const struct os_processes *processes, struct os_sockets *sockets) {
    (void)processes;
    MIB_TCPTABLE_OWNER_PID *ipv4 = read_table(AF_INET);
    for (DWORD i = 0; ipv4 && i < ipv4->dwNumEntries; i++) {
        const MIB_TCPROW_OWNER_PID *row = ipv4->table + i;
        add_socket(sockets, os_address_of_ipv4(&row->dwLocalAddr, port_of(row->dwLocalPort)),
                   os_address_of_ipv4(&row->dwRemoteAddr, port_of(row->dwRemotePort)), row->dwState,
                   row->dwOwningPid);
    }
    free(ipv4);

    MIB_TCP6TABLE_OWNER_PID *ipv6 = read_table(AF_INET6);
    for (DWORD i = 0; ipv6 && i < ipv6->dwNumEntries; i++) {
        const MIB_TCP6ROW_OWNER_PID *row = ipv6->table + i;
        add_socket(sockets, os_address_of_ipv6(row->ucLocalAddr, port_of(row->dwLocalPort)),
                   os_address_of_ipv6(row->ucRemoteAddr, port_of(row->dwRemotePort)), row->dwState,
                   row->dwOwningPid);
    }
    free(ipv6);
}
