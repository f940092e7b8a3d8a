// Reads a model's name, architecture, quantization and weights from a GGUF header.
#include "devices/gguf.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TYPE_U16 = 2,
    TYPE_U32 = 4,
    TYPE_I32 = 5,
    TYPE_STRING = 8,
    TYPE_ARRAY = 9,
    LONGEST_TEXT = 1024
};

// The vocabulary, which can come before the file type, takes about 10 MiB at its largest.
static const uint64_t LIMIT_BYTES = 64 << 20;

struct cursor {
    gguf_read *read;
    void *context;
    uint64_t at, buffer_from, buffer_to;
    bool is_broken; // from then on everything reads as zero
    char buffer[1 << 14];
};

static void skip(struct cursor *cursor, uint64_t count, uint64_t size) {
    cursor->is_broken |= count > LIMIT_BYTES || cursor->at + count * size > LIMIT_BYTES;
    cursor->at += cursor->is_broken ? 0 : count * size;
}

static unsigned char next_byte(struct cursor *cursor) {
    if (!cursor->is_broken && cursor->at >= cursor->buffer_to) {
        int count = cursor->read(cursor->context, cursor->buffer, sizeof cursor->buffer,
                                 (int64_t)cursor->at);
        cursor->is_broken = count <= 0;
        cursor->buffer_from = cursor->at;
        cursor->buffer_to = cursor->at + (uint64_t)(count > 0 ? count : 0);
    }

    unsigned char byte =
        cursor->is_broken ? 0 : (unsigned char)cursor->buffer[cursor->at - cursor->buffer_from];
    skip(cursor, 1, 1);
    return byte;
}

static uint64_t next_number(struct cursor *cursor, unsigned size) {
    uint64_t number = 0;
    for (unsigned i = 0; i < size; i++)
        number |= (uint64_t)next_byte(cursor) << (8 * i);
    return number;
}

// Keeps the start of a longer one.
static void next_text(struct cursor *cursor, char text[LONGEST_TEXT]) {
    uint64_t length = next_number(cursor, 8), kept = 0;
    for (; kept < length && kept < LONGEST_TEXT - 1; kept++)
        text[kept] = (char)next_byte(cursor);
    text[kept] = '\0';
    skip(cursor, length - kept, 1);
}

// Arrays of arrays are allowed but unused, and end the reading.
static void skip_value(struct cursor *cursor, uint64_t type) {
    static const unsigned sizes[] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    uint64_t count = 1;
    if (type == TYPE_ARRAY) {
        type = next_number(cursor, 4);
        count = next_number(cursor, 8);
    }

    cursor->is_broken |= type == TYPE_ARRAY || type >= COUNT_OF(sizes);
    for (uint64_t i = 0; type == TYPE_STRING && i < count && !cursor->is_broken; i++)
        skip(cursor, next_number(cursor, 8), 1);
    if (type != TYPE_STRING && !cursor->is_broken)
        skip(cursor, count, sizes[type]);
}

// llama.cpp's llama_ftype.
static json_t *name_file_type(uint64_t type) {
    static const char *const names[] = {
        "F32",    "F16",    "Q4_0",  "Q4_1",    NULL,     NULL,     NULL,       "Q8_0",
        "Q5_0",   "Q5_1",   "Q2_K",  "Q3_K_S",  "Q3_K_M", "Q3_K_L", "Q4_K_S",   "Q4_K_M",
        "Q5_K_S", "Q5_K_M", "Q6_K",  "IQ2_XXS", "IQ2_XS", "Q2_K_S", "IQ3_XS",   "IQ3_XXS",
        "IQ1_S",  "IQ4_NL", "IQ3_S", "IQ3_M",   "IQ2_S",  "IQ2_M",  "IQ4_XS",   "IQ1_M",
        "BF16",   NULL,     NULL,    NULL,      "TQ1_0",  "TQ2_0",  "MXFP4_MOE"};
    return type < COUNT_OF(names) && names[type] ? json_string(names[type])
                                                 : json_sprintf("file type %u", (unsigned)type);
}

// Returns whether the pair was one of the three.
static bool take_pair(struct cursor *cursor, json_t *json) {
    char key[LONGEST_TEXT], text[LONGEST_TEXT];
    next_text(cursor, key);
    uint64_t type = next_number(cursor, 4);

    if (type == TYPE_STRING &&
        (string_equal(key, "general.name") || string_equal(key, "general.architecture"))) {
        next_text(cursor, text);
        if (!cursor->is_broken)
            json_put_text(json, string_after(key, "general."), text);
    } else if ((type == TYPE_U32 || type == TYPE_I32) && string_equal(key, "general.file_type")) {
        uint64_t file_type = next_number(cursor, 4);
        if (!cursor->is_broken)
            json_put(json, "quantization", name_file_type(file_type));
    } else {
        skip_value(cursor, type);
        return false;
    }

    return true;
}

// Returns the count of pairs, and leaves the cursor at the first.
static uint64_t read_start(struct cursor *cursor, uint64_t *tensors) {
    bool has_magic = next_number(cursor, 4) == 0x46554747; // "GGUF"
    uint64_t version = next_number(cursor, 4);
    cursor->is_broken |= !has_magic || (version != 2 && version != 3);

    *tensors = next_number(cursor, 8);
    return next_number(cursor, 8);
}

