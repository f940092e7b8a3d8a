// Decides when each request is sent and what it asks, and when failures end the load.
#include "client/load.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"

// A user's pause after the server was unavailable doubles from the first of these to the second.
static const int64_t FIRST_PAUSE_NS = 50 * MS, LONGEST_PAUSE_NS = 4 * SECOND;
// For a server that has never answered or gives other errors, and once the load's time is up.
static const int64_t SHORT_OUTAGE_NS = 5 * SECOND;
// A crash loses the gaps between chunks of so long.
static const int64_t GAPS_INTERVAL_NS = 10 * SECOND;

// One user, or under a rate one place for an open request.
struct lane {
    bool is_open;
    int64_t pause_ns, free_ns; // it may send from the second on
    uint32_t conversation, turns;
    json_t *history;
    struct request request;
};

struct run {
    struct client *client;
    const struct load_plan *plan;
    bool overlaps, has_rate;
    size_t fewest_requests;
    // Apart, so that other lengths do not change the arrivals, nor the server's speed the lengths.
    uint64_t arrival_random, length_random, text_random;

    struct lane *lanes;
    size_t lane_count, sent, done, answers;
    bool has_sent_all;
    int64_t start_ns, clock_ns; // the second is the last end, or under a rate the next arrival

    struct gaps *gaps; // or NULL
    int64_t gaps_ns;
};

static int64_t left_ns(const struct run *run) {
    return run->plan->requests ? 0 : run->plan->duration_ns - (run->clock_ns - run->start_ns);
}

static bool is_time_up(const struct run *run) {
    return run->sent >= run->fewest_requests && left_ns(run) <= 0;
}

static int64_t outage_timeout_ns(const struct run *run) {
    const struct client *client = run->client;
    if (!client->has_answer || !client->outage.is_by_own_account || is_time_up(run))
        return min_ns(client->policy.longest_outage_ns, SHORT_OUTAGE_NS);
    return client->policy.longest_outage_ns;
}

static void follow_outage(struct run *run, struct lane *lane) {
    struct outage *outage = &run->client->outage;
    const struct request *request = &lane->request;

    // A server that has worked may fail in any way for a moment, as with HTTP 500 or 404.
    bool keeps_failing = outage->failures >= FAILURES_OF_AN_OUTAGE && request->is_from_server &&
                         (run->client->has_answer || outage->undecided) &&
                         !request->exceeds_context;
    outage->is_by_own_account = request->was_unavailable;
    if (!request->was_unavailable && !keeps_failing) {
        outage->from_ns = lane->pause_ns = 0;
        return;
    }

    if (!outage->from_ns)
        outage->from_ns = request->sent_ns;
    int64_t longest_ns = min_ns(LONGEST_PAUSE_NS, outage_timeout_ns(run) / 10);
    lane->pause_ns = max_ns(FIRST_PAUSE_NS, min_ns(2 * lane->pause_ns, longest_ns));
}

// A full server refuses requests faster than it answers them. So the load ends only if those that
// were open when the limit was reached fail too.
static bool has_too_many_failures(struct run *run, const struct request *request) {
    struct outage *outage = &run->client->outage;
    if (outage->failures < run->client->policy.most_in_a_row)
        return false;

    if (!outage->limit_ns) {
        outage->limit_ns = driver_now_ns(run->client->driver);
        outage->undecided = run->sent - run->done;
    } else if (request->sent_ns <= outage->limit_ns && outage->undecided) {
        outage->undecided--;
    }
    return outage->undecided == 0;
}

// False when the load must end.
static bool count_failures(struct run *run, struct lane *lane) {
    struct client *client = run->client;
    struct outage *outage = &client->outage;
    const struct request *request = &lane->request;
    if (!request->error) {
        *outage =
            (struct outage){.last = outage->last, max_ns(outage->answered_ns, request->sent_ns)};
        client->has_answer = true;
        run->answers++;
        lane->pause_ns = 0;
        return true;
    }

    // One that stalled says nothing of the server, if a later one has been answered.
    outage->failures += request->sent_ns >= outage->answered_ns;
    fault_clear(&outage->last);
    outage->last = (struct fault){string_copy(request->error), string_copy(request->cause)};
    bool has_too_many = has_too_many_failures(run, request);
    follow_outage(run, lane);

    bool is_awaited =
        outage->from_ns && request->done_ns - outage->from_ns < outage_timeout_ns(run);
    return !has_too_many || (is_awaited && !client->policy.is_strict) ||
           fault_wrap(&client->fault, &outage->last, "%zu requests in a row failed, the last with",
                      outage->failures);
}

