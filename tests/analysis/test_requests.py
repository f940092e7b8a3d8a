"""What a soak adds up to, on recordings whose truth is known."""

import json
import random

import pytest
from pytest import approx
from support.program import infermeter, words
from support.soaks import CLOCK, PI_BITS, TEMPERATURE, Soak, questions, throttling_soak
from support.synthetic import Recording, counter, microjoules, times


def sustained(soak):
    return soak.finish().report()["soak"]["sustained"]


def falling(home, at_s=100):
    return Soak(home / "r", questions(8)).sustain(300, lambda t: 200 if t < at_s else 120)


def test_a_board_that_heats_and_throttles(home):
    summary = throttling_soak(home / "r").report()
    soak, verdict = summary["soak"], summary["soak"]["sustained"]
    assert (verdict["first_speed"], verdict["speed"]) == approx((205, 151), rel=0.01)
    assert verdict["from_s"] == approx(190, abs=10) and verdict["settled"]
    assert verdict["cause"] == "heat" and summary.codes == {"throttled"}
    sentence = verdict["sentence"]
    assert "tokens/s at first, 151 sustained (-26%) from 3 min " in sentence
    assert "; the CPU reached 85 C and its clock fell from 2400 to 1500 MHz" in sentence
    assert sentence in words(infermeter("report", home / "r").stdout)
    first, last = soak["windows"][0], soak["windows"][-1]
    assert (first["j_per_token"], last["j_per_token"]) == approx((9.8 / 205, 6.9 / 151), rel=0.01)
    assert (first["clock_limits"], last["clock_limits"]) == ([], ["soft temperature limit"])
    assert (last["clock_mhz"], last["fan"], soak["idle_temperature_c"]) == (1500, 4, 45)
    assert sum(window["requests"] for window in soak["windows"]) == soak["requests"]


def test_passes_at_205_138_154_163_149(home):
    soak = Soak(home / "r", questions(20))
    for speed in 205, 138, 154, 163, 149:
        for _ in range(20):
            soak.ask(500 / speed, tokens=500)
    summary = soak.finish().report()
    verdict = summary["soak"]["sustained"]
    assert (verdict["first_speed"], verdict["speed"]) == approx((205, 151), rel=0.03)
    assert "slowed" in summary.codes and verdict["sentence"].endswith("no cause was seen")


@pytest.mark.parametrize("hours, at_s", [(1, 28), (8, 190), (24, 190)])
def test_an_early_fall_is_as_clear_in_a_long_soak(home, hours, at_s):
    noise = random.Random(hours)
    soak = Soak(home / "r", questions(8))
    soak.sustain(hours * 3600, lambda t: (205 if t < at_s else 151) * noise.gauss(1, 0.02), 1000)
    verdict = sustained(soak)
    assert (verdict["first_speed"], verdict["speed"]) == approx((205, 151), rel=0.015)
    assert verdict["from_s"] == approx(at_s, abs=15) and verdict["settled"]


def test_a_mark_that_overtook_the_ready_line_counts_and_the_loads_own_does_not(home):
    soak = Soak(home / "r", questions(2), start_s=0).load(2).ask(1).ask(1)
    soak.phase("weights", 0.5, 1.998).phase("think", 1.999, 2.9, 30).phase("think", 3.1, 4, 30)
    summary = soak.finish().report()
    assert summary.phase("think")["tokens"] == 60 and "weights" not in summary.names


def test_an_opening_speed_that_keeps_coming_back_is_no_fall(home):
    soak = Soak(home / "r", questions(8))
    soak.sustain(8 * 3600, lambda t: 200 if t % 800 < 150 else 150, 1000)
    assert sustained(soak)["trend"] == "steady"


def test_a_slow_device_that_throttles_in_its_warm_up(home):
    soak = Soak(home / "r", questions(8)).sustain(500, lambda t: 10 if t < 190 else 7, 256)
    soak.end_warm_up().sustain(600, lambda t: 7, 256)
    soak.gauges((PI_BITS, lambda t: 0x80008 * (t > 200)))
    summary = soak.finish().report()
    assert summary["soak"]["sustained"]["sentence"].startswith(
        "10.0 tokens/s at first, 7.00 sustained (-30%) from 3 min 25 s into the warm-up; "
        "the cause was heat"
    )
    assert summary["soak"]["tokens_per_s"] == approx(7)


def test_a_slow_warm_up_is_no_change(home):
    soak = Soak(home / "r", questions(8)).sustain(100, lambda t: 100).end_warm_up()
    assert sustained(soak.sustain(600, lambda t: 200))["trend"] == "steady"