void gguf_describe(gguf_read *read, void *context, json_t *json) {
    static const char *const keys[] = {"name", "architecture", "quantization"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_put(json, keys[i], json_null());

    struct cursor cursor = {read, context};
    uint64_t tensors, pairs = read_start(&cursor, &tensors);
    for (size_t found = 0; pairs > 0 && found < COUNT_OF(keys) && !cursor.is_broken; pairs--)
        found += take_pair(&cursor, json);
}

// A key starts with the architecture, as in "llama.block_count". That of an image encoder has
// "vision" after it.
static void weigh_pair(struct cursor *cursor, struct gguf_weights *weights, uint64_t *alignment) {
    char key[LONGEST_TEXT];
    next_text(cursor, key);
    uint64_t type = next_number(cursor, 4), *number = NULL;

    const char *rest = strchr(key, '.');
    if (string_equal(key, "general.alignment"))
        number = alignment;
    else if (string_equal(key, "split.count"))
        number = &weights->split_files;
    else if (string_equal(rest, ".expert_used_count"))
        number = &weights->used_experts;
    else if (string_equal(rest, ".block_count"))
        number = &weights->blocks;
    else if (string_equal(rest, ".nextn_predict_layers"))
        number = &weights->draft_blocks;

    if (number && (type == TYPE_U16 || type == TYPE_U32 || type == TYPE_I32))
        *number = next_number(cursor, type == TYPE_U16 ? 2 : 4);
    else
        skip_value(cursor, type);
}

struct tensor {
    char name[LONGEST_TEXT];
    uint64_t dimensions, last_length, offset;
};

static void next_tensor(struct cursor *cursor, struct tensor *tensor) {
    enum { MOST_DIMENSIONS = 4 };
    next_text(cursor, tensor->name);
    tensor->dimensions = next_number(cursor, 4);
    cursor->is_broken |= tensor->dimensions > MOST_DIMENSIONS;

    for (uint64_t i = 0; i < tensor->dimensions && !cursor->is_broken; i++)
        tensor->last_length = next_number(cursor, 8);
    skip(cursor, 1, 4); // its type
    tensor->offset = next_number(cursor, 8);
}

// Decode takes one row from a table. It leaves out the encoders of images and sound, which Ollama
// keeps in the same file, and the last blocks where those only make drafts.
static bool is_unread(const char *name, const struct gguf_weights *weights) {
    const char *block = string_after(name, "blk.");
    if (block && weights->draft_blocks)
        return strtoull(block, NULL, 10) >= weights->blocks - weights->draft_blocks;
    return string_starts_any(name, "per_layer_token_embd. position_embd. v. a. s. mm. mtp.");
}

static void add_tensor(const struct tensor *tensor, uint64_t end, struct gguf_weights *weights) {
    weights->is_broken |= end < tensor->offset;
    if (weights->is_broken || is_unread(tensor->name, weights))
        return;

    // The experts of a layer lie side by side in the last dimension of one tensor.
    double bytes = (double)(end - tensor->offset);
    if (strstr(tensor->name, "exps.") && tensor->dimensions > 1 && tensor->last_length > 0) {
        weights->experts_bytes += bytes;
        weights->one_expert_bytes += bytes / (double)tensor->last_length;
    } else if (string_equal(tensor->name, "token_embd.weight")) {
        weights->embedding_bytes += bytes;
    } else {
        weights->dense_bytes += bytes;
        weights->has_output |= string_equal(tensor->name, "output.weight");
    }
}

// A tensor reaches up to the next one. That holds for every quantization, also for future ones, and
// adds only the few bytes that align it.
void gguf_weigh(gguf_read *read, void *context, uint64_t size_bytes, struct gguf_weights *weights) {
    struct cursor cursor = {read, context};
    uint64_t alignment = 32, tensors, pairs = read_start(&cursor, &tensors);
    for (; pairs > 0 && !cursor.is_broken; pairs--)
        weigh_pair(&cursor, weights, &alignment);

    struct tensor last = {0}, next = {0};
    for (uint64_t i = 0; i < tensors && !cursor.is_broken; i++) {
        next_tensor(&cursor, &next);
        if (i > 0)
            add_tensor(&last, next.offset, weights);
        last = next;
    }

    weights->files++;
    weights->is_broken |= cursor.is_broken || alignment == 0;
    if (weights->is_broken || tensors == 0)
        return;

    uint64_t data_start = (cursor.at + alignment - 1) / alignment * alignment;
    weights->is_broken = size_bytes <= data_start;
    add_tensor(&last, size_bytes - data_start, weights);
}

struct gguf_sizes gguf_sizes(const struct gguf_weights *weights) {
    double common_bytes = weights->dense_bytes;
    if (!weights->has_output)
        common_bytes += weights->embedding_bytes;
    double used_bytes = weights->one_expert_bytes * (double)weights->used_experts;

    bool is_whole = weights->files == (weights->split_files ? weights->split_files : 1);
    bool lacks_count = weights->experts_bytes > 0 && weights->used_experts == 0;
    if (weights->is_broken || !is_whole || lacks_count || weights->embedding_bytes == 0)
        return (struct gguf_sizes){NAN, NAN};

    return (struct gguf_sizes){common_bytes + weights->experts_bytes,
                               round(common_bytes + fmin(used_bytes, weights->experts_bytes))};
}
