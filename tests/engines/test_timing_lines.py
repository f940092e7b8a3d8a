"""Engines that print their timings after each answer."""

import pytest
from pytest import approx
from support.program import MIB, capture
from support.synthetic import Recording, counter, microjoules, times

LLAMA = """llama_perf_context_print:        load time =    2000.00 ms
llama_perf_context_print: prompt eval time =    1000.00 ms /   512 tokens (1.95 ms per token)
llama_perf_context_print:        eval time =    4000.00 ms /   127 runs   (31.50 ms per token)
llama_perf_context_print:       total time =    {} ms /   639 tokens"""

OLLAMA = """\x1b[?25l\x1b[?25htotal duration:       1m7.1s
load duration:        2s
prompt eval count:    512 token(s)
prompt eval duration: 1.0s
prompt eval rate:     512.00 tokens/s
eval count:           128 token(s)
eval duration:        4000000µs
eval rate:            32.00 tokens/s"""

MLX = """Prompt: 5 things to see
Prompt: 512 tokens, 512.000 tokens-per-sec
Generation: 128 tokens, 32.000 tokens-per-sec"""

RATES = "[ Prompt: 512.0 t/s | Generation: 32.0 t/s ]"

SERVER = """prompt eval time =    1000.00 ms /   512 tokens (1.95 ms per token)
       eval time =    4000.00 ms /   128 tokens (31.25 ms per token)
      total time =    5000.00 ms /   640 tokens"""


def answer(home, text):
    load = microjoules([(0, 10), (4, 100), (5, 40), (9, 10)])
    recording = Recording(home).table("rapl", times(11), [(counter("cpu"), load)])
    return recording.lines(*((9, line) for line in text.splitlines()))


@pytest.mark.parametrize(
    ("text", "load", "generated"),
    [
        (LLAMA.format("5010.00"), (0, 2), 128),
        (LLAMA.format("5010.00").replace(".00", ",00"), (0, 2), 128),
        (OLLAMA, (2, 2), 128),
        (MLX, (0, 4), 128),
    ],
    ids=["llama.cpp", "decimal commas", "ollama", "mlx_lm"],
)
def test_phases_are_counted_back_from_the_timings(home, text, load, generated):
    summary = answer(home, text).report()
    (span,) = summary.phase("load")["spans"]
    assert (span["start_s"], span["duration_s"]) == approx(load)
    assert summary.phase("prefill")["j_per_token"] == approx(100 / 512, rel=1e-4)
    assert summary.phase("decode")["j_per_token"] == approx(160 / 127, rel=1e-4)
    assert summary["total"]["tokens"] == generated
    assert summary.subjects("inferred") == ["load", "prefill", "decode"]


@pytest.mark.parametrize(
    "text",
    [LLAMA.format("90000.00"), LLAMA.format("5010.00") + "\n" + LLAMA.format("5010.00")],
    ids=["a chat with pauses", "parallel requests"],
)
def test_timings_that_cannot_be_placed_give_speed_alone(home, text):
    decode = answer(home, text).report().phase("decode")
    assert (decode["tokens_per_s"], decode["j_per_token"]) == (31.75, None)


def test_a_rate_alone_needs_the_count_from_the_user(home):
    recording = answer(home, "> Why?\n" + "Because. " * 60 + "\n" + RATES)
    decode = recording.report().phase("decode")
    assert (decode["tokens_per_s"], decode["tokens"], decode["duration_s"]) == (32, None, None)
    assert recording.report("--tokens", 128).phase("decode")["j_per_token"] == approx(
        160 / 127, rel=1e-4
    )


def test_a_rate_alone_of_a_short_answer_is_withheld(home):
    recording = answer(home, "> Why?\nBecause.\n" + RATES)
    summary = recording.report()
    assert summary.phase("decode")["tokens_per_s"] is None
    assert summary.phase("prefill")["tokens_per_s"] == 512
    assert "--tokens" in summary.message("first_token")
    assert recording.report("--tokens", 4).phase("decode")["tokens_per_s"] == approx(24)


