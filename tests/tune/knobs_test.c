// Which settings are tried, for what a llama-server's help offers.
#include "support/unit.h"
#include "tune/knobs.h"

static const char NEW_HELP[] =
    "----- common params -----\n\n"
    "-t,    --threads N                      threads for generation\n"
    "-tb,   --threads-batch N                threads for prompts (default:\n"
    "                                        same as --threads)\n"
    "-b,    --batch-size N                   logical batch\r\n"
    "-ub,   --ubatch-size N                  physical batch\n"
    "-fa,   --flash-attn [on|off|auto]       flash attention\n"
    "-ctk,  --cache-type-k TYPE              type of K\n"
    "                                        allowed values: f16, q8_0\n"
    "-ctv,  --cache-type-v TYPE              type of V\n"
    "-ncmoe, --n-cpu-moe N                   experts of so many layers\n"
    "-ngl,  --gpu-layers, --n-gpu-layers N   layers in VRAM";
static const char OLD_HELP[] = "  -t N, --threads N   threads, unlike --threads-batch\n"
                               "  --flash-attn        enable it (default: disabled)\n";
static const char GPU[] = "Available devices:\n  CUDA0: RTX (24080 MiB, 23000 MiB free)\n";
static const char NO_GPU[] = "Available devices:\n  BLAS: MKL (0 MiB, 0 MiB free)\n";

static const struct strings NONE = {0};

static void assert_values(struct knob_facts facts, const char *wanted) {
    facts.flags = facts.flags ? facts.flags : &NONE;
    facts.environment = facts.environment ? facts.environment : &NONE;
    struct knobs knobs = knobs_choose(&facts);
    struct text all = {0};
    text_add(&all, "");

    for (size_t i = 0; i < MOST_KNOBS; i++) {
        const struct strings *values = &knobs.items[i].values;
        assert_true(values->count <= MOST_VALUES);
        assert_true((values->count == 1) == (knobs.items[i].why_not != NULL));
        for (size_t j = 1; j < values->count; j++)
            text_add_item(&all, ", ", values->items[j]);
    }

    assert_string_equal(all.data, wanted);
    free(all.data);
    knobs_free(&knobs);
}

TEST(a_cpu_gets_no_layers_and_only_prefill_gets_batches) {
    struct knob_facts facts = {GOAL_DECODE, NEW_HELP, NO_GPU, .cpus = 4, .compares_answers = true};
    assert_values(facts, "-fa off, -fa on, -t 4, -t 3, -t 2, -t 1, -ctk q8_0 -ctv q8_0");

    facts = (struct knob_facts){GOAL_PREFILL, NEW_HELP, NO_GPU, .cpus = 1, .prompt_tokens = 1024};
    assert_values(facts, "-fa off, -fa on, -tb 1, -ub 1024, -ub 256, -ub 128, -b 512");
}

TEST(an_old_server_gets_only_what_it_offers) {
    assert_values((struct knob_facts){GOAL_PREFILL, OLD_HELP, .cpus = 2, .prompt_tokens = 2048},
                  "--flash-attn, -t 2, -t 1");
    assert_values((struct knob_facts){GOAL_DECODE, "", .cpus = 2}, "");
}

TEST(a_gpu_gets_layers_or_experts_and_the_users_choices_stay) {
    const struct strings flags = {(char *[]){"--flash_attn", "on", "-ub", "64", "-ngl", "9"}, 4};
    const struct strings environment = {(char *[]){"LLAMA_ARG_THREADS=2"}, 1};
    struct knob_facts facts = {GOAL_DECODE, NEW_HELP, GPU, &flags, &environment, .layers = 8};
    assert_values(facts, "-ngl 999, -ngl 7, -ngl 6, -ngl 5, -ngl 4, -ngl 2, -ngl 0");

    facts.layers = 2;
    facts.has_experts = true;
    assert_values(facts, "-ngl 999 -ncmoe 0, -ngl 999 -ncmoe 1, -ngl 999 -ncmoe 2");
    facts.flags = &(struct strings){flags.items, 6};
    assert_values(facts, "-ncmoe 0, -ncmoe 1, -ncmoe 2");

    // With the GPU's energy alone, moving work to the CPU would look like a saving.
    facts.goal = GOAL_ENERGY;
    facts.lacks_some_energy = true;
    assert_values(facts, "");
}

int run_knobs_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cpu_gets_no_layers_and_only_prefill_gets_batches),
        cmocka_unit_test(an_old_server_gets_only_what_it_offers),
        cmocka_unit_test(a_gpu_gets_layers_or_experts_and_the_users_choices_stay),
    };
    return cmocka_run_group_tests_name("the knobs of tune", tests, NULL, NULL);
}
