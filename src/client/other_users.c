// Counts a server's requests once a second, and takes ours off.
#include "client/other_users.h"

#include <math.h>
#include <stdlib.h>
#include <uv.h>

#include "os/clock.h"

// A server that does not say is asked again later, since it may only have been too busy.
static const int64_t INTERVAL_NS = SECOND, RETRY_NS = 60 * SECOND;
// A server may take so long to let go of a request that it has answered.
enum { RELEASE_MS = 20 };

static void on_end(void *context);

static void ask(struct other_users *users, bool asks_metrics) {
    const struct server_dialect *dialect = users->endpoint->dialect;
    char *path = asks_metrics ? string_copy("/metrics") : dialect->activity_path(users->endpoint);
    free(users->url);
    users->url = endpoint_url(users->endpoint, path);
    free(path);

    users->asks_metrics = asks_metrics;
    users->call =
        (struct http_call){users->url, .on_end = on_end, users, .reply = users->call.reply};
    http_start(users->endpoint->http, &users->call);
}

// An unknown server may be a proxy in front of one that has gauges.
static bool may_have_gauges(const struct server_dialect *dialect) {
    return !dialect->name || dialect->request_gauges[0];
}

static void on_end(void *context) {
    struct other_users *users = context;
    const struct server_dialect *dialect = users->endpoint->dialect;
    const char *page = users->call.reply.data;

    double count = NAN;
    if (users->call.state == HTTP_COMPLETE && http_is_success(users->call.status))
        count =
            users->asks_metrics ? dialect_count_in_metrics(page) : dialect->count_requests(page);
    if (isnan(count) && !users->asks_metrics && may_have_gauges(dialect)) {
        ask(users, true);
        return;
    }

    // Under load the server may still hold one that we saw end, so two checks must agree.
    double excess =
        isnan(count) ? NAN : fmax(0, count - (double)(users->most_of_ours + users->abandoned));
    users->result =
        users->most_of_ours && excess > 0 ? fmin(excess, fmax(0, users->excess)) : excess;
    users->excess = excess;
    users->most_of_ours = 0;
    users->next_check_ns = os_now_ns() + (isnan(count) ? RETRY_NS : INTERVAL_NS);
}

static void start_check(struct other_users *users) {
    const struct server_dialect *dialect = users->endpoint->dialect;
    http_cancel(&users->call); // one that was never answered
    users->next_check_ns = os_now_ns() + RETRY_NS;
    if (dialect->activity_path || may_have_gauges(dialect))
        ask(users, !dialect->activity_path);
}

static void check_and_wait(struct other_users *users) {
    users->most_of_ours = 0;
    users->result = NAN;
    start_check(users);
    endpoint_await(users->endpoint, &users->call, ENDPOINT_TIMEOUT_NS);
}

void other_users_check(struct other_users *users) {
    if (os_now_ns() < users->next_check_ns)
        return;

    check_and_wait(users);
    if (users->result == 1) { // it may be our last one
        uv_sleep(RELEASE_MS);
        check_and_wait(users);
    }
}

void other_users_watch(struct other_users *users, size_t open_requests) {
    if (users->most_of_ours < open_requests)
        users->most_of_ours = open_requests;
    if (os_now_ns() >= users->next_check_ns)
        start_check(users);
}

double other_users_take(struct other_users *users) {
    double result = users->result;
    users->result = NAN;
    return result;
}

void other_users_free(struct other_users *users) {
    http_cancel(&users->call);
    free(users->call.reply.data);
    free(users->url);
}
