// The answer of a bench, in plain text. The terminal, Markdown, the card and the page all show it.
#pragma once

#include "report/facts.h"

// One of the figures that people quote.
struct headline {
    const char *label, *unit;
    struct shown figure; // with its marks; empty if it was not measured
    struct shown margin; // such as "±2%", or empty
    const char *test;    // such as "pp512", or NULL
    struct text energy;  // its joules per token, or empty
    struct text detail;  // a phrase that continues all of that, or empty
};

// What stands in place of a headline's figure.
#define NOT_MEASURED "not measured"

// Decode at growing depth, or for more and more users. It has at least two points.
struct bench_curve {
    const char *title, *across;
    const struct bench_points *points;
    bool is_of_users;
    double knee;   // NaN if it has none
    size_t colour; // one of draw/plot.h
};

enum { HEADLINE_COUNT = 4, MOST_CURVES = 2 };

struct answer {
    char *model;
    char *weights;      // their quantization and size, or empty
    struct notes setup; // the engine and the machine
    struct headline headlines[HEADLINE_COUNT];
    struct bench_curve curves[MOST_CURVES];
    size_t curve_count;
    struct notes curve_notes; // the same in words
    struct notes details;     // the scope of the energy, cost, memory, load and dropped tests
    struct notes verdict;     // what limits the speed, the evidence, and what to try
};

// False for any other recording, and for a bench in which no test gave a speed.
bool bench_has_result(const struct summary *summary);

// These are only for the summary of a bench.
struct answer answer_make(const struct summary *summary);
void answer_free(struct answer *answer);

// A figure of BENCH_POINT_FIGURES, after every mark that applies. It is empty if it is unknown.
struct shown bench_cell(const struct summary *summary, const struct bench_point *point,
                        const char *key);
// Such as "±2%", or empty.
struct shown bench_speed_margin(const struct bench_point *point);
double bench_curve_x(const struct bench_curve *curve, const struct bench_point *point);

// A table of the curve's tests, or of all tests for NULL.
void bench_write_tests(const struct summary *summary, const struct bench_curve *curve,
                       struct style style, struct text *out);
// The whole answer and the warnings, for a terminal or as Markdown.
void bench_write_text(const struct summary *summary, struct style style, struct text *out);

// As a report_format's refusal.
const char *card_refusal(const struct summary *summary);
// Adds the card as SVG, and returns its height.
int card_write(const struct summary *summary, struct text *out);

enum { CARD_WIDTH_PX = 880 };
