// A watch's sums, on simulated servers, sensors and clocks.
#include <string.h>

#include "base/units.h"
#include "support/unit.h"
#include "watch/counter.h"
#include "watch/rail_sum.h"
#include "watch/tick.h"

// llama-server with four slots, and what it has really made.
struct simulated_slot {
    int task, decoded, left, prompt_steps;
};

struct simulated_server {
    struct simulated_slot slots[4];
    int tasks;
    double counter, made;
};

// A new task shows its slot's old count while its prompt is read.
static void step_server(struct simulated_server *server, uint64_t *seed, bool takes_requests) {
    for (struct simulated_slot *slot = server->slots; slot < server->slots + 4; slot++) {
        if (!slot->left && takes_requests && random_between(seed, 0, 1) < 0.02) {
            slot->task = ++server->tasks;
            slot->left = (int)random_between(seed, 1, 120);
            slot->prompt_steps = (int)random_between(seed, 1, 60);
        } else if (slot->prompt_steps > 1) {
            slot->prompt_steps--;
        } else if (slot->left) {
            slot->decoded = slot->prompt_steps ? 1 : slot->decoded + 1;
            slot->prompt_steps = 0;
            server->made++;
            server->counter += --slot->left ? 0 : slot->decoded;
        }
    }
}

static json_t *slots_of(const struct simulated_server *server) {
    json_t *slots = json_array();
    for (const struct simulated_slot *slot = server->slots; slot < server->slots + 4; slot++)
        json_array_append_new(slots, json_pack("{s:i,s:b,s:[{s:i,s:b}]}", "id_task", slot->task,
                                               "is_processing", slot->left > 0, "next_token",
                                               "n_decoded", slot->decoded, "has_next_token",
                                               slot->left && !slot->prompt_steps));
    return slots;
}

static struct server_metrics metrics_of(const struct simulated_server *server) {
    int requests = 0;
    for (size_t i = 0; i < 4; i++)
        requests += server->slots[i].left > 0;

    char page[200]; // with its six digits
    snprintf(page, sizeof page,
             "llamacpp:tokens_predicted_total %g\nllamacpp:requests_processing %d", server->counter,
             requests);
    return counter_read_metrics(page);
}

static void count_traffic(uint64_t seed, double earlier_tokens, double tolerance) {
    struct simulated_server server = {.counter = earlier_tokens};
    struct token_counter both = {0}, slots_only = {0};
    const struct server_metrics none = counter_read_metrics("");
    double counted = 0, sampled = 0;

    for (int look = 0; look < 300; look++) {
        struct server_metrics metrics = metrics_of(&server);
        if (look)
            step_server(&server, &seed, false); // between the two questions
        json_t *slots = slots_of(&server);
        counted += counter_look(&both, &metrics, slots, 1).output_tokens;
        sampled += counter_look(&slots_only, &none, slots, 1).output_tokens;
        json_decref(slots);
        assert_true(counted <= server.made + tolerance && sampled <= server.made);
        assert_true(counted >= server.made - 4 * 120 - tolerance);

        for (int step = 0; step < 25; step++)
            step_server(&server, &seed, look < 280 && look % 20 < 10);
    }

    assert_near(counted, server.made, tolerance);
    assert_true(sampled > 0.8 * server.made);
    counter_free(&both);
    counter_free(&slots_only);
}

TEST(counters_and_slots_end_exact_and_never_run_ahead) {
    for (uint64_t seed = 0; seed < 10; seed++) {
        count_traffic(seed, 5000, 0);
        count_traffic(seed, 12345678, 100);
    }
}

static double look(struct token_counter *counter, double tokens, double requests, int decoded) {
    struct simulated_server server = {{{1, decoded, (int)requests}}};
    json_t *slots = slots_of(&server);
    double gained =
        counter_look(counter, &(struct server_metrics){tokens, NAN, NAN, requests}, slots, 1)
            .output_tokens;
    json_decref(slots);
    return gained;
}

TEST(an_abandoned_request_keeps_its_tokens_and_costs_the_next_none) {
    struct token_counter counter = {0};
    assert_near(look(&counter, 100, 1, 10), 0, 0);
    assert_near(look(&counter, 100, 1, 40), 30, 0);
    assert_near(look(&counter, 100, 0, 41), 0, 0);
    assert_near(look(&counter, 125, 0, 25), 25, 0);
    counter_free(&counter);
}

