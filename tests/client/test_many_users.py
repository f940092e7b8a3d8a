"""Many users at once: what is sent, when, and what is recorded of it."""

import itertools
import json
import os
import re
import resource
import signal
import statistics
import subprocess
import threading

import pytest
from fakes.ollama import Ollama
from fakes.server import CUT, DONE, echo, event, usage
from pytest import approx
from support.program import PYTHON, TESTS, argv, events, infermeter, run_json, wait_until, words
from support.soaks import worker, write_set

pytestmark = pytest.mark.native

CHAT = "/v1/chat/completions"
TEMPLATE_TOKENS = 11


def count_by_letters(text):
    """A tokenizer to which words differ in cost."""
    return len(re.findall(r"[A-Za-z]{1,3}|\S", text))


def count_by_words(text):
    return len(re.findall(r"\w+|\S", text))


def serve_counts(server, count=count_by_words):
    def chat(body):
        prompt = TEMPLATE_TOKENS + sum(count(message["content"]) for message in body["messages"])
        tokens = [event({"content": " la"})] * body["max_tokens"]
        return [b"".join([*tokens, usage(len(tokens), prompt=prompt), DONE])]

    server.handlers[CHAT] = chat


def generate(server, board, *options):
    board.soak("--url", server.url, *options)
    return sorted(events(board.out, "request"), key=lambda request: request["sent_ns"])


def chats(server):
    return [body for body, *_ in server.requests if "messages" in body]


def most_open(requests):
    edges = sorted(e for r in requests for e in ((r["sent_ns"], 1), (r["t_ns"], -1)))
    return max(itertools.accumulate(step for _, step in edges))


def test_so_many_requests_are_open_at_once_and_each_answer_is_scored(server, board):
    together = threading.Barrier(4, timeout=20)
    server.script = lambda text: [together.wait() * 0, *echo(text[:-1])]
    texts = [f"text {number}." for number in range(8)]
    summary = server.soak("--concurrency", 4, "--warmup", 4, "--requests", 16, texts=texts)

    requests = events(board.out, "request")
    assert most_open(requests) == 4 and {r.get("lane", 0) for r in requests} == {0, 1, 2, 3}
    assert max(r["t_ns"] for r in requests[:4]) <= min(r["sent_ns"] for r in requests[4:])
    assert len({peer for *_, peer in server.requests}) == 4
    score = summary["soak"]["accuracy"]["s"]
    assert (score["n"], score["exact"], summary["soak"]["output_tokens"]) == (8, 100, 32)

    (gaps,) = events(board.out, "gaps")
    assert sum(count for _, count in gaps["buckets"]) == 16
    assert all(r["lag_s"] >= r["first_token_lag_s"] >= 0 for r in requests)
    assert all(
        r["longest_pause_s"] == approx((r["last_token_ns"] - r["first_token_ns"]) / 1e9)
        for r in requests
    )


def test_arrivals_follow_the_seed_and_do_not_wait_for_the_server(server, board):
    def arrivals(seed):
        together = threading.Barrier(40, timeout=20)
        server.script = lambda text: [together.wait() * 0, *echo(text)]
        requests = generate(server, board, "--rate", 200, "--requests", 40, "--seed", seed)
        assert most_open(requests) == 40 and all(r["due_ns"] < r["sent_ns"] for r in requests)
        return [b["due_ns"] - a["due_ns"] for a, b in itertools.pairwise(requests)]

    first, again, other = arrivals(1), arrivals(1), arrivals(2)
    assert first == again != other
    # An exponential distribution's mean and deviation are both 1 / rate.
    assert statistics.mean(first + other) == approx(5e6, rel=0.35)
    assert statistics.stdev(first + other) == approx(5e6, rel=0.45)


@pytest.mark.parametrize("system", [[], ["--system", "Be kind to the reader."]])
def test_prompts_are_exact_where_the_server_counts_tokens(server, board, system):
    server.models = 200, {"data": [{"id": "m", "owned_by": "llamacpp"}]}
    server.handlers["/tokenize"] = lambda b: (200, {"tokens": [0] * count_by_letters(b["content"])})
    serve_counts(server, count_by_letters)
    lengths = "--prompt-tokens", "40-400", "--output-tokens", "1-9"
    requests = generate(server, board, *lengths, *system, "--concurrency", 2, "--requests", 30)

    for name, key in ("asked_prompt_tokens", "prompt_tokens"), ("asked_output_tokens", "tokens"):
        assert [r[name] for r in requests] == [r[key] for r in requests]
        assert len({r[name] for r in requests}) > 5
    assert all(body["ignore_eos"] for body in chats(server)[-30:])
    assert {r["output"] for r in requests} == {""} and len(events(board.out, "prompt")) == 1


