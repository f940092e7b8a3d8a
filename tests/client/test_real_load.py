"""Many users on the real llama-server, against its own log. `.ci/llama-bench` sets it up."""

import json
import os
import re

import pytest
from pytest import approx
from support.program import events

BIN, MODEL = os.environ.get("LLAMA_BIN"), os.environ.get("LLAMA_MODEL")
pytestmark = pytest.mark.skipif(not BIN, reason="needs llama.cpp; .ci/llama-bench runs these")

REQUESTS = 24
# Left to itself, a model with random weights writes bytes that are no text.
BODY = json.dumps({"grammar": "root ::= [a-z]+"})


def soak(board, port, *options):
    server = f"{BIN}/llama-server", "-m", MODEL, "--port", port, "-t", 1, "-np", 4, "-c", 4096
    log = "--log-prefix", "--log-timestamps"
    return board.soak("--url", f"127.0.0.1:{port}", "--body", BODY, *options, "--", *server, *log)


def read_tasks(log):
    """By its log, each task's start and end in seconds, its prompt's tokens and its answer's."""
    tasks = {}
    pattern = r"(?m)^(\d+)\.(\d+)\.(\d+)\.(\d+) .*?\| task (\d+) \| (.*(?:\n(?!\d+\.\d+\.).*)*)"
    for minutes, seconds, ms, us, number, text in re.findall(pattern, log):
        t_s = 60 * int(minutes) + int(seconds) + int(ms) / 1e3 + int(us) / 1e6
        task = tasks.setdefault(number, {"from_s": t_s})
        for kind, tokens in re.findall(r"(prompt )?eval time = +[\d.]+ ms / +(\d+) tokens", text):
            task |= {"prompt" if kind else "output": int(tokens), "to_s": t_s}
    return [task for task in tasks.values() if "output" in task]


def test_four_slots_give_the_counts_and_the_speed_of_the_servers_log(board, port):
    lengths = "--prompt-tokens", "96-160", "--output-tokens", "24-48"
    summary = soak(board, port, "--concurrency", 4, *lengths, "--requests", REQUESTS)
    tasks = read_tasks((board.out / "stderr.log").read_text())[-REQUESTS:]
    requests = events(board.out, "request")

    counted = sorted((task["prompt"], task["output"]) for task in tasks)
    assert counted == sorted((r["prompt_tokens"], r["tokens"]) for r in requests)
    assert counted == sorted((r["asked_prompt_tokens"], r["asked_output_tokens"]) for r in requests)

    tokens = sum(task["output"] for task in tasks)
    speed = tokens / (max(task["to_s"] for task in tasks) - min(task["from_s"] for task in tasks))
    print(f"{summary['soak']['tokens_per_s']:.2f} tokens/s, and {speed:.2f} by the server's log")
    assert summary["soak"]["output_tokens"] == tokens
    assert summary["soak"]["tokens_per_s"] == approx(speed, rel=0.05)
    assert "other_users" not in summary.codes


def test_a_later_turn_finds_its_conversation_in_the_cache(board, port):
    options = "--turns", 3, "--prompt-tokens", 128, "--output-tokens", 8
    soak(board, port, "--concurrency", 2, *options, "--requests", 6)
    later = [request for request in events(board.out, "request") if request["turn"] > 1]
    assert later and all(r["cached_tokens"] >= 120 * (r["turn"] - 1) for r in later)
