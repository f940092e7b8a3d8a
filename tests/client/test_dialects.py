"""What differs between servers: their caches, loads, contexts, queues and outages."""

import itertools
import json
import random

import pytest
from fakes.ollama import TOKEN_NS, Ollama, line
from fakes.server import CUT, DONE, echo, event, usage
from pytest import approx
from support.program import PYTHON, TESTS, events

pytestmark = pytest.mark.native

PROGRAM = [PYTHON, TESTS / "fakes/server.py"]
RULES = " ".join(f"rule{number}" for number in range(500))
UNSCORED = [{"text": "Name a lake."}, {"text": "Name a hill."}]
SCORED = [{**row, "target": "open door"} for row in UNSCORED]


def answer(*pieces, prompt=9):
    """Far enough apart that a busy client reads them one by one, or it would see no prefill."""
    chunks = [item for piece in pieces for item in (event(piece), 0.2)]
    return [*chunks[:-1], usage(len(pieces), prompt=prompt), DONE]


def open_door(prompt=9):
    return answer({"content": "open"}, {"content": " door"}, prompt=prompt)


def owned_by(server, owner, **more):
    server.models = 200, {"data": [{"id": "m", "owned_by": owner, **more}]}


def sent(server):
    return [body for body, *_ in server.requests]


@pytest.mark.parametrize("rows", [SCORED, UNSCORED])
def test_ollamas_cache_is_evicted_and_no_prompt_is_changed(server, rows):
    ollama = Ollama(server)
    summary = server.soak("--system", RULES, "--warmup", 2, texts=rows)
    assert summary["soak"]["server_prefill_tokens_per_s"] == approx(1e9 / TOKEN_NS)
    assert summary.phase("prefill")["tokens_per_s"] == approx(1e9 / TOKEN_NS, rel=0.01)
    assert [chat["messages"][0]["content"] for chat in ollama.chats[-4:]] == [RULES] * 4
    assert "prompt_cache" not in summary.codes and summary["soak"]["ttft_ms"]["p50"] > 0


@pytest.mark.parametrize("rows, speed", [(SCORED, None), (UNSCORED, 1e9 / TOKEN_NS)])
def test_an_ollama_that_keeps_several_prompts_is_treated_as_any_server(server, rows, speed):
    Ollama(server, slots=4)
    summary = server.soak("--system", RULES, "--warmup", 2, texts=rows)
    assert summary["soak"]["server_prefill_tokens_per_s"] == approx(speed)
    assert summary.phase("prefill")["tokens_per_s"] == approx(speed, rel=0.01)
    assert (summary["soak"]["ttft_ms"]["p50"] is None) == ("prompt_cache" in summary.codes)


def test_ollama_is_described_and_has_a_load_only_when_it_loads(server, board):
    ollama = Ollama(server, load_s=0.2)
    ollama.blob = board.home / "sha256-abc"
    ollama.blob.write_bytes(b"x" * 5000)
    cold, warm = server.soak(), server.soak("--served-model", "m")
    assert (cold["engine"], cold["engine_version"]) == ("ollama", "0.24.0")
    assert cold["soak"]["info"]["quantization"] == "Q4_K_M"
    assert cold["soak"]["context_tokens"] == 4096 and cold["model"]["size_bytes"] == 5000
    assert cold["soak"]["load_s"] == cold.phase("load")["duration_s"] >= 0.2
    assert warm["soak"]["load_s"] is None and "load" not in warm.names
    assert server.soak("--body", '{"options": {"num_ctx": 512}}')["soak"]["load_s"] >= 0.2


@pytest.mark.parametrize(
    "manifest, options",
    [
        ("registry.ollama.ai/library/m/latest", []),
        ("registry.ollama.ai/library/m/latest", ["--served-model", "m"]),
        ("hf.co/me/m/Q4", ["--served-model", "hf.co/me/m:Q4"]),
    ],
)
def test_the_weights_of_an_ollama_that_we_start_are_watched(board, port, manifest, options):
    store, program = board.home / "store", board.home / "ollama"
    layer = {"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:abc"}
    files = {f"manifests/{manifest}": json.dumps({"layers": [layer]}), "blobs/sha256-abc": "x" * 77}
    for name, content in files.items():
        (store / name).parent.mkdir(parents=True)
        (store / name).write_text(content)
    program.write_text('#!/bin/sh\n[ "$1" = serve ] && exit 1\n')
    program.chmod(0o755)
    options = "--url", f"127.0.0.1:{port}", *options, "--", program, "serve"
    summary = board.soak(*options, env={"OLLAMA_MODELS": str(store)}, code=1)
    assert summary["model"]["size_bytes"] == 77