@pytest.mark.parametrize(
    "count, error", [(count_by_words, 0), (count_by_letters, 0.05), (len, 0.05)]
)
def test_prompts_are_calibrated_on_usage_elsewhere_and_share_no_prefix(server, board, count, error):
    serve_counts(server, count)
    requests = generate(server, board, "--prompt-tokens", 600, "--max-tokens", 1, "--requests", 12)
    assert statistics.median(r["prompt_tokens"] for r in requests) == approx(600, rel=error)

    texts = sorted(body["messages"][0]["content"] for body in chats(server))
    assert max(len(os.path.commonprefix(pair)) for pair in itertools.pairwise(texts)) < 7


def test_a_server_that_refuses_to_hold_the_length_is_not_asked_again(server, board):
    refusal = 400, {"error": "unknown field ignore_eos"}
    server.handlers[CHAT] = lambda body: refusal if "ignore_eos" in body else echo("a")
    requests = generate(server, board, "--output-tokens", 5, "--concurrency", 3, "--requests", 9)
    assert len(requests) == 9 and not any("error" in request for request in requests)
    assert len(chats(server)) <= 12


def test_answers_that_always_differ_are_scored_and_their_first_change_is_shown(server, board):
    turns = itertools.count()
    server.script = lambda _: echo(f"answer {next(turns)}")
    summary = server.soak("--requests", 12, texts=[{"text": "hi", "target": "answer 0."}])
    assert summary["soak"]["accuracy"]["s"]["exact"] == 100
    assert "answer 1." in json.dumps(summary["soak"]) and "xxx" not in json.dumps(summary["soak"])


def test_a_conversation_grows_with_the_cache_on_and_a_failure_ends_it(server, board):
    serve_counts(server)
    options = "--turns", 3, "--prompt-tokens", 30, "--output-tokens", 2
    requests = generate(server, board, *options, "--requests", 5)
    assert [(r["conversation"], r["turn"], r["prompt_tokens"]) for r in requests] == [
        (1, 1, 30),
        (1, 2, 64),
        (1, 3, 98),
        (2, 1, 30),
        (2, 2, 64),
    ]
    second, third = (body["messages"] for body in chats(server)[-4:-2])
    assert third[:4] == [*second, {"role": "assistant", "content": " la la"}]
    assert "cache_prompt" not in chats(server)[-1] and run_json(board.out)["soak"]["prompt_cache"]

    server.handlers[CHAT] = lambda body: (400, b"") if len(body["messages"]) > 1 else echo("a")
    assert [r["turn"] for r in generate(server, board, *options, "--requests", 4)] == [1, 2, 1, 2]


@pytest.mark.parametrize("refusal", [(429, b""), (500, b""), [CUT]], ids=["429", "500", "cut"])
def test_a_full_server_refuses_many_while_it_works_on_one(server, board, refusal):
    turns, all_refused = itertools.count(), threading.Event()

    def script(text):
        turn = next(turns)
        if turn == 29:
            all_refused.set()
        return refusal if turn else [all_refused.wait(20) * 0.3, *echo(text)]

    server.script = script
    options = "--concurrency", 16, "--requests", 30, "--max-failures", 5
    assert server.soak(*options)["soak"]["failed"] == 29


def test_stalled_requests_cost_only_themselves(server, board):
    turns = itertools.count()
    server.script = lambda text: [30] if next(turns) < 3 else echo(text)
    options = "--concurrency", 4, "--requests", 6, "--max-failures", 2
    summary = server.soak(*options, "--request-timeout", "1s")
    assert (summary["soak"]["failed"], summary["soak"]["output_tokens"]) == (3, 6)


@pytest.mark.parametrize("load", [("--concurrency", 4), ("--rate", 200)])
def test_a_server_that_fails_every_request_ends_the_load(server, board, load):
    server.script = lambda _: (500, {"error": "broken"})
    server.soak(*load, "--duration", "1h", "--load-timeout", "100ms", code=1)
    (stop,) = events(board.out, "stop")
    assert stop["reason"] == stop["cause"] + ": broken"
    assert stop["cause"].endswith("in a row failed, the last with: HTTP 500")


