// The prompts of a soak that was given no eval set.
#include "client/sets/sets.h"

// Each asks for a long answer, so that --max-tokens ends it and every request does about the same
// work. Changing one makes new results incomparable with old ones.
static const char *const TEXTS[] = {
    "Explain, step by step, how a bicycle's gears make it easier to ride up a hill.",
    "Write a short story about a lighthouse keeper who receives a letter meant for someone else.",
    "Write a Python function that merges two sorted lists, then explain how it works and test it.",
    "Plan a week of dinners for two people who have one pan, a small budget and little time.",
    "A train leaves at 9:40 and travels 210 km at 84 km/h, with two stops of six minutes each. "
    "Work out when it arrives, showing every step, and then check the result another way.",
    "Compare heating a house with a heat pump and with a gas boiler: cost, comfort and emissions.",
    "Write a polite letter to a landlord about a window that has leaked since autumn, and "
    "translate it into French and into German.",
    "Here are notes from a meeting: the delivery is two weeks late because a supplier changed a "
    "part; testing found three faults, of which one is serious; the budget still holds; the "
    "customer has not been told. Write a full report with risks and next steps.",
};

void sets_add_built_in(struct prompts *prompts) {
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++)
        ARRAY_PUSH(prompts, (struct prompt){string_copy("built-in"), i + 1, string_copy(TEXTS[i])});
}

void sets_add_generated(struct prompts *prompts) {
    ARRAY_PUSH(prompts, (struct prompt){string_copy("generated"), 1, string_copy("")});
}
