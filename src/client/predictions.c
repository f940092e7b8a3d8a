// Asks for one token after each prefix, with no chat template, and keeps its log-probabilities.
#include "client/predictions.h"

#include <stdlib.h>
#include <string.h>

#include "os/clock.h"

// A model has little to go by before this much of the text.
enum { SHORTEST_PREFIX_BYTES = 80 };

// Ollama shows neither its vocabulary nor the numbers of tokens, and the big vocabularies split
// plain English much alike. They differ in these. No two start alike, so no cache changes a count.
static const char *const ODD_TEXTS[] = {
    "The cat sat on the",
    "31415926535 and 2718281828 are the",
    "photosynthesising archaeopteryxes of Ouagadougou were",
    "Quetzalcoatl gerrymandered idiosyncratic bougainvilleas in",
    "def __init__(self, *args): return getElementById(kwargs) or",
    "Donaudampfschifffahrt, d\u00e9veloppement y desarrollo de",
    "\u043f\u0440\u0438\u0432\u0435\u0442 \u0434\u0440\u0443\u0433 is",
    "\u4eca\u5929\u5929\u6c14\u5f88\u597d\u3053\u3093\u306b\u3061\u306f is",
};

struct prefix {
    const char *text;
    size_t length;
};

struct prefixes {
    ARRAY_OF(struct prefix);
};

static json_t *write_question(const struct endpoint *endpoint, const struct prediction_plan *plan,
                              const char *text, size_t length) {
    json_t *body = plan->body ? json_copy(plan->body) : json_object();
    json_object_del(body, "messages");
    json_object_del(body, "stream_options");
    json_object_update_new(body, json_pack("{s:o,s:s%,s:b,s:i,s:i}", "model",
                                           json_of_text(endpoint->model), "prompt", text, length,
                                           "stream", false, "max_tokens", 1, "temperature", 0));

    const struct server_dialect *dialect = endpoint->dialect;
    json_object_del(body, "cache_prompt");
    if (dialect->cache_remedy == CACHE_FLAG)
        json_put(body, "cache_prompt", json_true());
    if (!dialect->native) {
        json_put_number(body, "logprobs", LISTED_TOKENS);
        return body;
    }

    // A penalty could make it choose to end the answer, and then it gives no list.
    json_object_update_new(body, json_pack("{s:b,s:i,s:i}", "logprobs", true, "top_logprobs",
                                           LISTED_TOKENS, "repeat_penalty", 1));
    json_t *native = dialect->native->translate_request(body);
    json_decref(body);
    return native;
}

// The reply in OpenAI's form, or NULL.
static json_t *ask(struct endpoint *endpoint, const struct prediction_plan *plan, const char *text,
                   size_t length) {
    const struct server_dialect *dialect = endpoint->dialect;
    const char *path = dialect->text_path ? dialect->text_path : "/v1/completions";
    json_t *question = write_question(endpoint, plan, text, length),
           *reply = endpoint_post(endpoint, path, question, plan->request_timeout_ns);
    json_decref(question);
    if (!reply || !dialect->native)
        return reply;

    json_t *translated = dialect->native->translate_line(reply);
    json_decref(reply);
    return translated;
}

// llama-server writes the list as OpenAI's chat does, and vLLM as its completions do.
static void add_prediction(const json_t *reply, struct predictions *predictions) {
    const json_t *choice = json_array_get(json_object_get(reply, "choices"), 0),
                 *logprobs = json_object_get(choice, "logprobs"),
                 *first = json_array_get(json_object_get(logprobs, "content"), 0);
    struct prediction prediction = {0};

    size_t index;
    json_t *item;
    json_array_foreach (json_object_get(first, "top_logprobs"), index, item)
        prediction_add(&prediction, json_text_at(item, "token"), json_number_at(item, "logprob"));

    const char *text;
    json_t *by_text = json_array_get(json_object_get(logprobs, "top_logprobs"), 0);
    json_object_foreach (by_text, text, item)
        prediction_add(&prediction, text, json_number_at(by_text, text));
    ARRAY_PUSH(predictions, prediction);
}

// These requests also show whether the server gives log-probabilities at all.
static enum predictions_outcome count_odd_texts(struct endpoint *endpoint,
                                                const struct prediction_plan *plan,
                                                struct numbers *counts) {
    struct predictions trials = {.outcome = PREDICTIONS_UNSUPPORTED};
    for (size_t i = 0; i < COUNT_OF(ODD_TEXTS) && trials.outcome != PREDICTIONS_FAILED; i++) {
        json_t *reply = ask(endpoint, plan, ODD_TEXTS[i], strlen(ODD_TEXTS[i]));
        double tokens = json_number_at(json_object_get(reply, "usage"), "prompt_tokens");
        if (tokens > 0)
            ARRAY_PUSH(counts, tokens);

        add_prediction(reply, &trials);
        if (!reply)
            trials.outcome = PREDICTIONS_FAILED;
        else if (ARRAY_LAST(&trials)->count > 1)
            trials.outcome = PREDICTIONS_GIVEN;
        json_decref(reply);
    }

    enum predictions_outcome outcome = trials.outcome;
    predictions_free(&trials);
    return outcome;
}

// Every tokenizer starts a new token at a space or a sign, so a prefix that ends there has the same
// tokens as in the whole text.
static struct prefixes list_prefixes(size_t most) {
    struct prefixes prefixes = {0};
    for (const char *const *text = PREDICTION_TEXTS; *text; text++)
        for (size_t at = SHORTEST_PREFIX_BYTES; (*text)[at] && prefixes.count < most; at++)
            if (strchr(" ,.;:?", (*text)[at]))
                ARRAY_PUSH(&prefixes, (struct prefix){*text, at});
    return prefixes;
}

static void ask_prefixes(struct endpoint *endpoint, const struct prediction_plan *plan,
                         struct predictions *predictions) {
    struct prefixes prefixes = list_prefixes(plan->prefixes);
    const int64_t from_ns = os_now_ns();
    for (size_t i = 0; i < prefixes.count; i++) {
        if (i >= FEWEST_PREFIXES && os_now_ns() - from_ns > plan->limit_ns)
            break;

        json_t *reply = ask(endpoint, plan, prefixes.items[i].text, prefixes.items[i].length);
        if (!reply) {
            predictions->outcome = PREDICTIONS_FAILED;
            break;
        }

        add_prediction(reply, predictions);
        json_decref(reply);
        if (plan->on_progress)
            plan->on_progress(plan->context, i + 1, prefixes.count);
    }

    free(prefixes.items);
}

void predictions_ask(struct endpoint *endpoint, const struct prediction_plan *plan,
                     struct predictions *predictions) {
    *predictions = (struct predictions){0};
    predictions->outcome = count_odd_texts(endpoint, plan, &predictions->token_counts);
    if (predictions->outcome == PREDICTIONS_GIVEN &&
        (!plan->reference || predictions_share_vocabulary(plan->reference, predictions)))
        ask_prefixes(endpoint, plan, predictions);
}
