"""Tokens and states, from each kind of server."""

import subprocess

import pytest
from fakes.counting import Counting
from pytest import approx
from support.board import rapl
from support.program import PYTHON, infermeter, wait_until
from support.watches import Watch


@pytest.fixture(autouse=True)
def package(board):
    board.add(rapl("intel-rapl:0", "package-0"))


def await_questions(server, count):
    asked = len(server.asked)
    wait_until(lambda: len(server.asked) >= asked + count)


@pytest.mark.parametrize("owner", ["llamacpp", "vllm", "sglang"])
def test_only_tokens_made_while_watching_count_through_an_outage_and_a_restart(board, owner):
    with Counting(owner) as server:
        if owner != "sglang":  # which lists no counter before its first request
            server.serve(5000)
        with Watch(board, "--url", server.url) as watch:
            server.serve(100)
            watch.await_tokens(100)

            server.is_down = True
            server.serve(20)
            wait_until(lambda: watch["unloaded_ms"])
            server.is_down = False
            watch.await_tokens(120)

            server.model = "next"
            server.restart()
            server.serve(3)

    assert watch.summary["watch"]["models"][1:] == ["next"]
    assert (watch.total["tokens"], watch.total["prompt_tokens"]) == (123, 30)
    assert not watch.total["may_lack_tokens"]
    assert watch.total["j_per_token"] == approx(watch.total["energy_j"] / 123)
    assert "/health" not in server.asked  # SGLang answers it with a generation


def test_without_metrics_the_slots_give_a_lower_bound(board):
    with Counting("llamacpp", has_metrics=False) as server:
        server.serve(5000)
        with Watch(board, "--url", server.url) as watch:
            server.serve(40)
            watch.await_tokens(40)
            server.serve(40)

    assert (watch.total["tokens"], watch.total["prompt_tokens"]) == (80, None)
    assert watch.total["may_lack_tokens"]
    assert "≥80" in watch.said and "--metrics" in watch.said


def test_a_sleeping_model_is_not_woken_and_its_first_request_counts(board):
    with Counting("llamacpp") as server:
        server.serve(5000)
        server.is_sleeping = True
        with Watch(board, "--url", server.url) as watch:
            await_questions(server, 5)
            assert not {"/metrics", "/slots"} & set(server.asked) and watch["unloaded_ms"]
            server.serve(7)
            watch.await_tokens(7)
            with server.lock:  # asleep for the last look, unless it has just said otherwise
                server.is_sleeping = None if server.asked[-1] == "/props" else True

    assert watch.total["tokens"] == 7 and server.wakings == 0


def test_ollama_gets_energy_and_its_models_but_no_tokens(board):
    with Counting("ollama") as server:
        server.model = None
        with Watch(board, "--url", server.url) as watch:
            wait_until(lambda: watch["unloaded_ms"])
            server.model = "qwen3:8b"
            wait_until(lambda: watch["idle_ms"])

    assert watch.summary["watch"]["models"] == ["qwen3:8b"]
    assert watch.total["tokens"] is None and watch.total["j_per_token"] is None
    assert watch.total["energy_j"] > 0 and "--relay" in watch.said


def test_a_process_is_busy_while_it_uses_the_cpu_and_unloaded_once_it_has_ended(board):
    script = "input()\nwhile True: pass"
    with subprocess.Popen([PYTHON, "-S", "-c", script], stdin=subprocess.PIPE) as engine:
        try:
            with Watch(board, "--pid", engine.pid, "-i", "300ms") as watch:
                wait_until(lambda: watch["idle_ms"])
                busy_ms = watch["busy_ms"]
                engine.stdin.write(b"\n")
                engine.stdin.flush()
                wait_until(lambda: watch["busy_ms"] > busy_ms and watch["memory_bytes"] > 1e6)
                engine.kill()
                engine.wait()
                wait_until(lambda: watch["unloaded_ms"])
        finally:
            engine.kill()

    parts = [watch.total[f"{state}_j"] for state in ("busy", "idle", "unloaded")]
    assert all(parts) and sum(parts) <= watch.total["energy_j"] + 1e-9


def test_a_key_is_asked_for_sent_and_never_stored(board):
    with Counting("vllm") as server:
        server.key = "sk-0123456789abcdefghij"
        words = "watch", "--url", server.url, "--sysroot", board.root, "-o", board.home / "no"
        refusal = infermeter(*words, code=1, env={**board.env, "OPENAI_API_KEY": ""}).stderr
        with Watch(board, "--url", server.url, env={"OPENAI_API_KEY": server.key}) as watch:
            server.serve(9)

    assert "OPENAI_API_KEY" in refusal and watch.total["tokens"] == 9
    assert not any(server.key in file.read_text() for file in watch.folder.iterdir())
    assert "secret" not in (watch.folder / "report.html").read_text()
