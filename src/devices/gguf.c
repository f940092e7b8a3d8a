// Reads a model's name, architecture and quantization from a GGUF header.
#include "devices/gguf.h"

enum { TYPE_U32 = 4, TYPE_I32 = 5, TYPE_STRING = 8, TYPE_ARRAY = 9, LONGEST_TEXT = 1024 };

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

void gguf_describe(gguf_read *read, void *context, json_t *json) {
    static const char *const keys[] = {"name", "architecture", "quantization"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_put(json, keys[i], json_null());
    struct cursor cursor = {read, context};
    bool has_magic = next_number(&cursor, 4) == 0x46554747; // "GGUF"
    uint64_t version = next_number(&cursor, 4);

    skip(&cursor, 1, 8); // the count of tensors
    uint64_t pairs = has_magic && (version == 2 || version == 3) ? next_number(&cursor, 8) : 0;
    for (size_t found = 0; pairs > 0 && found < COUNT_OF(keys) && !cursor.is_broken; pairs--)
        found += take_pair(&cursor, json);
}