def test_a_fall_just_before_the_end_is_mentioned(home):
    soak = Soak(home / "r", questions(8)).sustain(600, lambda t: 205 if t < 550 else 130)
    verdict = sustained(soak)
    assert ", but 130 in the last 4" in verdict["sentence"] and verdict["settled"] is False


@pytest.mark.parametrize("at_s", [40, 400])
def test_only_an_early_rise_is_put_down_to_the_warm_up(home, at_s):
    soak = Soak(home / "r", questions(8)).sustain(
        600, lambda t: 120 if t < 20 else 150 if t < at_s else 200
    )
    verdict = sustained(soak)
    assert verdict["trend"] == "rose" and ("--warmup" in verdict["sentence"]) == (at_s == 40)


@pytest.mark.parametrize(
    "big_mhz, clocks",
    [(lambda t: 2400 if t < 102 else 1200, [2400, 1200]), (lambda t: 400, [1800] * 2)],
)
def test_the_clock_is_that_of_the_cores_that_worked(home, big_mhz, clocks):
    big = {**CLOCK, "name": "cpu4.clock_mhz"}, lambda t: big_mhz(t) if t > 1 else 2400
    windows = (
        falling(home).gauges((CLOCK, lambda t: 1800), big).finish().report()["soak"]["windows"]
    )
    assert [windows[0]["clock_mhz"], windows[-1]["clock_mhz"]] == clocks


def gauge_of(name, component=None):
    return {"name": name, "kind": "counter", "component": component}


@pytest.mark.parametrize(
    "cause, columns",
    [
        ("under-voltage", [(PI_BITS, lambda t: 0x50005 * (t > 102)), (TEMPERATURE, lambda t: 39)]),
        (
            "heat",
            [
                (CLOCK, lambda t: 900 if t > 102 else 1800),
                (TEMPERATURE, lambda t: min(50 + t / 3, 84)),
            ],
        ),
        (
            "power cap",
            [
                (
                    {"name": "gpu0.throttle_mask", "kind": "mask", "bits": "nvidia"},
                    lambda t: 4 * (t > 102),
                )
            ],
        ),
        ("paging", [(gauge_of("process.read_bytes"), lambda t: max(0, t - 102) * 5e7)]),
        (
            "other load",
            [
                (gauge_of("process.cpu_s"), lambda t: t),
                (gauge_of("system.cpu_s"), lambda t: t + 2 * max(0, t - 102)),
            ],
        ),
        ("heat", [(PI_BITS, lambda t: 0x80008), (CLOCK, lambda t: 900 if t > 102 else 1500)]),
        (
            "paging",
            [
                (CLOCK, lambda t: 1700 if t > 102 else 1800),
                (TEMPERATURE, lambda t: min(50 + t / 3, 72)),
                (gauge_of("process.read_bytes"), lambda t: max(0, t - 102) * 5e7),
            ],
        ),
        (None, [(TEMPERATURE, lambda t: 80), (CLOCK, lambda t: 1800)]),
        (None, [(TEMPERATURE, lambda t: 45), (CLOCK, lambda t: 900 if t > 102 else 1800)]),
        (None, [(PI_BITS, lambda t: 0x50000)]),
        (None, [(gauge_of("process.read_bytes"), lambda t: t * 5e7)]),
    ],
)
def test_a_cause_is_named_only_on_evidence(home, cause, columns):
    soak = falling(home).gauges(*columns)
    soak.run |= {"machine": {"cpu_count": 4}, "recorder": {"cpu_s": 0}}
    verdict = sustained(soak)
    assert verdict["cause"] == cause
    assert (f"the cause was {cause}" if cause else "no cause was seen") in verdict["sentence"]


def test_a_device_that_is_still_slowing_or_warming_has_not_settled(home):
    slowing = Soak(home / "a", questions(8)).sustain(300, lambda t: 200 - t / 4)
    warming = Soak(home / "b", questions(8)).sustain(300, lambda t: 200)
    for soak in slowing, warming.gauges((TEMPERATURE, lambda t: 40 + t / 10)):
        assert sustained(soak)["sentence"].endswith("the device had not yet settled")


