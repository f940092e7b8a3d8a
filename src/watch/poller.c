#include "watch/poller.h"

#include <stdlib.h>
#include <uv.h>

#include "os/clock.h"

// A slot forgets its request when the next one comes, so without counters a working server is asked
// more often.
static const int64_t SLOTS_INTERVAL_NS = 200 * MS, SLOTS_LINGER_NS = 5 * SECOND;
// For the answers that the start and the end wait for.
static const int64_t FIRST_ANSWERS_NS = 10 * SECOND, LAST_ANSWERS_NS = 3 * SECOND;
// Of the whole machine, where the server's own process is out of sight.
static const double BUSY_MACHINE_CPUS = 0.5;

struct cpu_mark {
    double cpu_s;
    int64_t t_ns;
    bool shows_work;
};

struct poller {
    struct poller_plan plan;
    struct questions *questions;
    struct cpu_mark process, machine;
    int64_t hurries_until_ns;
    uv_thread_t thread;
    bool has_thread;

    uv_mutex_t lock; // guards all below
    uv_cond_t wake;
    bool must_stop;
    int64_t deadline_ns; // for any answer
    struct activity activity;
    struct server_facts facts;
};

static bool gives_up(void *context) {
    struct poller *poller = context;
    uv_mutex_lock(&poller->lock);
    bool is_late = os_now_ns() > poller->deadline_ns;
    uv_mutex_unlock(&poller->lock);
    return is_late;
}

// The machine's CPU time is read less often than we ask, so its last verdict stands until it moves.
static bool sees_work(struct poller *poller) {
    struct cpu_mark process = {meter_cpu_s(poller->plan.meter, false), os_now_ns()};
    bool process_works = cpu_shows_work(fabs(process.cpu_s - poller->process.cpu_s),
                                        seconds_of(process.t_ns - poller->process.t_ns));
    poller->process = process;
    if (!isnan(process.cpu_s) || !poller->plan.endpoint->is_local)
        return process_works;

    struct cpu_mark machine = {meter_cpu_s(poller->plan.meter, true), process.t_ns};
    machine.shows_work = machine.cpu_s - poller->machine.cpu_s >
                         BUSY_MACHINE_CPUS * seconds_of(machine.t_ns - poller->machine.t_ns);
    if (machine.cpu_s != poller->machine.cpu_s)
        poller->machine = machine;
    return poller->machine.shows_work;
}

static double add_counts(double sum, double more) {
    return isnan(more) ? sum : fmax(0, sum) + more;
}

static void keep_answers(struct poller *poller, const struct answers *answers) {
    struct activity *kept = &poller->activity, now = answers->activity;
    now.output_tokens = add_counts(kept->output_tokens, now.output_tokens);
    now.prompt_tokens = add_counts(kept->prompt_tokens, now.prompt_tokens);
    now.is_inexact |= kept->is_inexact;
    now.had_request |= kept->had_request;
    *kept = now;

    strings_free(&poller->facts.models);
    poller->facts =
        (struct server_facts){answers->server, answers->token_source, answers->why_no_tokens};
    strings_add_all(&poller->facts.models, answers->models);
}

// With the lock held, which it gives up meanwhile.
static struct answers take_turn(struct poller *poller, bool is_last) {
    // Only llama-server's answers wait for its work.
    poller->activity.is_slow = string_equal(poller->facts.server, "llama-server");
    uv_mutex_unlock(&poller->lock);
    struct answers answers =
        questions_ask(poller->questions, (struct turn){sees_work(poller), is_last});
    uv_mutex_lock(&poller->lock);
    keep_answers(poller, &answers);

    if (string_equal(answers.token_source, TOKENS_FROM_SLOTS) &&
        (answers.activity.had_request || answers.activity.output_tokens > 0))
        poller->hurries_until_ns = os_now_ns() + SLOTS_LINGER_NS;
    return answers;
}

