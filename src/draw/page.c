// The beginning and the end of every page and picture.
#include "draw/page.h"

#include "recording/warning.h"

static const char PAGE_CSS[] = {
#include "page.css.inc"
};

static const char CHART_CSS[] = {
#include "chart.css.inc"
};

static void begin(struct text *out, const char *title, const char *css, bool may_fetch) {
    text_add(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:");
    text_add(out, may_fetch ? "; connect-src 'self'" : "");
    markup_addf(out, "\">\n<link rel=\"icon\" href=\"data:,\">\n<title>%s</title>\n", title);
    text_addf(out, "<style>\n%s%s%s</style>\n</head>\n<body>\n<main>\n", PAGE_CSS, CHART_CSS, css);
}

void page_begin(struct text *out, const char *title) {
    begin(out, title, "", false);
}

void page_begin_styled(struct text *out, const char *title, const char *css) {
    begin(out, title, css, false);
}

void page_begin_served(struct text *out, const char *title, const char *css) {
    begin(out, title, css, true);
}

void page_end(struct text *out, const char *script) {
    text_add(out, "<footer>Made by infermeter " INFERMETER_VERSION "</footer>\n</main>\n");
    if (script)
        text_addf(out, "<script>\n%s</script>\n", script);
    text_add(out, "</body>\n</html>\n");
}

void page_add_figure(struct text *out, const char *figure) {
    for (const struct warning_row *caveat = WARNINGS; caveat < WARNINGS + CAVEAT_COUNT; caveat++) {
        if (!string_starts(figure, caveat->mark))
            continue;
        markup_addf(out, "<abbr class=\"mark\" title=\"%s: %s\">%s</abbr>", caveat->code,
                    caveat->meaning, caveat->mark);
        figure = string_after(figure, caveat->mark);
    }
    markup_addf(out, "%s", figure);
}

void picture_begin(struct text *out, const char *title, int width_px, int height_px) {
    markup_addf(out,
                "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                "viewBox=\"0 0 %d %d\" role=\"img\">\n<title>%s</title>\n",
                width_px, height_px, width_px, height_px, title);
    text_addf(out, "<style>\n%s</style>\n", CHART_CSS);
    text_add(out, "<rect class=\"paper\" width=\"100%\" height=\"100%\" rx=\"8\"/>\n");
}

void picture_end(struct text *out) {
    text_add(out, "</svg>\n");
}
