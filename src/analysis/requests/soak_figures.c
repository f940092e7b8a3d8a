// The figures of a soak, one a row.
#include "analysis/requests/soak.h"

// These take the struct that the rows describe, and the path to the member within it.
#define STRETCH(key, member) key, FIGURE_FIELD(struct stretch, member)
#define WHOLE(key, member) key, FIGURE_FIELD(struct soak, whole.member)
#define SOAK(key, member) key, FIGURE_FIELD(struct soak, member)
#define FIGURE(member) SOAK(#member, member)

// clang-format off
#define STATISTIC(AT, name, statistic, better, words, ...)                                         \
    {AT(#name "_ms." #statistic, name##_ms.statistic), UNIT_MILLISECONDS, words ", " #statistic,   \
     better, .help = __VA_ARGS__,                                                                  \
     .compare = {#name "_" #statistic "_ms", "latency", "The " #statistic " of the " words,        \
                 "higher " #statistic " " words, "lower " #statistic " " words}}
// The last arguments are the help, and then any optional members.
#define SPREAD(AT, name, better, words, ...)                                                       \
    STATISTIC(AT, name, mean, NOT_COMPARED, words, __VA_ARGS__),                                   \
    STATISTIC(AT, name, p50, better, words, __VA_ARGS__),                                          \
    STATISTIC(AT, name, p95, better, words, __VA_ARGS__),                                          \
    STATISTIC(AT, name, p99, NOT_COMPARED, words, __VA_ARGS__)

#define STRETCH_ROWS(AT)                                                                           \
    {AT("requests", count), UNIT_COUNT, "n", NOT_COMPARED,                                         \
     "The requests that ended, without the warm-up.", .metric = "requests"},                       \
    {AT("failed", failed), UNIT_COUNT, "failed", NOT_COMPARED,                                     \
     "The requests that failed.", .metric = "failed_requests"},                                    \
    SPREAD(AT, latency, LESS_IS_BETTER, "latency",                                                 \
           "The time from when a request was due to the end of its answer.",                       \
           .metric = "latency_seconds"),                                                           \
    {AT("requests_per_s", requests_per_s), UNIT_NUMBER, "req/s", MORE_IS_BETTER,                   \
     "The requests answered per second.", .metric = "answers_per_second",                          \
     .compare = {.topic = "speed", .title = "Requests per second",                                 \
                 .more = "more requests/s", .less = "fewer requests/s"}},                          \
    {AT("decode_tokens_per_s", decode_tokens_per_s), UNIT_NUMBER, "decode tok/s", NOT_COMPARED,    \
     "The speed of one answer, from its first token to its last.",                                 \
     .metric = "decode_tokens_per_second", .is_counted = true},                                    \
    {AT("tokens_per_s", tokens_per_s), UNIT_NUMBER, "tokens/s", MORE_IS_BETTER,                    \
     "The output tokens of all users, divided by the wall time.",                                  \
     .metric = "output_tokens_per_second", .is_counted = true,                                     \
     .compare = {.topic = "speed", .title = "Tokens per second for all users",                     \
                 .more = "faster", .less = "slower"}},                                             \
    {AT("j_per_token", j_per_token), UNIT_NUMBER, "J/token", LESS_IS_BETTER,                       \
     "All the energy, divided by the output tokens of all users.",                                 \
     .metric = "joules_per_token", .is_energy = true, .is_counted = true,                          \
     .compare = {.topic = "energy", .title = "Energy in joules per token"}},                       \
    {AT("j_per_request", j_per_request), UNIT_NUMBER, "J/req", LESS_IS_BETTER,                     \
     "The energy per answered request.", .metric = "joules_per_request", .is_energy = true,        \
     .compare = {.topic = "energy", .title = "Energy in joules per request",                       \
                 .more = "more J/request", .less = "less J/request"}},                             \
    {AT("power_w", power_w), UNIT_WATTS, .help = "The mean power of the rails in scope.",          \
     .metric = "power_watts", .is_energy = true},                                                  \
    {AT("min_temperature_c", min_temperature_c), UNIT_CELSIUS,                                     \
     .help = "The lowest temperature of the device that did the work."},                           \
    {AT("peak_temperature_c", temperature_c), UNIT_CELSIUS, "°C",                                  \
     .help = "The highest temperature of the device that did the work."},                          \
    {AT("clock_mhz", clock_mhz), UNIT_COUNT, "MHz",                                                \
     .help = "The mean clock of the device that did the work."},                                   \
    {AT("fan", fan), UNIT_COUNT, "fan", .help = "The highest reading of its fan."}

const struct figure STRETCH_FIGURES[] = {STRETCH_ROWS(STRETCH), {0}};

const struct figure SOAK_FIGURES[] = {
    STRETCH_ROWS(WHOLE),
    {FIGURE(user_tokens_per_s), UNIT_NUMBER, "tokens/s per user", MORE_IS_BETTER,
     "The speed that one user gets, with the wait for the first token.",
     .metric = "user_tokens_per_second", .is_counted = true,
     .compare = {.topic = "speed", .title = "Tokens per second for each user",
                 .more = "faster per user", .less = "slower per user"}},
    {FIGURE(goodput_per_s), UNIT_NUMBER, "goodput", MORE_IS_BETTER,
     "The requests per second that met the whole --slo.", .metric = "goodput_per_second",
     .compare = {.topic = "speed", .title = "Goodput in requests per second"}},
    {FIGURE(slo_met_pct), UNIT_PERCENT, .help = "The share of the requests that met the --slo."},

    SPREAD(SOAK, ttft, LESS_IS_BETTER, "TTFT",
           "The time from when a request was due to its first token.", .metric = "ttft_seconds"),
    SPREAD(SOAK, first_answer, NOT_COMPARED, "first answer token",
           "The time from when a request was due to its first token after any reasoning."),
    SPREAD(SOAK, itl, LESS_IS_BETTER, "ITL", "The mean time between the tokens of one answer.",
           .metric = "itl_seconds", .is_counted = true),
    SPREAD(SOAK, chunk_gap, NOT_COMPARED, "gap", "The time between any two chunks of an answer.",
           .metric = "chunk_gap_seconds"),
    {FIGURE(longest_pause_ms), UNIT_MILLISECONDS, .help = "The longest pause within any answer.",
     .metric = "longest_pause_seconds"},
    SPREAD(SOAK, client_lag, NOT_COMPARED, "client lag",
           "The most that infermeter's own delay can have added to a time to the first token."),

    {FIGURE(output_tokens), UNIT_COUNT, .help = "The tokens that the server made.",
     .metric = "output_tokens", .is_counted = true},
    {FIGURE(input_tokens), UNIT_COUNT, .help = "The prompts' tokens that the server processed.",
     .metric = "input_tokens"},
    {FIGURE(cached_tokens), UNIT_COUNT, .help = "The prompts' tokens that it took from its cache."},
    {FIGURE(mean_prompt_tokens), UNIT_NUMBER, .help = "The mean length of a whole prompt."},
    {FIGURE(mean_output_tokens), UNIT_NUMBER, .help = "The mean length of an answer."},
    {FIGURE(offered_per_s), UNIT_NUMBER, .help = "The requests that arrived per second."},
    {FIGURE(mean_open_requests), UNIT_NUMBER, .help = "The mean number of requests open at once."},

    {FIGURE(cost_per_million_tokens), UNIT_NUMBER, "cost per million tokens", LESS_IS_BETTER,
     "The electricity for a million output tokens, in the currency of --price.",
     .metric = "cost_per_million_tokens", .is_energy = true, .is_counted = true,
     .compare = {.topic = "cost", .title = "Cost of a million tokens",
                 .more = "higher cost", .less = "lower cost"}},
    {SOAK("marginal.input_j", marginal.input_j), UNIT_JOULES,
     .help = "The energy that one more input token adds.",
     .metric = "marginal_input_token_joules", .is_energy = true},
    {SOAK("marginal.input_error_j", marginal.input_error_j), UNIT_JOULES,
     .help = "Half the width of the 95% interval for an input token.",
     .metric = "marginal_input_token_error_joules", .is_margin = true, .is_energy = true},
    {SOAK("marginal.output_j", marginal.output_j), UNIT_JOULES,
     .help = "The energy that one more output token adds.",
     .metric = "marginal_output_token_joules", .is_energy = true, .is_counted = true},
    {SOAK("marginal.output_error_j", marginal.output_error_j), UNIT_JOULES,
     .help = "Half the width of the 95% interval for an output token.",
     .metric = "marginal_output_token_error_joules", .is_margin = true, .is_energy = true},

    {FIGURE(server_prefill_tokens_per_s), UNIT_NUMBER,
     .help = "The speed at which the server read one prompt, by its own timings."},
    {FIGURE(server_decode_tokens_per_s), UNIT_NUMBER,
     .help = "The speed at which the server made one answer, by its own timings."},
    {FIGURE(load_s), UNIT_SECONDS, .help = "The time that the model took to load."},
    {FIGURE(context_tokens), UNIT_COUNT, .help = "The size of the server's context."},
    {FIGURE(restarts), UNIT_COUNT, .help = "How often the worker or server was started again."},
    {FIGURE(idle_temperature_c), UNIT_CELSIUS, .help = "The temperature before the soak."},
    {0}};
// clang-format on
