// Seeded choices that are the same on every system and in every release.
#pragma once

#include <stddef.h>
#include <stdint.h>

// 64 random bits. `state` starts as the seed.
uint64_t random_next(uint64_t *state);
// The numbers 0 to count - 1, shuffled. The caller frees them.
size_t *random_order(uint64_t *state, size_t count);
