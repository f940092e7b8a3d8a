"""`watch --listen`: what it serves, to whom, and what it withstands."""

import concurrent.futures
import contextlib
import pathlib
import re
import select
import shlex
import shutil
import socket
import subprocess
import time

import pytest
from fakes.ollama import Ollama
from fakes.server import Server
from pytest import approx
from support.board import Board
from support.program import INFERMETER, TESTS, infermeter
from support.watching import LAPTOP, ask, chat, connect, receive_all, watching

pytestmark = pytest.mark.threaded
MODELS = "/home/alice/secret-project/tuned.gguf", "/srv/secret/tuned.gguf", "m:latest", '<b>"\n'
UNIT = TESTS.parent / "packaging/infermeter-watch.service"


@pytest.fixture(scope="module")
def watch(tmp_path_factory):
    if not pathlib.Path("/proc/net/tcp").exists():
        pytest.skip("the simulated machine needs Linux")
    board = Board(tmp_path_factory.mktemp("secret-home")).add(LAPTOP)
    with Server().start() as server:
        Ollama(server)
        server.pages["/api/ps"] = lambda: {"models": [{"name": name} for name in MODELS]}
        options = "--price", 0.3, "--label", "owner=secret"
        with watching(board.home / "w", server.url, *options, board=board) as watch:
            watch.wait_for('model_loaded{model="m:latest"}', 1)
            chat(watch)
            watch.wait_for("output_tokens_total", 2)
            yield watch
        server.shutdown()


def status_of(watch, request):
    with connect(watch.port) as client:
        with contextlib.suppress(ConnectionError):
            client.sendall(request)
        return int(client.recv(12)[9:])


def test_metrics_are_the_boards(watch):
    metrics = watch.wait_for("watched_seconds_total", 1)
    joules = metrics["energy_joules_total"]
    metered_s = metrics["watched_seconds_total"] - metrics["unmetered_seconds_total"]
    assert joules == approx(10 * metered_s, rel=0.2)
    assert metrics["energy_cost_total"] == approx(0.3 * joules / 3.6e6)
    assert sum(v for name, v in metrics.items() if "state_energy" in name) == approx(
        joules, abs=0.01
    )
    assert metrics["temperature_celsius"] == 61 and metrics['clock_hertz{device="cpu"}'] == 2.4e9
    assert 'clock_hertz{device="gpu"}' not in metrics


