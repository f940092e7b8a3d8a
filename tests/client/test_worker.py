"""The soak's loop, and workers that behave and misbehave."""

import json
import os
import signal
import subprocess

import pytest
from pytest import approx
from support.board import hwmon, rapl
from support.program import BUILD, argv, events, infermeter, report, run_json, wait_until, words
from support.soaks import worker, write_set

TEXTS = [f"open {number}" for number in range(6)]
ORDER = [5, 2, 4, 1, 0, 3]  # of six prompts under seed 0, on every system and in every release


def soak_of(board, rows, *args, **options):
    return board.soak("--data", write_set(board.home / "set.jsonl", rows), *args, **options)


def asked(folder):
    prompts = events(folder, "prompt")
    return [(r["pass"], prompts[r["prompt"]]["text"]) for r in events(folder, "request")]


def test_one_seeded_order_serves_the_warm_up_and_every_pass(board):
    soak = soak_of(board, TEXTS, "--warmup", 2, "--requests", 14, *worker())["soak"]
    order = [f"open {number}" for number in ORDER]
    passes = [order[:2], order, order, order[:2]]
    assert asked(board.out) == [(n, text) for n, texts in enumerate(passes) for text in texts]
    assert (soak["requests"], soak["output_tokens"], soak["accuracy"]["set"]["n"]) == (14, 70, 6)
    assert [p["complete"] for p in soak["passes"]] == [True, True, False]
    soak_of(board, TEXTS, "--seed", 1, *worker())
    other = [text for _, text in asked(board.out)]
    assert other != order and sorted(other) == TEXTS


def test_it_lasts_for_the_duration_and_one_pass(board):
    rows = ["sleep 0.05"] * 4
    assert soak_of(board, rows, "--duration", "1ms", *worker())["soak"]["requests"] == 4
    summary = soak_of(board, rows, "--duration", "1500ms", "--window", "1s", *worker())
    last = events(board.out, "request")[-2:]
    assert summary["soak"]["duration_s"] >= 1.5
    assert last[0]["t_ns"] / 1e9 - summary["soak"]["start_s"] < 1.5
    assert "[infermeter] pass " in board.done.stderr and "tokens/s" in board.done.stderr


def test_phases_energy_and_heat(board):
    board.add(rapl("intel-rapl:0", "package-0"), hwmon(0, "cpu_thermal", temp1_input=48000))
    summary = soak_of(board, ["sleep 0.1"] * 5, "--idle", "200ms", "--warmup", 1, *worker())
    soak = summary["soak"]
    assert summary.names[:3] == ["load", "warmup", "requests"] and not summary["warnings"]
    assert soak["j_per_request"] == approx(10 / soak["requests_per_s"], rel=0.05)
    assert soak["j_per_token"] == approx(soak["j_per_request"] / 5)
    assert (soak["idle_temperature_c"], soak["peak_temperature_c"]) == (48, 48)
    assert soak["info"] == {"model": "echo", "params": 7} and soak["ttft_ms"]["p50"] is None
    assert summary["total"]["peak_rss_anon_bytes"] > 0


@pytest.mark.parametrize("requests", [5, 6])
def test_accuracy_over_part_of_the_prompts_says_so(board, requests):
    soak_of(board, TEXTS, "--requests", requests, *worker())
    assert ("only the prompts that were asked" in board.done.stderr) == (requests == 5)


def test_built_in_prompts_are_not_scored(board):
    soak = board.soak(*worker())["soak"]
    assert (soak["requests"], soak["accuracy"], soak["accuracy_all"]) == (8, {}, None)


def test_without_a_ready_line_the_first_answer_ends_the_load_and_is_not_timed(board):
    summary = soak_of(board, ["sleep 0.01"], "--requests", 2, *worker("silent"))
    second = events(board.out, "request")[1]
    assert summary.subjects("inferred") == ["load"]
    assert summary["soak"]["latency_ms"]["mean"] == approx(
        (second["t_ns"] - second["sent_ns"]) / 1e6
    )


