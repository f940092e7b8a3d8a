// llama-perplexity, which reads a text in chunks and generates nothing. Newer builds print no
// timing lines for it, and where they do, these can leave out part of the work.
//
//     perplexity: calculating perplexity over 4 chunks, n_ctx=64, batch_size=128, n_seq=2
//     perplexity: 0.55 seconds per pass - ETA 0.02 minutes
//     [1]141.5481,[2]46.7906,[3]51.2849,[4]49.5692,
//     Final estimate: PPL = 49.5692 +/- 17.48539
#include <math.h>
#include <string.h>

#include "base/units.h"
#include "engines/llama.h"
#include "engines/timings.h"

struct reading {
    struct timeline *timeline;
    const struct output_line *first, *last; // of the open calculation
    double first_pass_s;
};

static bool is_start(const char *line) {
    return strstr(line, " chunks, n_ctx=") && strstr(line, " over ") &&
           (strstr(line, "perplexity") || strstr(line, "kl_divergence"));
}

static bool is_end(const char *line) {
    return strstr(line, "Final estimate: PPL") || strstr(line, "= Perplexity statistics =");
}

static void add_calculation(struct reading *reading, const struct output_line *end) {
    struct timeline *timeline = reading->timeline;
    const struct output_line *first = reading->first;
    struct window window = {timeline_time(timeline, first), timeline_time(timeline, end)};
    double tokens = number_after(first->text, " over ") * number_after(first->text, "n_ctx=");
    reading->first = NULL;

    // Lines that waited in a buffer come closer together than the work that lay between them.
    double shortest_s = fmax(0.001, 0.9 * reading->first_pass_s - 0.01);
    if (first->is_late || end->is_late || seconds_of(window.to_ns - window.from_ns) < shortest_s)
        return;

    if (timeline->spans.count == 0)
        timeline_place(timeline, "load", ROLE_LOAD,
                       (struct window){timeline->command.from_ns, window.from_ns}, NAN);
    timeline_place(timeline, "prefill", ROLE_INPUT, window, tokens);
}

void llama_perplexity_read(const struct recording *recording, struct timeline *timeline) {
    struct reading reading = {.timeline = timeline};
    for (size_t i = 0; i < recording->lines.count; i++) {
        const struct output_line *line = &recording->lines.items[i];
        if (is_start(line->text))
            reading = (struct reading){.timeline = timeline, .first = line};
        else if (reading.first && is_end(line->text))
            add_calculation(&reading, line);
        else if (strstr(line->text, " seconds per pass"))
            reading.first_pass_s = number_after(line->text, ": ");
        else if (line->stream == STREAM_STDOUT)
            reading.last = line;
    }

    // With --ppl-stride, or a KL divergence over few tokens, the last chunk's result is the end.
    if (reading.first && reading.last && recording_has_succeeded(recording) &&
        recording->skipped_bytes == 0)
        add_calculation(&reading, reading.last);
}