@pytest.mark.parametrize("seed", range(12))
def test_steady_but_noisy_is_not_flagged(home, seed):
    """Prompts whose costs differ thirtyfold, a spread of 15%, and a stall now and then."""
    noise = random.Random(seed)
    costs = [noise.uniform(0.1, 3) for _ in range(noise.choice([5, 40, 400]))]
    soak = Soak(home / "r", questions(len(costs)))
    while soak.now_s < 600:
        cost = costs[soak.counted % len(costs)] * noise.lognormvariate(0, 0.15)
        soak.ask(cost + 3 * (noise.random() < 0.01))
    summary = soak.finish().report()
    assert summary["soak"]["sustained"]["trend"] == "steady" and summary.codes == {"no_energy"}


@pytest.mark.parametrize("prompts, at_s", [(12, 200), (60, 100), (60, 450)])
def test_a_fall_is_seen_through_prompts_that_differ_much(home, prompts, at_s):
    noise = random.Random(1)
    costs = [noise.uniform(0.2, 6) for _ in range(prompts)]
    soak = Soak(home / "r", questions(prompts))
    while soak.now_s < 600:
        soak.ask(costs[soak.counted % prompts] * (1 if soak.now_s < at_s else 1.25))
    verdict = sustained(soak)
    assert verdict["change_pct"] == approx(-20, abs=2) and verdict["unit"] == "requests/s"


def test_a_speed_that_swings_is_given_with_its_range(home):
    soak = Soak(home / "r", questions(8)).sustain(600, lambda t: 200 if t % 100 < 50 else 100)
    assert sustained(soak)["sentence"].endswith("ranging from 100 to 200 with no clear trend")


def test_too_few_requests_give_no_verdict(home):
    verdict = sustained(Soak(home / "r", questions(2)).ask(1).ask(3).ask(9))
    assert verdict["trend"] is None and "too few requests" in verdict["sentence"]


def test_a_few_requests_do_not_make_endless_windows(home):
    soak = Soak(home, questions(1), window_s=0.001).ask(100, tokens=50).ask(100, tokens=50)
    windows = soak.finish().report()["soak"]["windows"]
    assert 1000 <= len(windows) <= 2002 and windows[0]["tokens_per_s"] == approx(0.5)


def test_a_partial_window_is_divided_by_its_own_length(home):
    soak = Soak(home / "r", questions(8)).sustain(74.9, lambda t: 100)
    soak.table("rapl", times(80), [(counter("package"), microjoules([(0, 20)]))])
    whole, part = soak.finish().report()["soak"]["windows"]
    assert (whole["requests"], part["requests"], part["complete"]) == (120, 30, False)
    for window in whole, part:
        rates = [
            window[k] for k in ("requests_per_s", "tokens_per_s", "j_per_request", "j_per_token")
        ]
        assert rates == approx([2, 100, 10, 0.2])


def test_the_summary_does_not_grow_with_every_pass(home):
    soak = Soak(home / "r", questions(1)).sustain(120.015, lambda t: 100, 1)
    summary = soak.finish().report()
    passes, phase = summary["soak"]["passes"], summary.phase("requests")
    assert [p["pass"] for p in passes] == [*range(1, 12002, 2), 12002]
    assert (len(phase["spans"]), phase["spans_left_out"], phase["tokens"]) == (10000, 2002, 12002)


def streamed(home, seconds, count=1, **fields):
    soak = Soak(home / "r", questions(4), kind="server")
    for _ in range(count):
        soak.ask(seconds, is_from_server=True, **fields)
    return soak


def test_reasoning_ends_ttft_and_the_answer_comes_later(home):
    stamps = {"first_token_ns": 0.1, "first_answer_ns": 2, "last_token_ns": 2.1}
    soak = streamed(home, 2.2, tokens=101, chunks=101, text_bytes=400, has_reasoning=True, **stamps)
    soak = soak.finish().report()["soak"]
    assert [soak[k]["p50"] for k in ("ttft_ms", "first_answer_ms", "itl_ms")] == approx(
        [100, 2000, 20]
    )


@pytest.mark.parametrize("told", [{"reasoning_tokens": 250}, {}])
def test_hidden_reasoning_gives_no_670_tokens_a_second(home, told):
    stamps = {"first_token_ns": 5, "last_token_ns": 5.4}
    summary = streamed(home, 5.4, tokens=270, chunks=20, text_bytes=90, **stamps, **told)
    summary = summary.finish().report()
    assert all((phase["tokens_per_s"] or 0) <= 50.1 for phase in summary["phases"])
    assert "not visible" in summary.message("inferred") and "prefill" not in summary.names
    assert summary["soak"]["itl_ms"]["p50"] == (approx(400 / 19) if told else None)