static void record_gaps(struct run *run, int64_t t_ns) {
    driver_add_event(run->client->driver, t_ns, "gaps", gaps_to_json(run->gaps));
    *run->gaps = (struct gaps){0};
    run->gaps_ns = t_ns;
}

static void record_request(struct run *run, struct request request) {
    // Nothing scores or compares these answers.
    if (request.output && request.is_generated)
        request.output = "";
    driver_add_event(run->client->driver, request.done_ns, "request", request_to_json(&request));

    if (run->gaps && request.done_ns - run->gaps_ns > GAPS_INTERVAL_NS)
        record_gaps(run, request.done_ns);
}

static void add_message(json_t *history, const char *role, const char *text) {
    json_array_append_new(history,
                          json_pack("{s:s,s:o}", "role", role, "content", json_of_text(text)));
}

static void follow_conversation(const struct run *run, struct lane *lane) {
    if (lane->request.output && lane->turns < run->plan->traffic.turns) {
        add_message(lane->history, "assistant", lane->request.output);
    } else {
        json_array_clear(lane->history);
        lane->turns = 0;
    }
}

static void report_progress(const struct run *run, const struct request *request) {
    int64_t elapsed_ns = request->done_ns - run->start_ns;
    double requests_left = (double)run->fewest_requests - (double)run->done;
    int64_t for_requests_ns = ns_of(seconds_of(elapsed_ns) / (double)run->done * requests_left);

    const struct load_progress progress = {request, run->done, run->sent - run->done, elapsed_ns,
                                           max_ns(left_ns(run), for_requests_ns)};
    run->plan->on_progress(run->plan->context, &progress);
}

// False when the load must end.
static bool take_request(struct run *run, struct request *request, bool is_ending) {
    struct lane *lane = &run->lanes[request->lane];
    lane->is_open = false;
    run->done++;

    // That is no fault of the engine's. Its work so far is in the joules of the others, if any.
    if (request->error && (is_ending || driver_stop_reason(run->client->driver))) {
        request->was_cut_off = true;
        request->was_unavailable = false;
        request->error = request->cause = "it was still open when the soak was stopped";
        if (run->overlaps)
            record_request(run, *request);
        return false;
    }

    record_request(run, *request);
    if (is_ending)
        return false;
    if (lane->history)
        follow_conversation(run, lane);
    bool can_go_on = count_failures(run, lane);

    if (run->done == 1 && !run->overlaps)
        run->start_ns = request->includes_load ? request->done_ns : request->sent_ns;
    if (!run->has_rate) {
        run->clock_ns = max_ns(run->clock_ns, request->done_ns);
        lane->free_ns = request->done_ns + lane->pause_ns;
    }
    report_progress(run, request);
    return can_go_on;
}

static double draw_length(struct run *run, struct token_range range) {
    if (range.max == 0)
        return NAN;
    return range.min +
           (double)(random_next(&run->length_random) % (uint64_t)(range.max - range.min + 1));
}

// A later turn adds so many tokens to the conversation, which has the template already.
static char *generate_prompt(struct run *run, struct lane *lane) {
    struct client *client = run->client;
    struct request *request = &lane->request;
    double tokens = draw_length(run, run->plan->traffic.prompt_tokens);
    request->is_generated = true;
    if (run->plan->bare_text) // users with the same prompt would all use the same experts
        return string_format("%d%s", (int)(random_next(&run->text_random) % 1000),
                             run->plan->bare_text);

    if (run->plan->traffic.turns > 0) {
        if (!lane->history)
            lane->history = json_array();
        if (lane->turns == 0)
            lane->conversation = ++client->conversations;
        request->conversation = lane->conversation;
        request->turn = ++lane->turns;
    }

    if (request->turn <= 1) {
        request->asked_prompt_tokens = tokens;
        tokens -= client->prose.overhead_tokens;
    }
    return prose_write(&client->prose, &run->text_random, tokens);
}

