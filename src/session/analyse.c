// From a recording's folder to its summary, and to the files that are made from that.
#include "session/analyse.h"

#include <stdlib.h>

#include "devices/load.h"
#include "os/file.h"
#include "recording/format.h"
#include "redact/redact.h"
#include "report/bench.h"
#include "session/output.h"

// A larger file is written again unseen, since a second copy in memory would cost more.
enum { LARGEST_COMPARED_BYTES = 8 << 20 };

bool analysis_open(const char *folder, struct analysis *analysis, struct error *error) {
    *analysis = (struct analysis){0};
    return recording_load(folder, &analysis->recording, error) &&
           summary_make(&analysis->recording, &analysis->summary, error);
}

// `has_changed` may be NULL.
static bool save_if_changed(const struct analysis *analysis, const char *format, const char *folder,
                            const char *name, bool *has_changed, struct error *error) {
    struct text fresh = {0}, saved = {0};
    report_format_named(format)->write(&analysis->summary, STYLE_PLAIN, &fresh);

    char *path = string_format("%s/%s", folder, name);
    bool is_current = fresh.length < LARGEST_COMPARED_BYTES &&
                      os_read_file(path, fresh.length, &saved) == 0 &&
                      string_equal(saved.data, fresh.data);
    bool ok = is_current || save_file(folder, name, &fresh, error);
    if (has_changed)
        *has_changed = !is_current;

    free(path);
    free(fresh.data);
    free(saved.data);
    return ok;
}

// A PNG is slow to draw, so it is kept until the SVG changes. Without its library it is left out.
static bool save_cards(const struct analysis *analysis, const char *folder, struct error *error) {
    bool has_changed;
    if (!save_if_changed(analysis, "md", folder, FILE_CARD_MARKDOWN, NULL, error) ||
        !save_if_changed(analysis, "card", folder, FILE_CARD_SVG, &has_changed, error))
        return false;

    struct text png = {0};
    char *path = string_format("%s/" FILE_CARD_PNG, folder);
    if (has_changed)
        os_remove_file(path);
    if (!os_exists(path))
        report_format_named("png")->write(&analysis->summary, STYLE_PLAIN, &png);

    bool ok = png.length == 0 || save_file(folder, FILE_CARD_PNG, &png, error);
    free(png.data);
    free(path);
    return ok;
}

bool analysis_save(struct analysis *analysis, const char *folder, line_redactor *redact_line,
                   struct error *error) {
    return save_if_changed(analysis, "json", folder, FILE_SUMMARY, NULL, error) &&
           analysis_redact(analysis, redact_line, error) &&
           save_if_changed(analysis, "html", folder, FILE_PAGE, NULL, error) &&
           (!bench_has_result(&analysis->summary) || save_cards(analysis, folder, error));
}

static void drop_line(struct strings *words, const json_t *lists) {
    (void)lists;
    strings_free(words);
}

bool analysis_redact(struct analysis *analysis, line_redactor *redact_line, struct error *error) {
    if (analysis->is_redacted)
        return true;

    struct redaction redaction = {redact_line ? redact_line : drop_line};
    analysis->is_redacted =
        summary_make_redacted(&redaction, &analysis->recording, &analysis->summary, error);
    redaction_free(&redaction);
    return analysis->is_redacted;
}

void analysis_free(struct analysis *analysis) {
    summary_free(&analysis->summary);
    recording_free(&analysis->recording);
}

bool sharing_redacts(enum sharing sharing, const char *format) {
    if (sharing != SHARING_BY_FORMAT)
        return sharing == SHARING_REDACTED;
    return report_format_named(format) && report_format_named(format)->is_for_posting;
}
