// One channel's readings in memory. A day has tens of millions, and a reading seldom differs from
// its neighbours in more than its last few digits, so most are packed into two or four bytes.
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>

enum { BLOCK_ROWS = 1024 };

// A reading is (base + its code) / divisor, exactly. The highest code stands for NaN.
struct block {
    double base, divisor;
    size_t code_bytes; // 2 or 4; or 8, where the codes are the readings themselves
    void *codes;
};

struct samples {
    struct block *blocks;
    size_t packed_rows; // those in the blocks, which come first
    double *rest;
};

static inline double samples_at(const struct samples *samples, size_t row) {
    if (row >= samples->packed_rows)
        return samples->rest[row - samples->packed_rows];
    const struct block *block = &samples->blocks[row / BLOCK_ROWS];
    if (block->code_bytes == 2) {
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a block always has codes
        uint16_t code = ((const uint16_t *)block->codes)[row % BLOCK_ROWS];
        return code == UINT16_MAX ? NAN : (block->base + code) / block->divisor;
    }
    if (block->code_bytes == 4) {
        uint32_t code = ((const uint32_t *)block->codes)[row % BLOCK_ROWS];
        return code == UINT32_MAX ? NAN : (block->base + code) / block->divisor;
    }
    return ((const double *)block->codes)[row % BLOCK_ROWS];
}

// Quicker than one at a time.
void samples_copy(const struct samples *samples, size_t first, size_t count, double *values);
struct extremes {
    double low, high; // infinite, the wrong way round, where there is no reading
};

// Widens them to hold the readings from `first` up to `end`.
void samples_widen(const struct samples *samples, size_t first, size_t end,
                   struct extremes *extremes);
// Packs as many whole blocks as its `rows` fill. Any other change needs rows that are not packed.
void samples_pack(struct samples *samples, size_t rows);
void samples_free(struct samples *samples);