static void record_prompt(struct client *client, const struct prompt *prompt) {
    json_t *event = prompt_to_json(prompt);
    if (prompt->shared_bytes > 0)
        json_put_number(event, "shared_bytes", prompt->shared_bytes);

    driver_add_event(client->driver, driver_now_ns(client->driver), "prompt", event);
    client->recorded_prompts++;
}

static const struct prompt *choose_prompt(struct run *run, struct request *request) {
    struct client *client = run->client;
    if (run->plan->prompt) {
        request->prompt = client->recorded_prompts;
        request->pass = 1;
        record_prompt(client, run->plan->prompt);
        return run->plan->prompt;
    }

    bool is_generated = run->plan->traffic.prompt_tokens.max > 0;
    request->prompt = run->sent % client->prompts.count;
    if (!run->plan->is_warm_up)
        request->pass = is_generated ? 1 : 1 + run->sent / client->prompts.count;

    const struct prompt *prompt = &client->prompts.items[client->order[request->prompt]];
    if (request->prompt == client->recorded_prompts)
        record_prompt(client, prompt);
    return prompt;
}

// The times between the arrivals of a Poisson process are exponential.
static int64_t draw_interval_ns(struct run *run) {
    double uniform = ldexp((double)(random_next(&run->arrival_random) >> 11), -53);
    return ns_of(-log1p(-uniform) / run->plan->traffic.rate_per_s);
}

static bool send_request(struct run *run, struct lane *lane) {
    struct client *client = run->client;
    if (!client->transport.prepare(client->transport.state, client->driver, &client->fault))
        return false;

    struct request *request = &lane->request;
    *request = request_blank();
    request->lane = (uint32_t)(lane - run->lanes);
    request->asked_output_tokens = draw_length(run, run->plan->traffic.output_tokens);
    if (run->has_rate) {
        request->due_ns = run->clock_ns;
        run->clock_ns += draw_interval_ns(run);
    }

    const struct prompt *prompt = choose_prompt(run, request);
    char *generated = run->plan->traffic.prompt_tokens.max > 0 ? generate_prompt(run, lane) : NULL;
    const struct question question = {generated ? generated : prompt->text, lane->history,
                                      prompt->target || prompt->action,     run->gaps,
                                      run->plan->bare_text != NULL,         run->plan->fields};
    client->transport.send(client->transport.state, &question, request);
    if (lane->history)
        add_message(lane->history, "user", generated);
    free(generated);
    if (run->plan->on_send)
        run->plan->on_send(run->plan->context, request);

    lane->is_open = true;
    run->sent++;
    return true;
}

static bool has_sent_all(struct run *run) {
    // An outage at the very end is waited for a little, to tell it from a server that is gone.
    const struct outage *outage = &run->client->outage;
    bool awaits_outage =
        outage->failures > 1 && outage->from_ns && !run->plan->requests && !run->overlaps;
    return is_time_up(run) && !awaits_outage;
}

// The lane that sends next, or NULL if none can before another request has ended.
static struct lane *next_lane(struct run *run) {
    if (run->sent - run->done == run->lane_count) {
        // Arrivals that found no free lane in time are not sent after the end.
        int64_t elapsed_ns = driver_now_ns(run->client->driver) - run->start_ns;
        run->has_sent_all |= run->has_rate && !run->plan->requests &&
                             run->sent >= run->fewest_requests &&
                             elapsed_ns > run->plan->duration_ns;
        return NULL;
    }

    run->has_sent_all |= has_sent_all(run);
    if (run->has_sent_all)
        return NULL;

    struct lane *first = NULL;
    for (struct lane *lane = run->lanes; lane < run->lanes + run->lane_count; lane++) {
        if (!lane->is_open && (!first || lane->free_ns < first->free_ns))
            first = lane;
        if (first && first->free_ns == 0)
            break;
    }
    return first;
}

