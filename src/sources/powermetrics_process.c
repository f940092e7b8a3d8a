#include "sources/powermetrics_process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/supervisor.h"
#include "os/terminal.h"
#include "os/user.h"

static const int64_t START_NS = 10 * SECOND;
enum { UNSAVED_LIMIT_BYTES = 1 << 20 };

static void take_errors(struct powermetrics_process *running) {
    char more[sizeof running->errors];
    os_helper_take(&running->program.errors_fd, more, sizeof more);
    size_t length = strlen(running->errors);
    snprintf(running->errors + length, sizeof running->errors - length, "%s", more);
}

bool powermetrics_read(struct powermetrics_process *running, struct powermetrics_block *block) {
    if (running->unparsed == running->end) {
        os_helper_wait(&running->program);
        running->parser.now_ns = os_now_ns();
        size_t count = os_helper_take(&running->program.output_fd, running->received,
                                      sizeof running->received);
        running->unparsed = running->received;
        running->end = running->received + count;

        if (running->unsaved.length > UNSAVED_LIMIT_BYTES)
            text_clear(&running->unsaved);
        text_add_bytes(&running->unsaved, running->received, count);
        take_errors(running);
    }

    return powermetrics_next(&running->parser, &running->unparsed, running->end, block) ||
           (running->program.output_fd < 0 && powermetrics_finish(&running->parser, block));
}

// Root's processes are not ours to signal, and sudo's ticket may have expired. But a closed pipe
// ends powermetrics at its next write, and the pipe closes however we end.
void powermetrics_stop(struct powermetrics_process *running) {
    os_close_and_clear(&running->program.output_fd);
    supervisor_end(running->program.child, running->interval_ns + SECOND);
    running->program.child = NULL;

    take_errors(running);
    os_close_and_clear(&running->program.errors_fd);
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

static bool attempt(struct powermetrics_process *running, const struct strings *arguments,
                    struct powermetrics_block *first, struct error *error) {
    *running = (struct powermetrics_process){running->interval_ns};
    int status = os_helper_start(&running->program, arguments, NULL, false);
    int64_t deadline_ns = os_now_ns() + START_NS;
    while (status == 0 && running->program.output_fd >= 0 && os_now_ns() < deadline_ns)
        if (powermetrics_read(running, first) && running->program.output_fd >= 0)
            return true;

    bool is_silent = running->program.output_fd >= 0;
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

static bool ask_for_password(char *sudo, struct error *error) {
    if (!os_can_prompt())
        return FAIL(error, "%s, and there is no terminal on which sudo could ask", error->message);

    struct strings environment = {0};
    strings_add(&environment,
                "SUDO_PROMPT=infermeter runs powermetrics as root. Password for %p: ");
    os_environment(&environment);
    const struct strings arguments = {(char *[]){sudo, "-v", NULL}, 2};
    const struct os_launch launch = {OS_COMMAND,   sudo,      &arguments,
                                     &environment, OS_STDERR, OS_STDERR};

    struct child *child;
    bool has_started = supervisor_start(&launch, NULL, &child) == 0;
    if (has_started)
        supervisor_await(child, INT64_MAX, NULL);
    strings_free(&environment);
    return (has_started && supervisor_end(child, 0) == 0) ||
           FAIL(error, "it needs root, and sudo refused");
}

bool powermetrics_start(struct powermetrics_process *running, const char *path, int64_t interval_ns,
                        struct powermetrics_block *first, struct error *error) {
    *running = (struct powermetrics_process){interval_ns, {.output_fd = -1, .errors_fd = -1}};
    char *sudo = NULL;
    if (!os_is_root() && os_find_program("sudo", NULL, &sudo) != 0)
        return FAIL(error, "it needs root, and there is no sudo on the PATH");

    struct strings arguments = {0};
    if (sudo) {
        strings_add(&arguments, sudo);
        strings_add(&arguments, "-n");
    }
    strings_add(&arguments, path);
    strings_add_split(&arguments, "-s cpu_power,gpu_power,thermal -b 1 -a 0 -i", " ");
    strings_add_owned(&arguments, string_format("%d", (int)(interval_ns / MS)));

    // Tried first without asking: a sudoers rule may allow this one program, but not `sudo -v`.
    bool ok = attempt(running, &arguments, first, error);
    if (!ok && sudo && strstr(running->errors, "sudo"))
        ok = ask_for_password(sudo, error) && attempt(running, &arguments, first, error);

    free(sudo);
    strings_free(&arguments);
    return ok;
}
