// With --sleep-idle-seconds, llama-server takes a look at /metrics or /slots for work: it wakes the
// model, and keeps it awake. /props does neither, so that is asked first, and the other two only
// while there are signs of work.
#include "watch/questions.h"

#include <stdlib.h>
#include <string.h>

#include "base/parse/json_text.h"
#include "os/clock.h"
#include "os/processes.h"
#include "watch/counter.h"

// A look at llama-server's counters waits for the batch that is running.
static const int64_t ANSWER_TIMEOUT_NS = 120 * SECOND;
// In turns: how often an idle server is asked what it holds, and one without counters for those,
// or Ollama for its remote models.
enum { QUIET_TURNS = 5, RETRY_TURNS = 60, MOST_MODELS = 64 };

// What has counters of its own: a plain server, or one model of llama-server's router.
struct instance {
    char *model; // for a router, else NULL
    struct token_counter counter;
    bool lacks_metrics, lacks_slots;
    bool is_asleep, is_listed;
    double requests;
    int64_t idle_turns;
};

struct questions {
    struct endpoint *endpoint;
    struct subject *subject;
    struct live *relayed;
    bool (*gives_up)(void *context);
    void *context;
    struct http_call call;
    int64_t turns, asked_ns;
    double since_s;

    enum { KIND_UNSEEN, KIND_PLAIN, KIND_ROUTER, KIND_OLLAMA, KIND_MUTE } kind;
    bool may_sleep;
    bool shows_work; // its process is in sight, so it cannot work unseen
    int pid;
    struct {
        ARRAY_OF(struct instance);
    } instances;
    struct strings models;
    struct answers answers;
};

// NULL unless it is a success. The page lasts until the next question.
static const char *get(struct questions *questions, const char *path, const char *model) {
    struct http_call *call = &questions->call;
    struct text whole = {0};
    text_add(&whole, path);
    if (model) {
        text_add(&whole, "?autoload=false&model=");
        endpoint_add_escaped(&whole, model);
    }
    char *url = endpoint_url(questions->endpoint, whole.data);
    *call = (struct http_call){url, .reply = call->reply};

    http_start(questions->endpoint->http, call);
    int64_t until_ns = os_now_ns() + ANSWER_TIMEOUT_NS;
    while (call->state == HTTP_OPEN && os_now_ns() < until_ns &&
           !questions->gives_up(questions->context))
        http_wait(questions->endpoint->http, 100 * MS);
    http_cancel(call);

    free(url);
    free(whole.data);
    questions->answers.wants_key |= call->status == 401 || call->status == 403;
    bool has_page = call->state == HTTP_COMPLETE && http_is_success(call->status);
    return has_page && call->reply.length ? call->reply.data : NULL;
}

static json_t *get_json(struct questions *questions, const char *path, const char *model) {
    const char *page = get(questions, path, model);
    return page ? json_parse_leniently(page, strlen(page)) : NULL;
}

// Of the last question: whether the server itself answered, as opposed to nothing or a proxy.
static bool has_answered(const struct questions *questions) {
    long status = questions->call.status;
    return questions->call.state == HTTP_COMPLETE && (status < 500 || status == 501);
}

static void expect_restart(struct questions *questions) {
    for (size_t i = 0; i < questions->instances.count; i++)
        questions->instances.items[i].counter.may_be_new = true;
}

static struct instance *instance_for(struct questions *questions, const char *model) {
    for (size_t i = 0; i < questions->instances.count; i++) {
        struct instance *instance = &questions->instances.items[i];
        if (model ? string_equal(instance->model, model) : !instance->model)
            return instance;
    }

    ARRAY_PUSH(&questions->instances, (struct instance){string_copy(model)});
    return ARRAY_LAST(&questions->instances);
}

// A question that only took too long says nothing of the server.
static void note_absence(struct questions *questions) {
    if (questions->call.state == HTTP_CANCELLED || has_answered(questions))
        return;

    questions->kind = KIND_UNSEEN;
    questions->answers.activity.is_unloaded = true;
    strings_free(&questions->models);
    for (size_t i = 0; i < questions->instances.count; i++)
        questions->instances.items[i].requests = 0;

    const char *reply = questions->call.reply.length ? questions->call.reply.data : "";
    if (strstr(reply, "Loading model"))
        instance_for(questions, NULL)->counter.may_be_new = true;
}

static bool has_process_ended(int pid) {
    return pid && !os_process_is_running(pid);
}

static void note_count(struct questions *questions, const struct token_count *count) {
    struct activity *activity = &questions->answers.activity;
    activity->output_tokens = fmax(0, activity->output_tokens) + count->output_tokens;
    activity->prompt_tokens = fmax(0, activity->prompt_tokens) + count->prompt_tokens;
    activity->is_inexact |= count->is_inexact;
}

