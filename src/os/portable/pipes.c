// Opening and closing the pipes to a child. Each system has its own way to use them.
#include "os/pipes.h"

#include <uv.h>

#include "os/file.h"
#include "os/stream.h"

int os_pipes_open(struct os_pipes *pipes) {
    int input[2] = {-1, -1}, output[2] = {-1, -1};
    int status = uv_pipe(input, 0, UV_NONBLOCK_PIPE);
    if (status == 0)
        status = os_pipe(output);

    *pipes = (struct os_pipes){input[1], output[0], input[0], output[1]};
    return status;
}

void os_pipes_hand_over(struct os_pipes *pipes) {
    os_close_and_clear(&pipes->child_stdin);
    os_close_and_clear(&pipes->child_stdout);
}

void os_pipes_close(struct os_pipes *pipes) {
    os_pipes_hand_over(pipes);
    os_pipes_end_input(pipes);
    os_close_and_clear(&pipes->from_child);
}
