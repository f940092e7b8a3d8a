// Runs the user's check, which must pass before the command may start.
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/parse/parse.h"
#include "base/unicode.h"
#include "os/file.h"
#include "os/pattern.h"
#include "os/process.h"
#include "session/workload.h"

enum { SHOWN_OUTPUT_BYTES = 1500 };

static bool has_match(const char *expectation, const char *output) {
    struct pattern *pattern = pattern_compile(expectation, &(struct error){""});
    struct strings lines = {0};
    strings_add_split(&lines, output, "\r\n");
    strings_add(&lines, output);

    bool found = false;
    for (size_t i = 0; pattern && i < lines.count; i++)
        found |= pattern_matches(pattern, lines.items[i]);

    strings_free(&lines);
    pattern_free(pattern);
    return found;
}

static bool judge(const struct session_plan *plan, int status, const char *output,
                  struct error *error) {
    if (status == UV_EFBIG)
        return FAIL(error, "printed more than %d MiB", OS_CAPTURE_MIB);
    if (status == UV_ETIMEDOUT)
        return FAIL(error, "did not end within %s",
                    show_seconds(seconds_of(plan->check_timeout_ns)).text);
    if (status < 0)
        return FAIL(error, "could not be run: %s", os_error_text(status));

    for (size_t i = 0; i < plan->expectations.count; i++)
        if (!has_match(plan->expectations.items[i], output))
            return FAIL(error, "printed nothing that matches '%s'", plan->expectations.items[i]);

    // Engines print their usage and fail, so with an expectation the exit code says nothing.
    return status == 0 || plan->expectations.count || FAIL(error, "exited with %d", status);
}

// A program says why it failed last. Starts at a line, or else at a character.
static const char *tail_of(const char *output) {
    size_t length = strlen(output);
    if (length <= SHOWN_OUTPUT_BYTES)
        return output;

    const char *tail = output + length - SHOWN_OUTPUT_BYTES, *line_end = strchr(tail, '\n');
    while (((unsigned char)*tail & 0xc0) == 0x80)
        tail++;
    return line_end && line_end - tail < SHOWN_OUTPUT_BYTES / 2 ? line_end + 1 : tail;
}

bool check_run(const struct session_plan *plan, const struct strings *environment,
               struct error *error) {
    if (!plan->check_command)
        return true;

    struct strings shell = {0};
    struct text bytes = {0};
    os_shell_command(plan->check_command, &shell);
    int status = os_capture(&shell, environment, plan->check_timeout_ns, &bytes);
    char *output = unicode_repair(bytes.data, bytes.length);
    ansi_strip(output);

    bool ok = judge(plan, status, string_trim(output), error);
    const char *tail = tail_of(output);
    const char *heading = tail > output ? " The end of its output:\n" : " Its output:\n";
    if (!ok)
        error_set(error, "--check %s.%s%s", error->message, *output ? heading : "", tail);

    free(output);
    free(bytes.data);
    strings_free(&shell);
    return ok;
}