// Replies are read between any two requests that are sent, so that sending makes no time late.
static bool send_and_collect(struct run *run) {
    const struct transport *transport = &run->client->transport;
    struct driver *driver = run->client->driver;

    for (struct lane *lane = next_lane(run); lane || run->done < run->sent;) {
        if (driver_stop_reason(driver) ||
            (run->plan->on_poll && !run->plan->on_poll(run->plan->context)))
            return false;

        int64_t wait_ns = TRANSPORT_POLL_NS;
        if (lane)
            wait_ns = (run->has_rate ? run->clock_ns : lane->free_ns) - driver_now_ns(driver);
        if (wait_ns <= 0) {
            if (!send_request(run, lane))
                return false;
            lane = next_lane(run);
        }

        struct request *request =
            transport->collect(transport->state, min_ns(wait_ns, TRANSPORT_POLL_NS));
        if (request && !take_request(run, request, false))
            return false;
        if (request)
            lane = next_lane(run);
    }
    return true;
}

static void cut_off_open_requests(struct run *run) {
    const struct transport *transport = &run->client->transport;
    if (transport->cancel)
        transport->cancel(transport->state);
    while (run->done < run->sent)
        take_request(run, transport->collect(transport->state, 0), true);
}

static bool has_ended_well(const struct run *run) {
    struct client *client = run->client;
    const struct outage *outage = &client->outage;
    if (!run->answers)
        return fault_wrap(&client->fault, &outage->last, "every request failed, the last with");
    return outage->failures < client->policy.most_in_a_row ||
           fault_wrap(&client->fault, &outage->last, "the last %zu requests failed, the last with",
                      outage->failures);
}

static bool begin(struct client *client, const struct traffic *traffic) {
    const struct transport *transport = &client->transport;
    if (!client->order) {
        client->order = random_order(&(uint64_t){client->seed}, client->prompts.count);
        prose_init(&client->prose);
    }
    if (driver_stop_reason(client->driver) ||
        !transport->prepare(transport->state, client->driver, &client->fault))
        return false;

    bool must_measure = traffic->prompt_tokens.max > 0 && !client->prose.is_measured;
    if (transport->begin)
        transport->begin(transport->state, traffic, must_measure ? &client->prose : NULL);
    driver_edge(client->driver);
    return true;
}

static struct run make_run(struct client *client, const struct load_plan *plan) {
    const struct traffic *traffic = &plan->traffic;
    struct run run = {client, plan, traffic_overlaps(traffic), traffic->rate_per_s > 0};
    run.lane_count = run.has_rate ? client->transport.lanes : (size_t)fmax(1, traffic->concurrency);
    run.lanes = alloc_zeroed(run.lane_count, sizeof *run.lanes);
    run.fewest_requests = plan->requests
                              ? plan->requests
                              : (size_t)fmax((double)client->prompts.count, traffic->concurrency);

    // The warm-up has numbers of its own, so that its length does not change the counted requests.
    uint64_t seed = plan->is_warm_up ? ~client->seed : client->seed;
    run.arrival_random = random_next(&seed);
    run.length_random = random_next(&seed);
    run.text_random = random_next(&seed);

    if (run.overlaps && !plan->is_warm_up)
        run.gaps = alloc_zeroed(1, sizeof *run.gaps);
    run.start_ns = run.clock_ns = run.gaps_ns = driver_now_ns(client->driver);
    return run;
}

bool client_run(struct client *client, const struct load_plan *plan) {
    if (!begin(client, &plan->traffic))
        return false;

    struct run run = make_run(client, plan);
    bool ok = send_and_collect(&run) && (plan->is_warm_up || has_ended_well(&run));
    cut_off_open_requests(&run);
    if (run.gaps)
        record_gaps(&run, driver_now_ns(client->driver));

    for (size_t i = 0; i < run.lane_count; i++)
        json_decref(run.lanes[i].history);
    free(run.lanes);
    free(run.gaps);
    return ok;
}

void client_free(struct client *client) {
    if (client->transport.free)
        client->transport.free(client->transport.state);
    prompts_free(&client->prompts);
    prose_free(&client->prose);
    fault_clear(&client->fault);
    fault_clear(&client->outage.last);
    free(client->order);
}
