#include "os/user.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

// Linux and macOS give the group calls' numbers different types.
#pragma GCC diagnostic ignored "-Wsign-conversion"

static struct {
    bool active;
    gid_t gid, *groups;
    int group_count;
} borrowed;

static bool id_from_environment(const char *name, unsigned *id) {
    const char *text = getenv(name);
    double value;
    if (!text || !parse_count(text, &value) || value >= UINT32_MAX)
        return false;
    *id = (unsigned)value;
    return true;
}

bool os_is_root(void) {
    return geteuid() == 0;
}

static bool find_invoker(uid_t *uid, gid_t *gid) {
    if (!os_is_root() || !id_from_environment("SUDO_UID", uid) || *uid == 0)
        return false;
    if (id_from_environment("SUDO_GID", gid))
        return true;
    const struct passwd *account = getpwuid(*uid);
    *gid = account ? account->pw_gid : *uid;
    return true;
}

// Groups such as `video` and `render` are what lets the command open the GPU.
static int join_groups(uid_t uid, gid_t gid) {
    const struct passwd *account = getpwuid(uid);
    return account ? initgroups(account->pw_name, gid) : setgroups(1, &gid);
}

static void adopt_environment(uid_t uid) {
    static const char *const roots[] = {"SUDO_UID",     "SUDO_GID",  "SUDO_USER",
                                        "SUDO_COMMAND", "SUDO_HOME", "MAIL"};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        unsetenv(roots[i]);

    const struct passwd *account = getpwuid(uid);
    if (!account)
        return;

    setenv("HOME", account->pw_dir, 1);
    setenv("USER", account->pw_name, 1);
    setenv("LOGNAME", account->pw_name, 1);
    setenv("SHELL", account->pw_shell, 1);
}

bool os_user_drop_root(struct error *error) {
    uid_t uid;
    gid_t gid;
    if (!find_invoker(&uid, &gid))
        return true;
    if (join_groups(uid, gid) != 0 || setgid(gid) != 0 || setuid(uid) != 0)
        return FAIL(error, "cannot become user %u, who ran sudo: %s", uid, strerror(errno));
    adopt_environment(uid);
    return true;
}

bool os_user_borrow(struct error *error) {
    uid_t uid;
    gid_t gid;
    if (!find_invoker(&uid, &gid))
        return true;

    int count = getgroups(0, NULL);
    borrowed.groups = alloc_zeroed(count > 0 ? (size_t)count : 0, sizeof(gid_t));
    borrowed.group_count = getgroups(count, borrowed.groups);
    borrowed.gid = getegid();
    borrowed.active = true;
    if (join_groups(uid, gid) != 0 || setegid(gid) != 0 || seteuid(uid) != 0)
        return FAIL(error, "cannot act as user %u, who ran sudo: %s", uid, strerror(errno));
    return true;
}

void os_user_return(void) {
    if (!borrowed.active)
        return;
    if (seteuid(0) != 0 || setegid(borrowed.gid) != 0 ||
        setgroups(borrowed.group_count, borrowed.groups) != 0)
        abort(); // the real user is still root, so this cannot fail
    free(borrowed.groups);
    borrowed.active = false;
}