def test_a_server_that_dies_under_load_is_started_again(board, port):
    data = write_set(board.home / "s.jsonl", ["crash", *"abcdefghijklmno"])
    options = "--url", f"127.0.0.1:{port}", "--data", data, "--concurrency", 3, "--seed", 1
    soak = board.soak(*options, "--", PYTHON, TESTS / "fakes/server.py", port, 0)["soak"]
    assert soak["restarts"] == 1 and 1 <= soak["failed"] < 10


def test_the_requests_that_are_open_at_the_end_of_the_duration_finish(server, board):
    server.script = lambda text: [0.2, *echo(text)]
    summary = server.soak("--concurrency", 3, "--duration", "100ms")
    assert (summary["soak"]["failed"], summary["soak"]["output_tokens"]) == (0, 6)


def test_ctrl_c_keeps_what_is_done_and_marks_what_was_open(server, board):
    turns = itertools.count()
    server.script = lambda text: echo(text) if next(turns) < 4 else [event({"content": "a"}), 30]
    options = board.arguments("--url", server.url, "--concurrency", 3, "--warmup", 0)[1:]
    with subprocess.Popen(argv("soak", "-q", *options), stderr=subprocess.DEVNULL) as soak:
        wait_until(lambda: len(server.requests) == 7)
        soak.send_signal(signal.SIGINT)

    requests = events(board.out, "request")
    assert [r.get("was_cut_off", False) for r in requests] == [False] * 4 + [True] * 3
    assert json.loads((board.out / "summary.json").read_text())["soak"]["failed"] == 0


def test_other_users_are_counted_under_load_and_our_own_requests_are_not(server, board):
    """Two visitors come after the first check, and a check is made each second."""
    server.pages["/metrics"] = lambda: b"vllm:num_requests_running %d\n" % (
        5 if server.requests else 0
    )
    server.script = lambda text: [0.05, *echo(text)]
    summary = server.soak("--concurrency", 3, "--duration", "3s")
    counts = {r.get("other_requests") for r in events(board.out, "request")}
    assert counts == {None, 0, 2} and "other_users" in summary.codes


def test_under_load_ollama_gets_no_evictions_and_no_prompt_is_called_uncached_in_error(
    server, board
):
    Ollama(server)
    rows = [{"text": "Name a lake.", "target": "open door"}, {"text": "Name a hill."}]
    server.soak("--concurrency", 2, "--requests", 4, texts=rows)
    assert "/api/generate" not in server.paths
    is_scored = [bool(prompt["target"]) for prompt in events(board.out, "prompt")]
    for request in events(board.out, "request"):
        assert request.get("is_uncached", False) != is_scored[request["prompt"]]


def test_a_load_beyond_the_descriptor_limit_is_refused_before_it_starts(server, board):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

    assert server.soak("--concurrency", 200, code=1, preexec_fn=limit) is None
    assert "ulimit -n" in words(board.done.stderr) and not server.requests


URL = "--url", "127.0.0.1:1"


@pytest.mark.parametrize(
    "options, message",
    [
        ([*URL, "--concurrency", 4097], "at most 4096"),
        ([*URL, "--concurrency", 2, "--rate", 1], "not both"),
        ([*URL, "--prompt-tokens", "9-3"], "a range such as"),
        ([*URL, "--output-tokens", "5-"], "a range such as"),
        ([*URL, "--output-tokens", 5, "--max-tokens", 9], "not both"),
        ([*URL, "--slo", "ttft=500"], "such as ttft=500ms"),
        ([*URL, "--slo", "itl=1s,itl=2s"], "at most once"),
        ([*URL, "--turns", 2, "--data", "s.jsonl"], "cannot be used with --data"),
        (["--concurrency", 2, *worker()], "a worker takes one request at a time"),
        (["--prompt-tokens", 2, *worker()], "need a server"),
        (["--slo", "ttft=1s", *worker()], "only the latency"),
    ],
)
def test_a_load_that_cannot_be_sent_is_refused(options, message):
    assert message in words(infermeter("soak", *options, code=2).stderr)


def test_a_scored_answer_is_not_made_to_run_on(server, board):
    assert server.soak("--output-tokens", 5, code=1) is None
    assert "Use --max-tokens" in words(board.done.stderr)
