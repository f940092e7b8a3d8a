// Lays out phases backwards from the timings that an engine printed.
#include "engines/timings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Lines reach us a little late, so one answer can seem to start before the last one was printed.
static const int64_t LATENESS_NS = 20 * MS;

// Times of two answers that differ by a smaller share of their length are taken to be the same.
static const double SAME_SHARE = 0.05;
enum { MOST_SLOTS = 1024 };

static const char JOINT_PHASE[] = "prefill+decode";

double number_after(const char *line, const char *label) {
    const char *start = strstr(line, label);
    if (!start)
        return NAN;

    start += strlen(label);
    char *end;
    double number = strtod(start, &end);
    if (*end == ',' && end[1] >= '0' && end[1] <= '9') { // printed in the user's locale
        const char *digits = end + 1;
        number += strtod(digits, &end) / pow(10, (double)(end - digits));
    }
    return end > start && isfinite(number) && number >= 0 ? number : NAN;
}

struct timing *timings_current(struct timings *timings, bool starts_new, int64_t t_ns) {
    const struct timed_part unknown = {NAN, NAN, NAN};
    if (starts_new || timings->count == 0)
        ARRAY_PUSH(
            timings,
            (struct timing){.t_ns = t_ns, .load_s = NAN, .prefill = unknown, .decode = unknown});
    return ARRAY_LAST(timings);
}

static void complete_part(struct timed_part *part) {
    if (isnan(part->seconds) && part->tokens_per_s > 0)
        part->seconds = part->tokens / part->tokens_per_s;
    if (part->seconds == 0) // a part that did not run is printed as 0 ms for 1 token
        *part = (struct timed_part){NAN, NAN, NAN};
}

// Leaves each part with the tokens that were processed or made within its time.
static void correct_counts(struct timing *timing, struct timeline *timeline) {
    if (timing->counts_first_token && timing->decode.tokens <= 1)
        timing->decode = (struct timed_part){NAN, NAN, NAN};
    else if (timing->counts_first_token)
        timing->decode.tokens--;

    if (timing->is_short && isnan(timing->decode.tokens) && timing->decode.tokens_per_s > 0) {
        timing->decode.tokens_per_s = NAN;
        timing->decode.is_withheld = true;
        warn(timeline->warnings, WARNING_FIRST_TOKEN, "decode",
             "The engine printed only a rate, and that counts the first token although the prefill "
             "made it. For a short answer this is far too high, so it is left out. Give the "
             "answer's length with --tokens, or ask for a longer one.");
    }

    if (timing->may_count_cached && timing->prefill.tokens > 0) {
        timing->prefill.tokens = timing->prefill.tokens_per_s = NAN;
        warn(
            timeline->warnings, WARNING_PROMPT_CACHE, "prefill",
            "The engine counts the tokens that it took from its cache as if it had read them. So a "
            "prompt has a count and a speed only where the model is known to have just been "
            "loaded. Unload the model first (`ollama stop MODEL`), or use `infermeter soak`.");
    }
}

static bool has_parts(const struct timing *timing) {
    return timing->prefill.seconds > 0 || timing->decode.seconds > 0 ||
           timing->prefill.tokens_per_s > 0 || timing->decode.tokens_per_s > 0;
}

// Where the prefill starts, going back from the timings.
static int64_t start_of(const struct timing *timing) {
    return timing->t_ns - ns_of(timing->decode.seconds) - ns_of(timing->between_s) -
           ns_of(timing->prefill.seconds);
}

static int64_t boundary_of(const struct timing *timing) {
    return timing->t_ns - ns_of(timing->decode.seconds);
}

static bool is_joint(const struct timing *timing) {
    return string_equal(timing->decode.phase, JOINT_PHASE);
}

// With the first token of each answer.
static double output_of(const struct timing *timing) {
    return fmax(0, timing->decode.tokens) + (is_joint(timing) ? 0 : (double)timing->joined + 1);
}

// Answers whose prompts were read together keep their two phases. If one was read while another
// answer was being made, the log does not tell whose time that was, so they share one phase.
static struct timing join(const struct timing *first, const struct timing *last) {
    struct timing sum = *last;
    int64_t from_ns = min_ns(start_of(first), start_of(last));
    sum.joined += first->joined + 1;
    sum.prefill.seconds = seconds_of(boundary_of(last) - from_ns);
    sum.prefill.tokens += first->prefill.tokens;
    sum.decode.tokens += first->decode.tokens;

    double apart_s = fabs(seconds_of(boundary_of(first) - boundary_of(last)));
    if (apart_s < SAME_SHARE * fmin(sum.prefill.seconds, sum.decode.seconds) &&
        !isnan(sum.decode.tokens) && !is_joint(first) && !is_joint(last))
        return sum;

