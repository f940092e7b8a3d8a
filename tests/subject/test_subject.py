"""Whose memory and CPU time are measured: servers, proxies, clients and containers."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess

import pytest
from pytest import approx
from support.board import NOBODY, rapl
from support.program import (
    MIB,
    PYTHON,
    TESTS,
    alone,
    argv,
    events,
    infermeter,
    needs_root,
    report,
    run_json,
    wait_until,
    write_script,
)
from support.synthetic import Recording, times

HOLDER, RELAY = TESTS / "fakes/holder.py", TESTS / "fakes/relay.py"
FIGURES = ("peak_rss_bytes", "peak_rss_anon_bytes", "rss_high_water_bytes", "cpu_s", "read_bytes")


@pytest.fixture
def start():
    """Starts a program that prints a line when it is ready. All end with the test."""
    started = []

    def run(*command, **options):
        options |= {"stdout": subprocess.PIPE, "start_new_session": True}
        started.append(subprocess.Popen(list(map(str, command)), **options))
        assert started[-1].stdout.readline().startswith(b"ready")
        return started[-1]

    yield run
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.fixture
def other_port():
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def python_named(home, name):
    """The kernel names a process after the link that it was started by."""
    (home / name).symlink_to(os.path.realpath(PYTHON))
    return home / name


def soak(board, host, port, *more, **options):
    return board.soak("--url", f"http://{host}:{port}/v1", "--requests", 3, *more, **options)


def assert_is_the_holder(summary, processes=1):
    total = summary["total"]
    assert total["peak_rss_bytes"], summary["warnings"]
    assert 64 * MIB < total["peak_rss_anon_bytes"] < (64 + 10 * processes) * MIB
    assert total["peak_rss_bytes"] < (76 + 10 * processes) * MIB
    assert total["cpu_s"] is not None


def assert_is_unknown(summary, folder, reason):
    assert [summary["total"][figure] for figure in FIGURES] == [None] * len(FIGURES)
    channels = summary["total"]["channels"]
    assert not any(channels[name]["readings"] for name in channels if name.startswith("process."))
    assert reason in summary.message("no_process") and "Fix: " in summary.message("no_process")
    assert "rss" not in infermeter("report", folder, "--format", "openmetrics").stdout
    assert "process.rss" not in infermeter("report", folder, "--format", "perfetto").stdout


def has_ipv6():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True


@pytest.mark.parametrize(
    ("bound", "called"), [("127.0.0.1", "127.0.0.1"), ("::1", "localhost"), ("::1", "[::1]")]
)
def test_a_running_server_is_found_by_its_port(board, start, port, bound, called):
    if ":" in bound and not has_ipv6():
        pytest.skip("needs IPv6")
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": "2", "HF_TOKEN": "private"}
    start(PYTHON, "-S", HOLDER, bound, port, "spike", env=env)
    summary = soak(board, called, port)
    assert_is_the_holder(summary)
    assert summary["total"]["rss_high_water_bytes"] == approx(
        summary["total"]["peak_rss_bytes"], rel=0.02
    )
    assert summary["total"]["cpu_s"] < 0.05 and "no_process" not in summary.codes
    subject = run_json(board.out)["subject"]
    assert (subject["kind"], subject["found_by"]) == ("pid", "port")
    assert subject["environment"]["CUDA_VISIBLE_DEVICES"] == "2"
    assert "HF_TOKEN" not in subject["environment"]


@pytest.mark.parametrize(("way", "processes"), [("runner", 2), ("workers", 3)])
def test_its_children_are_measured_with_it(board, start, port, way, processes):
    start(PYTHON, "-S", HOLDER, "127.0.0.1", port, way)
    summary = soak(board, "127.0.0.1", port)
    assert_is_the_holder(summary, processes)
    assert summary["total"]["channels"]["process.count"]["max"] == processes


def test_what_it_does_in_the_baseline_is_its_own(board, start, port):
    start(PYTHON, "-S", HOLDER, "127.0.0.1", port, "spin")
    soak(board, "127.0.0.1", port, "--idle", "0.2s", "--requests", 1)
    assert 0.05 < run_json(board.out)["subject"]["idle_cpus"] < 1.2


@pytest.mark.parametrize("name", ["socat", "unheard-of"])
def test_a_proxy_is_followed_to_its_server(board, home, start, port, other_port, name):
    start(PYTHON, "-S", HOLDER, "127.0.0.1", other_port)
    start(python_named(home, name), "-S", RELAY, port, "127.0.0.1", other_port)
    summary = soak(board, "127.0.0.1", port)
    assert_is_the_holder(summary)
    assert summary["total"]["channels"]["process.rss_bytes"]["min"] > 64 * MIB

    # As if the recorder had been killed.
    shutil.copy(board.out / "raw/run-at-start.json", board.out / "run.json")
    assert report(board.out)["total"]["channels"]["process.rss_bytes"]["min"] > 64 * MIB


def test_proxies_are_followed_through_a_unix_socket(board, home, start, port, other_port):
    start(PYTHON, "-S", HOLDER, "127.0.0.1", other_port)
    start(PYTHON, "-S", RELAY, home / "socket", "127.0.0.1", other_port)
    start(PYTHON, "-S", RELAY, port, "-", home / "socket")
    assert_is_the_holder(soak(board, "127.0.0.1", port))


def test_a_server_that_reports_to_another_program_is_still_the_server(board, start, port):
    with socket.create_server(("127.0.0.1", 0)) as collector:
        collect = "import time; print('ready', flush=True); time.sleep(60)"
        start(PYTHON, "-Sc", collect, pass_fds=[collector.fileno()])
        with socket.create_connection(collector.getsockname()) as metrics:
            start(PYTHON, "-S", HOLDER, "127.0.0.1", port, pass_fds=[metrics.fileno()])
    assert_is_the_holder(soak(board, "127.0.0.1", port))


def test_a_tunnel_gives_no_memory_and_no_joules_per_token(board, home, start, port, other_port):
    start(PYTHON, "-S", HOLDER, "127.0.0.1", other_port)
    start(python_named(home, "ssh"), "-S", RELAY, port, "127.0.0.1", other_port)
    summary = soak(board.add(rapl("intel-rapl:0", "package-0")), "127.0.0.1", port)
    assert_is_unknown(summary, board.out, "another machine")
    assert summary["total"]["energy_j"] > 0 and summary["soak"]["j_per_token"] is None
    assert "through ssh" in summary.message("partial_scope")


def test_a_command_that_leaves_the_work_to_a_service(board, home, start, port):
    os.mkfifo(home / "go")
    start("sh", "-c", f"echo ready; cat {home}/go; {PYTHON} -S {HOLDER} 127.0.0.1 {port}; :")
    summary = soak(board, "127.0.0.1", port, "--", "sh", "-c", f": > {home}/go; exec sleep 30")
    assert_is_the_holder(summary)


def test_an_ollama_that_the_soak_starts_is_its_own_subject(board, home, port):
    serve = f"exec {PYTHON} -S {HOLDER} 127.0.0.1 {port} runner"
    ollama = write_script(home / "ollama", f'[ "$1" != serve ] || {serve}')
    summary = soak(board, "127.0.0.1", port, "--", ollama, "serve")
    assert_is_the_holder(summary, 2)
    assert "no_process" not in summary.codes and "client" not in board.done.stderr


def client(home, name, then="time.sleep(0.4)"):
    """It holds more than the server, so that it cannot pass unnoticed."""
    code = f"#!{PYTHON} -S\nimport time\ntime.sleep(0.15)\nheld = b'x' * (40 << 20)\n{then}\n"
    return write_script(home / name, code)


@pytest.mark.parametrize("is_in_script", [False, True], ids=["command", "script"])
def test_ollama_run_stands_for_its_server(board, home, start, port, is_in_script):
    start(PYTHON, "-S", HOLDER, "127.0.0.1", port)
    command = ["env", f"OLLAMA_HOST=localhost:{port}", client(home, "ollama"), "run", "m"]
    if is_in_script:
        command = [write_script(home / "job", " ".join(map(str, command)) + "; true")]
    assert_is_the_holder(board.measure("--", *command))
    assert "(the server's)" in " ".join(board.done.stderr.split())


def test_a_client_without_a_server_has_no_figures(board, home, port):
    ollama = client(home, "ollama", "")
    summary = board.measure("--env", f"OLLAMA_HOST=:{port}", "--", ollama, "run", "m")
    assert_is_unknown(summary, board.out, f"listen on port {port}")
    summary = board.measure("--", client(home, "docker", ""), "run", "image")
    assert_is_unknown(summary, board.out, "container")


def test_a_script_that_asks_for_tokens_or_works_remotely(board, home, start, port):
    start(PYTHON, "-S", HOLDER, "127.0.0.1", port)
    script = f"{client(home, 'curl')} http://127.0.0.1:{port}/v1/chat/completions; true"
    assert_is_the_holder(board.measure("--", "sh", "-c", script))
    summary = board.measure("--", "sh", "-c", f"{client(home, 'ssh')} pi './llama-bench -n 8'; :")
    assert_is_unknown(summary, board.out, "another machine")


def test_an_errand_in_a_script_changes_nothing(board, home):
    script = f"{client(home, 'docker', 'time.sleep(0.2)')} ps; true"
    summary = board.measure("--", "sh", "-c", script)
    assert summary["total"]["peak_rss_bytes"] > 40 * MIB and not summary.codes & {"no_process"}


def in_container(board, number):
    """The words that start a command in a simulated cgroup, as a container's daemon would."""
    folder, cgroup = f"{board.root}/proc/$$", f"0::/system.slice/docker-{number:064}.scope"
    return ["sh", "-c", f'mkdir -p {folder}; echo {cgroup} > {folder}/cgroup; exec "$@"', "-"]


