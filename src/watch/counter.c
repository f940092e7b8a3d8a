// llama-server's counter misses nothing that was answered, but moves only when a request ends. Its
// slots move with each token, but forget a request when the next one comes. Together they are both
// exact and on time.
#include "watch/counter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/parse.h"
#include "base/units.h"

static const struct {
    const char *output_tokens, *prompt_tokens, *requests, *batches;
} FAMILIES[] = {
    {"llamacpp:tokens_predicted_total", "llamacpp:prompt_tokens_total",
     "llamacpp:requests_processing", "llamacpp:n_decode_total"},
    {"vllm:generation_tokens_total", "vllm:prompt_tokens_total", "vllm:num_requests_running"},
    {"sglang:generation_tokens_total", "sglang:prompt_tokens_total", "sglang:num_running_reqs"},
};

enum { MOST_SLOTS = 4096 };
static const double LARGEST_COUNT = 1e14, MOST_FIRST_TOKENS_PER_S = 10000;

static double count_in(const char *page, const char *name) {
    double count = name ? gauges_sum(page, name) : NAN;
    return count >= 0 && count < LARGEST_COUNT ? round(count) : NAN;
}

struct server_metrics counter_read_metrics(const char *page) {
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) {
        struct server_metrics metrics = {
            count_in(page, FAMILIES[i].output_tokens), count_in(page, FAMILIES[i].prompt_tokens),
            count_in(page, FAMILIES[i].batches), count_in(page, FAMILIES[i].requests)};
        if (!isnan(metrics.output_tokens))
            return metrics;
    }

    // SGLang lists its counters only once a request has ended.
    if (strstr(page, "\nsglang:") && !strstr(page, "\nsglang:generation_tokens_total"))
        return (struct server_metrics){0, 0, NAN, count_in(page, "sglang:num_running_reqs")};
    return (struct server_metrics){NAN, NAN, NAN, NAN};
}

struct slot_sums {
    double gained;         // since the last look
    double open, finished; // the tokens of the tasks that the slots show
    double requests;
};

// A new task shows the count of the one before until its prompt has been read.
static void look_at_slot(struct slot *slot, const json_t *json, struct slot_sums *sums) {
    const json_t *next = json_object_get(json, "next_token");
    if (json_is_array(next))
        next = json_array_get(next, 0);
    double task = json_number_at(json, "id_task");
    double decoded = round(fmin(fmax(0, json_number_at(next, "n_decoded")), LARGEST_COUNT));
    bool is_open = json_true_at(json, "is_processing"), is_same_task = task == slot->task;

    if (!is_same_task)
        slot->counted = 0;
    bool has_moved =
        decoded != slot->decoded && (is_same_task || json_true_at(next, "has_next_token"));
    if ((has_moved || !is_open) && decoded > slot->counted) {
        sums->gained += decoded - slot->counted;
        slot->counted = decoded;
    }

    slot->task = task;
    slot->decoded = decoded;
    *(is_open ? &sums->open : &sums->finished) += slot->counted;
    sums->requests += is_open;
}

static struct slot_sums look_at_slots(struct token_counter *counter, const json_t *slots) {
    struct slot_sums sums = {0};
    for (size_t i = 0; i < min_size(json_array_size(slots), MOST_SLOTS); i++) {
        if (i == counter->slots.count)
            ARRAY_PUSH(&counter->slots, (struct slot){.task = NAN});
        look_at_slot(&counter->slots.items[i], json_array_get(slots, i), &sums);
    }
    return sums;
}

// A new process may also be a new proxy before the old server. Its whole count must not be added
// again, so that sign is believed only of a count that could have been made so soon.
static bool has_restarted(const struct token_counter *counter, const struct server_metrics *now,
                          double since_s) {
    const struct server_metrics *last = &counter->last;
    bool has_fallen = now->output_tokens < last->output_tokens ||
                      now->prompt_tokens < last->prompt_tokens || now->batches < last->batches;
    return (counter->state == COUNTER_FOLLOWED && has_fallen) ||
           (counter->may_be_new && !(now->output_tokens > MOST_FIRST_TOKENS_PER_S * (since_s + 1)));
}

static void start_from_zero(struct token_counter *counter) {
    counter->state = COUNTER_FOLLOWED;
    counter->last = (struct server_metrics){0};
    counter->counted = 0;
    counter->slots.count = 0;
}

// llama-server prints only six digits of a count.
static double rounding_of(double count) {
    return count < 1e6 ? 0 : power_of_ten(floor(log10(count)) - 5);
}

static void follow_metrics(struct token_counter *counter, const struct server_metrics *now,
                           const struct slot_sums *slots, struct token_count *count) {
    double level = now->output_tokens + slots->open;
    if (counter->state != COUNTER_FOLLOWED || isnan(counter->last.output_tokens)) {
        // A server wakes with empty slots, so they show what it has made since.
        bool has_woken = counter->state == COUNTER_ASLEEP;
        counter->counted = has_woken ? fmax(0, now->output_tokens - slots->finished) : level;
        counter->last = *now;
        count->is_inexact |= has_woken && !counter->slots.count;
    }

    count->output_tokens = fmax(0, level - counter->counted);
    count->prompt_tokens = now->prompt_tokens - counter->last.prompt_tokens;
    count->requests = now->requests;
    counter->counted += count->output_tokens;

    // The counter never gets the tokens of a request whose client left. They were made, so they
    // stay counted, and are not taken off the next request.
    if (now->requests == 0 && counter->counted - level > rounding_of(level))
        counter->counted = level;
}

struct token_count counter_look(struct token_counter *counter, const struct server_metrics *metrics,
                                const json_t *slots, double since_s) {
    struct token_count count = {0};
    if (has_restarted(counter, metrics, since_s)) {
        count.is_inexact = counter->last.requests > 0;
        start_from_zero(counter);
    }

    struct slot_sums sums = look_at_slots(counter, slots);
    if (isnan(metrics->output_tokens))
        count = (struct token_count){counter->state == COUNTER_UNSEEN ? 0 : sums.gained, NAN,
                                     sums.requests, .is_inexact = true};
    else
        follow_metrics(counter, metrics, &sums, &count);

    counter->state = COUNTER_FOLLOWED;
    counter->may_be_new = false;
    counter->last = *metrics;
    return count;
}

void counter_free(struct token_counter *counter) {
    free(counter->slots.items);
}