@pytest.mark.parametrize(
    "wait_s, decode_s, told, itl_ms",
    [
        (5, 0.004, {}, None),
        (5, 0.004, {"prompt_tokens": 4000}, None),
        (3, 2, {"server_decode_s": 4.9}, None),
        (1, 0.08, {"prompt_tokens": 4000}, 0.8),
        (1, 0.08, {"server_decode_s": 0.08}, 0.8),
        (60, 2, {}, 20),
    ],
)
def test_a_burst_of_chunks_is_no_decode(home, wait_s, decode_s, told, itl_ms):
    stamps = {"first_token_ns": wait_s, "last_token_ns": wait_s + decode_s}
    soak = streamed(
        home, wait_s + decode_s, tokens=101, chunks=101, text_bytes=400, **stamps, **told
    )
    summary = soak.finish().report()
    assert summary["soak"]["itl_ms"]["p50"] == approx(itl_ms)
    assert ("decode" in summary.names, "inferred" in summary.codes) == (bool(itl_ms), not itl_ms)


@pytest.mark.parametrize("processed, speed", [(200, 20000), (1, None)])
def test_a_cached_prompt_counts_only_what_was_processed(home, processed, speed):
    fields = {"first_token_ns": 0.01, "last_token_ns": 1, "tokens": 8, "chunks": 8}
    soak = streamed(home, 1, prompt_tokens=processed, cached_tokens=511, **fields)
    summary = soak.finish().report()
    assert summary.phase("prefill")["tokens_per_s"] == approx(speed)
    assert summary.subjects("prompt_cache") == ["prefill"]


@pytest.mark.parametrize("repeat_s, ttft_ms", [(0.02, 500), (0.48, 490)])
def test_a_cache_that_the_server_does_not_report_is_in_no_figure(home, repeat_s, ttft_ms):
    fields = {"last_token_ns": 1, "tokens": 8, "chunks": 8, "prompt_tokens": 512}
    fields |= {"server_prefill_s": 0.01, "server_decode_s": 0.5}
    soak = streamed(home, 1, 4, first_token_ns=0.5, **fields)
    for _ in range(4):
        soak.ask(1, is_from_server=True, first_token_ns=repeat_s, **fields)
    soak.table("rapl", times(12), [(counter("package"), microjoules([(0, 20)]))])
    summary = soak.finish().report()
    prefill, soak = summary.phase("prefill"), summary["soak"]
    assert prefill["tokens_per_s"] is prefill["j_per_token"] is None
    assert soak["server_prefill_tokens_per_s"] is None
    assert soak["ttft_ms"]["mean"] == approx(ttft_ms)
    assert "does not say how much" in summary.message("prompt_cache")


def test_every_decode_speed_is_of_the_steps_after_the_first_token_and_leads(home):
    fields = {"first_token_ns": 0.7, "last_token_ns": 1, "tokens": 4, "chunks": 4}
    fields |= {"prompt_tokens": 140, "cached_tokens": 0, "server_decode_s": 0.3}
    summary = streamed(home, 1, 4, **fields).finish().report()
    soak = summary["soak"]
    assert [soak["server_decode_tokens_per_s"], soak["decode_tokens_per_s"]] == approx([10, 10])
    assert soak["sustained"]["sentence"].startswith(
        "Decode ran at 10.0 tokens/s, and prefill at 200. "
        "Whole requests, prefill included, gave 4.00 tokens/s"
    )


def test_the_soaks_own_questions_cost_a_request_nothing(home):
    soak = Soak(home / "r", questions(4), kind="server")
    for _ in range(8):
        soak.now_s += 1
        soak.ask(1, is_from_server=True, tokens=50, upkeep_s=1)
    soak.table("rapl", times(20), [(counter("package"), microjoules([(0, 20)]))])
    whole = soak.finish().report()["soak"]
    rates = [whole[key] for key in ("requests_per_s", "tokens_per_s", "j_per_request", "power_w")]
    assert rates == approx([1, 50, 20, 20])


@pytest.mark.parametrize("says_ready", [True, False])
def test_without_a_warm_up_the_first_requests_spans_are_no_load(home, says_ready):
    soak = Soak(home / "r", questions(2), start_s=0)
    if says_ready:
        soak.load(2).ask(1)
    else:
        soak.event("launch").ask(3, includes_load=True)
    soak.ask(1).phase("weights", 0.5, 1.9)
    for start_s in 1.99, 3:
        soak.phase("prefill", start_s, start_s + 0.008, 80)
        soak.phase("decode", start_s + 0.01, start_s + 0.91, 30)
    summary = soak.finish().report()
    assert (summary.phase("prefill")["tokens"], summary.phase("decode")["tokens"]) == (160, 60)
    assert summary.phase("prefill")["tokens_per_s"] == approx(10000)
    assert summary["soak"]["load_s"] == summary.phase("load")["duration_s"] == approx(1.99)
    assert "inferred" not in summary.codes


