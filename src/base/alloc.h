// Allocation that cannot fail, and growable arrays.
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// The members of a growable array. A zeroed array is empty; free(items) releases it.
#define ARRAY_OF(type)                                                                             \
    type *items;                                                                                   \
    size_t count, capacity

// Evaluates `array` several times. Pointers into it do not survive the call.
#define ARRAY_PUSH(array, ...)                                                                     \
    (ARRAY_RESERVE(array, (array)->count + 1), (array)->items[(array)->count] = (__VA_ARGS__),     \
     (void)(array)->count++)

// Makes room ahead, so that a long array is not copied as it grows.
#define ARRAY_RESERVE(array, needed)                                                               \
    ((array)->items =                                                                              \
         alloc_reserve((array)->items, needed, &(array)->capacity, sizeof *(array)->items))

// Gives back the room that a finished array did not need.
#define ARRAY_TRIM(array)                                                                          \
    ((array)->capacity = (array)->count + 1,                                                       \
     (array)->items = alloc_resize((array)->items, (array)->capacity, sizeof *(array)->items))

#define ARRAY_LAST(array) (&(array)->items[(array)->count - 1])

static inline size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

// These end the program when memory runs out.
__attribute__((returns_nonnull)) void *alloc_bytes(size_t size);
void *alloc_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *alloc_resize(void *items, size_t count, size_t size);

static inline void *alloc_reserve(void *items, size_t needed, size_t *capacity, size_t size) {
    if (items && needed <= *capacity)
        return items;
    *capacity = needed + needed / 2 + 4;
    return alloc_resize(items, *capacity, size);
}
