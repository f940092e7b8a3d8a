#include "recording/role.h"

#include "base/text.h"

const char *role_name(enum phase_role role) {
    static const char *const names[] = {
        [ROLE_CUSTOM] = "custom",     [ROLE_LOAD] = "load",     [ROLE_WARMUP] = "warmup",
        [ROLE_INPUT] = "input",       [ROLE_OUTPUT] = "output", [ROLE_REQUEST] = "request",
        [ROLE_OVERHEAD] = "overhead", [ROLE_OTHER] = "other",   [ROLE_TOTAL] = "total"};
    return names[role];
}

const char *phase_given_name(const char *name) {
    return string_equal(name, USERS_TOTAL_NAME) ? "total" : name;
}
