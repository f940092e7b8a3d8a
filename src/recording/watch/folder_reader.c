// Reads a watch's folder. Of the files that rotate it reads only the end, so that a start takes no
// longer after a year than after a day.
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/unicode.h"
#include "base/units.h"
#include "os/file.h"
#include "recording/format.h"
#include "recording/reader.h"
#include "recording/watch/folder.h"

enum { LARGEST_RUN_MIB = 1, LARGEST_DAYS_BYTES = 32 << 20, USUAL_LINE_BYTES = 300 };

static const size_t READ_BYTES[TIER_COUNT] = {
    LARGEST_DAYS_BYTES,
    (size_t)KEPT_MINUTES *USUAL_LINE_BYTES,
    (size_t)KEPT_SECONDS *USUAL_LINE_BYTES,
};

char *watch_folder_path(const char *folder, enum tier tier, bool is_older) {
    static const char *const names[TIER_COUNT] = {"days", "minutes", "seconds"};
    return string_format("%s/%s%s.csv", folder, names[tier], is_older ? ".old" : "");
}

// Returns the bytes read from `offset` on, which it sets.
static int read_end(const char *path, size_t most_bytes, char **bytes, int64_t *offset) {
    int fd = os_open_read(path);
    if (fd < 0)
        return fd;

    uint64_t size = os_size_bytes(fd);
    size_t length = size < most_bytes ? (size_t)size : most_bytes;
    *offset = (int64_t)(size - length);
    *bytes = alloc_bytes(length + 1);
    int status = os_read_at(fd, *bytes, length, *offset);
    os_close(fd);
    return status;
}

// A power cut can leave NULs in place of rows, and the rows around them still hold the totals.
static bool take_line(char *line, size_t length, enum tier tier, struct history *history) {
    struct tally tally;
    line[length] = '\0';
    if (strlen(line) < length || !*string_trim(line) ||
        string_starts(unicode_skip_bom(line), "row,"))
        return true;
    return tally_parse(line, &tally) && history_restore(history, tier, &tally);
}

static bool take_lines(char *bytes, size_t length, enum tier tier, struct history *history,
                       struct rows_end *end) {
    bool starts_within_line = end->bytes > 0;
    for (char *newline; (newline = memchr(bytes, '\n', length)); starts_within_line = false) {
        size_t line_bytes = (size_t)(newline - bytes) + 1;
        if (!starts_within_line && !take_line(bytes, line_bytes - 1, tier, history))
            return false;
        bytes += line_bytes;
        length -= line_bytes;
        end->bytes += (int64_t)line_bytes;
    }

    // A last line that has all its cells has whole totals, since they do not come last.
    struct tally tally;
    bytes[length] = '\0';
    end->lacks_line_end =
        !starts_within_line && tally_parse(bytes, &tally) && history_restore(history, tier, &tally);
    if (end->lacks_line_end)
        end->bytes += (int64_t)strlen(bytes);
    return true;
}

bool watch_folder_read_file(const char *path, enum tier tier, struct history *history,
                            struct rows_end *end, struct error *error) {
    char *bytes = NULL;
    *end = (struct rows_end){0};
    int status = read_end(path, READ_BYTES[tier], &bytes, &end->bytes);
    if (tier == TIER_DAYS && end->bytes > 0)
        status = UV_EFBIG;

    // Without the file of days, all earlier days would be taken for a part of the last one.
    bool ok = status >= 0 || (status == UV_ENOENT && tier != TIER_DAYS) ||
              FAIL(error, "cannot read %s: %s", path, os_error_text(status));
    if (bytes && status > 0 && !take_lines(bytes, (size_t)status, tier, history, end))
        ok = FAIL(error, "%s is damaged: the line at byte %.0f is not a row that can come next",
                  path, (double)end->bytes);
    free(bytes);
    return ok;
}

static json_t *read_run(const char *folder, struct error *error) {
    char *path = string_format("%s/" FILE_RUN, folder);
    struct text content = {0};
    json_error_t problem;
    json_t *run = NULL;
    if (os_load_file(path, LARGEST_RUN_MIB, &content, error) == 0 &&
        !(run = json_loads(unicode_skip_bom(content.data), 0, &problem)))
        error_set(error, "%s, line %d: %s", path, problem.line, problem.text);

    free(content.data);
    free(path);
    return run;
}

bool watch_folder_is_one(const char *path) {
    json_t *run = read_run(path, &(struct error){""});
    bool is_one = json_is_object(json_object_get(run, "watch"));
    json_decref(run);
    return is_one;
}

static bool read_tier(const char *folder, enum tier tier, struct history *history,
                      struct error *error) {
    char *older = watch_folder_path(folder, tier, true),
         *newer = watch_folder_path(folder, tier, false);
    bool ok = (tier == TIER_DAYS ||
               watch_folder_read_file(older, tier, history, &(struct rows_end){0}, error)) &&
              watch_folder_read_file(newer, tier, history, &(struct rows_end){0}, error);
    free(older);
    free(newer);
    return ok;
}

// Or two days would be taken for one.
static bool has_end_of_day(const struct history *history, const struct tally *row,
                           const struct tally *next) {
    const struct tallies *ends = &history->tiers[TIER_DAYS];
    if (row->day == next->day)
        return true;
    for (size_t i = ends->count; i-- > 0 && ends->items[i].number >= row->number;)
        if (ends->items[i].number < next->number)
            return true;
    return false;
}

static bool is_consistent(const struct history *history) {
    const struct tally *latest = &history->latest;
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        const struct tallies *rows = &history->tiers[tier];
        for (size_t i = 0; i < rows->count && rows->items[i].number < latest->number; i++) {
            const struct tally *row = &rows->items[i],
                               *next = i + 1 < rows->count ? row + 1 : latest;
            if (!tally_follows(next, row) ||
                (tier != TIER_DAYS && !has_end_of_day(history, row, next)))
                return false;
        }
    }
    return true;
}

bool watch_folder_read(const char *path, struct history *history, struct error *error) {
    history->run = read_run(path, error);
    if (!history->run)
        return false;

    if (!format_is_known(path, json_number_at(history->run, "format"), WATCH_FORMAT, error))
        return false;
    if (!json_is_object(json_object_get(history->run, "watch")))
        return FAIL(error, "%s holds a recording that is no watch; name another folder with -o",
                    path);

    // Against the order of saving, so that no day ends unseen while a running watch is read.
    return read_tier(path, TIER_SECONDS, history, error) &&
           read_tier(path, TIER_MINUTES, history, error) &&
           read_tier(path, TIER_DAYS, history, error) &&
           (is_consistent(history) ||
            FAIL(error, "%s is damaged: its files of days, minutes and seconds do not fit together",
                 path));
}
