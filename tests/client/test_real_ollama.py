"""The real Ollama with SmolLM2 and a system prompt of 500 words. `.ci/ollama` sets it up."""

import concurrent.futures
import contextlib
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

import pytest
from support.comparisons import compare
from support.program import argv, infermeter, report, wait_until
from support.soaks import write_set
from support.watching import ask, watching

BIN, LLAMA_BIN = os.environ.get("OLLAMA_BIN"), os.environ.get("LLAMA_BIN")
pytestmark = pytest.mark.skipif(not BIN, reason="needs Ollama; .ci/ollama runs these")

SYSTEM = "The old mill by the river grinds wheat for us. " * 50
# These only keep a soak short. The warm-up is what fills a cache.
SHORT = "--warmup", 1, "--requests", 1, "--max-tokens", 8, "--idle", 0, "--system", SYSTEM
ATTEMPTS = 3


def overlap(speeds, others, slack):
    """Other programs slow single runs, so each side stands for the range of its attempts."""
    return min(speeds) < (1 + slack) * max(others) and max(speeds) > (1 - slack) * min(others)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Ollama:
    def __init__(self, home):
        self.home, self.host = home, f"127.0.0.1:{free_port()}"
        self.env = {"HOME": str(home), "OLLAMA_HOST": self.host, "OLLAMA_MODELS": f"{home}/models"}
        self.command = [f"{BIN}/ollama", "serve"]
        self.own_speeds = []

    def ask(self, path, body=None):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.host}{path}", body and json.dumps(body).encode()) as reply:
            return json.load(reply)

    @contextlib.contextmanager
    def running(self):
        env, quiet = {**os.environ, **self.env}, subprocess.DEVNULL
        with subprocess.Popen(self.command, env=env, stdout=quiet, stderr=quiet) as process:
            try:
                while process.poll() is None:
                    with contextlib.suppress(OSError):
                        self.ask("/api/version")
                        break
                    time.sleep(0.05)
                yield
            finally:
                process.terminate()

    def time_uncached_prompt(self):
        """Nothing that it has seen starts with these digits."""
        messages = [{"role": "system", "content": f"{secrets.randbelow(10**9)} {SYSTEM}"}]
        body = {"model": "smollm", "stream": False, "options": {"num_predict": 1}}
        reply = self.ask("/api/chat", {**body, "messages": messages})
        self.own_speeds.append(reply["prompt_eval_count"] * 1e9 / reply["prompt_eval_duration"])

    def soak(self, *args, host=None):
        folder = Path(tempfile.mkdtemp(dir=self.home))
        url = f"http://{host or self.host}/v1"
        command = argv("soak", "--url", url, "-o", folder, *SHORT, *args)
        done = subprocess.run(command, env={**os.environ, **self.env}, capture_output=True)
        assert done.returncode == 0, done.stderr
        return folder


@pytest.fixture(scope="module")
def ollama():
    ollama = Ollama(Path(tempfile.mkdtemp(prefix="infermeter-test-", dir="/var/tmp")))
    modelfile = ollama.home / "Modelfile"
    modelfile.write_text(f"FROM {os.environ['SMOLLM_WEIGHTS']}\nPARAMETER num_thread 1\n")
    with ollama.running():
        create = [f"{BIN}/ollama", "create", "smollm", "-f", modelfile, "--quantize", "q8_0"]
        subprocess.run(create, env={**os.environ, **ollama.env}, check=True, capture_output=True)
        shown = ollama.ask("/api/show", {"model": "smollm"})["modelfile"]
        ollama.blob = Path(re.search(r"(?m)^FROM (.*)", shown)[1])
    yield ollama
    shutil.rmtree(ollama.home)


def soak_and_time(ollama, is_started, options):
    if is_started:
        folder = ollama.soak(*options, "--", *ollama.command)
    with ollama.running():
        if not is_started:
            folder = ollama.soak(*options)
        ollama.time_uncached_prompt()
    return folder


@pytest.mark.parametrize(
    ("is_started", "is_scored"), [(True, False), (False, True)], ids=["started", "running-scored"]
)
def test_prefill_load_and_memory_are_the_servers(ollama, home, is_started, is_scored):
    options = ["--data", write_set(home / "s.jsonl", ["Say yes.", "Say no."])] * is_scored
    speeds, own = [], ollama.own_speeds
    while len(speeds) < ATTEMPTS and not (speeds and overlap(speeds, own, 0.1)):
        summary = report(soak_and_time(ollama, is_started, options))
        speeds.append(summary.phase("prefill")["tokens_per_s"])
        print(f"prefill {speeds[-1]:.0f} tokens/s; Ollama's own, uncached: {own[-1]:.0f}")
    assert overlap(speeds, own, 0.1) and "prompt_cache" not in summary.codes

    soak, load, weights_bytes = summary["soak"], summary.phase("load"), ollama.blob.stat().st_size
    print(f"load {soak['load_s']:.2f} s, {load['peak_rss_bytes'] >> 20} MiB")
    assert soak["failed"] == 0 and soak["ttft_ms"]["p50"] > 500 * 1000 / speeds[-1]
    assert weights_bytes < load["peak_rss_bytes"] <= summary["total"]["peak_rss_bytes"]
    assert summary["total"]["peak_rss_bytes"] < 4 * weights_bytes
    assert summary["model"]["size_bytes"] == weights_bytes
    assert (summary["engine"], soak["info"]["quantization"]) == ("ollama", "Q8_0")
    assert (soak["accuracy_all"] or {}).get("n") == (1 if is_scored else None)


