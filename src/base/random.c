// Seeded random numbers.
#include "base/random.h"

#include "base/alloc.h"

// SplitMix64.
uint64_t random_next(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

size_t *random_order(uint64_t *state, size_t count) {
    size_t *order = alloc_zeroed(count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        size_t place = (size_t)(random_next(state) % (i + 1));
        order[i] = order[place];
        order[place] = i;
    }
    return order;
}
