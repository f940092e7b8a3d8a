// The weights of models whose headers are built here.
#include "devices/gguf.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/unit.h"

struct pair {
    const char *key;
    uint32_t value;
};

struct tensor {
    const char *name;
    uint64_t bytes, experts;
};

static void add_number(struct text *file, uint64_t number, int size) {
    for (int i = 0; i < size; i++)
        text_add_bytes(file, &(char){(char)(number >> (8 * i))}, 1);
}

static void add_string(struct text *file, const char *string) {
    add_number(file, strlen(string), 8);
    text_add(file, string);
}

static int read_text(void *context, char *buffer, size_t size, int64_t offset) {
    const struct text *file = context;
    size_t from = min_size((size_t)offset, file->length),
           count = min_size(size, file->length - from);
    memcpy(buffer, file->data + from, count);
    return (int)count;
}

// Both lists end with an empty item. The file lacks its last `cut_bytes`.
static void weigh(const struct pair *pairs, const struct tensor *tensors, uint64_t cut_bytes,
                  struct gguf_weights *weights) {
    struct text file = {0}, rest = {0};
    uint64_t pair_count = 0, tensor_count = 0, offset = 0;
    for (; pairs[pair_count].key; pair_count++) {
        add_string(&rest, pairs[pair_count].key);
        add_number(&rest, 4, 4);
        add_number(&rest, pairs[pair_count].value, 4);
    }

    for (const struct tensor *tensor = tensors; tensor->name; tensor++, tensor_count++) {
        add_string(&rest, tensor->name);
        add_number(&rest, 2, 4);
        add_number(&rest, 32, 8);
        add_number(&rest, tensor->experts, 8);
        add_number(&rest, 0, 4);
        add_number(&rest, offset, 8);
        offset += tensor->bytes;
    }

    text_add(&file, "GGUF");
    add_number(&file, 3, 4);
    add_number(&file, tensor_count, 8);
    add_number(&file, pair_count, 8);
    text_add_bytes(&file, rest.data, rest.length);

    gguf_weigh(read_text, &file, (file.length + 31) / 32 * 32 + offset - cut_bytes, weights);
    free(file.data);
    free(rest.data);
}

static struct gguf_sizes sizes_of(const struct pair *pairs, const struct tensor *tensors) {
    struct gguf_weights weights = {0};
    weigh(pairs, tensors, 0, &weights);
    return gguf_sizes(&weights);
}

#define PAIRS(...) ((const struct pair[]){__VA_ARGS__, {0}})
#define TENSORS(...) ((const struct tensor[]){__VA_ARGS__, {0}})

static const struct pair NO_PAIRS[] = {{0}};
static const struct tensor TIED[] = {{"token_embd.weight", 6400}, {"blk.0.a.weight", 320}, {0}};

TEST(the_embedding_table_is_read_only_where_it_is_the_output) {
    const struct tensor *untied = TENSORS({"output.weight", 3200}, TIED[0], TIED[1]);

    assert_true(sizes_of(NO_PAIRS, TIED).bytes_per_token == 6720);
    assert_true(sizes_of(NO_PAIRS, untied).bytes_per_token == 3520);
}

TEST(a_token_reads_only_its_own_experts) {
    const uint64_t expert_bytes = UINT64_C(1) << 30;
    const struct tensor *tensors = TENSORS(TIED[0], {"blk.0.ffn_up_shexp.weight", 64, 8},
                                           {"blk.0.ffn_up_exps.weight", 8 * expert_bytes, 8});
    struct gguf_sizes sizes = sizes_of(PAIRS({"moe.expert_used_count", 2}), tensors);

    assert_true(sizes.bytes_per_token == 6464 + 2 * (double)expert_bytes);
    assert_true(sizes.weight_bytes == 6464 + 8 * (double)expert_bytes);
    assert_true(isnan(sizes_of(NO_PAIRS, tensors).bytes_per_token));
}

TEST(tables_encoders_and_draft_blocks_are_left_out) {
    const struct pair *pairs =
        PAIRS({"m.block_count", 2}, {"m.vision.block_count", 27}, {"m.nextn_predict_layers", 1});
    const struct tensor *tensors =
        TENSORS(TIED[0], TIED[1], {"blk.1.a.weight", 32}, {"per_layer_token_embd.weight", 64},
                {"v.blk.0.a.weight", 128}, {"mm.0.weight", 256});

    assert_true(sizes_of(pairs, tensors).bytes_per_token == 6720);
}

TEST(a_split_model_needs_each_of_its_files_and_no_other) {
    const struct pair *split = PAIRS({"split.count", 2});
    struct gguf_weights weights = {0};
    weigh(split, TIED, 0, &weights);
    assert_true(isnan(gguf_sizes(&weights).bytes_per_token));

    weigh(split, TENSORS({"output.weight", 3200}), 0, &weights);
    assert_true(gguf_sizes(&weights).bytes_per_token == 3520);

    weigh(NO_PAIRS, TIED, 0, &weights);
    assert_true(isnan(gguf_sizes(&weights).bytes_per_token));
}

TEST(a_cut_file_or_one_without_a_language_model_has_no_size) {
    struct gguf_weights weights = {0};
    weigh(NO_PAIRS, TIED, 1000, &weights);

    assert_true(isnan(gguf_sizes(&weights).bytes_per_token));
    assert_true(isnan(sizes_of(NO_PAIRS, TENSORS({"mm.0.weight", 256})).bytes_per_token));
    assert_true(isnan(sizes_of(PAIRS({"general.alignment", 0}), TIED).bytes_per_token));
}

int run_gguf_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_embedding_table_is_read_only_where_it_is_the_output),
        cmocka_unit_test(a_token_reads_only_its_own_experts),
        cmocka_unit_test(tables_encoders_and_draft_blocks_are_left_out),
        cmocka_unit_test(a_split_model_needs_each_of_its_files_and_no_other),
        cmocka_unit_test(a_cut_file_or_one_without_a_language_model_has_no_size),
    };
    return cmocka_run_group_tests_name("gguf", tests, NULL, NULL);
}
