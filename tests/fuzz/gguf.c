// The header of a model file.
#include "devices/gguf.h"

#include <math.h>
#include <string.h>

#include "fuzz.h"

struct file {
    const char *bytes;
    size_t size;
};

static int read_piece(void *context, char *buffer, size_t size, int64_t offset) {
    const struct file *file = context;
    if ((uint64_t)offset >= file->size)
        return 0;
    size_t count = fuzz_piece(file->bytes + offset, file->bytes + file->size);
    count = count < size ? count : size;
    memcpy(buffer, file->bytes + offset, count);
    return (int)count;
}

void fuzz(const char *bytes, size_t size) {
    json_t *model = json_object();
    gguf_describe(read_piece, &(struct file){bytes, size}, model);
    REQUIRE(json_object_size(model) == 3);
    json_decref(model);

    struct gguf_weights weights = {0};
    gguf_weigh(read_piece, &(struct file){bytes, size}, size, &weights);
    struct gguf_sizes sizes = gguf_sizes(&weights);
    REQUIRE(isnan(sizes.bytes_per_token) == isnan(sizes.weight_bytes));
    REQUIRE(!(sizes.bytes_per_token > sizes.weight_bytes || sizes.weight_bytes > (double)size));
}
