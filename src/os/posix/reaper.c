#include "os/job.h"

#include <sys/socket.h>
#include <uv.h>

#include "base/units.h"
#include "os/file.h"
#include "os/user.h"
#include "os/watchdog.h"

// Whoever killed us wants it all gone now, but an engine should get the chance to tidy up.
static const int64_t GRACE_NS = SECOND;

static struct os_watchdog reaper;

struct families {
    ARRAY_OF(struct os_family);
};

static void take_note(struct families *families, struct os_family family) {
    size_t kept = 0;
    for (size_t i = 0; i < families->count; i++)
        if (families->items[i].tag != family.tag)
            families->items[kept++] = families->items[i];
    families->count = kept;

    if (!family.is_over)
        ARRAY_PUSH(families, family);
}

static void end_all(struct families *families) {
    for (bool is_over = false; !is_over; uv_sleep(10)) {
        is_over = true;
        for (size_t i = 0; i < families->count; i++)
            is_over &= os_family_try_end(&families->items[i], GRACE_NS);
    }
}

static void serve(void *keeps_root, int fd) {
    struct error error;
    if (!*(bool *)keeps_root && !os_user_drop_root(&error))
        return;

    struct families families = {0};
    struct os_family family;
    while (recv(fd, &family, sizeof family, MSG_WAITALL) == sizeof family)
        take_note(&families, family);

    // A process that was forking just as the last was listed is caught by the second round.
    for (int round = 0; round < 2 && families.count; round++) {
        end_all(&families);
        for (size_t i = 0; i < families.count; i++)
            families.items[i].is_over = false;
    }
}

int os_reaper_start(bool keeps_root) {
    return os_watchdog_start("im-reaper", serve, &keeps_root, &reaper);
}

void os_reaper_tell(const struct os_family *family) {
    const struct os_family note = {.first = family->first,
                                   .tag = family->tag,
                                   .started_s = family->started_s,
                                   .is_over = family->is_over};
    if (reaper.pid)
        os_write_all(reaper.fd, (const char *)&note, sizeof note);
}

void os_reaper_finish(void) {
    if (reaper.pid)
        os_watchdog_finish(&reaper);
}
