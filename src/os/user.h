// Who we act as. Under sudo that is the user who ran sudo, once sensors are open.
#pragma once

#include <stdbool.h>

#include "base/error.h"

bool os_is_root(void);

// Under sudo, becomes the invoking user for good: ids, groups, and variables such as HOME.
bool os_user_drop_root(struct error *error);

// For when root is kept: files made between these two belong to the invoking user, and only
// where that user may write. They affect every thread.
bool os_user_borrow(struct error *error);
void os_user_return(void);
