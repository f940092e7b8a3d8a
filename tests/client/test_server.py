"""Soaks of OpenAI-compatible servers: a mock, which also replays real servers' streams."""

import json
import os
import random
import subprocess
import time

import pytest
from fakes.server import CUT, DONE, echo, event, usage
from pytest import approx
from support.board import rapl
from support.clock_board import ClockBoard
from support.program import CAPTURES, MIB, PYTHON, TESTS, capture, events, run_json, words
from support.soaks import write_set

pytestmark = pytest.mark.native

PROGRAM = [PYTHON, TESTS / "fakes/server.py"]
KEY = "correct-horse-battery"


def only_request(server, board, script, **options):
    server.script = lambda _: script
    summary = server.soak(**options)
    return summary, *events(board.out, "request")


def test_the_default_request_on_one_kept_connection(server):
    assert server.soak("--requests", 5, env={"OPENAI_API_KEY": ""})["soak"]["output_tokens"] == 10
    body, headers, _ = server.requests[0]
    assert body == {
        "model": "mock",
        "messages": [{"role": "user", "content": "hi"}],
        "stream": True,
        "stream_options": {"include_usage": True},
        "max_tokens": 256,
        "temperature": 0,
        "cache_prompt": False,
    }
    assert "Authorization" not in headers and len({peer for *_, peer in server.requests}) == 1


def test_a_kept_connection_that_the_server_closes_costs_no_request(server):
    server.drops_connections = True
    assert server.soak("--requests", 20)["soak"]["failed"] == 0 and len(server.requests) == 20


def test_options_shape_the_request(server):
    extra = '{"top_p": 0.9, "max_tokens": null}'
    options = "--temperature", "0.7", "--system", "Be brief.", "--body", extra, "--prompt-cache"
    server.soak(*options, "--served-model", "mine")
    ((body, *_),) = server.requests
    assert body["messages"][0] == {"role": "system", "content": "Be brief."}
    assert (body["model"], body["temperature"], body["top_p"]) == ("mine", 0.7, 0.9)
    assert not {"max_tokens", "cache_prompt"} & set(body)


@pytest.mark.parametrize("form", ["{}", "http://{}/", "http://{}/v1/", "{}/v1/chat/completions"])
def test_the_url_as_people_write_it(server, board, form):
    board.soak("--url", form.format(f"127.0.0.1:{server.server_port}"), "--requests", 1)
    assert server.paths[-1] == "/v1/chat/completions"


def test_a_proxy_in_the_environment_is_not_used_for_this_machine(server, port):
    env = {"http_proxy": f"http://127.0.0.1:{port}", "no_proxy": "", "NO_PROXY": ""}
    assert server.soak(env=env)["soak"]["failed"] == 0


@pytest.mark.parametrize(
    "options, env",
    [
        ([], {"OPENAI_API_KEY": KEY + "\r\n"}),
        (["--api-key-env", "DOOR", "--env", f"DOOR={KEY}"], {}),
    ],
)
def test_the_key_is_sent_and_never_recorded(server, board, options, env):
    server.script = lambda _: (401, {"error": {"message": f"{KEY} is wrong"}})
    server.soak(*options, env=env, code=1)
    assert server.requests[0][1]["Authorization"] == f"Bearer {KEY}"
    assert "HTTP 401: *** is wrong" in board.done.stderr
    assert not [f for f in board.out.rglob("*") if f.is_file() and KEY.encode() in f.read_bytes()]


def test_no_part_of_the_key_is_recorded_from_a_long_refusal_or_from_the_look_up(server, board):
    refusal = 401, {"error": "x" * 285 + KEY}
    server.script, server.ready_at = lambda _: refusal, 0
    server.soak(env={"OPENAI_API_KEY": KEY}, code=1)
    assert events(board.out, "request")[0]["error"].endswith("x***")
    server.models, server.ready_at = (401, {"error": KEY}), time.monotonic() + 0.5
    summary = server.soak(env={"OPENAI_API_KEY": KEY}, code=1)
    assert KEY not in board.done.stderr + json.dumps(summary)