def measure_docker(board, words, daemon):
    """Measures a stand-in for the client, and calls `daemon` once that has started."""
    wait = f"open('{board.home}/asked', 'w'); input()"
    run = board.start("--", client(board.home, "docker", wait), *words, stdin=subprocess.PIPE)
    wait_until((board.home / "asked").exists)
    daemon()
    wait_until(lambda: re.search("cgroup|Several", str(events(board.out, "subject"))))
    run.communicate(b"\n")
    return report(board.out)


def test_docker_run_stands_for_its_container(board, start, port):
    holder = [*in_container(board, 1), PYTHON, "-S", HOLDER, "127.0.0.1", port]
    summary = measure_docker(board, ["run", "--rm", "image"], lambda: start(*holder))
    assert_is_the_holder(summary)
    assert summary["total"]["cpu_s"] > 0.01  # from its start, and not from when it was found
    assert run_json(board.out)["subject"]["kind"] == "cgroup"


def test_docker_exec_stands_for_the_container_that_it_enters(board, start, port):
    start(*in_container(board, 1), PYTHON, "-S", HOLDER, "127.0.0.1", port)
    task = [*in_container(board, 1), "sh", "-c", "echo ready; exec sleep 77"]
    summary = measure_docker(board, ["exec", "box", "sleep", "77"], lambda: start(*task))
    assert_is_the_holder(summary)