def ollama(count, decode_s, load_s=0.04, cached=None):
    return "\n".join(
        [
            "total duration:       9s",
            f"load duration:        {load_s}s",
            "prompt eval count:    500 token(s)",
            *([f"prompt eval cached:   {cached} token(s)"] if cached else []),
            "prompt eval duration: 1s",
            f"eval count:           {count} token(s)",
            *([f"eval duration:        {decode_s}s"] if decode_s else []),
        ]
    )


@pytest.mark.parametrize("count", [2, 4, 300])
@pytest.mark.parametrize("engine", ["completion", "server", "ollama", "mlx_lm"])
def test_every_engine_gives_the_same_speed_for_the_same_steps(home, engine, count):
    steps = count - 1
    text = {
        "completion": LLAMA.format("5010.00").replace("127 runs", f"{steps} runs"),
        "server": SERVER.replace("128 tokens", f"{count} tokens"),
        "ollama": ollama(count, 4),
        "mlx_lm": MLX.replace("128 tokens, 32.000", f"{count} tokens, {count / 4}"),
    }[engine]
    summary = answer(home, text).report()
    decode = summary.phase("decode")
    assert (decode["tokens_per_s"], decode["j_per_token"]) == approx(
        (steps / 4, 160 / steps), rel=1e-4
    )
    assert summary["total"]["tokens"] == count


@pytest.mark.parametrize(
    "text",
    [
        ollama(1, None),
        SERVER.replace("4000.00 ms /   128", "0.00 ms / 1").replace("5000", "1000"),
        MLX.replace("128 tokens, 32.000", "1 tokens, 15000.0"),
    ],
    ids=["ollama", "server", "mlx_lm"],
)
def test_an_answer_of_one_token_has_no_decode(home, text):
    summary = answer(home, text).report()
    assert "decode" not in summary.names and summary["total"]["tokens"] == 1


def test_a_prompt_of_one_token_is_one_of_the_runs(home):
    text = LLAMA.format("4010.00").replace("1000.00 ms /   512", "0.00 ms / 1")
    assert answer(home, text).report()["total"]["tokens"] == 127


@pytest.mark.parametrize(
    ("load_ms", "total_ms", "load_s"),
    [("3000.00", "7010.00", 2), ("1000.30", "5010.00", 4)],
    ids=["with the load", "instead of it"],
)
def test_a_prefill_that_is_timed_as_load_is_not_the_load(home, load_ms, total_ms, load_s):
    text = LLAMA.format(total_ms).replace("2000.00", load_ms)
    assert answer(home, text).report().phase("load")["duration_s"] == approx(load_s)


def test_the_wait_between_two_answers_is_no_load(home):
    recording = Recording(home, exit_s=30)
    for at_s in (9, 29):
        recording.lines(*((at_s, line) for line in MLX.splitlines()))
    assert recording.report().phase("load")["duration_s"] == approx(4)


@pytest.mark.parametrize(
    ("text", "mib_after_load", "speed"),
    [
        (ollama(9, 4), 40, None),
        (ollama(9, 4, load_s=0.6), 60, None),
        (ollama(9, 4, load_s=0.6), 350, 500),
        (ollama(9, 4, load_s=3), 40, 500),
        (ollama(9, 4, cached=480), 40, 20),
    ],
    ids=["loaded", "slow to look up", "fills memory", "long load", "tells its cache"],
)
def test_ollamas_prefill_counts_only_where_it_cannot_be_cached(home, text, mib_after_load, speed):
    memory = (
        {"name": "process.rss_bytes", "kind": "gauge"},
        lambda t: (40 if t < 3.8 else mib_after_load) * MIB,
    )
    recording = answer(home, text).table("process", times(11), [memory])
    recording.run["subject"] = {"kind": "pid", "found_by": "client"}
    summary = recording.report()
    prefill = summary.phase("prefill")
    assert (prefill["tokens_per_s"], prefill["duration_s"]) == (speed, 1)
    assert (prefill["j_per_token"] is None) == ("prompt_cache" in summary.codes) == (speed is None)
    assert ("load" in summary.names) == (speed == 500)