    sum.prefill = (struct timed_part){NAN, NAN, NAN};
    sum.decode = (struct timed_part){seconds_of(last->t_ns - from_ns),
                                     output_of(first) + output_of(last), NAN};
    memcpy(sum.decode.phase, JOINT_PHASE, sizeof JOINT_PHASE);
    return sum;
}

// Lines that a pipe held back also seem to overlap. But then so do the answers of one slot.
static bool ran_in_slots(const struct timings *timings) {
    int64_t free_ns[MOST_SLOTS] = {0};
    size_t clashes = 0;
    for (size_t i = 0; i < timings->count; i++) {
        const struct timing *timing = &timings->items[i];
        if (timing->slot == 0 || timing->slot >= MOST_SLOTS)
            return false;
        clashes += free_ns[timing->slot] > (start_of(timing) + timing->t_ns) / 2;
        free_ns[timing->slot] = timing->t_ns;
    }
    return 20 * clashes <= timings->count; // a few lines may just have been read late
}

static bool overlaps(const struct timing *first, const struct timing *last) {
    if (first->slot == last->slot && !first->joined && !last->joined)
        return false;

    int64_t shorter_ns = min_ns(first->t_ns - start_of(first), last->t_ns - start_of(last));
    return first->t_ns - start_of(last) >
           min_ns(LATENESS_NS, (int64_t)(SAME_SHARE * (double)shorter_ns));
}

// Makes one timing of each group of a server's answers that overlap.
static void join_overlapping(struct timings *timings, struct timeline *timeline) {
    double tokens = 0, decode_s = 0;
    size_t kept = 0;
    for (size_t i = 0; i < timings->count; i++) {
        struct timing timing = timings->items[i];
        tokens += fmax(0, timing.decode.tokens);
        decode_s += fmax(0, timing.decode.seconds);
        while (kept && overlaps(&timings->items[kept - 1], &timing))
            timing = join(&timings->items[--kept], &timing);
        timings->items[kept++] = timing;
    }
    timings->count = kept;

    for (size_t i = 0; i < kept; i++)
        if (timings->items[i].joined)
            warn(timeline->warnings, WARNING_INFERRED,
                 is_joint(&timings->items[i]) ? JOINT_PHASE : "decode",
                 "The server worked on several requests at once, so these figures are those of all "
                 "together. One answer was made at %s tokens/s on average. The phase's edges were "
                 "counted back from the timing lines.",
                 decode_s > 0 ? show_number(tokens / decode_s).text : "unknown");
}

// Such answers ran side by side.
static bool outlast_command(const struct timings *timings, struct window command) {
    double sum_s = 0;
    for (size_t i = 0; i < timings->count; i++)
        sum_s += seconds_of(timings->items[i].t_ns - start_of(&timings->items[i]));
    return timings->count > 1 && sum_s > window_length_s(command);
}

// Moves each answer to before the next. False if they overlap: then no answer's energy is its own.
static bool make_room(struct timings *timings, struct window command) {
    int64_t limit_ns = command.to_ns;
    for (size_t i = timings->count; i-- > 0;) {
        struct timing *timing = &timings->items[i];
        bool lacks_length = isnan(timing->decode.seconds) &&
                            (timing->decode.tokens_per_s > 0 || timing->decode.is_withheld);
        if (timing->is_scattered || lacks_length || timing->t_ns - limit_ns > LATENESS_NS)
            return false;
        timing->t_ns = min_ns(timing->t_ns, limit_ns);
        limit_ns = start_of(timing);
    }
    return limit_ns >= max_ns(command.from_ns, timings->ready_ns - LATENESS_NS);
}

static void add_part(struct timeline *timeline, const char *phase, enum phase_role role,
                     const struct timed_part *part, const int64_t *from_ns) {
    if (*part->phase)
        phase = part->phase;

    if (part->seconds > 0 && from_ns)
        timeline_place(timeline, phase, role,
                       (struct window){*from_ns, *from_ns + ns_of(part->seconds)}, part->tokens);
    else if (part->seconds > 0)
        timeline_add_unplaced(timeline, phase, role, part->seconds, part->tokens);
    else if (part->tokens_per_s > 0 || part->is_withheld)
        timeline_add_unplaced(timeline, phase, role, NAN, NAN)->tokens_per_s = part->tokens_per_s;
}