def test_options_reach_ollama_under_its_own_names(server, board):
    ollama = Ollama(server)
    body = {"stop": "\n", "seed": 3, "reasoning_effort": "none", "options": {"num_ctx": 999}}
    body |= {"response_format": {"type": "json_object"}, "keep_alive": "1h", "stream": False}
    options = "--max-tokens", 7, "--temperature", 0.5, "--body", json.dumps(body)
    server.soak(*options, texts=SCORED[:1])
    assert ollama.chats[-1] == {
        "model": "m:latest",
        "messages": [{"role": "user", "content": "Name a lake."}],
        "options": {"num_predict": 7, "temperature": 0.5, "top_p": 1, "stop": ["\n"], "seed": 3}
        | body["options"],
        **{"format": "json", "think": False, "keep_alive": "1h"},
        **{"stream": False, "truncate": False},
    }
    (request,) = events(board.out, "request")
    assert request["output"] == "open door" and "first_token_ns" not in request


def test_ollamas_lines_may_arrive_in_any_pieces(server, board):
    Ollama(server)
    call = {"function": {"name": "open", "arguments": {"door": 1}}}
    messages = {"thinking": "hm é"}, {"content": "\n\n"}, {"tool_calls": [call]}
    whole = b"".join(line(message=m) for m in messages) + line(done=True, eval_count=9).strip()
    sizes = random.Random(1)

    def pieces(_):
        cuts = sorted(sizes.sample(range(1, len(whole)), sizes.randrange(30)))
        return [whole[start:end] for start, end in zip([0, *cuts], [*cuts, None])]

    server.handlers["/api/chat"] = pieces
    server.soak("--requests", 20)
    answers = {(request["output"], request["tokens"]) for request in events(board.out, "request")}
    assert answers == {('open {"door":1}', 9)}


def test_an_error_in_ollamas_stream_and_a_stream_without_an_end_are_failures(server):
    ollama = Ollama(server)
    token = line(message={"content": "a"})
    scripts = {"oom": [token, line(error="no memory")], "cut": [token]}
    server.handlers["/api/chat"] = lambda body: (
        body["messages"] and scripts.get(body["messages"][-1]["content"]) or ollama.chat(body)
    )
    failures = server.soak(texts=["oom", "cut", "fine"])["soak"]["failures"]
    assert [failure["reason"] for failure in failures] == [
        "the server sent an error: no memory",
        "the stream ended in the middle of the answer",
    ]


def test_a_server_that_only_tells_a_version_as_ollama_does_is_asked_as_any_other(server):
    server.pages["/api/version"] = lambda: {"version": "1.0"}
    server.handlers |= {path: lambda _: (404, b"") for path in ("/api/chat", "/api/show")}
    summary = server.soak()
    assert summary["soak"]["failed"] == 0 and summary["engine"] is None


@pytest.mark.parametrize("refuses", [True, False])
def test_a_prompt_that_ollama_cuts_is_not_scored(server, refuses):
    Ollama(server).refuses_long_prompts = refuses
    rows = [*SCORED, {"text": "a " * 105, "target": "no"}]
    summary = server.soak("--body", '{"options": {"num_ctx": 100}}', texts=rows)
    score = summary["soak"]["accuracy"]["s"]
    assert (score["n"], score["exact"], summary["soak"]["failed"]) == (2, 100, 0)
    assert "context of 100 tokens" in summary.message("truncated_prompt")


