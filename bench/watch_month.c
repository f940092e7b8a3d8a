// Takes a watch's books and files through a month of one-second readings, without the waiting.
// Prints the day, the peak memory and the folder's size after each day, and the totals at the end.
//
// usage: watch-month FOLDER
#include <stdio.h>
#include <stdlib.h>

#include "os/clock.h"
#include "os/file.h"
#include "recording/watch/folder.h"
#include "watch/tick.h"

enum { DAYS = 30, DAY_S = 86400 };

static double folder_bytes(const char *folder) {
    double bytes = 0;
    for (int file = 0; file < 2 * TIER_COUNT; file++) {
        char *path = watch_folder_path(folder, (enum tier)(file / 2), file % 2);
        struct os_file_info info;
        os_file_info(path, &info);
        bytes += (double)info.size_bytes;
        free(path);
    }
    return bytes;
}

// In the daytime, a request of a minute comes every five.
static struct tick tick_at(int day, int second) {
    bool is_busy = second > DAY_S / 3 && second % 300 < 20 + day % 7 * 15;
    return (struct tick){
        .duration_ms = 1000,
        .unix_ms = (INT64_C(1772323200) + (int64_t)day * DAY_S + second) * 1000,
        .day = 20260301 + day,
        .energy_mj = is_busy ? 312345 : 41234,
        .gauges = {is_busy ? 71.5 : 43.5, 4700, 2520, 9123456789, 21123456789},
        .server = {is_busy * 87, is_busy * 300, .requests = is_busy, .had_request = is_busy},
        .relay = NO_ACTIVITY};
}

int main(int argc, char **argv) {
    struct error error = {"name a folder"};
    struct history history = {0};
    struct books books = {0};
    struct watch_folder *folder = argc == 2 ? watch_folder_open(argv[1], &history, &error) : NULL;
    bool ok = folder && watch_folder_describe(folder, json_pack("{s:{}}", "watch"), &error);

    double millijoules = 0, tokens = 0;
    for (int day = 0; ok && day < DAYS; day++) {
        for (int second = 0; ok && second < DAY_S; second++) {
            struct tick tick = tick_at(day, second);
            millijoules += tick.energy_mj;
            tokens += tick.server.output_tokens;
            books_add(&books, &tick);
            history_add(&history, &books.tally);
            ok = watch_folder_save(folder, &history, false, &error);
        }
        printf("%d %.0f %.0f\n", day + 1, os_self_usage().peak_rss_bytes, folder_bytes(argv[1]));
    }

    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    printf("%.0f %.0f\n", millijoules, tokens);
    return !ok;
}
