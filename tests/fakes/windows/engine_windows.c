// A stand-in for an engine on Windows. Its first argument says what it does:
//
//   arguments ...   prints the rest, each followed by a NUL
//   environment     likewise, its environment
//   copy CODE       copies its input to its output, and exits with CODE
//   phases          marks a prefill at 120 W and a decode at 40 W
//   -m, --help      behaves as llama-bench does on Vulkan
//   hold            takes 64 MiB, says "holding ID", and waits for ever
//   parent          says "parent ID", starts `hold`, and waits for ever
//   worker          echoes each request; "hang" and "crash" do as they say
//   server PORT     streams two tokens for each request
#include <fcntl.h>
#include <io.h>
#include <string.h>
#include <winsock2.h>

#include "load.h"

static void print_entry(const wchar_t *wide) {
    static char utf8[1 << 16];
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, utf8, sizeof utf8, NULL, NULL);
    fwrite(utf8, 1, (size_t)size, stdout);
}

static void draw(double watts, const char *mark, DWORD duration_ms) {
    const char *path = getenv("FAKE_LOAD");
    FILE *load = path ? fopen(path, "ab") : NULL;
    if (load) {
        fprintf(load, "%.6f %g\n", monotonic_s(), watts);
        fclose(load);
    }
    fprintf(stderr, "@infermeter %s\r\n", mark);
    fflush(stderr);
    Sleep(duration_ms);
}

static void bench(void) {
    fputs("llama-bench: benchmark 1/1: starting\r\n"
          "llama-bench: benchmark 1/1: generation run 1/1\r\n",
          stderr);
    fflush(stderr);
    Sleep(500);
    fputs("{\"build_commit\": \"abc\", \"backends\": \"Vulkan\", \"n_gpu_layers\": 99, "
          "\"gpu_info\": \"Radeon\", \"n_prompt\": 0, \"n_gen\": 8, \"avg_ns\": 500000000, "
          "\"samples_ns\": [500000000]}\r\n",
          stderr);
}

// The console tells each process in turn. Dying at once, this could end the recording before the
// recorder has been told.
static BOOL WINAPI linger(DWORD event) {
    if (event == CTRL_C_EVENT)
        Sleep(500);
    return FALSE;
}

static void hold(void) {
    SetConsoleCtrlHandler(linger, TRUE);
    static volatile char memory[64 << 20];
    for (size_t at = 0; at < sizeof memory; at += 4096)
        memory[at] = 1;
    printf("holding %lu\n", GetCurrentProcessId());
    fflush(stdout);
    Sleep(INFINITE);
}

static void start_holder(void) {
    wchar_t path[MAX_PATH], line[] = L"engine hold";
    PROCESS_INFORMATION child;
    printf("parent %lu\n", GetCurrentProcessId());
    fflush(stdout);
    GetModuleFileNameW(NULL, path, MAX_PATH);
    if (CreateProcessW(path, line, NULL, NULL, TRUE, 0, NULL, NULL,
                       &(STARTUPINFOW){sizeof(STARTUPINFOW)}, &child))
        Sleep(INFINITE);
}

static void work(void) {
    static char line[1 << 20];
    printf("{\"ready\": true}\r\n");
    while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
        if (strstr(line, "crash"))
            ExitProcess(7);
        Sleep(strstr(line, "hang") ? INFINITE : 5);
        printf("{\"tokens\": 3, \"output\"%.*s\r\n", (int)strcspn(strchr(line, ':'), "\n"),
               strchr(line, ':'));
    }
}

static void answer(SOCKET client) {
    char request[1 << 14] = "";
    for (int length = 0, count = 1; count > 0; length += count) {
        const char *body = strstr(request, "\r\n\r\n");
        if (body && (request[0] == 'G' || request[length - 1] == '}'))
            break;
        count = recv(client, request + length, (int)sizeof request - 1 - length, 0);
    }
    const char *reply = request[0] == 'G'
                            ? "HTTP/1.0 200 OK\r\n\r\n{\"data\": [{\"id\": \"stand-in\"}]}"
                            : "HTTP/1.0 200 OK\r\n\r\n"
                              "data: {\"choices\": [{\"delta\": {\"content\": \"a\"}}]}\n\n"
                              "data: {\"choices\": [{\"delta\": {\"content\": \"b\"}, "
                              "\"finish_reason\": \"stop\"}],"
                              " \"usage\": {\"completion_tokens\": 2}}\n\ndata: [DONE]\n\n";
    Sleep(5);
    send(client, reply, (int)strlen(reply), 0);
    closesocket(client);
}

static void serve(int port) {
    WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
    SOCKET listener = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {AF_INET, htons((u_short)port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) == 0)
        while (listen(listener, 8) == 0)
            answer(accept(listener, NULL, NULL));
}

int wmain(int argc, wchar_t **argv, wchar_t **environment);

int wmain(int argc, wchar_t **argv, wchar_t **environment) {
    const wchar_t *job = argc > 1 ? argv[1] : L"";
    int number = argc > 2 ? (int)wcstoul(argv[2], NULL, 0) : 0;
    for (int fd = 0; fd <= 2; fd++)
        _setmode(fd, _O_BINARY);
    if (wcscmp(job, L"arguments") == 0) {
        for (int i = 2; i < argc; i++)
            print_entry(argv[i]);
    } else if (wcscmp(job, L"environment") == 0) {
        while (*environment)
            print_entry(*environment++);
    } else if (wcscmp(job, L"copy") == 0) {
        for (int byte; (byte = getchar()) != EOF;)
            putchar(byte);
        return number;
    } else if (wcscmp(job, L"phases") == 0) {
        draw(120, "begin prefill tokens=100", 1000);
        draw(40, "begin decode", 1000);
        draw(10, "end tokens=20", 0);
    } else if (wcscmp(job, L"--help") == 0) {
        fputs("--progress\r\n-oe <csv|json|jsonl|md>\r\n", stdout);
    } else if (wcscmp(job, L"-m") == 0) {
        bench();
    } else if (wcscmp(job, L"hold") == 0) {
        hold();
    } else if (wcscmp(job, L"parent") == 0) {
        start_holder();
    } else if (wcscmp(job, L"worker") == 0) {
        work();
    } else if (wcscmp(job, L"server") == 0) {
        serve(number);
    }
    return 0;
}