static void read_counters(struct questions *questions, struct instance *instance) {
    struct server_metrics metrics = counter_read_metrics("");
    if (!instance->lacks_metrics) {
        const char *page = get(questions, "/metrics", instance->model);
        if (page)
            metrics = counter_read_metrics(page);
        // One bad page from a server that has counted must not start the count afresh.
        instance->lacks_metrics = has_answered(questions) && isnan(metrics.output_tokens) &&
                                  !(instance->counter.last.output_tokens > 0 && page);
    }

    json_t *slots = NULL;
    bool has_metrics = !isnan(metrics.output_tokens);
    bool needs_slots = has_metrics
                           ? metrics.requests > 0 || instance->counter.state == COUNTER_ASLEEP
                           : instance->lacks_metrics;
    if (needs_slots && !instance->lacks_slots) {
        slots = get_json(questions, "/slots", instance->model);
        instance->lacks_slots = has_answered(questions) && !json_is_array(slots);
    }

    // Whether the old process or a new one gave this answer cannot be told, so it is not used.
    if (has_process_ended(questions->pid)) {
        questions->kind = KIND_UNSEEN;
    } else if (has_metrics || json_is_array(slots)) {
        struct token_count count =
            counter_look(&instance->counter, &metrics, slots, questions->since_s);
        note_count(questions, &count);
        questions->answers.token_source = has_metrics ? TOKENS_FROM_COUNTERS : TOKENS_FROM_SLOTS;
        instance->requests = count.requests;
        if (count.requests > 0 || count.output_tokens > 0)
            instance->idle_turns = 0;
    } else if (!instance->model) {
        note_absence(questions);
    }
    json_decref(slots);
}

static bool is_power_of_two(int64_t number) {
    return (number & (number - 1)) == 0;
}

// Where its work may go unseen, it is asked after ever longer pauses. One of them lets it sleep.
static bool may_have_worked(const struct questions *questions, const struct instance *instance,
                            struct turn turn) {
    return turn.sees_work || turn.is_last || instance->requests > 0 || instance->idle_turns == 1 ||
           (!questions->shows_work && is_power_of_two(instance->idle_turns));
}

// False unless it is known to be awake.
static bool check_sleep(struct questions *questions, struct instance *instance) {
    json_t *props = get_json(questions, "/props", instance->model);
    if (!props && !instance->model) {
        note_absence(questions);
        questions->kind = KIND_UNSEEN;
    }
    if (!props)
        return false;

    instance->is_asleep = json_true_at(props, "is_sleeping");
    if (instance->is_asleep) {
        instance->requests = 0;
        if (instance->counter.state == COUNTER_UNSEEN)
            instance->counter.state = COUNTER_ASLEEP;
        if (json_true_at(props, "endpoint_metrics"))
            questions->answers.token_source = TOKENS_FROM_COUNTERS;
        else if (json_true_at(props, "endpoint_slots"))
            questions->answers.token_source = TOKENS_FROM_SLOTS;
    }

    json_decref(props);
    return !instance->is_asleep;
}

static void ask_instance(struct questions *questions, struct instance *instance, struct turn turn) {
    instance->idle_turns++;
    bool is_due = !questions->may_sleep || may_have_worked(questions, instance, turn);
    bool was_asleep = instance->is_asleep;
    bool may_wake_unseen = was_asleep && !questions->shows_work;
    if (questions->may_sleep && (is_due || may_wake_unseen || questions->turns % QUIET_TURNS == 0))
        is_due = check_sleep(questions, instance) && (is_due || was_asleep);
    if (is_due)
        read_counters(questions, instance);
}

static void list_models(struct questions *questions, const json_t *models, const char *key) {
    strings_free(&questions->models);
    for (size_t i = 0; i < min_size(json_array_size(models), MOST_MODELS); i++)
        if (json_text_at(json_array_get(models, i), key))
            strings_add(&questions->models, json_text_at(json_array_get(models, i), key));
}

// A list of several tells what could be loaded, not what is.
static void ask_for_model(struct questions *questions) {
    struct endpoint *endpoint = questions->endpoint;
    json_t *list = get_json(questions, "/v1/models", NULL);
    json_decref(endpoint->models);
    endpoint->models = json_incref(json_object_get(list, "data"));
    if (has_answered(questions))
        list_models(questions, json_array_size(endpoint->models) == 1 ? endpoint->models : NULL,
                    "id");
    json_decref(list);
}

static void ask_plain(struct questions *questions, struct turn turn) {
    struct instance *instance = instance_for(questions, NULL);
    double earlier_tokens = instance->counter.last.output_tokens;
    ask_instance(questions, instance, turn);
    if (questions->kind == KIND_UNSEEN)
        return;

    if (instance->counter.last.output_tokens < earlier_tokens) // it restarted between two looks
        ask_for_model(questions);
    questions->answers.activity.is_unloaded = instance->is_asleep;
    if (instance->lacks_metrics && instance->lacks_slots)
        questions->kind = KIND_MUTE;
}

