// Tells from a command's words whether it is a client, and of what.
#include "devices/remote_command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// These run the rest of their arguments on this machine, so what follows them is still the
// engine's.
static bool is_wrapper(const char *basename) {
    return string_is_listed(basename, "env taskset numactl nice ionice chrt timeout stdbuf nohup "
                                      "setsid time prlimit caffeinate prime-run sshpass uv uvx") ||
           string_starts(basename, "python");
}

size_t command_program_places(const struct strings *command) {
    return command->count && !is_wrapper(program_name(command->items[0]).text) ? 1 : command->count;
}

// Takes [scheme://][user@]host[:port][/path].
static struct client read_address(const char *text, int default_port, const char *name) {
    struct client client = {CLIENT_SERVER, name, .port = default_port};
    if (strstr(text, "://")) {
        client.port = string_starts(text, "https:") ? 443 : 80;
        text = strstr(text, "://") + 3;
    }

    char *authority = string_slice(text, strcspn(text, "/?#"));
    char *host = strrchr(authority, '@') ? strrchr(authority, '@') + 1 : authority;
    char *colon = strrchr(host, ':');
    bool is_bare_ipv6 = *host != '[' && colon != strchr(host, ':');
    if (colon && !strchr(colon, ']') && !is_bare_ipv6) {
        *colon = '\0';
        long port = colon[1] ? strtol(colon + 1, NULL, 10) : client.port;
        client.port = port > 0 && port <= 65535 ? (int)port : 0;
    }

    host += *host == '[';
    host[strcspn(host, "]")] = '\0';
    snprintf(client.host, sizeof client.host, "%s", *host ? host : "127.0.0.1");
    string_lower(client.host);
    free(authority);

    if (!client.port)
        client.kind = CLIENT_OTHER;
    return client;
}

struct client client_of_url(const char *url, const char *name) {
    return read_address(url, 80, name);
}

// An assignment before the program, as for `env`, wins over the environment.
static const char *variable(const struct strings *words, size_t program,
                            const struct strings *environment, const char *assignment) {
    for (size_t i = program; i-- > 0;)
        if (string_starts(words->items[i], assignment))
            return string_after(words->items[i], assignment);
    for (size_t i = 0; i < environment->count; i++)
        if (string_starts(environment->items[i], assignment))
            return string_after(environment->items[i], assignment);
    return "";
}

static struct client ollama_client(const char *host_variable) {
    char *copy = string_copy(host_variable + strspn(host_variable, " \"'"));
    copy[strcspn(copy, " \"'")] = '\0';
    struct client client = read_address(copy, OLLAMA_PORT, "ollama");
    free(copy);
    return client;
}

static bool is_program(const char *word, const char *names) {
    return string_is_listed(program_name(word).text, names);
}

// The constant that names the program, so that a client's name is never the user's own text.
static const char *name_among(const char *word, const char *const *names) {
    while (*names && !string_equal(program_name(word).text, *names))
        names++;
    return *names;
}

// `docker`, then perhaps its own options, then the verb.
static struct client container_client(const struct strings *words, size_t program,
                                      const char *daemon, const char *name) {

    static const char *const daemon_options[] = {"-H", "--host", "--url", NULL};
    for (size_t i = program + 1; i < words->count; i++) {
        const char *word = words->items[i];
        if (string_among(words->items[i - 1], daemon_options))
            daemon = word;
        if (string_equal(word, "up")) // several containers, of which any may be the server
            return (struct client){CLIENT_OTHER, name};
        if (!string_is_listed(word, "run exec start"))
            continue;

        const struct client address = read_address(daemon, 1, name);
        bool is_remote = string_starts_any(daemon, "ssh:// tcp://") &&
                         !string_equal(address.host, "localhost") &&
                         !string_starts(address.host, "127.");
        return (struct client){is_remote ? CLIENT_REMOTE : CLIENT_CONTAINER, name};
    }
    return (struct client){CLIENT_NONE};
}

static const char *const CONTAINER_TOOLS[] = {"docker",         "podman",         "nerdctl",
                                              "docker-compose", "podman-compose", NULL};
static const char *const REMOTE_TOOLS[] = {"ssh", "adb", "kubectl", NULL};
static const char *const WEB_TOOLS[] = {"curl", "wget", NULL};
static const char *const OTHER_TOOLS[] = {"ollama", "lms", NULL};

static struct client working_client(const struct strings *words, size_t program,
                                    const struct strings *environment) {
    const char *word = words->items[program], *tool = name_among(word, CONTAINER_TOOLS);
    if (tool)
        return container_client(words, program,
                                variable(words, program, environment, "DOCKER_HOST="), tool);
    if (is_program(word, "ollama") && string_equal(words->items[program + 1], "run"))
        return ollama_client(variable(words, program, environment, "OLLAMA_HOST="));
    return (struct client){CLIENT_NONE};
}

