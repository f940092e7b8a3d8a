// The options of `watch`.
#include "watch/watch.h"

#include <limits.h>
#include <math.h>

#include "cli/command_line.h"
#include "cli/groups.h"
#include "client/endpoint.h"
#include "os/processes.h"
#include "os/supervisor.h"

// A kill loses up to one interval, and a counter must be read before it has wrapped twice.
static const int64_t SHORTEST_INTERVAL_NS = 10 * MS, LONGEST_INTERVAL_NS = 10 * SECOND;

struct watch_options {
    struct watch_plan plan;
    double pid;
};

static const struct watch_options DEFAULTS = {
    {.session = {.sensors = {.sysroot = "", .interval_ns = SECOND}}}};

#define AT(field) offsetof(struct watch_options, field)
#define SESSION(field) AT(plan.session.field)

static const struct option_spec SERVER_ROWS[] = {
    {"url", 0, OPTION_TEXT, SESSION(server_url), "URL",
     "the server's address, such as http://127.0.0.1:8080; it gives the tokens and the process",
     .privacy = PRIVACY_URL},
    {"pid", 0, OPTION_COUNT, AT(pid), "PID",
     "the server's process, if it has no address or cannot be found by it"},
    {"api-key-env", 0, OPTION_TEXT, SESSION(key_variable), "NAME",
     "the variable that holds the key (default OPENAI_API_KEY)", .privacy = PRIVACY_VARIABLE_NAME},
    {0}};

static const struct option_spec RECORDING_ROWS[] = {
    {"output", 'o', OPTION_TEXT, SESSION(folder), "DIR",
     "record into this folder, and go on with a watch that is there (default infermeter-watch)",
     .privacy = PRIVACY_FOLDER},
    {"duration", 0, OPTION_DURATION, AT(plan.duration_ns), "TIME",
     "end after this long (default: at Ctrl-C or TERM)"},
    {"interval", 'i', OPTION_DURATION, SESSION(sensors.interval_ns), "TIME",
     "read the energy and ask the server this often (default 1s, at most 10s)"},
    {"price", 0, OPTION_NUMBER, SESSION(settings.price_per_kwh), "PRICE",
     "what a kWh costs, in any currency"},
    {"scope", 0, OPTION_LIST, SESSION(settings.scope), "RAIL,...",
     "add up the energy of these power sensors (rails); `infermeter sensors` lists them",
     .privacy = PRIVACY_PUBLIC},
    {"require", 0, OPTION_LIST, SESSION(requirements), "energy",
     "do not start without a working energy sensor", "energy"},
    {"label", 0, OPTION_LIST, SESSION(labels), "NAME=VALUE",
     "keep this note with the results; repeatable", .privacy = PRIVACY_LABEL},
    {"idle", 0, OPTION_DURATION, SESSION(idle_ns), "TIME",
     "has no effect, since a watch measures all the idle time that there is"},
    {"quiet", 'q', OPTION_FLAG, SESSION(is_quiet), NULL, "show no live view and print no summary"},
    {0}};

static const struct option_spec PORT_ROWS[] = {
    {"listen", 0, OPTION_TEXT, AT(plan.listen_address), "[HOST:]PORT",
     "serve a live page and /metrics here; without a HOST, only to this machine",
     .privacy = PRIVACY_URL},
    {"relay", 0, OPTION_TEXT, AT(plan.relay_address), "[HOST:]PORT",
     "pass clients from here to the server and count their tokens, as Ollama needs",
     .privacy = PRIVACY_URL},
    {0}};

static const struct option_group SERVER_OPTIONS = {"The server:", SERVER_ROWS},
                                 PORT_OPTIONS = {"Ports to open:", PORT_ROWS},
                                 WATCH_OPTIONS = {"Recording:", RECORDING_ROWS};

static bool check_server(struct watch_options *options, struct error *error) {
    struct session_plan *session = &options->plan.session;
    session->server_pid = (int)fmin(options->pid, INT_MAX);
    if (session->server_pid && !os_process_exists(session->server_pid))
        return FAIL(error, "--pid: there is no process %.0f", options->pid);
    if (options->plan.relay_address && !session->server_url)
        return FAIL(error, "--relay needs --url, the server to which it passes its clients");

    struct endpoint endpoint = {0};
    bool ok = !session->server_url || endpoint_parse(session->server_url, &endpoint, error);
    endpoint_free(&endpoint);
    return ok;
}

static bool check(struct invocation *call, struct error *error) {
    struct watch_options *options = call->options;
    struct session_plan *session = &options->plan.session;
    int64_t interval_ns = session->sensors.interval_ns;
    if (interval_ns < SHORTEST_INTERVAL_NS || interval_ns > LONGEST_INTERVAL_NS)
        return FAIL(error, "the --interval of a watch is from 10ms to 10s");
    if (options->plan.duration_ns == 0 && strings_contain(&call->given, "duration"))
        return FAIL(error, "--duration must be more than 0; without it, a watch has no end");

    // Its rows are worded for a watch, but fill the same plan as those of a run.
    return RECORDING_OPTIONS.check(session, error) && CONDITION_OPTIONS.check(session, error) &&
           ANALYSIS_OPTIONS.check(&session->settings, error) && check_server(options, error);
}

static int run(struct invocation *call) {
    struct watch_plan *plan = &((struct watch_options *)call->options)->plan;
    struct error error;
    if (!supervisor_open(false, &error))
        return complain(EXIT_FAILED, "%s", error.message);

    command_line_learn_keys(&call->words);
    command_line_store(&call->words, &plan->session.command_line);
    int exit_code = watch_run(plan);
    strings_free(&plan->session.command_line);
    return supervisor_close(exit_code);
}

const struct command command_watch = {
    .name = "watch",
    .summary = "Show what a running server costs, live and day by day.",
    .usage = "[--url URL | --pid PID] [OPTIONS]",
    .examples = "  infermeter watch --url http://127.0.0.1:8080 --price 0.30\n"
                "  infermeter watch --url http://127.0.0.1:11434 --relay 11435 --listen 9450\n"
                "  infermeter watch --pid 4242 --duration 8h -o night\n"
                "  infermeter report infermeter-watch\n",
    .groups = (const struct option_place[]){{&SERVER_OPTIONS},
                                            {&PORT_OPTIONS},
                                            {&WATCH_OPTIONS},
                                            {&SENSOR_OPTIONS, SESSION(sensors)},
                                            {0}},
    .options_size = sizeof DEFAULTS,
    .defaults = &DEFAULTS,
    .operands = OPERANDS_NONE,
    .check = check,
    .run = run,
};
