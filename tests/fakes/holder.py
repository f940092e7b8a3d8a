"""A small server that holds memory, for tests of whose memory is measured.

usage: holder.py HOST PORT [WORD...]

It holds 64 MiB and answers each request in 0.1 s. The words change that:
    runner    a child takes the memory, at the first request
    workers   two forked workers share the memory and the socket
    spike     it once held 160 MiB
    spin      it keeps a CPU busy
"""

import os
import socket
import subprocess
import sys
import threading
import time

MIB = 1 << 20
RUNNER = "import sys; held = b'x' * (64 << 20); print(flush=True); sys.stdin.read()"
host, port, *words = sys.argv[1:]
runners = []


def answer(connection):
    with connection, connection.makefile("rb") as requests:
        while first := requests.readline():
            headers = dict(h.lower().split(b":", 1) for h in iter(requests.readline, b"\r\n"))
            requests.read(int(headers.get(b"content-length", 0)))
            status, body = 404, b"{}"
            if b"/models" in first:
                status, body = 200, b'{"data": [{"id": "mock"}]}'
            elif b"/chat/completions" in first:
                if "runner" in words and not runners:
                    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
                    runners.append(subprocess.Popen([sys.executable, "-Sc", RUNNER], **pipes))
                    runners[0].stdout.readline()
                time.sleep(0.1)
                chunk = b'data: {"choices": [{"delta": {"content": "a"}}]}\n\n'
                status, body = 200, 2 * chunk + b"data: [DONE]\n\n"
            head = b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n" % (status, len(body))
            connection.sendall(head + body)


def spin():
    while True:
        pass


if "spike" in words:
    len(b"x" * (160 * MIB))
held = b"x" * (0 if "runner" in words else 64 * MIB)
family = socket.AF_INET6 if ":" in host else socket.AF_INET
listener = socket.create_server((host, int(port)), family=family, dualstack_ipv6=host == "::")
is_first = "workers" not in words or (os.fork() != 0 and os.fork() != 0)
if "spin" in words:
    threading.Thread(target=spin, daemon=True).start()
if is_first:
    print("ready", os.getpid(), flush=True)
while True:
    threading.Thread(target=answer, args=(listener.accept()[0],)).start()