def test_of_two_new_containers_neither_is_believed(board, start):
    def daemon():
        for number in (1, 2):
            start(*in_container(board, number), "sh", "-c", "echo ready; exec sleep 77")
        wait_until(lambda: "Several" in str(events(board.out, "subject")))

    assert_is_unknown(measure_docker(board, ["run", "image"], daemon), board.out, "Several")


@pytest.fixture
def network(start):
    """Starts a program in a network and pid namespace, whose loopback also has 192.0.2.7.

    Its tests run alone, since two such networks at once would have the same addresses.
    """
    if not shutil.which("ip") or subprocess.run(["unshare", "-np", "-f", "true"]).returncode:
        pytest.skip("needs ip, and the right to make namespaces")
    set_up = 'ip link set lo up && ip address add 192.0.2.7/32 dev lo && exec "$@"'
    return lambda *command: start("unshare", "-np", "-f", "sh", "-c", set_up, "-", *command)


@alone
@needs_root
@pytest.mark.parametrize("name", ["pasta", "unheard-of"])
def test_a_server_in_another_network(board, home, start, network, port, name):
    inner = network(PYTHON, "-S", HOLDER, "0.0.0.0", 80)
    start(python_named(home, name), "-S", RELAY, port, "127.0.0.1", 80, inner.pid)
    assert_is_the_holder(soak(board, "127.0.0.1", port))
    assert run_json(board.out)["subject"]["kind"] == "cgroup"


@alone
@needs_root
def test_dockers_proxy_is_followed_without_root(board, home, start, network, port):
    inner = network(PYTHON, "-S", HOLDER, "0.0.0.0", 80)
    where = f"-proto tcp -host-ip 127.0.0.1 -host-port {port} -container-ip 192.0.2.7"
    proxy = [python_named(home, "docker-proxy"), "-S", RELAY, port, "192.0.2.7", 80, inner.pid]
    start(*proxy, *where.split(), "-container-port", 80)
    summary = soak(board, "127.0.0.1", port, **board.as_user())
    assert_is_the_holder(summary)
    assert summary["total"]["read_bytes"] is None and "hidden" in summary.message("no_process")


def inside(process):
    return ["nsenter", f"--net=/proc/{process.pid}/ns/net"]


def soak_inside(board, process, url):
    words = board.arguments("--warmup", 0, "--requests", 4, "--url", url)[1:]
    subprocess.run([*inside(process), *argv("soak", *words)], check=True, capture_output=True)
    return report(board.out)


