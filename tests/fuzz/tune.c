// The readers of llama-server's help, and of the record of a tuning.
#include "fuzz.h"
#include "tune/tuning.h"

static void read_help(const char *text, enum tune_goal goal) {
    const struct strings none = {0};
    const struct knob_facts facts = {goal, text, text, &none, &none, 64, 2048, 61, goal % 2};
    struct knobs knobs = knobs_choose(&facts);
    for (size_t i = 0; i < MOST_KNOBS; i++)
        REQUIRE(knobs.items[i].values.count <= MOST_VALUES);
    knobs_free(&knobs);
}

void fuzz(const char *bytes, size_t size) {
    read_help(bytes, GOAL_DECODE);
    read_help(bytes, GOAL_PREFILL);

    struct text out = {0};
    json_t *record = json_loadb(bytes, size, 0, NULL);
    tune_write(record, size % 2 ? STYLE_PLAIN : STYLE_HTML, &out);
    json_decref(record);
    free(out.data);
}
