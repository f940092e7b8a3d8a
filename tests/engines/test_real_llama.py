"""The real llama.cpp, on a simulated 10 W machine. `.ci/llama-bench` sets it up."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from pytest import approx
from support.board import rapl
from support.comparisons import compare
from support.program import argv, infermeter, wait_until, words

BIN, MODEL = os.environ.get("LLAMA_BIN"), os.environ.get("LLAMA_MODEL")
pytestmark = pytest.mark.skipif(not BIN, reason="needs llama.cpp; .ci/llama-bench runs these")


def test_cases_agree_with_llama_benchs_own_timers(board):
    board.add(rapl("intel-rapl:0", "package-0"))
    options = "-p 64 -n 16 -pg 32,8 -d 0,32 -t 1,2 -r 3 -o json".split()
    summary = board.measure("--evict", "--", f"{BIN}/llama-bench", "-m", MODEL, *options)
    cases = json.loads(board.done.stdout)
    assert len(cases) == 12
    for case in cases:
        counts = ("pp", case["n_prompt"]), ("tg", case["n_gen"])
        name = "+".join(f"{kind}{n}" for kind, n in counts if n) + (
            "@d32" if case["n_depth"] else ""
        )
        phase = summary.phase(f"{name} threads={case['n_threads']}")
        assert phase["tokens"] == 3 * (case["n_prompt"] + case["n_gen"])
        assert phase["duration_s"] == approx(sum(case["samples_ns"]) / 1e9)
        assert phase["j_per_token"] == approx(10 / phase["tokens_per_s"], rel=0.1)
    assert summary["model"]["read"] == "buffered"
    assert "llama-bench: benchmark" not in board.done.stderr


def test_llama_completions_timing_lines(board):
    options = "-p hello -n 24 --ignore-eos -t 1 -no-cnv".split()
    for _ in range(8):  # on a busy machine it can exit before its logging thread has printed them
        summary = board.measure("--", f"{BIN}/llama-completion", "-m", MODEL, *options, text=False)
        if b"total time" in board.done.stderr:
            break
    assert (summary.phase("decode")["tokens"], summary["total"]["tokens"]) == (23, 24)
    assert summary.phase("decode")["model_resident_bytes"] > 0


def test_a_sweep_over_threads(board, home):
    board.add(rapl("intel-rapl:0", "package-0"))
    bench = f"{BIN}/llama-bench -m {MODEL} -t {{threads}} -p 64 -n 16 -r 2 -o json"
    command = f"sweep -L threads 1,2 --rounds 3 -o s run --sysroot {board.root} --idle 0 -- {bench}"
    text = infermeter(*command.split(), cwd=home, env=board.env).stdout
    assert "threads=2 against threads=1" in text and "tokens/s in pp64 and tg16" in words(text)
    result = compare(home / "s")
    for arm in result["arms"]:
        cases = [json.loads(Path(r["folder"], "stdout.log").read_text())[1] for r in arm["runs"]]
        assert {str(case["n_threads"]) for case in cases} == {arm["values"]["threads"]}
        speeds = [2 * 16e9 / sum(case["samples_ns"]) for case in cases]
        assert result.figure(arm["name"], "tg16")["by_run"] == approx(speeds)
    assert result.figure("threads=2", "tg16", "j_per_token")["ratio"] > 0


def test_a_soak_agrees_with_llama_servers_own_timings(board, port):
    board.add(rapl("intel-rapl:0", "package-0"))
    # Left to itself, a model with random weights writes bytes that are no text.
    body = json.dumps({"grammar": "root ::= [a-z]+", "ignore_eos": True})
    options = "--url", f"127.0.0.1:{port}", "--warmup", 2, "--max-tokens", 48, "--body", body
    server = f"{BIN}/llama-server", "-m", MODEL, "--port", port, "-t", 1, "-np", 1
    summary = board.soak(*options, "--requests", 16, "--", *server)
    soak, prefill, decode = summary["soak"], summary.phase("prefill"), summary.phase("decode")
    # From its log, which is independent of the stream. It counts the first token into the decode.
    log = (board.out / "stderr.log").read_text()
    timings = re.findall(r"(prompt)? eval time = +([\d.]+) ms / +(\d+) tokens", log)[4:]
    prompts, answers = (
        [(float(ms), int(n)) for p, ms, n in timings if p == kind] for kind in ("prompt", "")
    )
    assert soak["failed"] == 0 and soak["output_tokens"] == sum(n for _, n in answers) == 16 * 48
    assert prefill["tokens"] == sum(n for _, n in prompts)
    ratios = [
        phase["duration_s"] * 1000 / sum(ms for ms, _ in own)
        for phase, own in ((prefill, prompts), (decode, answers))
    ]
    print("prefill and decode took", *(f"{ratio:.3f}" for ratio in ratios), "of the server's times")
    assert ratios[1] == approx(1, rel=0.1)
    assert 0.95 < ratios[0] < 2  # ours also holds the server's template, tokenizer and cache
    assert not summary.codes & {"inferred", "prompt_cache", "answers_changed"}
    assert summary.phase("load")["model_resident_bytes"] > 0
    assert "prompt_cache" in board.soak(*options, "--prompt-cache", "--", *server).codes


def test_a_routers_load_holds_that_of_its_model(board, port):
    (board.home / "models").mkdir()
    shutil.copy(MODEL, board.home / "models")
    body = json.dumps({"grammar": "root ::= [a-z]+"})
    options = "--url", f"127.0.0.1:{port}", "--requests", 2, "--max-tokens", 8, "--body", body
    router = f"{BIN}/llama-server", "--models-dir", board.home / "models", "--port", port, "-t", 1
    summary = board.soak(*options, "--", *router)
    assert summary.phase("load")["peak_rss_bytes"] > 0.9 * summary["total"]["peak_rss_bytes"]
    assert summary["engine"] == "llama-server" and summary["soak"]["context_tokens"] > 0
    assert summary["soak"]["failed"] == 0 and "other_users" not in summary.codes


def test_tune_reads_the_real_help_and_its_settings_run(home):
    """It is stopped after its first trials, since the rest would only test the search."""
    options = "--llama-server", f"{BIN}/llama-server", "--duration", "3m", "-o", home / "t"
    flags = "-t", "1", "--grammar", "root ::= [a-z ]+"  # random weights write broken UTF-8
    process = subprocess.Popen(argv("tune", MODEL, *options, "--", *flags), stdout=subprocess.PIPE)
    wait_until(lambda: (home / "t/004").exists() or process.poll() is not None, 120)
    process.terminate()
    command = shlex.split(process.communicate(timeout=30)[0].decode())
    record = json.loads((home / "t/tune.json").read_text())

    assert command == [f"{BIN}/llama-server", "-m", MODEL, "-c", "4096", *flags]
    assert record["why_answers_are_not_compared"] is None
    assert [knob["name"] for knob in record["knobs"] if knob["values"]] == [
        "flash attention",
        "KV cache type",
    ]
    assert [(trial["flags"], trial["outcome"]) for trial in record["trials"][1:3]] == [
        ("", "ok"),
        ("-fa off", "ok"),
    ]
