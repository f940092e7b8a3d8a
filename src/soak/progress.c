// Keeps a running estimate of the speed, and puts it on the status line.
#include "soak/progress.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double MEMORY_S = 3;
static const int64_t REFRESH_NS = 100 * MS;

void progress_warm_up(void *context, const struct load_progress *load) {
    const struct progress *progress = context;
    double count = progress->plan->warmup_requests;
    char phase[64];
    snprintf(phase, sizeof phase, "warm-up %.0f/%.0f", fmin((double)load->done + 1, count), count);
    driver_show(progress->driver, phase, 0, "");
}

static void learn_speed(struct progress *progress, const struct request *request, bool overlaps) {
    int64_t from_ns = overlaps && progress->counted_ns ? progress->counted_ns : request->sent_ns;
    double seconds = fmax(0, seconds_of(request->done_ns - from_ns));
    progress->counted_ns = request->done_ns;

    // Many users' answers end in waves, so the memory must span several of those.
    double latency_s = seconds_of(request->done_ns - request->sent_ns);
    double kept = exp(-seconds / (overlaps ? fmax(MEMORY_S, 3 * latency_s) : MEMORY_S));
    double tokens = request->has_long_chunks ? NAN : fmax(request->tokens, request->chunks);
    progress->tokens = progress->tokens * kept + fmax(0, tokens);
    progress->answers = progress->answers * kept + 1;
    progress->seconds = progress->seconds * kept + seconds;

    double decode_s = seconds_of(request->last_token_ns - request->first_token_ns);
    progress->decoded_tokens *= kept;
    progress->decode_s *= kept;
    if (decode_s > tokens / 1000 && !overlaps) {
        progress->decoded_tokens += tokens - 1;
        progress->decode_s += decode_s;
    }
}

static char *describe_speed(const struct progress *progress) {
    struct text note = {0};
    if (progress->decode_s > 0)
        text_addf(&note, "decode %s tokens/s",
                  show_number(progress->decoded_tokens / progress->decode_s).text);
    else if (progress->seconds > 0 && progress->tokens > 0)
        text_addf(&note, "%s tokens/s", show_number(progress->tokens / progress->seconds).text);
    else if (progress->seconds > 0)
        text_addf(&note, "%s requests/s", show_number(progress->answers / progress->seconds).text);

    if (progress->failed)
        text_add_itemf(&note, "  ", "%zu failed", progress->failed);
    return text_take(&note);
}

void progress_count(void *context, const struct load_progress *load) {
    struct progress *progress = context;
    const struct request *request = load->request;
    bool overlaps = traffic_overlaps(&progress->plan->traffic);
    progress->failed += request->error != NULL;
    if (!request->error && !request->includes_load)
        learn_speed(progress, request, overlaps);

    int64_t windows = load->elapsed_ns / max_ns(progress->plan->window_ns, SECOND);
    bool ends_window = windows > progress->printed_windows && load->left_ns > 0;
    if (!ends_window && progress->shown_ns && request->done_ns - progress->shown_ns < REFRESH_NS)
        return;

    char phase[80], *note = describe_speed(progress);
    if (overlaps || request->is_generated)
        snprintf(phase, sizeof phase, "%zu done, %zu open", load->done, load->open);
    else
        snprintf(phase, sizeof phase, "pass %zu, %zu/%zu", request->pass, request->prompt + 1,
                 progress->prompts);

    driver_show(progress->driver, phase, max_ns(1, load->left_ns), note);
    if (ends_window)
        driver_print(progress->driver, phase, load->left_ns, note);
    progress->shown_ns = request->done_ns;
    progress->printed_windows = windows;
    free(note);
}