@pytest.mark.parametrize(
    "long_texts, count, cut",
    [
        (["lamp " * 4000], lambda text: min(512, len(text.split())), 1),
        (["lamp " * 400, "lamp " * 500], lambda text: min(512, len(text) // 3), 2),
        (["灯" * 9000], lambda text: min(512, len(text)), 1),
        (["lamp " * 512, "bulb " * 512], lambda text: len(text.split()), 0),
        (["lamp " * 4000], lambda text: 9, 0),
    ],
)
def test_a_cut_shows_in_any_servers_counts(server, long_texts, count, cut):
    server.script = lambda text: open_door(count(text))
    summary = server.soak(texts=[SCORED[0], *({"text": t, "target": "no"} for t in long_texts)])
    assert summary["soak"]["accuracy"]["s"]["n"] == 1 + len(long_texts) - cut
    assert summary["soak"]["context_tokens"] == (512 if cut else None)
    assert ("truncated_prompt" in summary.codes) == bool(cut)


def test_a_prompt_that_is_refused_for_its_length_fails_but_is_not_scored(server):
    owned_by(server, "vllm", max_model_len=2048)
    refusal = 400, {"error": {"message": "This model's maximum context length is 2048 tokens."}}
    server.script = lambda text: refusal if text == "long" else open_door()
    summary = server.soak(texts=[*SCORED, "long"])
    assert (summary["soak"]["failed"], summary["soak"]["accuracy"]["s"]["exact"]) == (1, 100)
    assert "context of 2048 tokens" in summary.message("truncated_prompt")


@pytest.mark.parametrize("system", [[], ["--system", "Be brief."]])
def test_an_unknown_servers_cache_is_defeated_where_nothing_is_scored(server, system):
    server.script = lambda text: answer({"content": text}, {"content": "."})
    summary = server.soak("--requests", 6, *system, texts=UNSCORED)
    openings = [body["messages"][0]["content"].split()[0] for body in sent(server)]
    assert len(set(openings)) == 6 and summary.phase("prefill")["tokens"] == 54
    assert not summary.codes & {"prompt_cache", "answers_changed"}


def test_a_templates_long_preamble_stays_cached_so_a_short_prompt_gives_no_rate(server):
    server.script = lambda _: open_door(prompt=50)
    summary = server.soak(texts=UNSCORED)
    assert summary.phase("prefill")["tokens_per_s"] is None and "prompt_cache" in summary.codes


@pytest.mark.parametrize("shared, has_ttft", [("", True), (RULES, False)], ids=["apart", "shared"])
def test_a_scored_prompt_is_sent_as_it_is_and_gives_no_doubtful_figure(server, shared, has_ttft):
    server.script = lambda text: open_door(len(text.split()))
    rows = [{**row, "text": shared + row["text"]} for row in SCORED]
    summary = server.soak(texts=rows)
    assert {body["messages"][0]["content"] for body in sent(server)} == {r["text"] for r in rows}
    assert summary.phase("prefill")["tokens_per_s"] is None and "prompt_cache" in summary.codes
    assert (summary["soak"]["ttft_ms"]["p50"] is not None) == has_ttft


@pytest.mark.parametrize(
    "owner, path, version, is_salted",
    [
        ("vllm", "/version", "0.11.0", True),
        ("vllm", "/version", "0.8.5", False),
        ("sglang", "/get_server_info", "0.5.10", True),
        ("sglang", "/get_server_info", "0.4.6", False),
    ],
)
def test_a_salt_is_trusted_in_versions_that_know_it(server, owner, path, version, is_salted):
    owned_by(server, owner)
    server.pages[path] = lambda: {"version": version}
    server.script = lambda _: open_door()
    summary = server.soak("--served-model", "m", texts=SCORED)
    assert (summary["engine"], summary["engine_version"]) == (owner, version)
    assert summary.phase("prefill")["tokens"] == (18 if is_salted else None)


def load_on_first_request(server):
    def script(_):
        return [0.2 * (len(server.requests) == 1), *open_door()]

    server.script = script
    return lambda loaded, unloaded: loaded if server.requests else unloaded


@pytest.mark.parametrize("name", ["router", "asleep", "lm-studio"])
def test_a_model_that_is_listed_before_it_loads(server, board, name):
    state = load_on_first_request(server)
    owned_by(server, "organization_owner" if name == "lm-studio" else "llamacpp")
    (model,) = server.models[1]["data"]
    server.pages["/props"] = lambda: {"is_sleeping": state(False, True)}
    server.pages["/api/v0/models"] = lambda: {
        "data": [{"id": "m", "state": state("loaded", "not-loaded")}]
    }
    if name == "router":
        server.pages["/v1/models"] = lambda: {
            "data": [{**model, "status": {"value": state("loaded", "unloaded")}}]
        }
    assert server.soak()["soak"]["load_s"] >= 0.2
    assert [body["max_tokens"] for body in sent(server)] == [1, 256]
    assert server.soak()["soak"]["load_s"] is None and len(server.requests) == 3


def test_mlx_lm_is_asked_for_the_model_that_it_serves_and_loads_it_before_the_soak(server):
    models = [{"id": name, "object": "model", "created": 1} for name in "ab"]
    server.models = 200, {"object": "list", "data": models}
    assert server.soak()["engine"] == "mlx_lm"
    assert [(b["model"], b["max_tokens"]) for b in sent(server)] == [
        ("default_model", 1),
        ("default_model", 256),
    ]


def test_the_load_of_any_server_that_we_start_lasts_until_its_first_token(board, port):
    summary = board.soak(
        "--url", f"127.0.0.1:{port}", "--requests", 1, "--", *PROGRAM, port, 0, 0.6
    )
    assert summary["soak"]["load_s"] > 0.6


VLLM = b"""# TYPE vllm:num_requests_running gauge
vllm:num_requests_running{engine="0",model_name="a} b"} 1.0
vllm:num_requests_running{engine="1",model_name="a} b"} 2.0
vllm:num_requests_running_total 50
vllm:num_requests_waiting{engine="0"} 1.0 1700000000
"""


@pytest.mark.parametrize(
    "owner, path, page, others",
    [
        ("llamacpp", "/slots", [{"is_processing": True}] * 4 + [{"is_processing": False}], 4),
        ("llamacpp", "/slots", [{"is_processing": False}], 0),
        ("a proxy", "/metrics", b"llamacpp:requests_processing 2\nllamacpp:requests_deferred 1", 3),
        ("vllm", "/metrics", VLLM, 4),
        ("sglang", "/metrics", b"sglang:num_running_reqs 3.0\n", 2),
        ("sglang", "/metrics", b"sglang:num_running_reqs 1.0\n", 0),
    ],
    ids=range(6),
)
def test_other_users_are_named(server, owner, path, page, others):
    owned_by(server, owner)
    server.pages[path] = lambda: page
    summary = server.soak()
    assert ("other_users" in summary.codes) == bool(others)
    assert not others or f"up to {others} requests" in summary.message("other_users")


def test_other_users_show_in_ollamas_queue_and_not_in_its_prefill(server):
    Ollama(server).queue_s = 0.2
    summary = server.soak("--system", RULES, texts=SCORED)
    assert "2 of 2 requests waited in its queue" in summary.message("other_users")
    assert summary.phase("prefill")["tokens_per_s"] == approx(1e9 / TOKEN_NS)


CALL = {"name": "open", "arguments": '{"door":1}'}


@pytest.mark.parametrize(
    "deltas, output",
    [
        ([{"reasoning": "hm"}, {"content": "\n\n"}, {"content": "yes"}], "yes"),
        ([{"content": "\n"}, {"reasoning_content": "hm"}, {"content": "\r\n yes"}], "yes"),
        ([{"reasoning_content": ""}, {"content": "\n\nyes"}], "yes"),
        ([{"content": " yes"}], " yes"),
        ([{"content": [{"type": "text", "text": "yes"}]}], "yes"),
        ([{"tool_calls": {"function": CALL}}], 'open {"door":1}'),
        ([{"content": "\n\n"}, {"function_call": CALL}], 'open {"door":1}'),
        ([{"tool_calls": [{"function": {**CALL, "arguments": {"door": 1}}}]}], 'open {"door":1}'),
    ],
)
def test_an_answer_reads_the_same_in_every_form(server, board, deltas, output):
    server.script = lambda _: [*map(event, deltas), DONE]
    server.soak()
    assert events(board.out, "request")[0]["output"] == output


def test_each_chunk_with_text_is_at_least_a_token(server):
    server.script = lambda _: [*(event({"content": letter}) for letter in "abcde"), usage(4), DONE]
    assert server.soak()["soak"]["output_tokens"] == 5


@pytest.mark.parametrize("failure", [(503, b""), (429, b""), [CUT]], ids=["503", "429", "cut"])
def test_an_outage_is_waited_out_and_lowers_no_score(server, board, failure):
    turns = itertools.count()
    server.script = lambda text: failure if 1 <= next(turns) <= 3 else echo(text[:-1])
    summary = server.soak("--requests", 6, texts=["a.", "b.", "c.", "d."])
    score = summary["soak"]["accuracy"]["s"]
    assert (summary["soak"]["failed"], score["n"], score["exact"]) == (3, 2, 100)
    assert "2 prompts were asked only while" in summary.message("outage")
    requests = events(board.out, "request")
    pauses_s = [(b["sent_ns"] - a["t_ns"]) / 1e9 for a, b in zip(requests[1:4], requests[2:])]
    assert all(pause_s >= least_s for pause_s, least_s in zip(pauses_s, [0.05, 0.1, 0.2]))


def test_a_server_that_stays_away_ends_the_soak(server, board):
    server.script = lambda text: (503, b"") if len(server.requests) > 1 else echo(text)
    summary = server.soak("--duration", "1h", "--max-failures", 3, code=1)
    assert summary["soak"]["failed"] == 3 and "stopped" in summary.codes


def test_an_outage_may_be_longer_than_ten_failures_but_not_than_the_load_timeout(server):
    server.script = lambda text: (503, b"") if len(server.requests) > 1 else echo(text)
    summary = server.soak("--duration", "1h", "--load-timeout", "300ms", code=1)
    assert summary["soak"]["failed"] >= 10 and "stopped" in summary.codes


@pytest.mark.parametrize("key", ["hunter", "k3y", 'a/"b"/' + "c" * 40])
def test_a_key_of_any_length_reaches_no_file_from_an_error_or_an_answer(server, board, key):
    scripts = {
        "refuse": (401, {"error": "x " * 145 + key}),
        "break": [b"data: " + json.dumps({"error": "x " * 145 + key}).encode() + b"\n\n"],
        "quote": [*(event({"content": piece}) for piece in ("It is ", key[:2], key[2:])), DONE],
    }
    server.script = scripts.get
    server.soak(texts=list(scripts), env={"OPENAI_API_KEY": key})
    texts = [request.get("error") or request["output"] for request in events(board.out, "request")]
    assert all(text.endswith(" ***") for text in texts)


def test_a_key_that_is_a_common_word_is_masked_in_an_error(server, board):
    server.script = lambda _: (401, {"error": "Incorrect key provided: secret"})
    server.soak("--max-failures", 1, env={"OPENAI_API_KEY": "secret"}, code=1)
    assert "secret" not in (board.out / "events.jsonl").read_text()


@pytest.mark.parametrize(
    "failure", [(500, b""), (404, b""), [b'data: {"error": "overloaded"}\n\n']]
)
def test_a_moment_of_other_errors_is_waited_out_and_not_scored(server, failure):
    server.script = lambda _: failure if 1 < len(server.requests) < 7 else open_door()
    summary = server.soak("--requests", 10, texts=SCORED)
    assert summary["soak"]["failed"] == 5 and summary.phase("failed")["duration_s"] > 0.05
    assert [score["exact"] for score in summary["soak"]["accuracy"].values()] == [100]


@pytest.mark.parametrize("counts, has_rate", [([0, 0], False), ([1, 0], True)])
def test_no_cached_tokens_is_believed_of_a_server_that_has_counted_some(server, counts, has_rate):
    def script(_):
        details = {"cached_tokens": counts[len(server.requests) - 1]}
        return [*open_door()[:-2], usage(2, prompt=300, prompt_tokens_details=details), DONE]

    server.script = script
    summary = server.soak("--system", RULES, texts=SCORED)
    assert (summary.phase("prefill")["tokens_per_s"] is not None) == has_rate


def test_the_tokens_of_a_long_first_chunk_are_not_in_the_decode(server):
    server.script = lambda _: [*answer(*[{"content": "a b c d "}] * 3)[:-2], usage(12), DONE]
    assert server.soak(texts=UNSCORED).phase("decode")["tokens"] == 2 * 8


@pytest.mark.parametrize(
    "reasoning",
    [
        {"reasoning_text": "hm"},
        {"reasoning": {"text": "hm"}},
        {"reasoning_details": [{"text": "hm"}]},
    ],
)
def test_reasoning_under_other_names_starts_the_decode(server, board, reasoning):
    server.script = lambda _: answer(reasoning, {"content": "\n\nopen"}, {"content": " door"})
    server.soak(texts=SCORED)
    first, _ = events(board.out, "request")
    assert (first["chunks"], first["output"]) == (3, "open door")


@pytest.mark.parametrize(
    "calls",
    [
        [{"name": "open", "arguments": {"door": 1}}],
        [{"function": {"name": "open", "arguments": part}} for part in ('{"door"', ":1}")],
    ],
)
def test_a_tool_call_may_lack_its_wrapper_or_repeat_its_name(server, board, calls):
    server.script = lambda _: answer(*({"tool_calls": [call]} for call in calls))
    server.soak(texts=SCORED)
    assert events(board.out, "request")[0]["output"] == 'open {"door":1}'


def test_a_short_soak_looks_for_other_users_after_its_warm_up(server):
    server.pages["/metrics"] = lambda: b"vllm:num_requests_running 3\n"
    assert "up to 3" in server.soak("--warmup", 1, texts=UNSCORED).message("other_users")


def test_a_key_with_escaped_slashes_and_a_path_in_a_version_are_not_shown(server, board):
    owned_by(server, "vllm")
    server.pages["/version"] = lambda: {"version": "0.9 from /home/alice"}
    server.script = lambda _: (400, b"refused: first\\/second")
    server.soak("--max-failures", 1, env={"OPENAI_API_KEY": "first/second"}, code=1)
    recorded = (board.out / "events.jsonl").read_text()
    assert "alice" in recorded and "second" not in recorded
    assert "alice" not in (board.out / "report.html").read_text()