def test_the_manual_lists_every_metric(watch):
    manual = (TESTS.parent / "docs/reference/relay-and-metrics.md").read_text()
    names = re.findall(r"# TYPE infermeter_(\w+)", ask(watch.port, "/metrics")[1])
    assert len(names) > 15 and [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("path", ["/", "/metrics?a=b"])
def test_nothing_private_is_shown(watch, path):
    status, text = ask(watch.port, path)
    assert status == 200 and text.count("tuned.gguf") == 1 and '<b>"' not in text
    assert not re.search("secret|alice", text)


def test_both_ports_are_on_loopback(watch):
    table = pathlib.Path("/proc/net/tcp").read_text() + pathlib.Path("/proc/net/tcp6").read_text()
    for port in watch.port, watch.relay_port:
        assert re.findall(rf"(\w+):{port:04X} \S+ 0A", table) == ["0100007F"]


def test_only_our_own_names_are_served(watch):
    own = "localhost", "LocalHost:8000", "127.0.0.1:1", "[::1]:1"
    foreign = "evil.example", "localhost.evil.example", "127.0.0.1.evil.example", "192.0.2.1", ""
    for path in "/", "/metrics":
        assert {ask(watch.port, path, Host=host)[0] for host in own} == {200}
        assert {ask(watch.port, path, Host=host)[0] for host in foreign} == {403}

    assert status_of(watch, b"GET / HTTP/1.0\r\n\r\n") == 403
    assert status_of(watch, b"GET / HTTP/1.1\r\nHost: local\r\nHost: host\r\n\r\n") == 403


def test_prometheus_may_know_an_open_listener_by_any_name(home, port):
    with watching(home / "w", f"127.0.0.1:{port}", host="0.0.0.0:") as watch:
        assert ask(watch.port, "/metrics", Host="gpu1.example:9450")[0] == 200
        assert ask(watch.port, "/", Host="gpu1.example:9450")[0] == 403
        assert ask(watch.port, "/", Host="192.0.2.1:9450")[0] == 200
        assert ask(watch.port, "/", Host=socket.gethostname())[0] == 200


def test_what_cannot_be_measured_has_no_metric(home, port):
    with watching(home / "w", f"127.0.0.1:{port}") as watch:
        metrics = watch.wait_for("watched_seconds_total", 0.1)
        page = ask(watch.port, "/")[1]
    assert not [name for name in metrics if re.search("joules|watts|celsius|cost", name)]
    assert metrics["unmetered_seconds_total"] == metrics["watched_seconds_total"]
    assert metrics["uncounted_seconds_total"] <= metrics["watched_seconds_total"]
    assert "not measured" in page and not re.search(r"\bnan\b", page)


def test_it_only_reads(watch):
    assert {ask(watch.port, "/", method=method)[0] for method in ("POST", "PUT", "DELETE")} == {405}
    assert {ask(watch.port, path)[0] for path in ("/run.json", "/../w/run.json")} == {404}
    with connect(watch.port) as client:
        client.sendall(b"HEAD / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert re.fullmatch(rb"HTTP/1.1 200 OK\r\n(.+\r\n)+\r\n", receive_all(client))


def test_huge_and_broken_requests_are_refused(watch):
    head = b" HTTP/1.1\r\nHost: localhost\r\n"
    assert status_of(watch, b"GET /" + b"a" * 10**7 + head) == 431
    assert status_of(watch, b"GET /" + head + b"A: b\r\n" * 10**6) == 431
    assert status_of(watch, b"POST /" + head + b"Content-Length: 99999999999\r\n\r\n") == 405
    assert status_of(watch, b"\x16\x03\x01 hello") == 400


def test_slow_and_many_clients_keep_no_one_out(watch):
    watched_s = watch.metrics()["watched_seconds_total"]
    with contextlib.ExitStack() as slow:
        clients = [slow.enter_context(connect(watch.port)) for _ in range(100)]
        for client in clients:
            client.sendall(b"GET / HTTP/1.1\r\nHo")

        with concurrent.futures.ThreadPoolExecutor(16) as pool:
            assert set(pool.map(lambda _: ask(watch.port, "/")[0], range(100))) == {200}
        assert clients[0].recv(1) == b""
        assert watch.metrics()["watched_seconds_total"] > watched_s


@pytest.mark.slow
def test_a_request_that_trickles_in_is_cut_off_after_ten_seconds(watch):
    started = time.monotonic()
    with connect(watch.port) as client, contextlib.suppress(ConnectionError):
        client.sendall(b"GET /")
        while not select.select([client], [], [], 0.3)[0]:
            assert time.monotonic() - started < 40
            client.sendall(b"a")
        assert client.recv(1) == b""
    assert time.monotonic() - started >= 10


def test_the_units_command_runs(home, port):
    unit = UNIT.read_text()
    command = re.search(r"(?m)^ExecStart=infermeter (.*)", unit)[1]
    options = re.search(r'WATCH_OPTIONS=(.*)"', unit)[1]
    command = command.replace("${STATE_DIRECTORY}", str(home)).replace("$WATCH_OPTIONS", options)
    with Server().start() as server:
        command = command.replace("11434", str(server.server_port)).replace("9450", str(port))
        infermeter(*shlex.split(command), "--sysroot", home, "--duration", "100ms")
        server.shutdown()
    assert "DynamicUser=yes" in unit and (home / "watch/run.json").exists()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_unit(home):
    unit = home / UNIT.name
    unit.write_text(UNIT.read_text().replace("ExecStart=infermeter", f"ExecStart={INFERMETER}"))
    command = ["systemd-analyze", "verify", "--man=no", unit]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and UNIT.name not in done.stderr