@alone
@needs_root
def test_a_wildcard_takes_this_machines_own_address(board, network):
    inner = network(PYTHON, "-S", HOLDER, "::" if has_ipv6() else "0.0.0.0", 80)
    assert_is_the_holder(soak_inside(board, inner, "192.0.2.7"))
    assert run_json(board.out)["soak"]["is_remote"] is False


@alone
@needs_root
@pytest.mark.parametrize("url", ["198.51.100.1", "127.0.0.1:81"], ids=["direct", "relayed"])
def test_a_server_on_another_machine(board, start, network, url):
    """A route to the loopback gives an address that answers, but is on no interface."""
    inner = network(PYTHON, "-S", HOLDER, "0.0.0.0", 80)
    subprocess.run([*inside(inner), *"ip route add local 198.51.100.0/24 dev lo".split()])
    start(*inside(inner), PYTHON, "-S", RELAY, 81, "198.51.100.1", 80)
    assert_is_unknown(soak_inside(board, inner, url), board.out, "another machine")
    assert run_json(board.out)["soak"]["is_remote"] is True


@needs_root
def test_another_users_server(board, home, start, port, other_port):
    start(PYTHON, "-S", HOLDER, "127.0.0.1", port)
    summary = soak(board, "127.0.0.1", port, **board.as_user())
    assert_is_unknown(summary, board.out, "another user")

    # A known engine that is all that its user runs, as Ollama's service is.
    (home / "ollama").symlink_to(os.path.realpath(shutil.which("python3", path=os.defpath)))
    command = [home / "ollama", "-S", shutil.copy(HOLDER, home), "127.0.0.1", other_port]
    start(*command, user=NOBODY - 1 - os.getpid() % 1000, cwd=home)
    assert_is_the_holder(soak(board, "127.0.0.1", other_port, **board.as_user()))


@needs_root
def test_a_server_that_is_found_late_and_hides_its_pages_has_neither_figure(
    board, home, start, port
):
    """It listens only when the client has run for a while, and its workers share their memory."""
    (home / "bin").mkdir()
    (home / "bin/ollama").symlink_to(os.path.realpath(shutil.which("python3", path=os.defpath)))
    os.mkfifo(home / "go")
    os.chmod(home / "go", 0o666)
    shutil.copy(HOLDER, home)
    late = "print('ready', flush=True); open('go').read(); exec(open('holder.py').read())"
    command = [home / "bin/ollama", "-Sc", late, "127.0.0.1", port, "workers"]
    start(*command, user=NOBODY - 1001 - os.getpid() % 1000, cwd=home)

    seen = f"grep -qs 'lacks_memory\": *true' {home}/*/events.jsonl"
    script = f"sleep 0.6; : >{home}/go; until {seen}; do sleep 0.05; done"
    ollama = write_script(home / "ollama", f'[ "$2" = m ] || exit 0\n{script}')
    options = ("--timeout", "20s", "--env", f"OLLAMA_HOST=127.0.0.1:{port}")
    total = board.measure(*options, "--", ollama, "run", "m", **board.as_user())["total"]
    assert (total["peak_rss_bytes"], total["cpu_s"]) == (None, None)


@pytest.mark.parametrize(
    ("command", "is_known"),
    [
        (["ollama", "run", "m"], False),
        (["sudo", "docker", "run", "image"], False),
        (["sh", "-c", "cd x && podman run image"], False),
        (["ssh", "pi", "llama-bench"], False),
        (["sshpass", "-p", "word", "ssh", "pi", "ollama", "run", "m"], False),
        (["timeout", "-s", "INT", "9", "curl", "http://localhost/"], False),
        (["ollama", "serve"], True),
        (["sudo", "-u", "ollama", "env", "OLLAMA_MODELS=/data/ollama", "ollama", "serve"], True),
        (["taskset", "3", "engine", "--name", "docker", "run"], True),
        (["sh", "-c", "ollama serve & ollama run m"], True),
        (["llama-cli", "-c", "512", "-p", "docker run"], True),
    ],
)
def test_an_old_recording_of_a_client(home, command, is_known):
    rss = {"name": "process.rss_bytes", "kind": "gauge"}
    recording = Recording(home / "r", 2, command=command)
    summary = recording.table("process", times(2), [(rss, lambda t: 35 * MIB)]).report()
    assert summary["total"]["peak_rss_bytes"] == (35 * MIB if is_known else None)
    assert ("no_process" in summary.codes) != is_known