def test_engine_none_reads_nothing(home):
    assert answer(home, MLX).report("--engine", "none").names == ["other"]


@pytest.mark.parametrize(
    ("name", "prefill", "decode"),
    [
        ("b9222-local/llama-completion.stderr.txt", (6, 12000), (15, 15 / 1.71e-3)),
        ("b9222-local/server.log", (66, 66 / 17.99e-3), (35, 35 / 7.85e-3)),
        ("b9222-local/llama-cli.txt", (None, 4866.2), (None, None)),
        ("llama-cli-android.log", (None, 216.8), (None, 29.6)),
        ("llama_print_timings-old.txt", (287232, 108.536), None),
        ("mlx_lm-generate-1.txt", (29, 409.938), (1199, 156.446 * 1199 / 1200)),
        ("mlx_lm-generate-2.txt", (2625, 467.08), (2220, 55.134 * 2220 / 2225)),
    ],
)
def test_captures(board, name, prefill, decode):
    summary = board.measure("--", "cat", capture(f"engines/{name}"), text=False)
    found = {p["name"]: (p["tokens"], p["tokens_per_s"]) for p in summary["phases"]}
    assert found["prefill"] == approx(prefill, rel=1e-4)
    assert found.get("decode") == approx(decode, rel=1e-4)
    assert "prefill" in summary.subjects("inferred")


def served(home, *requests):
    """Each is (slot, when it ended, seconds of prefill, seconds of decode)."""
    recording = Recording(home).table("rapl", times(11), [(counter("cpu"), microjoules([(0, 50)]))])
    for slot, end_s, prefill_s, decode_s in requests:
        text = SERVER.replace("1000.00", f"{1e3 * prefill_s}").replace(
            "4000.00", f"{1e3 * decode_s}"
        )
        text = text.replace("5000.00", f"{1e3 * (prefill_s + decode_s)}")
        heading = [] if slot is None else [f"I slot print_timing: id  {slot} | task 7 | "]
        recording.lines(*((end_s, line) for line in heading + text.splitlines()))
    return recording.report()


def test_requests_that_a_server_read_together_share_their_phases(home):
    summary = served(home, *((slot, 9, 2, 4) for slot in range(4)))
    prefill, decode = summary.phase("prefill"), summary.phase("decode")
    assert (prefill["duration_s"], prefill["tokens_per_s"]) == approx((2, 4 * 512 / 2))
    assert (decode["duration_s"], decode["tokens_per_s"]) == approx((4, 127))
    assert decode["j_per_token"] == approx(200 / (4 * 127), rel=1e-3)


def test_a_prompt_read_during_another_answer_leaves_one_phase_for_both(home):
    summary = served(home, (0, 1, 0.2, 0.5), (0, 7, 1, 4), (1, 8, 1, 4), (2, 9, 1, 4))
    joint = summary.phase("prefill+decode")
    assert (joint["duration_s"], joint["tokens"], joint["role"]) == (approx(7), 3 * 128, "request")
    assert joint["j_per_token"] == approx(350 / 384, rel=1e-3)
    assert (summary.phase("decode")["duration_s"], summary["total"]["tokens"]) == (0.5, 4 * 128)


@pytest.mark.parametrize("slot", [0, None], ids=["held back by a pipe", "no slots"])
def test_overlap_that_cannot_be_placed_takes_no_more_time_than_the_run(home, slot):
    summary = served(home, *[(slot, 9, 1, 4)] * 4)
    decode = summary.phase("decode")
    assert (decode["tokens_per_s"], decode["duration_s"]) == (31.75, None)
    assert summary["total"]["tokens"] == 4 * 128 and "one request" in summary.message("inferred")
