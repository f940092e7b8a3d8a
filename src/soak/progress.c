#include "soak/progress.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double MEMORY_S = 3;

void progress_warm_up(struct progress *progress, size_t done, size_t count) {
    char phase[64];
    snprintf(phase, sizeof phase, "warm-up %zu/%zu", done + 1, count);
    driver_show(progress->driver, phase, 0, "");
}

static void learn_speed(struct progress *progress, const struct request *request) {
    double seconds = seconds_of(request->done_ns - request->sent_ns),
           kept = exp(-seconds / MEMORY_S);
    double tokens = request->has_long_chunks ? NAN : fmax(request->tokens, request->chunks);
    progress->tokens = progress->tokens * kept + fmax(0, tokens);
    progress->decoded_tokens *= kept;
    progress->decode_s *= kept;
    double decode_s = seconds_of(request->last_token_ns - request->first_token_ns);
    if (decode_s > tokens / 1000) {
        progress->decoded_tokens += tokens - 1;
        progress->decode_s += decode_s;
    }
    progress->answers = progress->answers * kept + 1;
    progress->seconds = progress->seconds * kept + seconds;
}

void progress_count(struct progress *progress, const struct request *request, int64_t elapsed_ns,
                    int64_t left_ns) {
    progress->failed += request->error != NULL;
    if (!request->error && !request->includes_load)
        learn_speed(progress, request);
    int64_t windows = elapsed_ns / max_ns(progress->window_ns, SECOND);
    bool ends_window = windows > progress->printed_windows && left_ns > 0;
    if (!ends_window && progress->shown_ns && request->done_ns - progress->shown_ns < 100 * MS)
        return;
    struct text note = {0};
    text_clear(&note);
    if (progress->decode_s > 0)
        text_addf(&note, "decode %s tokens/s",
                  show_number(progress->decoded_tokens / progress->decode_s).text);
    else if (progress->seconds > 0)
        text_addf(&note, "%s %s/s",
                  show_number((progress->tokens > 0 ? progress->tokens : progress->answers) /
                              progress->seconds)
                      .text,
                  progress->tokens > 0 ? "tokens" : "requests");
    if (progress->failed)
        text_addf(&note, "%s%zu failed", note.length ? "  " : "", progress->failed);
    char *phase =
        string_format("pass %zu, %zu/%zu", request->pass, request->prompt + 1, progress->prompts);
    driver_show(progress->driver, phase, max_ns(1, left_ns), note.data);
    if (ends_window)
        driver_print(progress->driver, phase, left_ns, note.data);
    progress->shown_ns = request->done_ns;
    progress->printed_windows = windows;
    free(phase);
    free(note.data);
}
