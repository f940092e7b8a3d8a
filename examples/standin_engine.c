// A stand-in for an inference engine. It is no language model: its weights are random and its
// tokens mean nothing. But its work has the right shape, and it shows how a program marks its
// phases.
//
//   load     maps the weights and touches every page
//   prefill  applies each row of weights to the whole prompt at once, so it is bound by compute
//   decode   reads all the weights again for each token, so it is bound by memory
//
// usage: standin-engine --create WEIGHTS [MIB]
//        standin-engine WEIGHTS [PROMPT_TOKENS [GENERATED_TOKENS]]
//        standin-engine --worker WEIGHTS [GENERATED_TOKENS]     for `infermeter soak`
//        standin-engine --serve WEIGHTS PORT                    for `infermeter bench --url`
#include <arpa/inet.h>
#include <fcntl.h>
#include <jansson.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WIDTH = 512, LANES = 16, BATCH = 8, PAGE_BYTES = 4096 };

#define HTTP_OK "HTTP/1.0 200 OK\r\nContent-Type: %s\r\n\r\n"

typedef float vector[WIDTH];
typedef vector layer[WIDTH]; // 1 MiB

struct model {
    const vector *rows;
    size_t layers;
};

static _Noreturn void die(const char *path) {
    perror(path);
    exit(1);
}

static float next_random(uint32_t *state) {
    *state = *state * 1664525 + 1013904223;
    return (float)(*state >> 8) / (float)(1 << 23) - 1;
}

static void create_weights(const char *path, long layers) {
    FILE *file = fopen(path, "wb");
    if (!file)
        die(path);
    uint32_t state = 1;
    for (long row = 0; row < layers * WIDTH; row++) {
        vector weights;
        for (int i = 0; i < WIDTH; i++)
            weights[i] = next_random(&state) / 8;
        fwrite(weights, sizeof weights, 1, file);
    }
    if (ferror(file) | fclose(file))
        die(path);
}

static struct model load(const char *path) {
    int fd = open(path, O_RDONLY);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0)
        die(path);
    size_t bytes = (size_t)file.st_size;
    void *weights = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);
    if (weights == MAP_FAILED)
        die(path);
    close(fd);
    for (size_t at = 0; at < bytes; at += PAGE_BYTES)
        (void)((const volatile char *)weights)[at];
    return (struct model){weights, bytes / sizeof(layer)};
}

// Separate sums let the compiler use vector instructions without reordering additions.
static float dot(const vector a, const vector b) {
    float sums[LANES] = {0}, total = 0;
    for (int i = 0; i < WIDTH; i += LANES)
#pragma GCC unroll 16
        for (int lane = 0; lane < LANES; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (int lane = 0; lane < LANES; lane++)
        total += sums[lane];
    return total;
}

static void apply_layer(const vector *rows, vector *states, long count) {
    vector next[BATCH];
    for (int row = 0; row < WIDTH; row++) {
        for (long token = 0; token < count; token++) {
            float sum = dot(rows[row], states[token]);
            next[token][row] = sum / (1 + fabsf(sum));
        }
    }
    memcpy(states, next, (size_t)count * sizeof(vector));
}

// A layer stays in the CPU's cache while all the tokens pass through it.
static void forward(struct model model, vector *states, long count) {
    for (size_t i = 0; i < model.layers; i++)
        for (long first = 0; first < count; first += BATCH)
            apply_layer(model.rows + i * WIDTH, states + first,
                        count - first < BATCH ? count - first : BATCH);
}

static int pick_token(const vector state) {
    int best = 0;
    for (int i = 1; i < WIDTH; i++)
        best = state[i] > state[best] ? i : best;
    return best;
}

static vector *embed(uint32_t seed, long prompt_tokens) {
    vector *states = calloc((size_t)prompt_tokens, sizeof(vector));
    if (!states)
        die("the prompt");
    for (long i = 0; i < prompt_tokens * WIDTH; i++)
        states[i / WIDTH][i % WIDTH] = next_random(&seed);
    return states;
}

static void infer(const char *path, long prompt_tokens, long generated_tokens) {
    fprintf(stderr, "@infermeter begin load\n");
    struct model model = load(path);
    vector *states = embed(2, prompt_tokens);

    fprintf(stderr, "@infermeter begin prefill\n");
    forward(model, states, prompt_tokens);
    fprintf(stderr, "@infermeter end tokens=%ld\n", prompt_tokens);

    fprintf(stderr, "@infermeter begin decode\n");
    vector *state = &states[prompt_tokens - 1];
    for (long i = 0; i < generated_tokens; i++)
        forward(model, state, 1);
    fprintf(stderr, "@infermeter end tokens=%ld\n", generated_tokens);

    printf("stand-in engine (random weights, not a language model): last token %d\n",
           pick_token(*state));
    free(states);
}

// Four bytes of the text stand for one token.
static int answer(struct model model, const char *text, long generated_tokens) {
    uint32_t seed = 0;
    for (const char *at = text; *at; at++)
        seed = seed * 31 + (unsigned char)*at;
    long prompt_tokens = (long)strlen(text) / 4 + 1;
    vector *states = embed(seed, prompt_tokens), *state = &states[prompt_tokens - 1];
    forward(model, states, prompt_tokens);
    for (long i = 0; i < generated_tokens; i++)
        forward(model, state, 1);
    int token = pick_token(*state);
    free(states);
    return token;
}

static void work(const char *path, long generated_tokens) {
    struct model model = load(path);
    setvbuf(stdout, NULL, _IOLBF, 0); // or the answers would wait in a buffer
    puts("{\"ready\": true, \"info\": {\"model\": \"stand-in (random weights)\"}}");
    for (json_t *request; (request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL));
         json_decref(request)) {
        const char *text = json_string_value(json_object_get(request, "text"));
        printf("{\"output\": \"token %d\", \"tokens\": %ld}\n",
               answer(model, text ? text : "", generated_tokens), generated_tokens);
    }
}