// Each model has a process of its own, whose counters start from zero whenever it is loaded.
static void list_routed_models(struct questions *questions, const json_t *models, bool is_first) {
    strings_free(&questions->models);
    for (size_t i = 0; i < questions->instances.count; i++)
        questions->instances.items[i].is_listed = false;

    for (size_t i = 0; i < json_array_size(models); i++) {
        const json_t *model = json_array_get(models, i);
        const char *name = json_text_at(model, "id"),
                   *status = json_text_at(json_object_get(model, "status"), "value");
        if (!name || !status || !string_is_listed(status, "loaded sleeping") ||
            questions->models.count == MOST_MODELS)
            continue;

        size_t known = questions->instances.count;
        struct instance *instance = instance_for(questions, name);
        instance->counter.may_be_new |= questions->instances.count > known && !is_first;
        instance->is_listed = true;
        strings_add(&questions->models, name);
    }
}

static void forget_unlisted_models(struct questions *questions) {
    size_t kept = 0;
    for (size_t i = 0; i < questions->instances.count; i++) {
        struct instance *instance = &questions->instances.items[i];
        if (instance->is_listed) {
            questions->instances.items[kept++] = *instance;
            continue;
        }
        questions->answers.activity.is_inexact |= instance->requests > 0;
        counter_free(&instance->counter);
        free(instance->model);
    }
    questions->instances.count = kept;
}

static void ask_router(struct questions *questions, struct turn turn, bool is_first) {
    if (turn.sees_work || turn.is_last || is_first || questions->turns % QUIET_TURNS == 0) {
        json_t *list = get_json(questions, "/v1/models", NULL);
        if (!list) {
            note_absence(questions);
            return;
        }
        list_routed_models(questions, json_object_get(list, "data"), questions->turns == 0);
        forget_unlisted_models(questions);
        json_decref(list);
    }

    bool holds_model = false;
    for (size_t i = 0; i < questions->instances.count; i++) {
        ask_instance(questions, &questions->instances.items[i], turn);
        holds_model |= !questions->instances.items[i].is_asleep;
    }
    questions->answers.activity.is_unloaded = !holds_model;
}

// A copy of a cloud model can have any name, and a reply in OpenAI's style does not give it away.
static void ask_for_remote_models(struct questions *questions) {
    json_t *tags = get_json(questions, "/api/tags", NULL), *model;
    struct strings names = {0};
    size_t index;
    json_array_foreach (json_object_get(tags, "models"), index, model)
        if (json_text_at(model, "name") && json_text_at(model, "remote_host"))
            strings_add(&names, json_text_at(model, "name"));

    if (tags)
        live_list_remote_models(questions->relayed, names);
    json_decref(tags);
}

// Each question is a line in its log, so it is asked no more than need be.
static void ask_ollama(struct questions *questions, struct turn turn, bool is_first) {
    if (questions->relayed && (is_first || questions->turns % RETRY_TURNS == 0))
        ask_for_remote_models(questions);

    bool may_be_loading = turn.sees_work && !questions->models.count;
    if (!is_first && !may_be_loading && questions->turns % QUIET_TURNS != 0)
        return;

    json_t *running = get_json(questions, "/api/ps", NULL);
    if (running) {
        list_models(questions, json_object_get(running, "models"), "name");
        questions->answers.activity.is_unloaded = questions->models.count == 0;
    } else {
        note_absence(questions);
    }
    json_decref(running);
}

static bool has_sleep_option(const struct strings *arguments) {
    for (size_t i = 0; i < arguments->count; i++)
        if (string_starts_any(arguments->items[i], "--sleep-idle-seconds --sleep_idle_seconds"))
            return true;
    return false;
}

// Its command line tells whether it will ever sleep, except that a router has presets too.
static void learn_of_sleep(struct questions *questions) {
    json_t *props = get_json(questions, "/props", NULL);
    struct strings arguments = {0};
    if (questions->pid)
        arguments = os_process_arguments(questions->pid);

    bool is_router = string_equal(json_text_at(props, "role"), "router");
    bool is_in_sight = arguments.count && string_starts(path_basename(arguments.items[0]), "llama");
    questions->kind = is_router ? KIND_ROUTER : KIND_PLAIN;
    questions->shows_work = is_in_sight;
    questions->may_sleep = is_router || (json_object_get(props, "is_sleeping") &&
                                         (!is_in_sight || has_sleep_option(&arguments)));
    if (!has_answered(questions))
        questions->kind = KIND_UNSEEN;

    strings_free(&arguments);
    json_decref(props);
}

