"""Watches the real llama-server, against its own counts. `.ci/llama-bench` sets it up."""

import concurrent.futures
import contextlib
import json
import os
import re
import subprocess
import time
import urllib.request

import pytest
from support.program import wait_until
from support.watches import Watch

BIN, MODEL = os.environ.get("LLAMA_BIN"), os.environ.get("LLAMA_MODEL")
pytestmark = pytest.mark.skipif(not BIN, reason="needs llama.cpp; .ci/llama-bench runs these")


def fetch(port, path, body=None):
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}{path}", body and json.dumps(body).encode()
    )
    with urllib.request.urlopen(request, timeout=120) as reply:
        return reply.read().decode()


def is_up(port):
    with contextlib.suppress(OSError):
        return fetch(port, "/health")


@contextlib.contextmanager
def llama_server(port, *options):
    command = f"{BIN}/llama-server", "--port", port, "-t", 1, "-np", 2, "-c", 2048, *options
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: is_up(port), 60)
            yield server
        finally:
            server.terminate()


def ask(port, tokens, model=None):
    """Chat and plain completions take turns, and so do streams and whole answers."""
    body = {"model": model, "max_tokens": tokens, "ignore_eos": True, "stream": tokens % 3 == 0}
    body["grammar"] = "root ::= [a-z]+"  # a model with random weights writes no text by itself
    if tokens % 2:
        fetch(port, "/v1/completions", {**body, "prompt": f"count to {tokens}"})
    else:
        fetch(
            port, "/v1/chat/completions", {**body, "messages": [{"role": "user", "content": "hi"}]}
        )
    return tokens


def own_count(port, name):
    return int(re.search(rf"(?m)^llamacpp:{name} (\d+)", fetch(port, "/metrics"))[1])


def test_mixed_traffic_and_a_restart_give_the_servers_own_counts(board, port):
    output = prompt = 0
    with Watch(board, "--url", f"127.0.0.1:{port}", "-i", "100ms") as watch:
        for lengths in [1, 60, 7, 33, 2, 48, 15], [90, 3, 64, 21]:
            with llama_server(port, "-m", MODEL, "--metrics"):
                with concurrent.futures.ThreadPoolExecutor(4) as users:
                    asked = sum(users.map(lambda tokens: ask(port, tokens), lengths))
                assert own_count(port, "tokens_predicted_total") == asked
                output, prompt = output + asked, prompt + own_count(port, "prompt_tokens_total")
                watch.await_tokens(output)
                wait_until(lambda: watch["memory_bytes"] > 1e7)
                idle_ms = watch["idle_ms"]
                wait_until(lambda since_ms=idle_ms: watch["idle_ms"] > since_ms)

    assert (watch.total["tokens"], watch.total["prompt_tokens"]) == (output, prompt)
    assert not watch.total["may_lack_tokens"]


def test_the_slots_alone_count_requests_that_leave_them_time(board, port):
    with llama_server(port, "-m", MODEL):
        ask(port, 5)
        with Watch(board, "--url", f"127.0.0.1:{port}", "-i", "100ms") as watch:
            made = 0
            for tokens in 40, 40, 9:
                made += ask(port, tokens)
                watch.await_tokens(made)
    assert watch.total["tokens"] == made and watch.summary["watch"]["token_source"] == "slots"


def test_a_model_falls_asleep_and_stays_so(board, port):
    def is_sleeping():
        return json.loads(fetch(port, "/props"))["is_sleeping"]

    with (
        llama_server(port, "-m", MODEL, "--metrics", "--sleep-idle-seconds", 1),
        Watch(board, "--url", f"127.0.0.1:{port}", "-i", "100ms") as watch,
    ):
        for made in 50, 100:
            ask(port, 50)
            watch.await_tokens(made)
            wait_until(is_sleeping)
            for _ in range(8):
                time.sleep(0.1)
                assert is_sleeping()
    assert watch.total["tokens"] == 100 and watch.total["unloaded_s"] > 0


def test_a_router_loads_no_model_for_the_watch(board, port):
    for name in "a", "b":
        (board.home / f"{name}.gguf").symlink_to(MODEL)
    with (
        llama_server(port, "--models-dir", board.home, "--metrics"),
        Watch(board, "--url", f"127.0.0.1:{port}", "-i", "100ms") as watch,
    ):
        watch.await_tokens(ask(port, 31, "a"))
        models = json.loads(fetch(port, "/v1/models"))["data"]
        assert [model["id"] for model in models if model["status"]["value"] != "unloaded"] == ["a"]
        ask(port, 12, "b")
    assert watch.total["tokens"] == 43 and watch.summary["watch"]["models"] == ["a", "b"]
