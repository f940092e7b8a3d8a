// A capture is a .tar.gz that is fit to post, and that the tests can replay:
//
//     sys/             the files that the sources used, for --sysroot
//     recording/       the sensors' readings under the load, and its marks
//     self-test.json   what was made of them
#pragma once

#include "analysis/energy/self_test.h"
#include "selftest/sys_copy.h"

// Finds what would make saving fail, before the test takes its time.
bool capture_check(const char *path, struct error *error);
// Redacts the recording, which is that of `test`. It works in the empty folder `scratch`, and
// leaves only plain files there.
bool capture_save(const char *path, const struct sys_copy *copy, struct recording *recording,
                  const struct self_test *test, const char *scratch, struct error *error);