def test_a_placeholder_key_does_not_change_an_answer(server):
    server.script = lambda text: echo(text[:-1])
    summary = server.soak(texts=["Ask me anything."], env={"OPENAI_API_KEY": "anything"})
    assert summary["soak"]["accuracy"]["s"]["exact"] == 100


@pytest.mark.parametrize(
    "models, message",
    [
        ((200, {"data": [{"id": "a"}, {"id": "b"}]}), "--served-model; the server lists a, b"),
        ((200, b"<html>"), "the server lists none"),
        ((401, {"error": "no key"}), "HTTP 401: no key; put its key into OPENAI_API_KEY"),
        ((404, b"<html>Not Found</html>"), "HTTP 404; check --url"),
    ],
)
def test_an_unknown_model_is_refused_before_anything_starts(server, board, models, message):
    server.models = models
    assert server.soak(code=1) is None and message in board.done.stderr


def test_clocks_are_locked_for_a_server_that_is_already_running(server, home):
    board = ClockBoard(home / "clocks")
    before = board.state()
    board.soak("--url", server.url, "--lock-clocks")
    assert run_json(board.out)["clocks"]["settings"] and board.state() == before


def test_no_server(board, port):
    assert board.soak("--url", f"127.0.0.1:{port}", code=1) is None
    assert "no server answers" in board.done.stderr


def test_fields_that_a_strict_server_refuses_are_dropped(server):
    def strict(text):
        unknown = {"cache_prompt", "stream_options"} & set(server.requests[-1][0])
        return (400, {"error": f"unknown field {min(unknown)}"}) if unknown else echo(text)

    server.script = strict
    assert server.soak("--requests", 2)["soak"]["failed"] == 0 and len(server.requests) == 4


def test_vllm_gets_a_new_cache_salt_for_each_request(server):
    server.models = 200, {"data": [{"id": "m", "owned_by": "vllm"}]}
    server.soak("--requests", 3)
    assert len({body["cache_salt"] for body, *_ in server.requests}) == 3


def test_prefill_and_decode_are_phases_with_their_energy(server, board):
    board.add(rapl("intel-rapl:0", "package-0"))
    tokens = [item for _ in range(5) for item in (event({"content": "ab"}), 0.04)]
    server.script = lambda _: [0.2, *tokens, usage(5, prompt=30), DONE]
    summary = server.soak("--requests", 3, texts=[{"text": "Tell me about the sea. " * 5}])
    prefill, decode = summary.phase("prefill"), summary.phase("decode")
    assert (prefill["tokens"], decode["tokens"], summary["total"]["tokens"]) == (90, 12, 15)
    assert decode["j_per_token"] == approx(10 / decode["tokens_per_s"], rel=0.1)
    assert summary["soak"]["ttft_ms"]["mean"] == approx(prefill["duration_s"] * 1000 / 3)
    assert summary["soak"]["itl_ms"]["mean"] == approx(1000 / decode["tokens_per_s"])
    assert summary["total"]["cpu_s"] > 0 and not summary["warnings"]


TEXT = event({"content": "half an ans"})