@pytest.mark.parametrize(
    "text, reason, restarts",
    [
        ("crash", "ended by signal 9", 1),
        ("orphan", "exited with code 3", 1),
        ("hang", "no answer within 2.00 s", 1),
        ("raw garbage", "only other lines", 1),
        ('raw {"output": 42}', "not JSON with a text", 1),
        ('raw {"output": null}', "not JSON with a text", 1),
        ('raw {"output": "cut sho', "not JSON with a text", 1),
        ("raw {'output': 'a Python dict'}", "not JSON with a text", 1),
        ('raw {"error": "out of memory"}', "out of memory", 0),
        ('raw {"output": "", "error": {"message": "too long"}}', "too long", 0),
    ],
)
def test_a_fault_costs_one_request(board, text, reason, restarts):
    rows = [{"text": t, "target": t} for t in TEXTS]
    rows[ORDER[2]]["text"] = text
    summary = soak_of(board, rows, "--request-timeout", "2s", "--kill-after", "50ms", *worker())
    soak = summary["soak"]
    assert (soak["requests"], soak["failed"], soak["restarts"]) == (6, 1, restarts)
    assert soak["accuracy"]["set"]["exact"] == approx(500 / 6)
    assert reason in soak["failures"][0]["reason"] and reason in words(board.done.stderr)
    assert "failed_requests" in summary.codes
    timed = [
        (r["t_ns"] - r["sent_ns"]) / 1e6 for r in events(board.out, "request") if "output" in r
    ]
    assert soak["latency_ms"]["mean"] == approx(sum(timed) / 5)


def test_a_second_answer_is_never_taken_for_the_next_prompt(board):
    rows = list(TEXTS)
    rows[ORDER[0]] = "twice"
    soak = soak_of(board, rows, *worker())["soak"]
    assert [wrong["output"] for wrong in soak["wrong"]] == [None]
    assert "more answers than it had requests" in soak["failures"][0]["reason"]


@pytest.mark.parametrize("rest", ["sleep 0.2", "quick"])
def test_answers_that_may_belong_to_other_prompts_are_not_scored(board, rest):
    rows = [f"{rest}{'0' * number}" for number in range(6)]
    rows[ORDER[3]] = "early"
    summary = soak_of(board, rows, *worker())
    assert "out_of_step" in summary.codes
    assert (summary["soak"]["accuracy"], summary["soak"]["wrong"]) == ({}, [])


def test_an_error_at_the_end_of_stdin_is_no_answer_too_many(board):
    script = '"$@"; echo \'{"error": "end of file"}\''
    summary = soak_of(board, TEXTS, "--", "sh", "-c", script, "sh", *worker()[1:])
    assert summary["soak"]["accuracy"]["set"]["exact"] == 100


def test_chatter_is_logged_and_not_taken_for_an_answer(board):
    chatter = ["hello\n", '{"level": "info"}\n', "[1, 2]\n", "50%\r", '{"ready": true}\n']
    chatter += ['{"level": "warning", "error": "no cache"}\n']
    chatter += ['debug: {"output": "no"}\n', "\x1b[0m", "x" * 600_000 + "\n"]
    soak = soak_of(board, [f"before {line}" for line in chatter], *worker())["soak"]
    assert (soak["failed"], soak["accuracy"]["set"]["exact"]) == (0, 100)
    log = (board.out / "stdout.log").read_text()
    assert "loading weights...\n" in log and '{"level": "info"}\n' in log and not board.done.stdout


@pytest.mark.parametrize(
    "line, output",
    [
        ('{"output": "half \\ud83d"}', "half \ufffd"),
        ('{"output": "\\ud83d\\ude00 \\u0000"}', "\U0001f600 \ufffd"),
        ('{"output": "caf\xe9"}', "caf\ufffd"),
        ('{"output": "NaN", "score": NaN, "seed": 18446744073709551615}', "NaN"),
        ('{"tokens": -1, "error": null, "output": "fine"}\r', "fine"),
    ],
)
def test_odd_answers_are_answers(board, line, output):
    soak_of(board, [f"raw {line}"], *worker())
    (request,) = events(board.out, "request")
    assert request["output"] == output and "tokens" not in request


def test_any_text_reaches_the_worker_whole(board):
    rows = ['é "quoted"\n\t\\ 😀 \x1b[31m', "long " * 100_000]
    summary = soak_of(board, rows, "--env", "PYTHONIOENCODING=ascii", *worker())
    assert summary["soak"]["accuracy"]["set"]["exact"] == 100


def test_many_failures_in_a_row_end_it_with_a_readable_recording(board):
    summary = soak_of(board, ["crash"], "--duration", "1h", "--max-failures", 3, *worker(), code=1)
    assert "3 requests in a row failed, the last with: the worker was ended" in board.done.stderr
    assert (summary["soak"]["failed"], summary["soak"]["latency_ms"]["p50"]) == (3, None)
    assert "stopped" in summary.codes and summary["exit_code"] == 1
    assert "(exit code" not in words(board.done.stderr)