def test_a_remote_server_gives_no_joules_per_token(home):
    soak = Soak(home / "r", questions(8), is_remote=True).sustain(10, lambda t: 100)
    soak.table("rapl", times(15), [(counter("package"), microjoules([(0, 20)]))]).finish()
    summary = soak.report()
    assert summary["soak"]["j_per_token"] is None and summary["total"]["j_per_token"] is None
    assert "partial_scope" in summary.codes
    assert soak.report("--scope", "package")["soak"]["j_per_token"] == approx(0.2)


def test_empty_and_oddly_short_answers_are_pointed_out(home):
    soak = Soak(home / "r", questions(6))
    for output in ["a long answer " * 20] * 4 + [" ", "Uh"]:
        soak.ask(1, output=output)
    assert "1 were empty and 1 under a tenth" in soak.finish().report().message("short_answers")


def test_an_empty_answer_that_is_right_is_not_pointed_out(home):
    soak = Soak(home / "r", [{"text": "say nothing", "target": ""}]).ask(1)
    assert soak.finish().report().codes == {"no_energy"}


def bench_device(soak):
    return json.loads(infermeter("report", soak.write(), "--format", "bench-device").stdout)


def test_bench_device_has_the_scripts_keys_and_rounding(home):
    soak = throttling_soak(home / "r")
    soak.run["machine"] = {"governors": "cpu: ondemand/power; dmc: other", "cpu_count": 4}
    result = bench_device(soak)
    assert " ".join(result) == (
        "device model_load_s params idle load windows passes accuracy accuracy_all threads"
    )
    assert (result["device"]["governor"], result["device"]["cores"]) == ("ondemand", 4)
    assert (result["model_load_s"], result["idle"]) == (3.0, {"temp_c": 45.0, "clock_mhz": 2400})
    assert result["load"]["throttled_any"] == ["0x0", "0x80008"]
    assert " ".join(result["windows"][0]) == (
        "minute n temp_c clock_mhz mean_ms p50_ms p95_ms prompts_per_s throttled fan_state"
    )
    assert result["accuracy"]["tricky"] == {"n": 20, "exact": 80.0, "action": 80.0}


@pytest.mark.parametrize("count", [2, 4, 6, 11, 31])
def test_percentiles_follow_the_scripts_rule(home, count):
    soak = Soak(home / "r", questions(3))
    latencies_ms = [10.04 * (n + 1) for n in range(count)]
    for milliseconds in reversed(latencies_ms):
        soak.ask(milliseconds / 1000)
    load = bench_device(soak.finish())["load"]
    for name, share in ("p50_ms", 0.5), ("p95_ms", 0.95), ("p99_ms", 0.99):
        assert load[name] == round(latencies_ms[round(share * (count - 1))], 1)


def test_bench_device_needs_a_soak(home):
    done = infermeter("report", Recording(home / "r").write(), "--format", "bench-device", code=1)
    assert "not of a soak" in done.stderr


def test_a_request_that_a_stop_held_up_is_not_timed(home):
    soak = Soak(home, questions(4), window_s=10).load(1)
    for seconds in [1] * 10 + [21] + [1] * 10:
        soak.ask(seconds, tokens=50)
    awake = [t for t in times(soak.now_s + 2) if not 13.5 < t < 33.5]
    soak.table("system", awake, [({"name": "system.cpu_s", "kind": "counter"}, lambda t: t)])
    result = soak.finish().report()["soak"]
    assert (result["requests"], result["tokens_per_s"]) == (21, approx(50))
    speeds = [window["tokens_per_s"] for window in result["windows"]]
    assert [speed for speed in speeds if speed is not None] == approx([50] * 3)


def test_a_page_names_a_wrong_answer_by_its_line_alone(home):
    soak = Soak(home, [{"text": "Is ice cold?", "target": "yes"}]).load(1)
    soak.ask(1, output="never").ask(1, output="always").finish().report()
    page = words(infermeter("report", home, "--format", "md").stdout)
    assert "demo:1 was answered wrongly" in page and "demo:1 got another answer in pass 2" in page
