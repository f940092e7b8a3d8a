// Finds the times in which the recorder itself did not run.
#include "recording/reader.h"

#include "base/units.h"

// On waking, the threads that read output and those that read sensors start in any order.
static const int64_t WAKING_NS = 100 * MS;

// Sources that are read on the same tick lie this close together.
static const int64_t SHORTEST_NS = 10 * MS;

// Moves `next` past the resumes that are too early for this and every later reading.
static bool is_at_resume(const struct recording *recording, size_t *next, int64_t from_ns,
                         int64_t t_ns) {
    while (*next < recording->resumes.count && recording->resumes.items[*next] < t_ns - WAKING_NS)
        ++*next;
    return *next < recording->resumes.count && recording->resumes.items[*next] < t_ns + WAKING_NS &&
           from_ns < recording->resumes.items[*next];
}

static void flag_late_lines(struct recording *recording) {
    for (size_t i = 0, next = 0; i < recording->lines.count && next < recording->pauses.count;) {
        struct output_line *line = &recording->lines.items[i];
        int64_t after_ns = line->t_ns - recording->pauses.items[next].to_ns;
        line->is_late |= -WAKING_NS < after_ns && after_ns < WAKING_NS;
        if (after_ns < WAKING_NS)
            i++;
        else
            next++;
    }
}

static void flag_paused_requests(struct recording *recording) {
    for (size_t i = 0, next = 0; i < recording->requests.count; i++) {
        struct request *request = &recording->requests.items[i];
        while (next < recording->pauses.count &&
               recording->pauses.items[next].from_ns < request->done_ns)
            next++;
        int64_t from_ns = min_ns(request->due_ns, i ? request[-1].done_ns : LONGEST_NS);
        request->was_paused = next && recording->pauses.items[next - 1].to_ns > from_ns;
    }
}

// The kernel always answers for the system and the processes, so a gap in both is the recorder's.
void pauses_find(struct recording *recording) {
    struct series system = recording_series(recording, CHANNEL_SYSTEM_CPU);
    struct series process = recording_series(recording, CHANNEL_PROCESS_CPU);
    int64_t period_ns =
        process.count ? min_ns(process.period_ns, system.period_ns) : system.period_ns;

    // A busy machine can delay a few readings.
    int64_t limit_ns = period_ns + max_ns(SECOND, 3 * period_ns);

    // CONT also comes without a stop, so an ordinary gap counts only where it could matter.
    int64_t run_ns = recording->exit_ns - recording->start_ns;
    int64_t shortest_ns = max_ns(SHORTEST_NS, min_ns(150 * MS, run_ns / 50));

    for (size_t i = 1, next = 0, resume = 0; i < system.count; i++) {
        for (int64_t from_ns = system.t_ns[i - 1], to_ns; from_ns < system.t_ns[i];
             from_ns = to_ns) {
            while (next < process.count && process.t_ns[next] <= from_ns)
                next++;
            to_ns = min_ns(system.t_ns[i], next < process.count ? process.t_ns[next] : INT64_MAX);
            if (to_ns - from_ns >
                (is_at_resume(recording, &resume, from_ns, to_ns) ? shortest_ns : limit_ns))
                ARRAY_PUSH(&recording->pauses, (struct pause){from_ns, to_ns});
        }
    }

    flag_late_lines(recording);
    flag_paused_requests(recording);
}
