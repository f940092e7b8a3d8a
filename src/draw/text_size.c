// How wide text will be in a chart. The reader's font is unknown, so these are generous guesses.
#include <math.h>
#include <string.h>

#include "draw/page.h"

// In ems, after DejaVu Sans, the widest of the usual fonts. A character is counted at its first
// byte.
static double byte_width(unsigned char byte) {
    if (byte >= 0xC0)
        return byte < 0xE0 ? 0.8 : 1.1;
    if (byte >= 0x80)
        return 0;
    if (strchr(" !'(),-./:;I[\\]fijlrt|", byte))
        return 0.38;
    if (strchr("%@MWmw", byte))
        return 1;
    return (byte >= 'A' && byte <= 'Z') || strchr("#&+<=>^~", byte) ? 0.8 : 0.64;
}

static size_t measure(const char *printable, double limit_em, double *width_em) {
    size_t at = 0;
    for (*width_em = 0; printable[at]; at++) {
        double own_em = byte_width((unsigned char)printable[at]);
        if (*width_em + own_em > limit_em)
            break;
        *width_em += own_em;
    }
    return at;
}

double text_size_width_px(const char *printable, double font_px) {
    double width_em;
    measure(printable, INFINITY, &width_em);
    return font_px * width_em;
}

size_t text_size_fit(const char *printable, double font_px, double width_px) {
    double width_em;
    return measure(printable, width_px / font_px, &width_em);
}

size_t text_size_line(const char *printable, double font_px, double width_px) {
    size_t fits = text_size_fit(printable, font_px, width_px), end = fits;
    while (end > 0 && printable[end] && printable[end] != ' ')
        end--;
    return end > 0 ? end : fits;
}
