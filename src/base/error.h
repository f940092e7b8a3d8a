// A failure's message, carried up to whoever can show it.
#pragma once

#include <stdbool.h>

#if defined(__MINGW32__) && !defined(__clang__) // where printf means Microsoft's old dialect
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#else
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#endif

struct error {
    char message[2048];
};

PRINTF_LIKE(2, 3) void error_set(struct error *error, const char *format, ...);

// Sets the message and is false, for `return FAIL(error, ...)`.
#define FAIL(...) (error_set(__VA_ARGS__), false)