def test_a_worker_that_cannot_start_is_given_up(board):
    board.soak("--warmup", 20, "--", "sh", "-c", "echo no model >&2; exit 4", code=1)
    assert "two starts brought no answer: the worker exited with code 4" in board.done.stderr
    assert board.done.stderr.count("no model\n") == 2


def test_changed_answers_are_named(board):
    summary = soak_of(board, ["clock", "same"], "--requests", 4, *worker())
    (changed,) = summary["soak"]["changed"]
    assert (changed["text"], changed["later_pass"]) == ("clock", 2)
    assert "answers_changed" in summary.codes


@pytest.mark.parametrize("way", ["marks", "buffered"])
def test_a_workers_marks_name_the_phases(board, way):
    summary = soak_of(board, [way, "plain"], "--requests", 6, *worker())
    assert asked(board.out)[0] == (1, "plain")  # so that no mark races the ready line
    assert summary.phase("think")["tokens"] == 9 and "requests" not in summary.names


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_or_killed_soak_reports_and_leaves_no_worker(board, number):
    data = write_set(board.home / "set.jsonl", ["sleep 0.01"])
    script = f'echo $$ > {board.home}/pid; exec "$@"'
    arguments = board.arguments("--data", data, "--", "sh", "-c", script, "sh", *worker()[1:])
    with subprocess.Popen(argv("soak", *arguments[1:]), stderr=subprocess.DEVNULL) as soak:
        log = board.out / "events.jsonl"
        wait_until(lambda: log.exists() and '"pass":2' in log.read_text())
        soak.send_signal(number)
    summary = report(board.out)
    assert summary["soak"]["requests"] > 0 and summary["soak"]["failed"] == 0
    assert summary["complete"] == (number != signal.SIGKILL) and not summary["soak"]["complete"]
    assert soak.returncode == (1 if number == signal.SIGTERM else -number)
    wait_until(lambda: not os.path.exists(f"/proc/{int((board.home / 'pid').read_text())}/fd/0"))


def test_timeout_ends_the_whole_soak_and_drops_the_open_request(board):
    summary = soak_of(board, ["sleep 50"], "--timeout", "300ms", *worker(), code=1)
    assert summary["soak"]["requests"] == 0 and "--timeout" in summary["soak"]["stopped"]


def test_a_recording_cut_at_any_line_reports(board):
    soak_of(board, ["a", "crash", "b"], "--warmup", 1, *worker())
    lines = (board.out / "events.jsonl").read_text().splitlines(keepends=True)
    counts = set()
    for count in range(1, len(lines)):
        (board.out / "events.jsonl").write_text("".join(lines[:count]) + lines[count][:20])
        counts.add(report(board.out)["soak"]["requests"])
    assert counts == {0, 1, 2, 3}


def test_the_example_engine_is_a_worker(board, home):
    subprocess.run([BUILD / "standin-engine", "--create", home / "weights", "1"], check=True)
    summary = board.soak(
        "--requests", 16, "--", BUILD / "standin-engine", "--worker", home / "weights", 4
    )
    assert (summary["soak"]["output_tokens"], summary["soak"]["changed"]) == (64, [])


def test_the_options_that_were_given_are_recorded(board):
    soak_of(board, ["a"], "--seed", 7, *worker())
    given = f"--data {board.home}/set.jsonl --duration 0s --warmup 0 --seed 7"
    assert run_json(board.out)["soak"]["options"] == given.split()
    page = infermeter("report", board.out, "--format", "md").stdout
    assert "--duration 0 --warmup 0 --data .../set.jsonl --seed 7" in page


@pytest.mark.parametrize(
    "options, message",
    [
        ("", "needs a server or a worker"),
        ("--max-tokens 5 -- w", "--max-tokens needs --url"),
        ("--text-field q -- w", "--text-field needs --data"),
        ("--window 0 -- w", "at least 1ms"),
        ("--url ftp://127.0.0.1", "--url takes an address"),
        ("--url 127.0.0.1:1 --pid 1 -- s", "already running"),
        ("--url 127.0.0.1:1 --temperature 0,7", "takes a number"),
        ("--url 127.0.0.1:1 --body [1]", "takes a JSON object"),
        ("--url 127.0.0.1:1 --body " + json.dumps({"model": 1}).replace(" ", ""), "cannot set"),
    ],
)
def test_bad_usage(home, options, message):
    assert message in infermeter("soak", *options.split(), code=2, cwd=home).stderr
    assert not list(home.iterdir())