// A little after the sampler, whose reading of the process tells whether to ask.
static int64_t next_turn_ns(const struct poller *poller) {
    int64_t now_ns = os_now_ns(), interval_ns = poller->plan.interval_ns;
    int64_t first_ns = poller->plan.origin_ns + min_ns(interval_ns / 20, 20 * MS);
    if (now_ns < poller->hurries_until_ns)
        interval_ns = min_ns(interval_ns, SLOTS_INTERVAL_NS);
    return first_ns + ((now_ns - first_ns) / interval_ns + 1) * interval_ns;
}

static void run_turns(void *argument) {
    struct poller *poller = argument;
    uv_mutex_lock(&poller->lock);
    for (bool is_last = false; !is_last;) {
        int64_t due_ns = next_turn_ns(poller);
        for (int64_t left_ns; !poller->must_stop && (left_ns = due_ns - os_now_ns()) > 0;)
            uv_cond_timedwait(&poller->wake, &poller->lock, (uint64_t)left_ns);

        is_last = poller->must_stop;
        take_turn(poller, is_last);
    }
    uv_mutex_unlock(&poller->lock);
}

struct poller *poller_start(const struct poller_plan *plan, struct error *error) {
    struct endpoint *endpoint = plan->endpoint;
    endpoint->http = http_open(endpoint->key, endpoint->is_local, error);
    if (!endpoint->http)
        return NULL;

    struct poller *poller = alloc_bytes(sizeof *poller);
    *poller =
        (struct poller){*plan,
                        questions_create(endpoint, plan->subject, plan->relayed, gives_up, poller),
                        .process = {NAN},
                        .machine = {NAN},
                        .deadline_ns = os_now_ns() + FIRST_ANSWERS_NS,
                        .activity = NO_ACTIVITY};
    uv_mutex_init(&poller->lock);
    uv_cond_init(&poller->wake);

    uv_mutex_lock(&poller->lock);
    bool wants_key = take_turn(poller, false).wants_key;
    poller->deadline_ns = INT64_MAX;
    uv_mutex_unlock(&poller->lock);

    poller->has_thread = !wants_key && uv_thread_create(&poller->thread, run_turns, poller) == 0;
    if (poller->has_thread)
        return poller;

    error_set(error, wants_key ? "the server wants a key; put it into OPENAI_API_KEY, or see "
                                 "--api-key-env"
                               : "cannot start a thread for the server");
    poller_free(poller);
    return NULL;
}

struct activity poller_take(struct poller *poller, struct server_facts *facts) {
    uv_mutex_lock(&poller->lock);
    struct activity taken = poller->activity, *next = &poller->activity;
    *facts = poller->facts;
    facts->models = (struct strings){0};
    strings_add_all(&facts->models, &poller->facts.models);

    // Until the next answer, the server goes on as it was, and its counters keep what it makes.
    bool has_slots_only = string_equal(facts->token_source, TOKENS_FROM_SLOTS);
    next->output_tokens = facts->token_source ? 0 : NAN;
    next->prompt_tokens = facts->token_source && !has_slots_only ? 0 : NAN;
    next->had_request = taken.requests > 0;
    next->is_inexact = has_slots_only && !taken.is_unloaded;
    uv_mutex_unlock(&poller->lock);
    return taken;
}

void poller_finish(struct poller *poller) {
    if (!poller || !poller->has_thread)
        return;

    uv_mutex_lock(&poller->lock);
    poller->must_stop = true;
    poller->deadline_ns = os_now_ns() + LAST_ANSWERS_NS;
    uv_cond_signal(&poller->wake);
    uv_mutex_unlock(&poller->lock);
    uv_thread_join(&poller->thread);
    poller->has_thread = false;
}

void poller_free(struct poller *poller) {
    if (!poller)
        return;

    poller_finish(poller);
    questions_free(poller->questions);
    strings_free(&poller->facts.models);
    uv_cond_destroy(&poller->wake);
    uv_mutex_destroy(&poller->lock);
    free(poller);
}
