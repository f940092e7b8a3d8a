// A target on the first line, and an answer after it, for every matcher but the users' patterns.
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "fuzz.h"
#include "recording/answers/match.h"

void fuzz(const char *bytes, size_t size) {
    char *answer = unicode_repair(bytes, size);
    char *target = string_slice(answer, strcspn(answer, "\n"));
    for (enum match match = 0; match < MATCH_COUNT; match++)
        if (match != MATCH_REGEX)
            match_is_right(match, answer, target, answer + strlen(target));

    // Whatever matcher a target chooses must suit it, and take the target itself for right.
    struct error error;
    enum match match = match_choose(answer + strlen(target), target);
    REQUIRE(match_check_target(match, target, &error));
    REQUIRE(match_is_right(match, "", target, target));
    free(target);
    free(answer);
}
