#include "sources/powermetrics_process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/unicode.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/stream.h"
#include "os/supervisor.h"
#include "os/user.h"

static const int64_t WAIT_NS = 100 * MS, START_NS = 10 * SECOND;
enum { UNSAVED_LIMIT_BYTES = 1 << 20 };

static size_t take_from(int *fd, char *buffer, size_t size) {
    if (*fd < 0 || !os_wait_readable(*fd, -1, 0))
        return 0;
    int count = os_read_at(*fd, buffer, size, -1);
    if (count > 0)
        return (size_t)count;
    os_close(*fd);
    *fd = -1;
    return 0;
}

static void take_errors(struct powermetrics_process *running) {
    char more[sizeof running->errors];
    more[take_from(&running->errors_fd, more, sizeof more - 1)] = '\0';
    size_t length = strlen(running->errors);
    snprintf(running->errors + length, sizeof running->errors - length, "%s", more);
}

bool powermetrics_read(struct powermetrics_process *running, struct powermetrics_block *block) {
    if (running->unparsed == running->end) {
        uv_sleep(1); // a block's lines come one by one, and are not worth a wake-up each
        os_wait_readable(running->output_fd, running->errors_fd, WAIT_NS);
        running->parser.now_ns = os_now_ns();
        size_t count = take_from(&running->output_fd, running->received, sizeof running->received);
        running->unparsed = running->received;
        running->end = running->received + count;
        if (running->unsaved.length > UNSAVED_LIMIT_BYTES)
            text_clear(&running->unsaved);
        text_add_bytes(&running->unsaved, running->received, count);
        take_errors(running);
    }
    return powermetrics_next(&running->parser, &running->unparsed, running->end, block) ||
           (running->output_fd < 0 && powermetrics_finish(&running->parser, block));
}

// Root's processes are not ours to signal, and sudo's ticket may have expired. But a closed pipe
// ends powermetrics at its next write, and the pipe closes however we end.
void powermetrics_stop(struct powermetrics_process *running) {
    os_close(running->output_fd);
    supervisor_end(running->child, running->interval_ns + SECOND);
    take_errors(running);
    os_close(running->errors_fd);
    running->output_fd = running->errors_fd = -1;
    running->child = NULL;
    free(text_take(&running->unsaved));
}

char *powermetrics_complaint(const struct powermetrics_process *running) {
    struct strings lines = {0};
    strings_add_split(&lines, running->errors, "\r\n");
    char *joined = strings_join(&lines, "; "), *printable = unicode_printable(joined);
    free(joined);
    strings_free(&lines);
    return printable;
}

static int spawn(struct powermetrics_process *running, const struct strings *arguments,
                 const struct strings *environment) {
    int output[2] = {-1, -1}, errors[2] = {-1, -1};
    int status = os_pipe(output);
    status = status < 0 ? status : os_pipe(errors);
    const struct os_launch launch = {OS_HELPER,   arguments->items[0], arguments,
                                     environment, output[1],           errors[1]};
    struct child *child = NULL;
    if (status == 0)
        status = supervisor_start(&launch, NULL, &child);
    os_close(output[1]);
    os_close(errors[1]);
    *running = (struct powermetrics_process){.interval_ns = running->interval_ns,
                                             .child = child,
                                             .output_fd = output[0],
                                             .errors_fd = errors[0]};
    return status;
}

static bool attempt(struct powermetrics_process *running, const struct strings *arguments,
                    const struct strings *environment, struct powermetrics_block *first,
                    struct error *error) {
    int status = spawn(running, arguments, environment);
    int64_t deadline_ns = os_now_ns() + START_NS;
    while (status == 0 && running->output_fd >= 0 && os_now_ns() < deadline_ns)
        if (powermetrics_read(running, first) && running->output_fd >= 0)
            return true;
    bool is_silent = running->output_fd >= 0;
    powermetrics_stop(running);
    char *complaint = powermetrics_complaint(running);
    if (status < 0)
        error_set(error, "cannot run %s: %s", arguments->items[0], os_error_text(status));
    else if (*complaint)
        error_set(error, "it did not start (%s)", complaint);
    else
        error_set(error, "it %s",
                  is_silent ? "gave no sample in time" : "ended at once, and did not say why");
    free(complaint);
    return false;
}

static bool ask_for_password(const char *sudo, struct error *error) {
    if (!os_can_prompt())
        return FAIL(error, "%s, and there is no terminal on which sudo could ask", error->message);
    struct strings arguments = {0}, ours = {0}, environment = {0};
    strings_add(&arguments, sudo);
    strings_add(&arguments, "-v");
    os_environment(&ours);
    strings_add(&environment,
                "SUDO_PROMPT=infermeter runs powermetrics as root. Password for %p: ");
    strings_add_all(&environment, &ours);
    int exit_code = os_run_in_foreground(sudo, &arguments, &environment);
    strings_free(&arguments);
    strings_free(&ours);
    strings_free(&environment);
    return exit_code == 0 || FAIL(error, "it needs root, and sudo refused");
}

bool powermetrics_start(struct powermetrics_process *running, const char *path, int64_t interval_ns,
                        struct powermetrics_block *first, struct error *error) {
    *running =
        (struct powermetrics_process){.interval_ns = interval_ns, .output_fd = -1, .errors_fd = -1};
    struct strings arguments = {0}, environment = {0};
    char *sudo = NULL;
    os_environment(&environment);
    bool ok = os_is_root() || os_find_program("sudo", &environment, &sudo) == 0 ||
              FAIL(error, "it needs root, and there is no sudo on the PATH");
    if (sudo) {
        strings_add(&arguments, sudo);
        strings_add(&arguments, "-n");
    }
    strings_add(&arguments, path);
    strings_add_split(&arguments, "-s cpu_power,gpu_power,thermal -b 1 -a 0 -i", " ");
    strings_add_owned(&arguments, string_format("%d", (int)(interval_ns / MS)));
    // Tried first without asking: a sudoers rule may allow this one program, but not `sudo -v`.
    if (ok && !attempt(running, &arguments, &environment, first, error))
        ok = sudo && strstr(running->errors, "sudo") && ask_for_password(sudo, error) &&
             attempt(running, &arguments, &environment, first, error);
    free(sudo);
    strings_free(&arguments);
    strings_free(&environment);
    return ok;
}
