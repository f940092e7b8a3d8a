// The tables of a bench's figures.
#include "analysis/bench/bench.h"

#define POINT(member) #member, FIGURE_FIELD(struct bench_point, member)
#define BENCH(key, member) key, FIGURE_FIELD(struct bench, member)

// clang-format off
const struct figure BENCH_POINT_FIGURES[] = {
    {POINT(depth_tokens), UNIT_COUNT, "depth", NOT_COMPARED,
     "The tokens that were in the context before decode was timed."},
    {POINT(users), UNIT_COUNT, "users", NOT_COMPARED, "The requests that were sent together."},
    {POINT(requests), UNIT_COUNT, .help = "The requests that were counted."},
    {POINT(prompt_tokens), UNIT_NUMBER, .help = "The mean length of a prompt, with its template."},
    {POINT(answer_tokens), UNIT_NUMBER, .help = "The mean length of an answer."},
    {POINT(tokens_per_s), UNIT_NUMBER, "tokens/s", MORE_IS_BETTER, "The speed of all users together."},
    {POINT(tokens_per_s_error), UNIT_NUMBER, .help = "Half the width of the speed's 95% interval.",
     .is_margin = true},
    {POINT(user_tokens_per_s), UNIT_NUMBER, "for each user", MORE_IS_BETTER,
     "The tokens per second that one user sees."},
    {POINT(ttft_ms), UNIT_MILLISECONDS, "TTFT", LESS_IS_BETTER, "The median time to the first token."},
    {POINT(j_per_token), UNIT_NUMBER, "J/token", LESS_IS_BETTER, "The energy per token.",
     .is_energy = true},
    {POINT(power_w), UNIT_WATTS, "watts", NOT_COMPARED, "The mean power of the rails in scope.",
     .is_energy = true},
    {POINT(cost_per_million_tokens), UNIT_NUMBER, "cost/Mtoken", NOT_COMPARED,
     "The electricity for a million tokens, in the currency of --price.", .is_energy = true},
    {0},
};

const struct figure BENCH_FIGURES[] = {
    {BENCH("prefill_tokens_per_s", prefill.tokens_per_s), UNIT_NUMBER, "prefill tokens/s",
     MORE_IS_BETTER, "The speed of reading a prompt."},
    {BENCH("decode_tokens_per_s", decode.tokens_per_s), UNIT_NUMBER, "decode tokens/s",
     MORE_IS_BETTER, "The speed of writing an answer for one user."},
    {BENCH("ttft_ms", ttft_ms), UNIT_MILLISECONDS, "TTFT", LESS_IS_BETTER,
     "The median time to the first token, for the prompt of the prefill test."},
    {BENCH("cold_load_s", cold_load_s), UNIT_SECONDS, "cold load", LESS_IS_BETTER,
     "The time to load the model from storage."},
    {BENCH("warm_load_s", warm_load_s), UNIT_SECONDS, "warm load", LESS_IS_BETTER,
     "The time to load the model from the page cache."},
    {BENCH("knee_users", knee_users), UNIT_COUNT, "knee", NOT_COMPARED,
     "The number of users above which more users add little speed."},
    {BENCH("readable_users", readable_users), UNIT_COUNT, "users served", NOT_COMPARED,
     "The most users that were tested and each got their answer at a readable speed."},
    {BENCH("drift_pct", drift_pct), UNIT_PERCENT, "drift", NOT_COMPARED,
     "How much the speed of the first test had changed when it was repeated at the end."},
    {BENCH("context_tokens", context_tokens), UNIT_COUNT, .help = "The size of the server's context."},
    {BENCH("slots", slots), UNIT_COUNT, .help = "The requests that the server works on at once."},
    {0},
};
// clang-format on