static void find_process(struct questions *questions) {
    int pid = subject_find_server(questions->subject);
    if (pid && pid != questions->pid && questions->turns > 0) {
        instance_for(questions, NULL);
        expect_restart(questions);
    }
    if (pid || has_process_ended(questions->pid))
        questions->pid = pid;
}

static void recognise(struct questions *questions) {
    ask_for_model(questions);
    if (!has_answered(questions)) {
        note_absence(questions);
        return;
    }

    if (questions->kind == KIND_UNSEEN)
        find_process(questions);
    const char *name = questions->answers.server = dialect_recognise(questions->endpoint)->name;
    questions->may_sleep = false;
    questions->answers.activity.is_unloaded = false;
    for (size_t i = 0; i < questions->instances.count; i++) {
        struct instance *instance = &questions->instances.items[i];
        *instance = (struct instance){instance->model, instance->counter};
    }

    if (!name || string_equal(name, "llama-server"))
        learn_of_sleep(questions);
    else if (string_equal(name, "ollama"))
        questions->kind = KIND_OLLAMA;
    else
        questions->kind = string_is_listed(name, "vllm sglang") ? KIND_PLAIN : KIND_MUTE;
}

static const char *explain_missing_tokens(const struct questions *questions) {
    const char *server = questions->answers.server;
    if (questions->answers.wants_key)
        return "The server wants a key; put it into OPENAI_API_KEY, or see --api-key-env";
    if (questions->kind == KIND_UNSEEN && !server)
        return "The server has not answered";
    if (questions->kind == KIND_ROUTER && !questions->instances.count)
        return "The server has not loaded a model";
    if (string_equal(server, "llama-server"))
        return "The server shows no counters; start it with --metrics";
    if (string_equal(server, "sglang"))
        return "The server shows no counters; start it with --enable-metrics";
    return "The server has no counters; send its requests through --relay";
}

// A server that has counted and is now away or asleep makes no tokens, and that is a count too.
static void conclude(struct questions *questions) {
    struct answers *answers = &questions->answers;
    struct activity *activity = &answers->activity;
    if (questions->kind == KIND_MUTE || questions->kind == KIND_OLLAMA)
        answers->token_source = NULL;
    answers->wants_key &= !answers->token_source;
    answers->why_no_tokens = answers->token_source ? NULL : explain_missing_tokens(questions);
    answers->models = &questions->models;
    if (!answers->token_source)
        return;

    activity->requests = 0;
    for (size_t i = 0; i < questions->instances.count; i++)
        activity->requests += questions->instances.items[i].requests;
    activity->had_request = activity->requests > 0;
    activity->output_tokens = fmax(0, activity->output_tokens);
    if (string_equal(answers->token_source, TOKENS_FROM_COUNTERS))
        activity->prompt_tokens = fmax(0, activity->prompt_tokens);
}

struct answers questions_ask(struct questions *questions, struct turn turn) {
    struct answers *answers = &questions->answers;
    bool was_unloaded = answers->activity.is_unloaded;
    answers->activity = NO_ACTIVITY;
    answers->activity.is_unloaded = was_unloaded;
    questions->since_s = seconds_of(os_now_ns() - questions->asked_ns);
    questions->asked_ns = os_now_ns();

    bool has_counters = questions->kind == KIND_PLAIN || questions->kind == KIND_ROUTER;
    if (!has_counters && has_process_ended(questions->pid)) // or else read_counters sees to it
        questions->kind = KIND_UNSEEN;
    bool is_first = questions->kind == KIND_UNSEEN ||
                    (questions->kind == KIND_MUTE && questions->turns % RETRY_TURNS == 0);
    if (is_first) {
        answers->wants_key = false;
        recognise(questions);
    }

    if (questions->kind == KIND_PLAIN)
        ask_plain(questions, turn);
    else if (questions->kind == KIND_ROUTER)
        ask_router(questions, turn, is_first);
    else if (questions->kind == KIND_OLLAMA)
        ask_ollama(questions, turn, is_first);

    conclude(questions);
    questions->turns++;
    return *answers;
}

struct questions *questions_create(struct endpoint *endpoint, struct subject *subject,
                                   struct live *relayed, bool (*gives_up)(void *context),
                                   void *context) {
    struct questions *questions = alloc_bytes(sizeof *questions);
    *questions =
        (struct questions){endpoint, subject, relayed, gives_up, context, .asked_ns = os_now_ns()};
    return questions;
}

void questions_free(struct questions *questions) {
    if (!questions)
        return;

    for (size_t i = 0; i < questions->instances.count; i++)
        questions->instances.items[i].is_listed = false;
    forget_unlisted_models(questions);
    free(questions->instances.items);
    free(questions->call.reply.data);
    strings_free(&questions->models);
    free(questions);
}
