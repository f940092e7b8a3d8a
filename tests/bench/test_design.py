"""What a bench asks of a live server, and what it keeps when something goes wrong."""

import json
import re
import signal
import subprocess

import pytest
from fakes.batching import TEMPLATE_TOKENS, Batching
from fakes.ollama import Ollama
from fakes.server import DONE, event
from pytest import approx
from support.board import rapl
from support.program import PYTHON, TESTS, argv, events, infermeter, report, wait_until

pytestmark = pytest.mark.native


def options(home, url, *more):
    return ["bench", "--sysroot", home, "--idle", 0, "-o", home / "r", "--url", url, *more]


def bench(home, url, *more, seconds=1.2, code=0):
    done = infermeter(*options(home, url, "--duration", f"{seconds}s", *more), code=code)
    summary = report(home / "r")
    summary.stderr = done.stderr
    return summary


def dropped(summary):
    """The reasons by the ends of the tests' names, since a busy machine may shorten answers."""
    tests = summary["bench"]["dropped"]
    return {test["test"].lstrip("tg0123456789"): test["reason"] for test in tests}


def program(port, longest_words):
    server = ["--", PYTHON, "-B", TESTS / "fakes/batching.py", port, longest_words]
    return f"http://127.0.0.1:{port}/v1", server


def test_only_the_named_tests_run_and_they_keep_their_length(server, home):
    Batching(server)
    summary = bench(home, server.url, "--only", "pp1000,tg40", seconds=0.01)

    assert {"pp1000", "tg40"} == {p["name"] for p in summary["phases"] if p["name"][-1].isdigit()}
    assert summary["bench"]["dropped"] == []
    assert "--only takes" in infermeter("bench", "--only", "pp1", "m.gguf", code=2).stderr


def test_prompts_are_new_and_exact_and_users_are_timed_only_together(server, home):
    engine = Batching(server)
    curves = "--depth", "600,0,600", "--concurrency", "8,4,1"
    summary = bench(home, server.url, *curves, "--no-quality", seconds=7)
    results = summary["bench"]

    lengths = {len(words) + TEMPLATE_TOKENS for words in engine.prompts}
    assert {results["prefill"]["prompt_tokens"], 600} <= lengths
    assert results["prefill"]["phase"] == f"pp{results['prefill']['prompt_tokens']}"
    assert len({words[0] for words in engine.prompts}) > 0.9 * len(engine.prompts)

    assert [point["depth_tokens"] for point in results["depths"]] == [0, 600]
    assert [point["users"] for point in results["users"]] == [1, 4]
    assert results["users"][1]["tokens_per_s"] == approx(engine.tokens_per_s(4), rel=0.35)
    assert dropped(summary)["x8"] in ("slots", "time")
    assert f"[infermeter] {results['decode']['phase']}  0:0" in summary.stderr


def test_a_prompt_that_is_cut_in_silence_gives_no_figure(server, home):
    Batching(server, context=300, slots=1)
    summary = bench(home, server.url, seconds=6)

    assert summary["bench"]["prefill"]["prompt_tokens"] <= 256
    assert "pp512" not in summary.names
    assert "pp512" in summary.subjects("dropped_test")
    assert dropped(summary)["@d512"] == "context"
    assert dropped(summary)["x2"] == "slots"
    assert summary["bench"]["knee_users"] is None


def test_a_slow_machine_gets_shorter_tests_and_is_told_so(server, home):
    Batching(server, token_s=0.001, step_s=0.01)
    summary = bench(home, server.url, "--depth", "4096")

    assert summary["bench"]["prefill"]["prompt_tokens"] <= 256
    assert summary["bench"]["decode"]["answer_tokens"] <= 32
    assert {"pp512", "tg128"} <= set(summary.subjects("dropped_test"))
    assert dropped(summary)["@d4096"] == "time"
    assert "Give a longer --duration" in summary.message("dropped_test")


