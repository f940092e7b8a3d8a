// infermeter compare
#include "cli/compare.h"

#include <stdlib.h>

#include "cli/command_line.h"
#include "cli/groups.h"
#include "session/analyse.h"
#include "session/comparing.h"

static void split_at_commas(struct strings *words) {
    char *listed = strings_join(words, ",");
    strings_free(words);
    strings_add_split(words, listed, ",");
    free(listed);
}

static bool check_allowed(const struct strings *allowed, struct error *error) {
    struct strings codes = {0};
    fairness_list_codes(&codes);
    char *list = strings_join(&codes, ", ");

    bool ok = true;
    for (size_t i = 0; ok && i < allowed->count; i++)
        if (!strings_contain(&codes, allowed->items[i]))
            ok = FAIL(error, "--allow-unfair does not know '%s'. It takes: %s", allowed->items[i],
                      list);

    free(list);
    strings_free(&codes);
    return ok;
}

// The sign is required, because 0.05 might mean 5%.
static bool parse_limit(const char *typed, double *pct, struct error *error) {
    char *end;
    *pct = strtod(typed, &end);
    if (end > typed && string_equal(end, "%") && *pct >= 0 && *pct < 1e6)
        return true;
    return FAIL(error, "--fail-if-worse takes a percentage with its sign, such as 5%%, not '%s'",
                typed);
}

static bool check_comparison(void *filled, struct error *error) {
    struct comparison_options *options = filled;
    struct compare_plan *plan = &options->plan;
    split_at_commas(&plan->only);
    split_at_commas(&plan->allowed);
    plan->has_gate = options->limit;

    return check_allowed(&plan->allowed, error) &&
           (!plan->has_gate || parse_limit(options->limit, &plan->limit_pct, error));
}

#define SHARED(field) offsetof(struct comparison_options, field)

static const struct option_spec SHARED_OPTIONS[] = {
    {"baseline", 0, OPTION_TEXT, SHARED(plan.baseline), "SETUP",
     "the folder or NAME=VALUE that the others are compared with (default: the first)"},
    {"only", 0, OPTION_LIST, SHARED(plan.only), "WHAT,...",
     "compare only these phases, or these kinds of figure: speed, latency, energy, cost, time, "
     "memory, accuracy. Fewer figures give narrower intervals"},
    {"fail-if-worse", 0, OPTION_TEXT, SHARED(limit), "PERCENT",
     "exit 1 unless a fair comparison shows that no figure is worse by more than this, such as 5%"},
    {"allow-unfair", 0, OPTION_LIST, SHARED(plan.allowed), "CODE,...",
     "let --fail-if-worse pass despite these differences, such as clocks or cache_state"},
    {"format", 'f', OPTION_TEXT, SHARED(format), "FORMAT", "the format to write (default text)",
     .list_choices = comparison_format_names},
    {0}};

const struct option_group COMPARISON_OPTIONS = {"The comparison:", SHARED_OPTIONS,
                                                check_comparison};

struct compare_options {
    struct comparison_options comparison;
    const char *output;
    enum sharing sharing;
};

#define AT(field) offsetof(struct compare_options, field)

static const struct option_spec OPTIONS[] = {
    {"by", 0, OPTION_TEXT, AT(comparison.plan.label), "LABEL",
     "group all the runs by this --label, not by folder"},
    {"output", 'o', OPTION_TEXT, AT(output), "FILE", "write here instead of to stdout"},
    {0}};

static int run(struct invocation *call) {
    const struct compare_options *options = call->options;
    struct compare_plan plan = options->comparison.plan;
    plan.folders = call->operands;
    if (sharing_redacts(options->sharing, options->comparison.format))
        plan.redact_line = command_line_redact;

    return task_compare(&plan, options->comparison.format, options->output);
}

const struct command command_compare = {
    .name = "compare",
    .summary = "Tell whether one setup is really better than another. Each DIR is a sweep, a "
               "recording, or a folder of repeated recordings.",
    .usage = "DIR... [OPTIONS]",
    .examples = "  infermeter compare threads --format html -o threads.html\n"
                "  infermeter compare before after --only speed --fail-if-worse 5%\n"
                "  infermeter compare results/* --by quant --baseline quant=q8_0\n",
    .groups = (const struct option_place[]){{&COMPARISON_OPTIONS, AT(comparison)},
                                            {OWN_OPTIONS(OPTIONS)},
                                            {&SHARING_OPTIONS, AT(sharing)},
                                            {&ANALYSIS_OPTIONS, AT(comparison.plan.changes)},
                                            {0}},
    .options_size = sizeof(struct compare_options),
    .operands = OPERANDS_SOME,
    .operand_help = "a sweep's folder, or two or more recordings or folders of them",
    .run = run,
};
