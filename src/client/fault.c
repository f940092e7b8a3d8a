// Builds the text of a failure from our words and an engine's.
#include "client/fault.h"

#include <stdlib.h>

static char *join(const char *start, const char *rest) {
    return rest ? string_format("%s: %s", start, rest) : string_copy(start);
}

// The new text may quote the old one.
static void replace(struct fault *fault, struct text *words, const char *text, const char *cause) {
    struct fault joined = {join(words->data, text), join(words->data, cause)};
    fault_clear(fault);
    *fault = joined;
    free(words->data);
}

bool fault_set(struct fault *fault, const char *quote, const char *format, ...) {
    struct text words = {0};
    va_list arguments;
    va_start(arguments, format);
    text_addv(&words, format, arguments);
    va_end(arguments);

    replace(fault, &words, quote, NULL);
    return false;
}

bool fault_wrap(struct fault *fault, const struct fault *inner, const char *format, ...) {
    struct text words = {0};
    va_list arguments;
    va_start(arguments, format);
    text_addv(&words, format, arguments);
    va_end(arguments);

    replace(fault, &words, inner->text, inner->cause);
    return false;
}

void fault_clear(struct fault *fault) {
    free(fault->text);
    free(fault->cause);
    *fault = (struct fault){0};
}