@pytest.mark.parametrize("step_s", [None, 0.028])
@pytest.mark.slow
def test_a_steady_test_is_held_only_as_long_as_the_sensor_needs(server, board, step_s):
    def answer(body):
        """All of it comes at once, so only the server's own times can be used."""
        length = len(re.findall(r"\w+|\S", body["messages"][0]["content"]))
        timings = {"prompt_n": length, "cache_n": 0, "prompt_ms": 20}
        timings |= {"predicted_n": body["max_tokens"], "predicted_ms": 20}
        return [0.021, event({"content": " word" * 128}, "length", timings=timings) + DONE]

    server.handlers["/v1/chat/completions"] = answer
    board.add(rapl("intel-rapl:0", "package-0", step_s=step_s) if step_s else {})
    words = board.arguments("-i", "5ms", "--url", server.url, "--depth", 0, "--concurrency", 1)
    infermeter("bench", *words[1:], env=board.env)
    results = report(board.out)["bench"]

    assert results["decode_tokens_per_s"] == approx(127 / 0.02)
    # 25 steps would be 35 rounds, but a round that is shorter than a step needs more.
    assert results["prefill"]["requests"] >= 45 if step_s else results["prefill"]["requests"] == 3


def test_a_refused_test_does_not_end_the_bench(server, home):
    Batching(server).refuses = lambda words: len(words) > 550
    summary = bench(home, server.url, "--depth", "600", "--concurrency", "2", seconds=6)

    assert dropped(summary)["@d600"] == "failed"
    assert "HTTP 500: out of memory" in summary.message("failed_requests")
    assert summary["bench"]["repeat"]["tokens_per_s"] > 0
    assert "secret" not in (home / "r/report.html").read_text()


def test_a_server_that_dies_keeps_what_is_done(home, port):
    url, server = program(port, 550)
    summary = bench(home, url, "--depth", "600", "--concurrency", "2", *server, seconds=7, code=1)

    assert "the bench ended early: the server exited with code 9 during tg" in summary.stderr
    assert "out of memory" in summary.stderr
    assert "exited with code 9" in summary.message("stopped")
    assert summary["bench"]["decode_tokens_per_s"] > 0
    assert summary.phase("load")["duration_s"] > 0
    assert (dropped(summary)["@d600"], dropped(summary)["x2"]) == ("failed", "stopped")
    assert len(events(home / "r", "launch")) == 1


def test_ctrl_c_keeps_what_is_done(server, home):
    engine = Batching(server)
    with subprocess.Popen(argv(*options(home, server.url)), stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(engine.prompts) > 12)
        process.send_signal(signal.SIGINT)
    summary = report(home / "r")

    assert process.returncode != 0
    assert summary["bench"]["prefill_tokens_per_s"] > 0
    assert "stopped" in summary.codes
    assert "dropped_test" not in summary.codes


def test_ollama_is_made_to_load_twice_and_its_short_answers_are_timed(server, home):
    ollama = Ollama(server)
    ollama.context = 4096
    ollama.messages = [{"content": " word"}] * 4
    summary = bench(home, server.url, "--depth", "8192", "--concurrency", "1")

    assert {"load", "warm_load"} <= set(summary.names)
    assert summary["bench"]["warm_load_s"] == summary.phase("warm_load")["duration_s"]
    assert summary["bench"]["cold_load_s"] is None
    assert summary["bench"]["decode"]["answer_tokens"] == 4
    assert summary["bench"]["decode_tokens_per_s"] == approx(50, rel=0.25)
    assert dropped(summary)["@d8192"] == "context"

    decodes = [body for body, *_ in server.requests if body.get("raw") and body["stream"]]
    assert len(decodes) == summary["bench"]["decode"]["requests"] + 1


@pytest.mark.parametrize("status", [200, 404])
def test_llama_server_decodes_without_a_template_if_it_can(server, home, status):
    engine = Batching(server)
    server.models = 200, {"data": [{"id": "m", "owned_by": "llamacpp"}]}
    server.pages["/props"] = lambda: {"total_slots": 1}
    server.handlers["/tokenize"] = lambda _: (404, {})
    server.handlers["/v1/completions"] = engine.chat if status == 200 else lambda _: (404, {})
    summary = bench(home, server.url, "--depth", "0")

    assert (summary["bench"]["decode"]["prompt_tokens"] <= 8) == (status == 200)
    assert dropped(summary)["x2"] == "slots"
    assert "failed" not in dropped(summary).values()


def test_a_sweep_repeats_a_bench(server, home):
    Batching(server)
    bench_words = ["bench", "--sysroot", home, "--idle", 0, "--url", server.url]
    bench_words += ["--duration", "0.3s", "--depth", "{depth}", "--concurrency", "1"]
    infermeter("sweep", "-L", "depth", "0,100", "--rounds", 1, "-o", home / "s", *bench_words)

    comparison = infermeter("compare", home / "s", "--format", "json").stdout
    assert "token_counts" not in comparison
    assert len(json.loads(comparison)["arms"]) == 2