static struct client web_client(const struct strings *words, size_t program, const char *name) {
    for (size_t i = program + 1; i < words->count; i++)
        if (string_starts_any(words->items[i], "http:// https:// localhost: 127.0.0.1:"))
            return client_of_url(words->items[i], name);
    return (struct client){CLIENT_OTHER, name};
}

static bool starts_ollama_server(const struct strings *words, size_t program) {
    return is_program(words->items[program], "ollama") &&
           string_is_listed(words->items[program + 1], "serve start runner");
}

// When one of these is the whole command, the work that is meant is never its own.
static struct client any_client(const struct strings *words, size_t program,
                                const struct strings *environment) {
    const char *word = words->items[program], *name;
    struct client client = working_client(words, program, environment);
    if (client.kind != CLIENT_NONE || starts_ollama_server(words, program))
        return client;

    if ((name = name_among(word, REMOTE_TOOLS)))
        return (struct client){CLIENT_REMOTE, name};
    if ((name = name_among(word, WEB_TOOLS)))
        return web_client(words, program, name);
    if ((name = name_among(word, OTHER_TOOLS)) || (name = name_among(word, CONTAINER_TOOLS)))
        return (struct client){CLIENT_OTHER, name};
    return client;
}

// After an option may come its value, as in `sudo -u ollama`, or the program.
static bool follows_option(const struct strings *words, size_t index) {
    return index > 0 && words->items[index - 1][0] == '-';
}

// Whether the real program can still come after this word. A script has its interpreter first.
static bool may_precede_program(const struct strings *words, size_t index) {

    const char *word = words->items[index];
    if (is_wrapper(program_name(word).text) || is_program(word, "sudo doas sh bash dash zsh"))
        return true;
    if (index == 0 || starts_ollama_server(words, index) || string_ends(word, ".py"))
        return false;
    return strchr("-0123456789", *word) || strchr(word, '=') || string_equal(word, "run") ||
           follows_option(words, index);
}

// Whether a request or a remote command is the work itself, and not a health check or the like.
static bool names_work(const struct strings *words, size_t program, enum client_kind kind) {
    static const char token_paths[] =
        "/completion /api/generate /api/chat /v1/responses /v1/messages";
    struct strings rest = {0};
    for (size_t i = program + 1; i < words->count; i++)
        strings_add_split(&rest, words->items[i], " \t\n;&|");

    bool is_work = false;
    for (size_t i = 0; i < rest.count; i++) {
        if (kind == CLIENT_SERVER)
            is_work |= string_contains_any(rest.items[i], token_paths);
        if (kind == CLIENT_REMOTE)
            is_work |= is_program(rest.items[i], "llama-bench llama-cli llama-completion") ||
                       working_client(&rest, i, &(struct strings){0}).kind == CLIENT_SERVER;
    }

    strings_free(&rest);
    return is_work;
}

static struct client find_client(const struct strings *words, const struct strings *environment,
                                 bool is_whole_command) {
    for (size_t i = 0; i < words->count; i++) {
        struct client client = {CLIENT_NONE};
        if (i == 0 || !strchr(words->items[i], '='))
            client = any_client(words, i, environment);

        bool does_work = working_client(words, i, environment).kind != CLIENT_NONE ||
                         (client.kind != CLIENT_NONE && names_work(words, i, client.kind));
        bool is_the_command =
            is_whole_command && (client.kind != CLIENT_OTHER || !follows_option(words, i));
        if (client.kind != CLIENT_NONE && (does_work || is_the_command))
            return client;
        if (!may_precede_program(words, i))
            break;
    }
    return (struct client){CLIENT_NONE};
}

struct client client_of_command(const struct strings *command, const struct strings *environment) {
    return find_client(command, environment, true);
}

struct client client_of_process(const struct strings *arguments,
                                const struct strings *environment) {
    return find_client(arguments, environment, false);
}

struct client client_of_script(const struct strings *command) {
    struct strings words = {0};
    for (size_t i = 1; i < command->count; i++)
        if (command->items[i - 1][0] == '-' && string_ends(command->items[i - 1], "c"))
            strings_add_split(&words, command->items[i], " \t\n;&|()");

    struct client client = {CLIENT_NONE};
    bool has_server = false;
    for (size_t i = 0; i < words.count; i++) {
        has_server |= starts_ollama_server(&words, i);
        if (client.kind == CLIENT_NONE && !has_server)
            client = working_client(&words, i, &(struct strings){0});
    }
    strings_free(&words);
    return client;
}

// From `ollama run --verbose`.
bool client_prints(const char *line) {
    return string_starts(line, "prompt eval duration:");
}
