// Reads the formats of /proc.
#include "base/parse/proc.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static const char HEX_DIGITS[] = "0123456789abcdefABCDEF";

// The name, in field 2, may hold spaces and brackets. Field 3 is one letter.
bool proc_parse_stat(const char *text, struct proc_stat *stat) {
    const char *name = strchr(text, '(');
    char *at = name ? strrchr(name, ')') : NULL;
    if (!at || strlen(at) < 4)
        return false;

    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(at - name - 1), name + 1);
    stat->state = at[2];
    at += 3;
    for (int i = STAT_PARENT; i < STAT_FIELDS; i++)
        stat->fields[i] = (double)strtoll(at, &at, 10);
    return true;
}

// Reads a number and the one character that ends it.
static uint64_t take_number(const char **at, int base) {
    char *end;
    uint64_t number = strtoull(*at, &end, base);
    *at = end + (*end != '\0');
    return number;
}

static void skip_word(const char **at) {
    *at += strspn(*at, " ");
    *at += strcspn(*at, " ");
}

// The kernel prints each four bytes as a number, in the machine's own byte order.
static bool take_address(const char **at, uint8_t bytes[16], int *port) {
    *at += strspn(*at, " ");
    size_t digits = strspn(*at, HEX_DIGITS);
    if ((digits != 8 && digits != 32) || (*at)[digits] != ':')
        return false;

    bytes[10] = bytes[11] = 0xff;
    for (size_t i = 16 - digits / 2; i < 16; i += 4, *at += 8) {
        char text[9] = {0};
        memcpy(text, *at, 8);
        uint32_t word = (uint32_t)strtoul(text, NULL, 16);
        memcpy(bytes + i, &word, sizeof word);
    }

    ++*at;
    *port = (int)(take_number(at, 16) & 0xffff);
    return true;
}

bool proc_parse_socket(const char *line, struct proc_socket *socket) {
    *socket = (struct proc_socket){0};
    skip_word(&line);
    if (!take_address(&line, socket->local, &socket->local_port) ||
        !take_address(&line, socket->peer, &socket->peer_port))
        return false;

    socket->state = (int)(take_number(&line, 16) & 0xff);
    for (int i = 0; i < 3; i++) // queues, timer, retransmissions
        skip_word(&line);
    socket->user = (int)(take_number(&line, 10) & INT32_MAX);
    skip_word(&line);
    socket->inode = take_number(&line, 10);
    return true;
}

bool proc_parse_mapping(const char *line, struct proc_mapping *mapping) {
    mapping->start = take_number(&line, 16);
    mapping->end = take_number(&line, 16);
    skip_word(&line);
    mapping->offset = take_number(&line, 16);
    mapping->device = take_number(&line, 16) << 32;
    mapping->device |= take_number(&line, 16);
    mapping->inode = take_number(&line, 10);
    mapping->path = line + strspn(line, " ");
    return mapping->start < mapping->end;
}

// The last id wins, since containers nest. Podman's monitor has a cgroup named after its container.
bool proc_parse_container(const char *text, char id[65]) {
    id[0] = '\0';
    for (const char *at = text; *at;) {
        size_t digits = strspn(at, HEX_DIGITS);
        bool is_monitor = at - text >= 7 && string_starts(at - 7, "conmon-");
        if (digits == 64 && !is_monitor)
            snprintf(id, 65, "%.64s", at);
        at += digits ? digits : 1;
    }
    return id[0];
}

const char *field_text(const char *text, const char *key) {
    for (const char *at = strstr(text, key); at; at = strstr(at + 1, key))
        if (at == text || at[-1] == '\n')
            return at + strlen(key);
    return NULL;
}

double field_number(const char *text, const char *key) {
    const char *value = field_text(text, key);
    if (!value)
        return NAN;
    char *end;
    long long number = strtoll(value, &end, 10);
    return end == value ? NAN : (double)number;
}