def test_ollama_reads_about_as_fast_as_llama_server(ollama):
    """Their builds differ in how they multiply matrices, but a cache would give ten times."""
    port = free_port()
    server = f"{LLAMA_BIN}/llama-server", "-m", ollama.blob, "--port", port, "-t", 1
    one_thread = "--env", "MKL_NUM_THREADS=1", "--env", "OPENBLAS_NUM_THREADS=1"
    ratios = []
    while len(ratios) < ATTEMPTS and not (ratios and overlap(ratios, [1], 0.5)):
        folders = (
            ollama.soak(
                *one_thread, "--label", "server=llama", "--", *server, host=f"127.0.0.1:{port}"
            ),
            ollama.soak("--label", "server=ollama", "--", *ollama.command),
        )
        figure = compare(*folders, "--by", "server").figure("server=ollama", "prefill")
        ratios.append(figure["ratio"])
        print(f"Ollama's prefill is {ratios[-1]:.2f} times llama-server's")
    assert overlap(ratios, [1], 0.5)


def test_a_prompt_that_is_longer_than_the_context_is_not_scored(ollama, home):
    data = write_set(home / "s.jsonl", ["Say yes.", "lamp " * 200])
    options = "--system", "Be brief.", "--data", data, "--body", '{"options": {"num_ctx": 128}}'
    summary = report(ollama.soak(*options, "--warmup", 0, "--requests", 2, "--", *ollama.command))
    assert (summary["soak"]["failed"], summary["soak"]["accuracy_all"]["n"]) == (0, 1)
    assert "context of 128 tokens" in summary.message("truncated_prompt")


def test_a_quick_bench_leaves_no_model_loaded(ollama, home):
    with ollama.running():
        listing = infermeter("bench", env=ollama.env).stdout
        infermeter(
            "bench", "ollama:smollm", "--quick", "--idle", 0, "-o", home / "r", env=ollama.env
        )
        wait_until(lambda: not ollama.ask("/api/ps")["models"])

    summary = report(home / "r")
    results = summary["bench"]
    assert "infermeter bench ollama:smollm:latest\n" in listing
    assert summary["labels"] == {"model": "ollama:smollm"}
    assert results["prefill_tokens_per_s"] > results["decode_tokens_per_s"] > 0
    assert summary["total"]["peak_rss_bytes"] > ollama.blob.stat().st_size


def mixed_requests():
    """Each of Ollama's APIs, streamed and whole, with answers of different lengths."""
    messages = [{"role": "user", "content": "Count to fifty."}]
    for limit, stream in enumerate([True, False], 4):
        body = {"model": "smollm", "stream": stream}
        yield "/api/chat", {**body, "messages": messages, "options": {"num_predict": limit}}
        yield "/api/generate", {**body, "prompt": "Name a fruit.", "options": {"num_predict": 1}}
        yield "/v1/responses", {**body, "input": "Count to ten.", "max_output_tokens": limit}
        body["max_tokens"] = 2 * limit
        yield "/v1/messages", {**body, "messages": messages}
        body["stream_options"] = {"include_usage": True}
        yield "/v1/chat/completions", {**body, "messages": messages}
        yield "/v1/completions", {**body, "prompt": "One, two,"}


def last_count(names, text):
    return int(re.findall(rf'"(?:{names})":(\d+)', text)[-1])


def test_the_relay_counts_what_ollama_counts(ollama, home):
    requests = list(mixed_requests())
    with ollama.running(), watching(home / "w", ollama.host, is_real=True) as watch:
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            texts = list(pool.map(lambda request: ask(watch.relay_port, *request)[1], requests))

        # Unloading makes no tokens, and Ollama then leaves the count out.
        env = {**os.environ, **ollama.env, "OLLAMA_HOST": f"127.0.0.1:{watch.relay_port}"}
        subprocess.run(
            [f"{BIN}/ollama", "stop", "smollm"], env=env, check=True, capture_output=True
        )
        assert ask(watch.relay_port, "/api/chat", {"model": "missing"})[0] == 404

        made = sum(last_count("eval_count|completion_tokens|output_tokens", t) for t in texts)
        read = sum(last_count("prompt_eval_count|prompt_tokens|input_tokens", t) for t in texts)
        wait_until(lambda: sum(watch.outcomes()) == len(requests) + 2)
        assert watch.outcomes() == [len(requests) + 1, 0, 1]
        metrics = watch.wait_for("output_tokens_total", made)

    print(f"Ollama made {made} tokens and read {read}")
    assert (metrics["output_tokens_total"], metrics["prompt_tokens_total"]) == (made, read)
    assert metrics['state_seconds_total{state="busy"}'] > 0
    assert watch.total["tokens"] == made > len(requests)


def test_both_engines_predict_alike_from_the_same_weights(ollama, home):
    short = "--only", "agreement", "--duration", "100ms", "--idle", 0, "-o", home / "r"
    models = "--llama-server", f"{LLAMA_BIN}/llama-server", ollama.blob, "ollama:smollm"
    with ollama.running():
        infermeter("bench", *short, *models, env=ollama.env)

    summaries = [report(folder) for folder in sorted(home.glob("r/*/round-1"))]
    quality = summaries[1]["quality"]
    assert [summary["bench"]["context_tokens"] for summary in summaries] == [4096, 4096]
    assert quality["top_token_agreement_pct"] > 85 and quality["kl_divergence"] < 0.03
