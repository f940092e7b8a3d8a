"""`watch --relay`: the bytes that pass, and the counts that are taken from them."""

import concurrent.futures
import contextlib
import gzip
import itertools
import queue
import random
import socket
import struct
import threading

import pytest
from fakes.ollama import Ollama
from fakes.server import DONE, Server, event
from support.program import MIB, infermeter, wait_until
from support.watching import ask, chat, connect, held_port, receive_all, watching

pytestmark = pytest.mark.threaded
CHAT = b"POST /api/chat HTTP/1.1\r\nhOsT:  odd \r\nContent-Length: 2\r\n\r\n{}"
STREAM = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
# The watch's own questions to the server start otherwise.
TEST_REQUESTS = b"POST /api/chat", b"GET /test", b"\0"


def receive(connection, count):
    data = bytearray()
    while len(data) < count and (more := connection.recv(count - len(data))):
        data += more
    return data


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


class Wire:
    """A server that leaves each connection to the test."""

    def __init__(self):
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.url = f"http://localhost:{self.listener.getsockname()[1]}"
        self.accepted = queue.Queue()
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while connection := self.listener.accept()[0]:
                threading.Thread(target=self.sort, args=[connection], daemon=True).start()

    def sort(self, connection):
        connection.settimeout(30)
        with contextlib.suppress(OSError):
            if connection.recv(64, socket.MSG_PEEK).startswith(TEST_REQUESTS):
                return self.accepted.put(connection)
        connection.close()

    @contextlib.contextmanager
    def after(self, request):
        """Gives the client's and the server's ends, once the request has arrived unchanged."""
        with connect(self.watch.relay_port) as client:
            client.sendall(request)
            with self.accepted.get(timeout=30) as server:
                assert receive(server, len(request)) == request
                yield client, server


@pytest.fixture(scope="module")
def wire(tmp_path_factory):
    wire = Wire()
    with wire.listener, watching(tmp_path_factory.mktemp("wire") / "w", wire.url) as wire.watch:
        yield wire


def passes(sender, receiver, data):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(sender.sendall, data)
        return receive(receiver, len(data)) == data


def test_replies_that_cannot_be_read_pass_whole_on_one_connection(wire):
    packed = gzip.compress(b'{"done": true, "eval_count": 5}')
    huge = b'{"message": {"content": "%s"}, "done": true, "eval_count": 5}' % (b"a" * 2 * MIB)
    replies = [
        b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s"
        % (len(packed), packed),
        STREAM + b"%x;odd=1\r\n%s\r\n0\r\nTrailer: kept\r\n\r\n" % (len(huge), huge),
        random.Random(1).randbytes(MIB),
    ]
    counted, unread, failed = wire.watch.outcomes()
    with wire.after(CHAT) as (client, server):
        for reply in replies:
            assert passes(server, client, reply) and passes(client, server, CHAT)

    wait_until(lambda: wire.watch.outcomes() == [counted, unread + 3, failed])
    assert wire.watch.metrics().get("output_tokens_total", 0) == 0


def test_an_upgraded_connection_carries_anything_both_ways(wire):
    upgrade = b"Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
    with wire.after(b"GET /test HTTP/1.1\r\n" + upgrade) as (client, server):
        assert passes(server, client, b"HTTP/1.1 101 Switching Protocols\r\n" + upgrade)
        for seed in range(4):
            data = random.Random(seed).randbytes(40**seed)
            assert passes(client, server, data) and passes(server, client, data)


@pytest.mark.parametrize("first", [0, 1], ids=["client", "server"])
def test_one_side_may_end_while_the_other_goes_on(wire, first):
    with wire.after(b"\0") as ends:
        ends[first].shutdown(socket.SHUT_WR)
        assert ends[1 - first].recv(1) == b""
        assert passes(ends[1 - first], ends[first], bytes(MIB))
        ends[1 - first].close()
        assert ends[first].recv(1) == b""


@pytest.mark.parametrize("first", [0, 1], ids=["client", "server"])
def test_a_broken_connection_does_not_look_like_a_finished_one(wire, first):
    with wire.after(b"\0") as ends:
        reset(ends[first])
        with pytest.raises(ConnectionResetError):
            ends[1 - first].recv(1)


def test_a_slow_reader_holds_its_own_server_back_and_no_other(wire):
    block, sent = random.Random(2).randbytes(MIB), bytearray()
    with wire.after(b"\0") as (client, server):
        server.settimeout(0.3)
        with pytest.raises(TimeoutError):
            while len(sent) < 200 * MIB:
                sent += block[: server.send(block)]

        with wire.after(b"\0") as (other_client, other_server):
            assert passes(other_server, other_client, b"not held")
        server.close()
        assert receive_all(client) == sent


