// A chat server on loopback with no model. The first token follows a request by 50 ms, and each
// other one follows by 10 ms. It prints its port, and then a line for each streamed answer: when it
// read the request, when it sent the first token and the last, and how many it sent.
#include <arpa/inet.h>
#include <math.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 1024, REQUEST_BYTES = 1 << 15, EVENTS = 16 };
static const double FIRST_TOKEN_S = 0.05, NEXT_TOKEN_S = 0.01;

#define CHUNK                                                                                      \
    "data: {\"id\":\"chat-1\",\"object\":\"chat.completion.chunk\",\"created\":1,\"model\":\"m\","

static struct client {
    char *request;
    size_t length;
    int wanted_tokens, sent_tokens, prompt_tokens;
    double read_s, first_s;
} clients[MOST_DESCRIPTORS];

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void disconnect(int fd) {
    free(clients[fd].request);
    clients[fd] = (struct client){0};
    close(fd);
}

// The socket's buffer holds a whole answer, so this never waits for a slow client.
static void send_text(int fd, const char *text) {
    if (send(fd, text, strlen(text), MSG_NOSIGNAL) < 0)
        disconnect(fd);
}

static void send_page(int fd, const char *body) {
    char reply[512];
    snprintf(reply, sizeof reply,
             "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
             strlen(body), body);
    send_text(fd, reply);
}

static int number_after(const char *text, const char *name) {
    const char *found = strcasestr(text, name);
    return found ? (int)strtol(found + strlen(name), NULL, 10) : 0;
}

static void begin_answer(int fd, const char *body) {
    struct client *client = &clients[fd];
    *client = (struct client){client->request, .read_s = now_s()};
    client->wanted_tokens = (int)fmax(1, fmax(number_after(body, "\"max_tokens\":"),
                                              number_after(body, "\"max_completion_tokens\":")));
    for (const char *at = body; *at; at++)
        client->prompt_tokens += *at == ' ';

    send_text(
        fd,
        "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n");
}

static void read_request(int fd) {
    struct client *client = &clients[fd];
    ssize_t length = read(fd, client->request + client->length, REQUEST_BYTES - 1 - client->length);
    if (length <= 0) {
        disconnect(fd);
        return;
    }

    client->length += (size_t)length;
    client->request[client->length] = '\0';
    const char *end = strstr(client->request, "\r\n\r\n");
    if (!end || (int)strlen(end + 4) < number_after(client->request, "content-length:"))
        return;

    client->length = 0;
    if (strncmp(client->request, "POST", 4) != 0)
        send_page(fd, "{\"object\":\"list\",\"data\":[{\"id\":\"m\"}]}");
    else if (strstr(end, "\"stream\":true") || strstr(end, "\"stream\": true"))
        begin_answer(fd, end);
    else
        send_page(fd,
                  "{\"choices\":[{\"message\":{\"content\":\"yes\"},\"finish_reason\":\"stop\"}]}");
}

static void send_token(int fd) {
    struct client *client = &clients[fd];
    static const char *const words[] = {" one", " word", " after", " another", ","};
    bool is_last = ++client->sent_tokens == client->wanted_tokens;

    char events[768], chunk[800];
    int length = snprintf(
        events, sizeof events,
        CHUNK
        "\"choices\":[{\"index\":0,\"delta\":{\"content\":\"%s\"},\"finish_reason\":%s}]}\n\n",
        words[client->sent_tokens % 5], is_last ? "\"length\"" : "null");
    if (is_last)
        length += snprintf(events + length, sizeof events - (size_t)length,
                           CHUNK "\"choices\":[],\"usage\":{\"prompt_tokens\":%d,\"completion_"
                                 "tokens\":%d,\"total_tokens\":%d}}\n\ndata: [DONE]\n\n",
                           client->prompt_tokens, client->sent_tokens,
                           client->prompt_tokens + client->sent_tokens);
    snprintf(chunk, sizeof chunk, "%x\r\n%s\r\n%s", (unsigned)length, events,
             is_last ? "0\r\n\r\n" : "");

    double sent_s = now_s();
    if (client->sent_tokens == 1)
        client->first_s = sent_s;
    if (is_last) {
        printf("%.6f %.6f %.6f %d\n", client->read_s, client->first_s, sent_s, client->sent_tokens);
        client->wanted_tokens = 0;
    }
    send_text(fd, chunk);
}

// Sends the tokens that are due, and sets the timer for the next.
static void send_due_tokens(int timer) {
    double from_s = now_s(), next_s = from_s + 1;
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++) {
        const struct client *client = &clients[fd];
        if (!client->wanted_tokens)
            continue;
        double due_s = client->read_s + FIRST_TOKEN_S + NEXT_TOKEN_S * client->sent_tokens;
        if (due_s <= from_s) {
            send_token(fd);
            due_s += NEXT_TOKEN_S;
        }
        next_s = fmin(next_s, due_s);
    }

    struct itimerspec alarm = {.it_value = {(time_t)next_s, (long)(fmod(next_s, 1) * 1e9)}};
    timerfd_settime(timer, TFD_TIMER_ABSTIME, &alarm, NULL);
    fflush(stdout);
}

static void watch(int poller, int fd) {
    epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}});
}

static void accept_client(int poller, int listener) {
    int fd = accept(listener, NULL, NULL);
    if (fd < 0 || fd >= MOST_DESCRIPTORS || !(clients[fd].request = malloc(REQUEST_BYTES))) {
        close(fd);
        return;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    watch(poller, fd);
}

int main(void) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) ||
        listen(listener, SOMAXCONN) ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address})) {
        perror("cannot listen");
        return 1;
    }
    printf("%d\n", ntohs(address.sin_port));

    int poller = epoll_create1(0), timer = timerfd_create(CLOCK_MONOTONIC, 0);
    watch(poller, listener);
    watch(poller, timer);

    for (;;) {
        send_due_tokens(timer);
        struct epoll_event events[EVENTS];
        for (int i = 0, count = epoll_wait(poller, events, EVENTS, -1); i < count; i++) {
            if (events[i].data.fd == listener)
                accept_client(poller, listener);
            else if (events[i].data.fd != timer)
                read_request(events[i].data.fd);
        }
    }
}
