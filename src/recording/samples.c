// Packs a channel's readings, and reads them back.
#include "recording/samples.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

// Below this, a double holds every whole number.
static const double LARGEST_CODE = 1e15;

// False unless every reading comes back exactly. The casts round, as the codes are not negative.
static bool encode(const double *values, double base, double divisor, uint32_t *codes) {
    bool is_exact = true;
    for (size_t i = 0; i < BLOCK_ROWS; i++) {
        if (isnan(values[i])) {
            codes[i] = UINT32_MAX;
            continue;
        }
        codes[i] = (uint32_t)(int64_t)(values[i] * divisor - base + 0.5); // NOLINT: see above
        is_exact &= (base + codes[i]) / divisor == values[i];
    }
    return is_exact;
}

static struct block narrow(struct block block, const uint32_t *codes) {
    block.codes = alloc_bytes(BLOCK_ROWS * block.code_bytes);
    if (block.code_bytes == 4)
        memcpy(block.codes, codes, BLOCK_ROWS * sizeof *codes);
    else
        for (size_t i = 0; i < BLOCK_ROWS; i++)
            ((uint16_t *)block.codes)[i] = (uint16_t)codes[i];
    return block;
}

static void widen(struct extremes *extremes, double value) {
    if (value < extremes->low)
        extremes->low = value;
    if (value > extremes->high)
        extremes->high = value;
}

// A channel keeps its number of decimals, so the search for the divisor starts at the last one.
static struct block pack(const double *values, double divisor) {
    struct extremes range = {INFINITY, -INFINITY};
    for (size_t i = 0; i < BLOCK_ROWS; i++)
        widen(&range, values[i]);
    if (range.low > range.high)
        range.low = range.high = 0;

    uint32_t codes[BLOCK_ROWS];
    double width = range.high - range.low, largest = fmax(-range.low, range.high);
    while (divisor <= 1e6 && width * divisor < UINT32_MAX - 2 && largest * divisor < LARGEST_CODE) {
        struct block block = {rint(range.low * divisor), divisor,
                              width * divisor < UINT16_MAX - 2 ? 2 : 4};
        if (encode(values, block.base, divisor, codes))
            return narrow(block, codes);
        divisor *= 10;
    }

    size_t bytes = BLOCK_ROWS * sizeof *values;
    return (struct block){0, 1, sizeof *values, memcpy(alloc_bytes(bytes), values, bytes)};
}

void samples_pack(struct samples *samples, size_t rows) {
    size_t first = samples->packed_rows / BLOCK_ROWS, end = rows / BLOCK_ROWS;
    if (end == first)
        return;
    samples->blocks = alloc_resize(samples->blocks, end, sizeof *samples->blocks);
    for (size_t i = first; i < end; i++)
        samples->blocks[i] = pack(samples->rest + (i - first) * BLOCK_ROWS,
                                  i > 0 ? samples->blocks[i - 1].divisor : 1);

    memmove(samples->rest, samples->rest + (end - first) * BLOCK_ROWS,
            rows % BLOCK_ROWS * sizeof *samples->rest);
    samples->packed_rows = end * BLOCK_ROWS;
}

// The codes from `row` on, if they have two bytes. `count` is cut to what lies in their block.
static const uint16_t *short_codes(const struct samples *samples, size_t row, size_t *count) {
    *count = min_size(*count, BLOCK_ROWS - row % BLOCK_ROWS);
    if (row >= samples->packed_rows || samples->blocks[row / BLOCK_ROWS].code_bytes != 2)
        return NULL;
    return (const uint16_t *)samples->blocks[row / BLOCK_ROWS].codes + row % BLOCK_ROWS;
}

void samples_copy(const struct samples *samples, size_t first, size_t count, double *values) {
    for (size_t row = first, run; (run = first + count - row) > 0; row += run, values += run) {
        const uint16_t *codes = short_codes(samples, row, &run);
        for (size_t i = 0; !codes && i < run; i++)
            values[i] = samples_at(samples, row + i);
        if (!codes)
            continue;

        const struct block block = samples->blocks[row / BLOCK_ROWS];
        for (size_t i = 0; i < run; i++)
            values[i] = codes[i] == UINT16_MAX ? NAN : block.base + codes[i];
        for (size_t i = 0; block.divisor != 1 && i < run; i++)
            values[i] /= block.divisor;
    }
}

void samples_widen(const struct samples *samples, size_t first, size_t end,
                   struct extremes *extremes) {
    struct extremes found = *extremes;
    for (size_t row = first, run; row < end; row += run) {
        run = end - row;
        const uint16_t *codes = short_codes(samples, row, &run);
        for (size_t i = 0; !codes && i < run; i++)
            widen(&found, samples_at(samples, row + i));

        // Adding one takes the code for NaN from the top to the bottom.
        uint16_t lowest = UINT16_MAX, above_highest = 0;
        for (size_t i = 0; codes && i < run; i++) {
            lowest = (uint16_t)min_size(lowest, codes[i]);
            above_highest = (uint16_t)max_size(above_highest, (uint16_t)(codes[i] + 1));
        }

        if (above_highest) {
            const struct block *block = &samples->blocks[row / BLOCK_ROWS];
            widen(&found, (block->base + lowest) / block->divisor);
            widen(&found, (block->base + (above_highest - 1)) / block->divisor);
        }
    }
    *extremes = found;
}

void samples_free(struct samples *samples) {
    for (size_t i = 0; i < samples->packed_rows / BLOCK_ROWS; i++)
        free(samples->blocks[i].codes);
    free(samples->blocks);
    free(samples->rest);
}
