// Running out of descriptors would look like a missing sensor or process, so some are kept spare.
#pragma once

#include "base/error.h"

// True also means that no open has failed for want of one, among those whose files are still open.
bool os_has_spare_descriptors(struct error *error);