// In a chat, each word stands for one token.
static long count_words(const json_t *messages) {
    long words = 0;
    size_t index;
    json_t *message;
    json_array_foreach (messages, index, message) {
        const char *text = json_string_value(json_object_get(message, "content"));
        for (const char *at = text; at && *at; at++)
            words += *at != ' ' && (at == text || at[-1] == ' ');
    }
    return words > 0 ? words : 1;
}

// Streams an answer in OpenAI's format, until it is complete or the client has gone.
static void stream_chat(struct model model, const json_t *request, int client) {
    long prompt_tokens = count_words(json_object_get(request, "messages"));
    long limit = (long)json_number_value(json_object_get(request, "max_tokens"));
    vector *states = embed(2, prompt_tokens), *state = &states[prompt_tokens - 1];
    dprintf(client, HTTP_OK, "text/event-stream");

    forward(model, states, prompt_tokens);
    long tokens = 1;
    while (dprintf(client, "data: {\"choices\": [{\"delta\": {\"content\": \" %d\"}}]}\n\n",
                   pick_token(*state)) > 0 &&
           tokens < limit) {
        forward(model, state, 1);
        tokens++;
    }

    dprintf(client,
            "data: {\"choices\": [{\"delta\": {}, \"finish_reason\": \"length\"}], "
            "\"usage\": {\"prompt_tokens\": %ld, \"completion_tokens\": %ld}}\n\n"
            "data: [DONE]\n\n",
            prompt_tokens, tokens);
    free(states);
}

static struct model served_model;

// Answers one HTTP request, and closes the connection.
static void *respond(void *connection) {
    char first[256] = "", header[256];
    if (fgets(first, sizeof first, connection))
        while (fgets(header, sizeof header, connection) && header[0] != '\r')
            continue;

    int client = fileno(connection);
    json_t *body = first[0] == 'P' ? json_loadf(connection, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    if (body && strstr(first, "/v1/chat/completions "))
        stream_chat(served_model, body, client);
    else if (strstr(first, "/v1/models "))
        dprintf(client, HTTP_OK "{\"data\": [{\"id\": \"stand-in\"}]}", "application/json");
    else
        dprintf(client, "HTTP/1.0 404 Not Found\r\n\r\n");

    json_decref(body);
    fclose(connection);
    return NULL;
}

// Each user gets a thread, so more users add speed until the cores or the memory are saturated.
static _Noreturn void serve(const char *path, uint16_t port) {
    served_model = load(path);
    signal(SIGPIPE, SIG_IGN);

    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, SOMAXCONN) != 0)
        die("the port");

    for (;;) {
        pthread_t thread;
        FILE *connection = fdopen(accept(listener, NULL, NULL), "r");
        if (!connection || pthread_create(&thread, NULL, respond, connection) != 0)
            die("a connection");
        pthread_detach(thread);
    }
}

static long number_or(int argc, char **argv, int index, long fallback) {
    return index < argc ? strtol(argv[index], NULL, 10) : fallback;
}

int main(int argc, char **argv) {
    if (argc >= 3 && strcmp(argv[1], "--create") == 0 && number_or(argc, argv, 3, 1) > 0) {
        create_weights(argv[2], number_or(argc, argv, 3, 256));
    } else if (argc >= 3 && strcmp(argv[1], "--worker") == 0) {
        work(argv[2], number_or(argc, argv, 3, 32));
    } else if (argc == 4 && strcmp(argv[1], "--serve") == 0) {
        serve(argv[2], (uint16_t)number_or(argc, argv, 3, 0));
    } else if (argc >= 2 && argv[1][0] != '-' && number_or(argc, argv, 2, 1) > 0) {
        infer(argv[1], number_or(argc, argv, 2, 256), number_or(argc, argv, 3, 128));
    } else {
        fputs("usage: standin-engine --create WEIGHTS [MIB]\n"
              "       standin-engine WEIGHTS [PROMPT_TOKENS [GENERATED_TOKENS]]\n"
              "       standin-engine --worker WEIGHTS [GENERATED_TOKENS]\n"
              "       standin-engine --serve WEIGHTS PORT\n",
              stderr);
        return 2;
    }
    return 0;
}
