"""Input past the limits of docs/reference/limits.md, under a cap on memory and CPU time."""

import json
import resource
import subprocess

import pytest
from fakes.server import Server, event
from support.program import IS_SANITIZED, MIB, PYTHON, events, infermeter, report, write_script
from support.synthetic import Recording, gauge

pytestmark = [
    pytest.mark.native,
    pytest.mark.slow,
    pytest.mark.skipif(IS_SANITIZED, reason="the sanitizers reserve more than the cap"),
]
NESTED = "[" * 100_000


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (512 * MIB, 512 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def recording_with(name, content):
    def make(home):
        folder = Recording(home / "r").table("t", [0], [(gauge("gpu0"), [1])]).write()
        (folder / name).write_text(content())
        return ["report", folder]

    return make


def log(content):
    def make(home):
        (home / "log").write_text(content())
        return ["import", home / "log", "-o", home / "r"]

    return make


def eval_set(name, content):
    def make(home):
        (home / name).write_text(content())
        return ["soak", "--sysroot", home, "-o", home / "r", "--data", home / name, "--", "cat"]

    return make


def many(count, key):
    return lambda: json.dumps({"format": 1, key: [{"name": "t", "source": "t"}] * count})


REFUSED = {
    "long event": (recording_with("events.jsonl", lambda: "x" * 17 * MIB), "line is over 16 MiB"),
    "long row": (recording_with("samples/t.csv", lambda: "1" * 17 * MIB), "line is over 16 MiB"),
    "nested event": (recording_with("events.jsonl", lambda: NESTED + "\n"), "depth"),
    "nested run": (recording_with("run.json", lambda: NESTED), "depth"),
    "large run": (recording_with("run.json", lambda: " " * 17 * MIB), "over 16 MiB"),
    "channels": (recording_with("run.json", many(10_001, "channels")), "over 10000 channels"),
    "sources": (recording_with("run.json", many(10_001, "sources")), "over 10000 channels"),
    "columns": (recording_with("samples/t.csv", lambda: "a," * MIB + "\n"), "over 10000 channels"),
    "long log line": (log(lambda: "x" * 17 * MIB), "line is over 16 MiB"),
    "wide log": (
        log(lambda: "time_s" + ",power_w" * MIB + "\n0" + ",1" * MIB + "\n"),
        "over 10000 columns",
    ),
    "wide nvidia-smi log": (
        log(lambda: "timestamp" + ", power.draw [W]" * 500_000 + "\n"),
        "over 10000 columns",
    ),
    "wide tegrastats log": (
        log(lambda: "RAM 1/2MB (lfb 1x4MB)" + "".join(f" V{i} 1mW/1mW" for i in range(300)) + "\n"),
        "over 255 sensors",
    ),
    "long prompt": (eval_set("s.jsonl", lambda: json.dumps({"text": "x" * 3 * MIB})), "over 2 MiB"),
    "nested set": (eval_set("s.json", lambda: NESTED), "depth"),
    "open quote": (eval_set("s.csv", lambda: 'text\n"' + "a\n" * 4 * MIB), "s.csv:2"),
    "wide set": (
        eval_set("s.csv", lambda: "text" + ",a" * MIB + "\n" + "," * MIB + "x"),
        "s.csv:2",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_file_past_a_limit_is_refused(home, case):
    make, said = REFUSED[case]
    done = infermeter(*make(home), code=None, preexec_fn=cap)
    assert done.returncode in (1, 2) and said in done.stderr and len(done.stderr) < 1000


def test_a_report_that_runs_out_of_memory_says_so(home):
    recording = Recording(home / "r", exit_s=1e5)
    for second in range(3, 30_000):
        recording.phase("decode", second, second + 0.5, 1)
    folder, outcomes = recording.write(), set()
    for limit_mib in range(4, 100, 4):

        def limit(size=limit_mib * MIB):
            resource.setrlimit(resource.RLIMIT_DATA, (size, size))

        done = infermeter("report", folder, "-f", "json", code=None, preexec_fn=limit)
        outcomes.add(done.stderr or len(json.loads(done.stdout)["phases"][0]["spans"]))
        if not done.stderr:
            break
    assert outcomes == {"infermeter: out of memory\n", 29_997}


def test_a_tenth_of_a_million_marks_take_a_tenth_of_the_cap(home):
    recording = Recording(home / "r", exit_s=1e5)
    recording.lines(*((n, f"@infermeter begin p{n % 2} tokens=1") for n in range(100_000)))

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (51 * MIB, 51 * MIB))

    folder = recording.write()
    for _ in "first", "with the summary already saved":
        done = infermeter("report", folder, "-f", "json", preexec_fn=limit)
        assert [len(phase["spans"]) for phase in json.loads(done.stdout)["phases"]] == [50_000] * 2


def test_phases_past_the_limit_count_as_other(board):
    marks = ["seq", "-f", "@infermeter begin p%.0f tokens=1", "10050"]
    summary = board.measure("-q", "--", *marks, preexec_fn=cap)
    assert summary.names[-2:] == ["p10000", "other"] and "p10001" in summary.message("over_limit")
    assert summary["total"]["tokens"] is None


def test_marks_past_the_limit_are_only_logged(board):
    script = (
        "print('@infermeter begin decode'); print('@infermeter end tokens=5')\n"
        "for _ in range(700): print('@infermeter begin flood note=' + 'x' * 200_000)\n"
        "import time; print('@infermeter begin late', flush=True); time.sleep(0.3); print('done')"
    )
    summary = board.measure("-q", "--", PYTHON, "-c", script, preexec_fn=cap)
    assert board.done.stdout == "done\n" and "128 MiB" in summary.message("over_limit")
    assert summary.names == ["decode", "flood", "other"] and summary["total"]["tokens"] is None
    assert summary.phase("other")["spans"][-1]["duration_s"] > 0.25


def test_an_endless_mark_passes_through(board):
    script = "printf '@infermeter begin '; head -c 50000000 /dev/zero | tr '\\0' x"
    board.run("-q", "--", "sh", "-c", script, preexec_fn=cap, stdout=subprocess.DEVNULL)
    assert (board.out / "stdout.log").stat().st_size > 50_000_000 and report(board.out)["complete"]


@pytest.mark.parametrize(
    "answer",
    ["""printf '{"output": "'; tr '\\0' x </dev/zero""", f"echo '{{\"output\": {NESTED}'"],
    ids=["endless", "nested"],
)
def test_a_workers_answer_past_a_limit_costs_that_request(board, home, answer):
    worker = write_script(home / "worker", f"echo '{{\"ready\": true}}'; read -r _; {answer}; cat")
    options = ["--requests", 1, "--request-timeout", "10s", "--", worker]
    board.soak(*options, preexec_fn=cap, code=None)
    (request,) = events(board.out, "request")
    assert "1 MiB" in request["error"] or "not JSON" in request["error"]
    assert request["t_ns"] - request["sent_ns"] < 10e9


@pytest.mark.parametrize(
    ("piece", "said"),
    [(event({"content": "x" * 9000}), "over 1 MiB"), (f"data: {NESTED}\n\n".encode(), "JSON")],
    ids=["endless", "nested"],
)
def test_a_servers_reply_past_a_limit_costs_that_request(board, piece, said):
    with Server().start() as server:
        server.script = lambda _: iter(lambda: piece, None)
        board.soak("--url", server.url, "--requests", 1, preexec_fn=cap, code=None)
        server.shutdown()
    assert said in events(board.out, "request")[0]["error"]