def test_counts_are_the_replies_own_and_no_text_is_kept(home):
    with Server().start() as server:
        ollama = Ollama(server)
        ollama.messages = [{"content": "SECRET-ANSWER"}] * 3
        with watching(home / "w", server.url) as watch:
            with concurrent.futures.ThreadPoolExecutor(8) as pool:
                asked = pool.map(lambda i: chat(watch, "SECRET-PROMPT two", i % 2 == 0), range(16))
                assert [status for status, _ in asked] == [200] * 16

            messages = {"messages": [{"content": "SECRET-PROMPT"}]}
            ask(watch.relay_port, "/v1/chat/completions", messages, Authorization="SECRET-KEY")
            ask(watch.relay_port, "/api/generate", {"keep_alive": 0})
            ask(watch.relay_port, "/api/ps")
            server.script = lambda _: (404, {"error": "SECRET-ERROR"})
            ask(watch.relay_port, "/v1/chat/completions", messages)

            metrics = watch.wait_for("output_tokens_total", 16 * 3 + 2)
            assert metrics["prompt_tokens_total"] == 16 * 2 + 9
            assert metrics["relay_first_token_seconds_count"] == 8 + 1
            wait_until(lambda: watch.outcomes() == [18, 0, 1])
            assert "at least" not in ask(watch.port, "/")[1]

            server.script = lambda _: [event({"content": "SECRET-ANSWER"}, "stop"), DONE]
            ask(watch.relay_port, "/v1/chat/completions", messages)
            wait_until(lambda: "at least" in ask(watch.port, "/")[1])
            assert watch.metrics()["uncounted_seconds_total"] > metrics["uncounted_seconds_total"]
            shown = ask(watch.port, "/")[1] + ask(watch.port, "/metrics")[1]
        server.shutdown()

    assert watch.total["tokens"] == 16 * 3 + 2
    kept = b"".join(path.read_bytes() for path in watch.folder.rglob("*") if path.is_file())
    assert b"SECRET" not in kept and "SECRET" not in shown


def test_models_that_run_elsewhere_are_neither_tokens_nor_work(home):
    far = "big:cloud", "big:120B-Cloud", "copy", "COPY:latest"
    near = "m", "m-cloud", "copy:small"
    tags = [{"name": "Copy:latest", "remote_host": "https://far.example"}, {"name": "m:latest"}]
    with Server().start() as server:
        Ollama(server)
        server.pages["/api/tags"] = lambda: {"models": tags}
        with watching(home / "w", server.url) as watch:

            def ask_each(models):
                messages = [{"content": "long " * 20000}, {"content": "", "model": "other:cloud"}]
                for model, path in itertools.product(models, ["/api/chat", "/v1/chat/completions"]):
                    body = {"messages": messages, "stream": False, "options": {}, "model": model}
                    assert ask(watch.relay_port, path, body)[0] == 200

            ask_each(far)
            metrics = watch.wait_for(
                "watched_seconds_total", watch.metrics()["watched_seconds_total"] + 0.1
            )
            assert metrics["output_tokens_total"] == 0 and watch.outcomes() == [0, 0, 0]
            assert metrics['state_seconds_total{state="busy"}'] == 0
            ask_each(near)
        server.shutdown()

    assert watch.total["tokens"] == 4 * len(near) and not watch.total["may_lack_tokens"]


def test_a_server_that_is_away_is_reached_when_it_is_back(home, port):
    with watching(home / "w", f"http://127.0.0.1:{port}") as watch:
        with pytest.raises(ConnectionError):
            chat(watch)
        with Server(port).start() as server:
            Ollama(server)
            assert chat(watch)[0] == 200
            server.shutdown()
        wait_until(lambda: watch.outcomes() == [1, 0, 0])


def test_idle_connections_make_way_but_a_request_in_progress_does_not(wire):
    with wire.after(CHAT) as (client, server), contextlib.ExitStack() as idle:
        for _ in range(400):
            idle.enter_context(connect(wire.watch.relay_port))
        with wire.after(b"\0"):
            assert passes(server, client, STREAM)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--url https://127.0.0.1:{server} --relay {port}", "only a server with an http://"),
        ("--url localhost:{server} --relay {server}", "the server's own address"),
        ("--relay {port}", "--relay needs --url"),
        ("--url localhost:{server} --relay 70000", "give a port"),
        ("--url localhost:{server} --listen localhost", "give a port"),
        ("--url localhost:{server} --relay {port} --listen {port}", "address already in use"),
    ],
)
def test_an_address_that_cannot_work_is_refused(home, port, options, words):
    with held_port() as server:
        options = options.format(server=server, port=port).split()
        done = infermeter("watch", "-o", home / "w", "--sysroot", home, *options, code=None)
    assert done.returncode != 0 and words in done.stderr and not (home / "w").exists()