@pytest.mark.parametrize(
    "script, reason",
    [
        ((500, {"error": {"message": "context full"}}), "HTTP 500: context full"),
        ((429, b"slow down\n"), "HTTP 429: slow down"),
        ((301, b""), "HTTP 301"),
        ((200, {"error": "no memory"}), "the server sent an error: no memory"),
        ((200, {"hello": 1}), "no chat completion"),
        ((200, b"<html></html>"), "ended without an answer"),
        ([TEXT, b'data: {"error": {"message": "oom"}}\n\n', DONE], "sent an error: oom"),
        ([TEXT, b"event: error\ndata: overloaded\n\n"], "sent an error: overloaded"),
        ([TEXT, event({}, "abort"), DONE], "gave the answer up: abort"),
        ([TEXT, b"data: {broken\n\n", DONE], "not a JSON object"),
        ([TEXT], "ended in the middle of the answer"),
        ([TEXT, CUT], "the stream was cut"),
        ([TEXT, 30], "no whole answer within 1.50 s"),
        ([b"data: " + b"x" * (2 * MIB)], "over 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failure_is_a_result(server, board, script, reason):
    server.script = lambda text: script if text == "bad." else echo(text[:-1])
    summary = server.soak("--request-timeout", "1500ms", texts=["one.", "bad.", "two.", "three."])
    soak = summary["soak"]
    assert (soak["failed"], soak["output_tokens"], soak["accuracy"]["s"]["exact"]) == (1, 6, 75)
    assert reason in soak["failures"][0]["reason"] and reason in words(board.done.stderr)
    assert len(summary.phase("failed")["spans"]) == 1 and summary["total"]["tokens"] == 6


def test_a_stream_that_stays_open_after_done_is_a_whole_answer(server, board):
    assert only_request(server, board, [*echo("yes"), 50])[1]["output"] == "yes."


def test_chunks_count_as_tokens_only_without_usage_and_then_say_so(server, board):
    chunks = [item for _ in range(25) for item in (event({"content": "a b c d "}), 0.002)]
    counted, _ = only_request(server, board, [*chunks, usage(100), DONE])
    assert counted["soak"]["output_tokens"] == 100 and "inferred" not in counted.codes
    unknown, _ = only_request(server, board, [*chunks, DONE])
    assert unknown["soak"]["tokens_per_s"] is None and "no_token_counts" in unknown.codes

    chunks = [item for _ in range(25) for item in (event({"content": " word"}), 0.002)]
    for end in [DONE], [usage(0, prompt=0), DONE]:
        guessed, _ = only_request(server, board, chunks + end)
        assert guessed["soak"]["output_tokens"] == 25 and guessed.subjects("inferred") == ["decode"]
        assert guessed.phase("prefill")["tokens"] is None


# Tokens generated, then the prompt's tokens that were processed and that were cached.
STREAMS = {
    "b9222-local/server-chat-usage.sse": (8, 54, 2),
    "b9222-local/server-chat-cached.sse": (8, 1, 55),
    "b9222-local/server-v1-completions.sse": (8, 1, 5),
    "b9222-local/server-chat.json": (8, 1, 55),
    "ollama-openai-chat-reasoning.sse": (289, 17, None),
    "llama-box-chat-no-done.sse": (171, 15, 0),
    "llama-box-chat-midstream-error.sse": None,
}


def in_random_pieces(content, seed):
    sizes, at = random.Random(seed), 0
    while at < len(content):
        yield content[at : (at := at + sizes.choice([1, 2, 7, 300]))]


def chunks_of(content):
    lines = (line[6:] for line in content.decode().split("\n") if line.startswith("data: {"))
    choices = [choice for line in lines for choice in json.loads(line)["choices"]]
    return [choice.get("delta", {"content": choice.get("text")}) for choice in choices]


@pytest.mark.parametrize("name", STREAMS)
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_real_streams(server, board, name, line_end):
    content = capture(f"engines/{name}").read_bytes()
    script = list(in_random_pieces(content.replace(b"\n", line_end), name))
    summary, request = only_request(server, board, script, code=0 if STREAMS[name] else 1)
    if not STREAMS[name]:
        assert "the server sent an error: failed to decode" in request["error"]
        return
    tokens, prompt, cached = STREAMS[name]
    assert [request.get(k) for k in ("tokens", "prompt_tokens", "cached_tokens")] == [
        tokens,
        prompt,
        cached,
    ]
    is_doubtful = not cached and b"cache_n" not in content
    assert ("prompt_cache" in summary.codes) == (prompt == 1 or is_doubtful)
    if name.endswith(".json"):
        assert request["output"] == " and" * 8 and summary["soak"]["ttft_ms"]["p50"] is None
    else:
        text = "".join(delta.get("content") or "" for delta in chunks_of(content))
        assert request["output"] == (text.lstrip() if request.get("has_reasoning") else text)


def test_every_captured_stream_is_tested():
    found = {str(p.relative_to(CAPTURES / "engines")) for p in capture("engines").rglob("*.sse")}
    assert found <= set(STREAMS)


def test_vllms_chunks_with_inline_thoughts_and_a_tool_call(server, board):
    lines = capture("engines/vllm-chat-chunks-sdk.jsonl").read_bytes().splitlines()
    _, request = only_request(server, board, [b"data: %s\n\n" % line for line in lines] + [DONE])
    calls = [
        c for line in lines for c in json.loads(line)["choices"][0]["delta"]["tool_calls"] or []
    ]
    arguments = "".join(call["function"]["arguments"] or "" for call in calls)
    assert request["output"] == f"{calls[0]['function']['name']} {arguments}"
    assert request["has_reasoning"]


@pytest.mark.parametrize(
    "pieces, output",
    [
        (["Let me see.", "</th", "ink>\n\n", "yes"], "yes"),
        (["Use <think>", " and </think>", " tags"], "Use <think> and </think> tags"),
    ],
)
def test_thoughts_that_the_template_opened_are_not_the_answer(server, board, pieces, output):
    chunks = [event({"content": piece}) for piece in pieces]
    _, request = only_request(server, board, [*chunks, DONE])
    assert request["output"] == output
    assert (
        request["first_answer_ns"]
        == request["last_token_ns" if output == "yes" else "first_token_ns"]
    )


def is_alive(log):
    return [os.path.exists(f"/proc/{line.split()[-1]}") for line in log.read_text().splitlines()]


def test_a_server_is_started_awaited_measured_and_stopped(board, port):
    summary = board.soak("--url", f"127.0.0.1:{port}", "--", *PROGRAM, port, 0.5)
    assert summary["soak"]["failed"] == 0 and summary.phase("load")["duration_s"] > 0.5
    assert summary["total"]["peak_rss_anon_bytes"] > 64 * MIB
    assert is_alive(board.out / "stderr.log") == [False] and "listening" not in board.done.stderr


def test_a_server_that_dies_is_started_again(board, port):
    data = write_set(board.home / "s.jsonl", ["crash", "hi"])
    options = "--url", f"127.0.0.1:{port}", "--data", data, "--requests", 5
    summary = board.soak(*options, "--", *PROGRAM, port, 0)
    crashes = sum("error" in request for request in events(board.out, "request"))
    assert crashes in (2, 3) and summary["soak"]["restarts"] == 2


def test_a_server_that_does_not_come_up_shows_its_last_words(board, port):
    url = "--url", f"127.0.0.1:{port}"
    board.soak(*url, "--", "sh", "-c", "echo no such model >&2; exit 3", code=1)
    assert "the server exited with code 3 before it was ready" in board.done.stderr
    assert "ends with:\n  no such model" in board.done.stderr
    board.soak(*url, "--load-timeout", "100ms", "--", "sleep", "60", code=1)
    assert "not ready within 100 ms" in board.done.stderr


def test_a_taken_port_is_refused(server, board):
    assert server.soak("--", "sleep", "60", code=1) is None
    assert "already answers" in board.done.stderr


def test_pid_counts_from_now_and_leaves_the_server_running(board, port):
    burn = "import os, sys, time\nwhile time.process_time() < 1: pass\n"
    burn += "os.execv(sys.argv[1], sys.argv[1:])"
    command = ["sh", "-c", '"$@"; true', "sh", PYTHON, "-c", burn, *PROGRAM, str(port), "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as shell:
        pid = int(shell.stderr.readline().split()[-1])
        try:
            summary = board.soak("--url", f"127.0.0.1:{port}", "--pid", shell.pid, "--requests", 20)
            assert shell.poll() is None
        finally:
            os.kill(pid, 9)
    assert 0 < summary["total"]["cpu_s"] < 1 and summary["total"]["peak_rss_anon_bytes"] > 64 * MIB
    assert run_json(board.out)["soak"]["is_remote"] is False
    board.soak("--url", f"127.0.0.1:{port}", "--pid", pid, code=1)
    assert f"no process {pid}" in board.done.stderr
