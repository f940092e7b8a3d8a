// From folders to a written comparison, for `compare` and the end of a sweep.
#pragma once

#include "cli/command.h"
#include "compare/comparison.h"
#include "session/analyse.h"

struct compare_arguments {
    const char *output, *format;
    bool is_quiet;
    enum sharing sharing;
    struct settings settings;
    struct {
        struct strings lists; // a name, then its values
        double rounds, seed;
        bool resumes;
    } sweep;
    struct {
        const char *baseline, *worst_allowed, *label;
        struct strings only, allowed;
    } compare;
};

#define AT(field) offsetof(struct compare_arguments, field)

extern const struct option_group COMPARISON_OPTIONS;

// Checks COMPARISON_OPTIONS, and splits the lists of --only.
bool comparing_check_usage(struct compare_arguments *arguments, struct error *error);
// Free the comparison whatever this returns.
bool comparing_open(const struct compare_arguments *arguments, const struct strings *folders,
                    struct comparison *comparison, struct error *error);
// Writes it in the chosen format, to the file or else to stdout. Returns the exit code, which is a
// failure too if the gate is not passed or no run counts.
int comparing_deliver(const struct compare_arguments *arguments,
                      const struct comparison *comparison, const char *path);
