"""What the relay of a watch adds to the time to a first token."""

import contextlib
import json
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from subprocess import DEVNULL, PIPE

from measure import BUILD, INFERMETER, SCRATCH, Row, digits, in_turns, spread, verdict

ROUNDS = 200
BODY = json.dumps({"stream": True, "max_tokens": 1, "messages": [{"content": "word " * 500}]})
REQUEST = (
    f"POST /v1/chat/completions HTTP/1.1\r\nContent-Length: {len(BODY)}\r\n\r\n{BODY}".encode()
)


@contextlib.contextmanager
def running(*command: object, stdout: int = DEVNULL) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(list(map(str, command)), stdout=stdout, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def connect(port: int) -> socket.socket:
    client = socket.socket()
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.connect(("127.0.0.1", port))
    return client


def connect_when_open(port: int) -> socket.socket:
    for _ in range(500):
        with contextlib.suppress(ConnectionRefusedError):
            return connect(port)
        time.sleep(0.01)
    return connect(port)


def wait_us(server: subprocess.Popen[str], port: int, kept: socket.socket | None) -> float:
    """The client's time to the first token, less the time that the server itself took."""
    began_s = time.perf_counter()
    client, reply = kept or connect(port), b""
    client.sendall(REQUEST)
    while b"data:" not in reply:
        reply += client.recv(4096)
    waited_s = time.perf_counter() - began_s

    if not kept:
        client.close()
    assert server.stdout and reply.endswith(b"0\r\n\r\n")
    read_s, first_s, *_ = map(float, server.stdout.readline().split())
    return 1e6 * (waited_s - (first_s - read_s))


def row(connection: str, direct_us: list[float], relayed_us: list[float]) -> Row:
    added_us = statistics.median(relayed_us) - statistics.median(direct_us)
    return Row(
        f"The network's part of TTFT through a relay, on a {connection} connection",
        spread(relayed_us, "us"),
        f"no relay, {spread(direct_us, 'us')}",
        f"{digits(added_us)} us more",
        verdict("200 us", added_us < 200),
    )


def relay() -> Iterator[Row]:
    program, source = SCRATCH / "stream-server", BUILD.parent / "bench/stream_server.c"
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-o", program, source, "-lm"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        relay_port = probe.getsockname()[1]

    with running(program, stdout=PIPE) as server:
        assert server.stdout
        ports = int(server.stdout.readline()), relay_port
        watch = "--url", f"http://127.0.0.1:{ports[0]}", "--relay", relay_port
        with running(INFERMETER, "watch", "-q", "-o", SCRATCH / "relay", *watch):
            arms = [partial(wait_us, server, port, connect_when_open(port)) for port in ports]
            arms += [partial(wait_us, server, port, None) for port in ports]
            times_us = in_turns(ROUNDS, arms)

    yield row("kept", *times_us[:2])
    yield row("new", *times_us[2:])