// All that came before the first answer. Later gaps may hold anything, so they stay in `other`.
static void add_start(struct timeline *timeline, const struct timings *timings,
                      struct window room) {
    bool has_warmup = timings->warmup_ns > room.from_ns && timings->warmup_ns < room.to_ns &&
                      timings->warmup_ns < timings->ready_ns;
    if (timings->warmup_ns && !has_warmup)
        return;

    timeline_place(timeline, "load", ROLE_LOAD,
                   (struct window){room.from_ns, has_warmup ? timings->warmup_ns : room.to_ns},
                   NAN);
    if (has_warmup)
        timeline_place(timeline, "warmup", ROLE_WARMUP,
                       (struct window){timings->warmup_ns, min_ns(timings->ready_ns, room.to_ns)},
                       NAN);
}

// `room` is the time between the last answer and this one's prefill.
static void add_load(struct timeline *timeline, const struct timings *timings,
                     const struct timing *timing, const struct window *room) {
    int64_t load_ns = ns_of(timing->load_s);
    bool fits = room && load_ns <= room->to_ns - room->from_ns;
    if (timings->load_place == LOAD_UNTIL_FIRST_WORK) {
        if (room && timing == timings->items && !isnan(timing->prefill.seconds))
            add_start(timeline, timings, *room);
    } else if (fits && load_ns > 0) {
        int64_t from_ns =
            timings->load_place == LOAD_AT_START ? room->from_ns : room->to_ns - load_ns;
        timeline_place(timeline, "load", ROLE_LOAD, (struct window){from_ns, from_ns + load_ns},
                       NAN);
    } else if (load_ns > 0) {
        timeline_add_unplaced(timeline, "load", ROLE_LOAD, timing->load_s, NAN);
    }
}

static void explain(struct timeline *timeline) {
    for (size_t i = 0; i < timeline->spans.count; i++) {
        const struct span *span = &timeline->spans.items[i];
        const char *message = "The engine's timings give its length but not when it ran, so it has "
                              "no energy. Requests overlapped, there was waiting between turns, or "
                              "the output was buffered. Marks give exact edges.";

        if (span->is_placed)
            message = "Edges were counted back from the engine's timing lines, so energy may be "
                      "off by the delay before it printed them. Marks give exact edges.";
        else if (timeline->has_parallel_spans)
            message = "The engine worked on several requests at once, and its timings do not say "
                      "when. So the speed is that of one request, and there is no length or "
                      "energy. `infermeter soak --concurrency` measures a server under load.";
        else if (isnan(span->duration_s))
            message = "The engine printed only a rate, so there is no length or energy. For "
                      "decode, give the count with --tokens.";
        warn(timeline->warnings, WARNING_INFERRED, span->phase, "%s", message);
    }
}

// Keeps the timings that say anything, and returns all the tokens that they generated.
static double complete_timings(struct timings *timings, const struct recording *recording,
                               struct timeline *timeline) {
    size_t kept = 0;
    double generated = timings->untimed_tokens;
    for (size_t i = 0; i < timings->count; i++) {
        struct timing timing = timings->items[i];
        bool is_one_token = timing.counts_first_token && timing.decode.tokens == 1;
        if (timings->count == 1 && isnan(timing.decode.tokens)) {
            timing.decode.tokens = recording_given_tokens(recording);
            timing.counts_first_token = true;
        }
        complete_part(&timing.prefill);
        complete_part(&timing.decode);

        if (is_one_token)
            generated++;
        else if (timing.decode.seconds > 0 || timing.decode.tokens_per_s > 0)
            generated += timing.decode.tokens;

        correct_counts(&timing, timeline);
        if (has_parts(&timing))
            timings->items[kept++] = timing;
    }

    timings->count = kept;
    return generated;
}

void timings_lay_out(struct timings *timings, const struct recording *recording,
                     struct timeline *timeline) {
    double generated = complete_timings(timings, recording, timeline);
    if (timings->count && generated > 0 && isnan(timeline->generated_tokens))
        timeline->generated_tokens = generated;

    if (ran_in_slots(timings))
        join_overlapping(timings, timeline);
    bool is_placed = make_room(timings, timeline->command);
    timeline->has_parallel_spans = !is_placed && outlast_command(timings, timeline->command);

    struct window room = {.from_ns = timeline->command.from_ns};
    for (size_t i = 0; i < timings->count; i++) {
        const struct timing *timing = &timings->items[i];
        int64_t decode_ns = boundary_of(timing);
        room.to_ns = start_of(timing);
        add_load(timeline, timings, timing, is_placed ? &room : NULL);
        add_part(timeline, "prefill", ROLE_INPUT, &timing->prefill, is_placed ? &room.to_ns : NULL);
        add_part(timeline, "decode", is_joint(timing) ? ROLE_REQUEST : ROLE_OUTPUT, &timing->decode,
                 is_placed ? &decode_ns : NULL);
        room.from_ns = timing->t_ns;
    }

    explain(timeline);
    free(timings->items);
}
