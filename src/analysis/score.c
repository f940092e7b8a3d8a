// Marks an answer, and gives a share of right ones its interval.
#include "analysis/score.h"

#include <math.h>

bool answer_is_right(const struct prompt *prompt, const char *output) {
    return output && prompt->target &&
           match_is_right(prompt->match, prompt->text, prompt->target, output);
}

// Wilson's interval, which unlike the usual one holds for small sets and at 0 or 100%.
struct score score_within(size_t right, size_t scored, double z) {
    double count = scored ? (double)scored : NAN;
    double share = (double)right / count, weight = z * z / count;
    double middle = (share + weight / 2) / (1 + weight);
    double reach = z * sqrt((share * (1 - share) + weight / 4) / count) / (1 + weight);

    return (struct score){scored, right, 100 * (double)right / count,
                          .low_pct = scored && right == 0 ? 0 : 100 * (middle - reach),
                          .high_pct = scored && right == scored ? 100 : 100 * (middle + reach)};
}

struct score score_of(size_t right, size_t scored) {
    return score_within(right, scored, 1.959964);
}
