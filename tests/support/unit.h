// Each file here lists its tests in one group, and main.c runs the groups.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// cmocka's own would use Microsoft's old printf on Windows.
#define print_message printf
#define print_error(...) fprintf(stderr, __VA_ARGS__)

#define TEST(name) static void name(void **state __attribute__((unused)))

// For the long simulations, which an emulator would take minutes over.
#define SKIP_IF_EMULATED()                                                                         \
    do {                                                                                           \
        if (getenv("IS_EMULATED"))                                                                 \
            skip();                                                                                \
    } while (0)

#define assert_near(value, wanted, tolerance)                                                      \
    do {                                                                                           \
        double found = (value);                                                                    \
        if (!(fabs(found - (wanted)) <= (tolerance)))                                              \
            fail_msg("%s is %.9g, not within %g of %.9g", #value, found, (double)(tolerance),      \
                     (double)(wanted));                                                            \
    } while (0)

// Seeded, and the same on every system.
static inline double random_between(uint64_t *seed, double low, double high) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return low + (high - low) * (double)(*seed >> 11) / 0x1p53;
}

int run_choice_tests(void);
int run_agreement_tests(void);
int run_compare_tests(void);
int run_curve_tests(void);
int run_gguf_tests(void);
int run_knobs_tests(void);
int run_line_filter_tests(void);
int run_ollama_host_tests(void);
int run_powermetrics_tests(void);
int run_pdh_tests(void);
int run_sampler_tests(void);
int run_sensor_format_tests(void);
int run_search_tests(void);
int run_split_tests(void);
int run_stream_tests(void);
int run_tap_tests(void);
int run_text_tests(void);
int run_trend_tests(void);
int run_watch_tests(void);
int run_windows_names_tests(void);
