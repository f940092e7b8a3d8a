// Medians, means and Student's t.
#include "base/stats.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

static const double RIGHT_ANGLE = 1.5707963267948966;

// Quickselect: a day of readings is too many to sort for every channel of every phase.
static double select_rank(double *values, size_t count, size_t rank) {
    ptrdiff_t low = 0, high = (ptrdiff_t)count - 1, wanted = (ptrdiff_t)rank;
    while (low < high) {
        double pivot = values[wanted];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;

            if (left <= right) {
                double swapped = values[left];
                values[left++] = values[right];
                values[right--] = swapped;
            }
        }

        if (right < wanted)
            low = left;
        if (left > wanted)
            high = right;
    }
    return values[rank];
}

// The mean of the values of these ranks, which are the same or neighbours.
static double select_between(struct numbers *numbers, size_t lower_rank, size_t upper_rank) {
    double upper = select_rank(numbers->items, numbers->count, upper_rank);
    if (lower_rank == upper_rank)
        return upper;
    double lower = numbers->items[0];
    for (size_t i = 1; i < upper_rank; i++)
        if (numbers->items[i] > lower)
            lower = numbers->items[i];
    return (lower + upper) / 2;
}

double numbers_median(struct numbers *numbers) {
    size_t count = numbers->count;
    return count ? select_between(numbers, (count - 1) / 2, count / 2) : NAN;
}

double numbers_quantile(struct numbers *numbers, double fraction) {
    if (numbers->count == 0)
        return NAN;
    size_t rank = (size_t)rint(fraction * (double)(numbers->count - 1));
    return select_rank(numbers->items, numbers->count, rank);
}

// Fills in the range, unless its median is not between `low` and `high`. Only the values between
// those are copied and ranked, and the loop has no branch to mispredict.
static bool find_range(const struct numbers *numbers, double low, double high, double *scratch,
                       struct range *range) {
    double min = INFINITY, max = -INFINITY;
    size_t from_low = 0, to_high = 0, kept = 0;
    for (size_t i = 0; i < numbers->count; i++) {
        double value = numbers->items[i];
        if (value < min)
            min = value;
        if (value > max)
            max = value;

        scratch[kept] = value;
        kept += (value >= low) & (value <= high);
        from_low += value >= low;
        to_high += value <= high;
    }

    size_t below = to_high - kept, all = below + from_low;
    *range = (struct range){NAN, NAN, NAN};
    if (all == 0 || (all - 1) / 2 < below || all / 2 >= to_high)
        return all == 0;

    double median = low;
    if (low < high)
        median = select_between(&(struct numbers){scratch, kept}, (all - 1) / 2 - below,
                                all / 2 - below);

    *range = (struct range){min, median, max, all};
    return true;
}

// A sample tells roughly where the median of a long list lies.
struct range numbers_range(const struct numbers *numbers) {
    enum { SAMPLES = 8192 };
    struct numbers sample = {alloc_resize(NULL, numbers->count + 1, sizeof(double))};
    size_t step = numbers->count / SAMPLES;
    for (size_t i = 0; step > 1 && i < numbers->count; i += step)
        if (!isnan(numbers->items[i]))
            sample.items[sample.count++] = numbers->items[i];

    // Three standard errors to either side of the sample's median.
    double low = numbers_quantile(&sample, 0.483), high = numbers_quantile(&sample, 0.517);
    struct range range;
    if (!sample.count || !find_range(numbers, low, high, sample.items, &range))
        find_range(numbers, -INFINITY, INFINITY, sample.items, &range);
    free(sample.items);
    return range;
}

double numbers_nearest(const struct numbers *numbers, double wanted) {
    double nearest = numbers->count ? numbers->items[0] : NAN;
    for (size_t i = 1; i < numbers->count; i++) {
        double gain = fabs(nearest - wanted) - fabs(numbers->items[i] - wanted);
        if (gain > 0 || (gain == 0 && numbers->items[i] < nearest))
            nearest = numbers->items[i];
    }
    return nearest;
}

double numbers_mean(const struct numbers *numbers) {
    double sum = 0;
    for (size_t i = 0; i < numbers->count; i++)
        sum += numbers->items[i];
    return numbers->count ? sum / (double)numbers->count : NAN;
}

double numbers_stddev(const struct numbers *numbers) {
    double mean = numbers_mean(numbers), squares = 0;
    for (size_t i = 0; i < numbers->count; i++)
        squares += (numbers->items[i] - mean) * (numbers->items[i] - mean);
    return numbers->count > 1 ? sqrt(squares / (double)(numbers->count - 1)) : NAN;
}

// P(|T| < t), where tan(angle) = t / sqrt(degrees). Abramowitz and Stegun, 26.7.3 and 26.7.4.
static double student_within(double angle, size_t degrees) {
    bool is_odd = degrees % 2;
    double cosine = cos(angle), term = is_odd ? cosine : 1, sum = 0;
    for (size_t power = is_odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) / RIGHT_ANGLE : sin(angle) * sum;
}

double student_t(double alpha, size_t degrees) {
    double low = 0, high = RIGHT_ANGLE;
    for (int step = 0; step < 50; step++) {
        double middle = (low + high) / 2;
        if (student_within(middle, degrees) < 1 - alpha)
            low = middle;
        else
            high = middle;
    }
    return degrees ? sqrt((double)degrees) * tan(high) : NAN;
}