TEST(a_new_process_restarts_a_small_count_but_not_a_large_one) {
    struct token_counter counter = {0};
    look(&counter, 10, 0, 0);
    counter.may_be_new = true;
    assert_near(look(&counter, 50, 0, 0), 50, 0);

    look(&counter, 900000, 0, 0);
    counter.may_be_new = true;
    assert_near(look(&counter, 900020, 0, 0), 20, 0);
    counter_free(&counter);
}

static const struct channel COUNTER = {"cpu.energy_j", CHANNEL_COUNTER, COMPONENT_CPU,
                                       .range = 9000};

static double read_and_take(struct rail_sum *sum, int second, double value) {
    rail_sum_add(sum, second * SECOND, value, false);
    return rail_sum_take(sum, second * SECOND + 100 * MS);
}

TEST(a_counter_may_wrap_reset_fail_and_die) {
    struct rail_sum sum = rail_sum_start(&COUNTER, SECOND);
    assert_true(isnan(read_and_take(&sum, 1, 8960)));
    assert_near(read_and_take(&sum, 2, 8990), 30, 0);
    assert_near(read_and_take(&sum, 3, 20), 30, 0);
    assert_near(read_and_take(&sum, 4, 1), 30, 0); // a reset is bridged
    assert_near(read_and_take(&sum, 5, NAN), 0, 0);
    assert_near(read_and_take(&sum, 6, 81), 80, 0);

    assert_true(isnan(read_and_take(&sum, 12, 81)));
    assert_true(isnan(read_and_take(&sum, 3600, 5000))); // what it gained in a suspend is unknown
    assert_near(read_and_take(&sum, 3601, 5010), 10, 0);
}

TEST(a_gauge_is_held_and_a_sleeping_card_draws_nothing) {
    const struct channel gauge = {"gpu0.power_w", CHANNEL_GAUGE, COMPONENT_GPU, .limit_w = 100};
    struct rail_sum sum = rail_sum_start(&gauge, SECOND);
    read_and_take(&sum, 1, 50);
    assert_near(read_and_take(&sum, 2, 80), 45 + 8, 1e-9);
    assert_near(read_and_take(&sum, 3, 590), 80, 1e-9); // far above its limit

    for (int second = 4; second < 20; second++) {
        rail_sum_add(&sum, second * SECOND, NAN, true);
        assert_near(rail_sum_take(&sum, second * SECOND), second == 4 ? 72 : 0, 1e-9);
    }
}

struct simulation {
    struct books books;
    struct history history;
    int64_t unix_ms, day;
};

// At 100 W with a request and at 10 W without.
static void pass(struct simulation *simulation, int seconds, double requests, double tokens) {
    for (int i = 0; i < seconds; i++) {
        struct tick tick = {
            1000,
            simulation->unix_ms += 1000,
            simulation->day,
            requests > 0 ? 1e5 : 1e4,
            NAN,
            NAN,
            .server = {tokens, NAN, .requests = requests, .had_request = requests > 0},
            .relay = NO_ACTIVITY};
        books_add(&simulation->books, &tick);
        history_add(&simulation->history, &simulation->books.tally);
    }
}

TEST(late_tokens_go_to_the_minutes_and_the_day_that_made_them) {
    struct simulation simulation = {.unix_ms = -1000, .day = 20260301};
    pass(&simulation, 120, 0, 0);
    pass(&simulation, 100, 1, 0);
    simulation.day++;
    pass(&simulation, 80, 1, 0);
    pass(&simulation, 10, 0, 0);
    pass(&simulation, 1, 0, 1800);
    pass(&simulation, 169, 0, 0);

    struct watch_summary summary = watch_summarise(&simulation.history, 0);
    assert_int_equal(summary.days.count, 2);
    assert_near(summary.days.items[0].figures.busy_j_per_token, 10, 1e-9);
    assert_near(summary.days.items[1].figures.tokens + summary.days.items[1].figures.busy_s, 0, 0);

    assert_int_equal(summary.minutes.count, 8);
    for (size_t i = 0; i < 8; i++)
        assert_near(summary.minutes.items[i].tokens_per_s, i >= 2 && i < 5 ? 10 : 0, 1e-9);
    watch_summary_free(&summary);
    history_free(&simulation.history);
}

