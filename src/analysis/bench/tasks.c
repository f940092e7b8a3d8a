// Marks the answers to a bench's tasks.
#include "analysis/bench/tasks.h"

#include <math.h>

#include "analysis/bench/rounds.h"
#include "analysis/summary.h"

static const char TOO_SLOW[] = "there was not enough time for ten tasks";

const char *tasks_find_obstacle(const struct request *request) {
    if (request->was_cut_off)
        return TOO_SLOW;
    if (request->exceeds_context)
        return "a task does not fit the server's context";
    if (request->error)
        return "the server failed at a task";

    bool was_reasoning = request->has_reasoning && request->was_capped;
    return was_reasoning ? "the model's reasoning could not be switched off" : NULL;
}

static size_t count_sound(const struct request *requests, size_t count) {
    size_t sound = 0;
    while (sound < count && !tasks_find_obstacle(&requests[sound]))
        sound++;
    return sound;
}

size_t tasks_count_scored(const struct request *requests, size_t count) {
    size_t sound = count_sound(requests, count);
    return sound < FEWEST_TASKS ? 0 : sound - sound % TASKS_IN_GROUP;
}

static void mark(const struct recording *recording, const struct request *requests, size_t count,
                 struct tasks *tasks) {
    for (size_t i = 0; i < count; i++) {
        const struct prompt *prompt = &recording->requests.prompts.items[requests[i].prompt];
        struct task_kind *kind = &tasks->kinds[i % TASKS_IN_GROUP];
        bool is_right = answer_is_right(prompt, requests[i].output);

        ARRAY_PUSH(&tasks->grades, (struct grade){prompt->hash, is_right});
        tasks->score = score_of(tasks->score.right + is_right, i + 1);
        *kind = (struct task_kind){prompt->set,
                                   score_of(kind->score.right + is_right, kind->score.scored + 1)};
    }
}

struct tasks tasks_measure(const struct summary *summary) {
    const struct recording *recording = summary->recording;
    struct tasks tasks = {.score = score_of(0, 0), .j_per_right_answer = NAN};
    size_t test = 0;
    while (test < recording->tests.count && recording->tests.items[test].kind != TEST_TASKS)
        test++;
    if (test == recording->tests.count)
        return tasks;

    const struct request *requests;
    size_t count = rounds_find(recording, test, &requests), sound = count_sound(requests, count);
    tasks.were_planned = true;
    mark(recording, requests, tasks_count_scored(requests, count), &tasks);
    if (tasks.score.scored == 0) {
        bool has_failed = sound < count && !requests[sound].was_cut_off;
        tasks.reason = recording_has_succeeded(recording) ? TOO_SLOW : "the bench ended early";
        if (has_failed)
            tasks.reason = tasks_find_obstacle(&requests[sound]);
        return tasks;
    }

    tasks.phase = bench_find_phase(summary, &recording->tests.items[test]);
    if (tasks.phase && tasks.score.right && summary->scope_did_work)
        tasks.j_per_right_answer = tasks.phase->figures.energy_j / (double)tasks.score.right;
    return tasks;
}
