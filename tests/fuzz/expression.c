// A user's regular expression, which need not be valid.
#include <string.h>

#include "base/parse/parse.h"
#include "fuzz.h"

void fuzz(const char *bytes, size_t size) {
    (void)size;
    struct expression_shape shape = expression_inspect(bytes);
    REQUIRE(strstr(bytes, shape.literal) && !strpbrk(shape.literal, "\\[.^$()|*+?{"));
    free(shape.literal);
}