TEST(days_add_up_whatever_the_clock_does_and_memory_stays_bounded) {
    struct simulation simulation = {.day = 20260315};
    uint64_t seed = 1;
    double tokens[32] = {0};
    for (int i = 0; i < 2000; i++) {
        if (random_between(&seed, 0, 1) < 0.05)
            simulation.day = 20260300 + (int)random_between(&seed, 1, 32);
        int seconds = (int)random_between(&seed, 1, 200), requests = i % 2;
        pass(&simulation, seconds, requests, 7 * requests);
        tokens[simulation.day % 100] += seconds * 7 * requests;
    }

    struct watch_summary summary = watch_summarise(&simulation.history, 0);
    double joules = 0;
    for (size_t i = 0; i < summary.days.count; i++) {
        const struct watch_day *day = &summary.days.items[i];
        assert_true(i == 0 || day->day > day[-1].day);
        assert_near(day->figures.tokens, tokens[day->day % 100], 0);
        joules += day->figures.energy_j;
    }

    assert_near(joules, summary.total.energy_j, 0);
    assert_true(simulation.history.tiers[TIER_MINUTES].count < 2 * (size_t)KEPT_MINUTES);
    assert_true(simulation.history.tiers[TIER_SECONDS].count < 2 * (size_t)KEPT_SECONDS);
    watch_summary_free(&summary);
    history_free(&simulation.history);
}

TEST(work_that_goes_around_the_relay_is_not_put_on_its_tokens) {
    struct books books = {0};
    struct tick relayed = {1000, .energy_mj = 5e4, .cpu_s = 1, .server = NO_ACTIVITY,
                           .relay = {10, .had_request = true}};
    struct tick idle = {1000, .energy_mj = 1e4, .server = NO_ACTIVITY};
    struct tick direct = {1000, .energy_mj = 9e4, .cpu_s = 1, .server = NO_ACTIVITY};
    books_add(&books, &relayed);
    books_add(&books, &idle);
    books_add(&books, &direct);

    struct watch_figures figures = watch_figures_between(&(struct tally){0}, &books.tally, 0);
    assert_near(figures.busy_j, 140, 0);
    assert_near(figures.busy_j_per_token, 5, 0);
    assert_true(figures.may_lack_tokens);
}

TEST(a_request_that_the_relay_saw_before_the_counters_counts_once) {
    struct books books = {0};
    struct tick relayed = {1000, .server = NO_ACTIVITY, .relay = {10, 30, .had_request = true}};
    struct tick counted = {1000, .server = {14, 50}, .relay = {4, 20, .had_request = true}};
    books_add(&books, &relayed);
    books_add(&books, &counted);
    books_add(&books, &counted);

    assert_near(books.tally.totals[TALLY_OUTPUT_TOKENS], 28, 0);
    assert_near(books.tally.totals[TALLY_PROMPT_TOKENS], 100, 0);
}

TEST(tokens_of_a_pause_count_but_not_toward_joules_per_token) {
    struct simulation simulation = {0};
    pass(&simulation, 10, 1, 10);
    books_add(&simulation.books,
              &(struct tick){.energy_mj = NAN, .server = NO_ACTIVITY, .relay = NO_ACTIVITY});
    pass(&simulation, 1, 1, 5000);
    pass(&simulation, 10, 1, 10);

    struct watch_figures figures = watch_figures_today(&simulation.history, 0);
    assert_near(figures.tokens, 5200, 0);
    assert_near(figures.j_per_token, 10, 0);
    history_free(&simulation.history);
}

int run_watch_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_and_slots_end_exact_and_never_run_ahead),
        cmocka_unit_test(an_abandoned_request_keeps_its_tokens_and_costs_the_next_none),
        cmocka_unit_test(a_new_process_restarts_a_small_count_but_not_a_large_one),
        cmocka_unit_test(a_counter_may_wrap_reset_fail_and_die),
        cmocka_unit_test(a_gauge_is_held_and_a_sleeping_card_draws_nothing),
        cmocka_unit_test(late_tokens_go_to_the_minutes_and_the_day_that_made_them),
        cmocka_unit_test(days_add_up_whatever_the_clock_does_and_memory_stays_bounded),
        cmocka_unit_test(tokens_of_a_pause_count_but_not_toward_joules_per_token),
        cmocka_unit_test(work_that_goes_around_the_relay_is_not_put_on_its_tokens),
        cmocka_unit_test(a_request_that_the_relay_saw_before_the_counters_counts_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
