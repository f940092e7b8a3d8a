// What a watch reads: a server's pages, one after another, and the rows of its own files.
#include <string.h>

#include "fuzz.h"
#include "recording/watch/folder.h"
#include "report/watch/watch.h"
#include "watch/counter.h"

static void read_as_pages(const char *bytes) {
    struct strings pages = {0};
    struct token_counter counter = {0};
    strings_add_split(&pages, bytes, "\f");
    for (size_t i = 0; i + 1 < pages.count; i += 2) {
        struct server_metrics metrics = counter_read_metrics(pages.items[i]);
        json_t *slots = json_loads(pages.items[i + 1], 0, NULL);
        struct token_count count = counter_look(&counter, &metrics, slots, 1);
        REQUIRE(count.output_tokens >= 0 && count.output_tokens == floor(count.output_tokens));
        REQUIRE(!(count.prompt_tokens < 0));
        json_decref(slots);
    }
    counter_free(&counter);
    strings_free(&pages);
}

static void read_as_rows(const char *bytes, size_t size) {
    struct history history = {0};
    struct error error;
    fuzz_file("run.json", "{\"watch\": {}}", strlen("{\"watch\": {}}"));
    fuzz_file("days.csv", bytes, size / 2);
    fuzz_file("seconds.csv", bytes, size);

    if (watch_folder_read(fuzz_folder(), &history, &error)) {
        struct watch_summary summary = watch_summarise(&history, 0.3);
        struct text out = {0};
        REQUIRE(!(summary.total.energy_j < 0));
        watch_write_html(&summary, STYLE_PLAIN, &out);
        watch_write_json(&summary, STYLE_PLAIN, &out);
        free(out.data);
        watch_summary_free(&summary);
    }
    history_free(&history);
}

void fuzz(const char *bytes, size_t size) {
    read_as_pages(bytes);
    read_as_rows(bytes, size);
}
