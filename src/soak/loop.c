#include "soak/loop.h"

#include <math.h>
#include <stdlib.h>
#include <uv.h>

#include "base/random.h"
#include "soak/progress.h"

// Ctrl-C reaches the engine too, which may die of it before we have heard.
enum { SIGNAL_DELAY_MS = 20 };

// The pause after a server was unavailable doubles from the first of these to the second.
static const int64_t FIRST_PAUSE_NS = 50 * MS, LONGEST_PAUSE_NS = 4 * SECOND;
// For a server that has never answered or gives other errors, and once the soak's time is up.
static const int64_t SHORT_OUTAGE_NS = 5 * SECOND;

struct asker {
    struct soak_loop *loop;
    struct driver *driver;
    size_t *order;
    size_t recorded_prompts, failures_in_a_row;
    int64_t outage_from_ns, pause_ns; // 0 while the server is available
    bool is_time_up, is_unavailable;  // the second by the server's own account
    struct progress progress;
};

static void record_prompt(struct asker *asker, const struct prompt *prompt) {
    json_t *event = prompt_to_json(prompt);
    if (prompt->shared_bytes > 0)
        json_put_number(event, "shared_bytes", prompt->shared_bytes);
    driver_add_event(asker->driver, driver_now_ns(asker->driver), "prompt", event);
    asker->recorded_prompts++;
}

static void back_off(struct asker *asker) {
    int64_t until_ns = driver_now_ns(asker->driver) + asker->pause_ns;
    while (asker->pause_ns && driver_now_ns(asker->driver) < until_ns &&
           !driver_stop_reason(asker->driver))
        uv_sleep(10);
}

static int64_t outage_timeout_ns(const struct asker *asker) {
    if (!asker->loop->has_answer || !asker->is_unavailable || asker->is_time_up)
        return min_ns(asker->loop->longest_outage_ns, SHORT_OUTAGE_NS);
    return asker->loop->longest_outage_ns;
}

static void follow_outage(struct asker *asker, const struct request *request) {
    // A server that has worked may fail in any way for a moment, as with HTTP 500 or 404.
    bool keeps_failing = asker->failures_in_a_row >= FAILURES_OF_AN_OUTAGE &&
                         request->is_from_server && asker->loop->has_answer &&
                         !request->exceeds_context;
    asker->is_unavailable = request->was_unavailable;
    if (!request->was_unavailable && !keeps_failing) {
        asker->outage_from_ns = asker->pause_ns = 0;
    } else if (!asker->pause_ns) {
        asker->outage_from_ns = request->sent_ns;
        asker->pause_ns = FIRST_PAUSE_NS;
    } else {
        int64_t longest_ns = min_ns(LONGEST_PAUSE_NS, outage_timeout_ns(asker) / 10);
        asker->pause_ns = max_ns(FIRST_PAUSE_NS, min_ns(2 * asker->pause_ns, longest_ns));
    }
}

// False when there have been too many.
static bool count_failures(struct asker *asker, const struct request *request) {
    struct soak_loop *loop = asker->loop;
    loop->has_answer |= !request->error;
    asker->failures_in_a_row = request->error ? asker->failures_in_a_row + 1 : 0;
    follow_outage(asker, request);

    bool is_awaited =
        asker->pause_ns && request->done_ns - asker->outage_from_ns < outage_timeout_ns(asker);
    return asker->failures_in_a_row < loop->most_failures ||
           (is_awaited && !loop->is_failure_limit_strict) ||
           FAIL(&loop->reason, "%zu requests in a row failed, the last with: %s",
                asker->failures_in_a_row, request->error);
}

// False when the soak cannot go on.
static bool ask(struct asker *asker, size_t number, size_t pass, struct request *request) {
    struct soak_loop *loop = asker->loop;
    struct driver *driver = asker->driver;
    *request = request_blank();
    request->prompt = number % loop->prompts.count;
    request->pass = pass;
    const struct prompt *prompt = &loop->prompts.items[asker->order[request->prompt]];
    if (request->prompt == asker->recorded_prompts)
        record_prompt(asker, prompt);

    back_off(asker);
    if (driver_stop_reason(driver) ||
        !loop->transport.prepare(loop->transport.state, driver, &loop->reason))
        return false;
    loop->transport.ask(loop->transport.state, driver, prompt, request);

    struct error how;
    if (request->error && driver_await_exit(driver, 0, &how))
        uv_sleep(SIGNAL_DELAY_MS);
    if (request->error && driver_stop_reason(driver)) // no fault of the engine's
        return false;
    driver_add_event(driver, request->done_ns, "request", request_to_json(request));
    return count_failures(asker, request);
}

static bool warm_up(struct asker *asker) {
    struct request request;
    for (size_t number = 0; number < asker->loop->warmup_requests; number++) {
        progress_warm_up(&asker->progress, number, asker->loop->warmup_requests);
        if (!ask(asker, number, 0, &request))
            return false;
    }
    return true;
}

static bool sustain(struct asker *asker) {
    struct soak_loop *loop = asker->loop;
    size_t fewest = loop->requests ? loop->requests : loop->prompts.count, answers = 0;
    int64_t start_ns = 0, left_ns = 0;
    struct request request = request_blank();
    driver_edge(asker->driver);
    // An outage at the very end is waited for a little, to tell it from a server that is gone.
    for (size_t done = 0; done < fewest || left_ns > 0 ||
                          (asker->failures_in_a_row > 1 && asker->pause_ns && !loop->requests);) {
        asker->is_time_up = done >= fewest && left_ns <= 0;
        if (!ask(asker, done, 1 + done / loop->prompts.count, &request))
            return false;
        answers += !request.error;
        if (done++ == 0)
            start_ns = request.includes_load ? request.done_ns : request.sent_ns;
        int64_t elapsed_ns = request.done_ns - start_ns;
        left_ns = loop->requests ? 0 : loop->duration_ns - elapsed_ns;
        double pass_left_s =
            seconds_of(elapsed_ns) / (double)done * ((double)fewest - (double)done);
        progress_count(&asker->progress, &request, elapsed_ns, max_ns(left_ns, ns_of(pass_left_s)));
    }

    if (answers && asker->failures_in_a_row >= loop->most_failures)
        return FAIL(&loop->reason, "the last %zu requests failed, the last with: %s",
                    asker->failures_in_a_row, request.error);
    return answers || FAIL(&loop->reason, "every request failed, the last with: %s", request.error);
}

int soak_drive(void *context, struct driver *driver) {
    struct soak_loop *loop = context;
    struct asker asker = {loop, driver, random_order(&(uint64_t){loop->seed}, loop->prompts.count),
                          .progress = {driver, loop->window_ns, loop->prompts.count}};
    loop->has_failed = !warm_up(&asker) || !sustain(&asker);
    if (loop->has_failed && driver_stop_reason(driver))
        error_set(&loop->reason, "%s", driver_stop_reason(driver));
    if (loop->has_failed)
        driver_add_event(driver, driver_now_ns(driver), "stop",
                         json_pack("{s:o}", "reason", json_of_text(loop->reason.message)));
    driver_finish(driver);
    driver_show(driver, "stopping", 0, "");
    loop->transport.finish(loop->transport.state, driver);
    free(asker.order);
    return loop->has_failed;
}
