"""What a soak under load adds up to, on simulated servers whose truth is known."""

import json
import re
import statistics

import pytest
from pytest import approx
from support.loads import IDLE_W, START_S, Load, Server
from support.program import infermeter, words
from support.soaks import Soak
from support.synthetic import ns, times

VARIED = {"prompt": (50, 2000), "output": (8, 64)}


def waits_ms(load, key):
    return [(request[key] - request["sent_ns"]) / 1e6 for request in load.requests]


def test_the_figures_of_eight_users_on_four_slots(home):
    load = Load(home, 130, concurrency=8, slo_ttft_s=4, **VARIED).powered()
    summary = load.report("--price", 0.3)
    soak, count = summary["soak"], len(load.requests)
    tokens = sum(request["tokens"] for request in load.requests)
    ttft_ms, latency_ms = waits_ms(load, "first_token_ns"), waits_ms(load, "t_ns")

    assert (soak["requests"], soak["output_tokens"]) == (count, tokens)
    assert soak["input_tokens"] == sum(request["prompt_tokens"] for request in load.requests)
    assert soak["tokens_per_s"] == approx(tokens / load.wall_s)
    assert soak["user_tokens_per_s"] == approx(1e3 * tokens / sum(latency_ms))
    assert soak["ttft_ms"]["mean"] == approx(statistics.mean(ttft_ms))
    assert soak["longest_pause_ms"] == approx(
        1e3 * max(r["longest_pause_s"] for r in load.requests)
    )
    assert 0 < soak["goodput_per_s"] == approx(sum(ms <= 4000 for ms in ttft_ms) / load.wall_s)
    assert soak["j_per_token"] == approx(load.energy_j / tokens, rel=0.005)
    assert soak["cost_per_million_tokens"] == approx(soak["j_per_token"] / 3.6 * 0.3)

    assert sum(w["tokens_per_s"] * w["duration_s"] for w in soak["windows"]) == approx(tokens)
    assert summary.names == ["requests"] and summary.codes == set()
    assert summary.phase("requests")["duration_s"] == approx(load.wall_s)

    text = infermeter("report", home).stdout
    assert text.split()[0] == "Load" and len(text.splitlines()) <= 30


def test_failures_miss_the_slo_and_requests_that_were_cut_off_only_count_their_tokens(home):
    load = Load(home, 20, concurrency=4, slo_latency_s=60)
    load.requests[0] |= {"error": "refused"}
    for request in load.requests[-4:]:
        request |= {"error": "stopped", "was_cut_off": True, "chunks": 10}
    soak, answers = load.report()["soak"], len(load.requests) - 5
    assert (soak["requests"], soak["failed"], len(soak["failures"])) == (answers + 1, 1, 1)
    assert (soak["output_tokens"], soak["mean_output_tokens"]) == (32 * answers + 40, 32)
    assert soak["slo_met_pct"] == approx(100 * answers / (answers + 1))


@pytest.mark.parametrize("was_cut_off", [False, True])
@pytest.mark.parametrize("plan", [{}, {"duration_s": 20}])
def test_a_request_that_stalls_past_the_end_costs_only_itself(home, plan, was_cut_off):
    load = Load(home, 20, concurrency=4, slo_ttft_s=60, **plan)
    answers, wall_s = len(load.requests), load.wall_s
    load.work(300, IDLE_W)
    stalled = {"type": "request", "sent_ns": ns(START_S + 10), "t_ns": ns(load.now_s), "lane": 4}
    stalled |= {
        "pass": 1,
        "prompt": 0,
        "error": "no answer",
        "is_from_server": True,
        "was_cut_off": was_cut_off,
    }
    load.events[1]["t_ns"] = ns(load.now_s)  # the exit
    load.events.insert(-1, stalled)

    summary = load.report()
    soak = summary["soak"]
    assert soak["tokens_per_s"] == approx(32 * answers / wall_s)
    assert summary.phase("requests")["tokens_per_s"] == approx(soak["tokens_per_s"])
    assert soak["slo_met_pct"] == approx(100 * answers / (answers + 1))


def test_lengths_that_differ_from_those_asked_for_are_named(home):
    load = Load(home, 10, concurrency=2)
    for request in load.requests:
        request |= {"asked_prompt_tokens": 400, "asked_output_tokens": 64}
    assert load.report().subjects("lengths_differ") == ["prompts", "answers"]


def test_one_late_moment_of_the_client_costs_only_the_tail(home):
    load = Load(home, 100, rate_per_s=0.5)
    load.requests[20]["due_ns"] = load.requests[20]["sent_ns"] - ns(3)
    summary = load.report()
    ttft_ms = summary["soak"]["ttft_ms"]
    assert ttft_ms["p50"] > 0 and ttft_ms["p99"] is None and "client_lag" in summary.codes
    assert summary["soak"]["tokens_per_s"] > 0


def test_a_client_that_sets_the_pace_has_no_speed(home):
    load = Load(home, 20, concurrency=4, slo_ttft_s=0.01).powered()
    for request in load.requests:
        request |= {"first_token_lag_s": 0.5, "lag_s": 0.5}
    summary = load.report()
    soak = summary["soak"]
    assert summary.phase("requests")["tokens_per_s"] is summary["total"]["j_per_token"] is None
    keys = "tokens_per_s user_tokens_per_s decode_tokens_per_s j_per_token goodput_per_s".split()
    assert [soak[key] for key in keys] == [None] * 5 and soak["sustained"]["speed"] is None
    assert soak["ttft_ms"]["p50"] is soak["itl_ms"]["p50"] is None and soak["power_w"] > 0
    assert "tokens_per_s" not in infermeter("report", load.folder, "--format", "perfetto").stdout


def test_every_request_that_is_open_during_a_stop_is_left_out(home):
    load = Load(home, 200, concurrency=8)
    awake = [t for t in times(load.now_s) if not 90 < t < 93]
    load.table("system", awake, [({"name": "system.cpu_s", "kind": "counter"}, lambda t: t)])
    speeds = [window["tokens_per_s"] for window in load.report()["soak"]["windows"]]
    assert [speed is None for speed in speeds] == [False, True, False, False]


@pytest.mark.parametrize("rate, is_overloaded", [(0.9, False), (2, True)])
def test_a_server_that_cannot_keep_up_is_named(home, rate, is_overloaded):
    summary = Load(home, 200, rate_per_s=rate).report()
    assert summary["soak"]["overloaded"] is is_overloaded
    assert summary.codes - {"no_energy"} == ({"overloaded"} if is_overloaded else set())


GROWING = {"step_s_per_context_token": 1e-5}
LOADS = {
    "waves": ({}, {"concurrency": 8}),
    "varied": ({}, {"concurrency": 8, **VARIED}),
    "arrivals": ({}, {"rate_per_s": 0.5, **VARIED}),
    "conversations": (GROWING, {"concurrency": 4, "turns": 8}),
}


@pytest.mark.parametrize("name", LOADS)
def test_only_a_device_that_slows_is_a_fall(home, name):
    server, plan = LOADS[name]
    steady = Load(home / "a", 900, Server(**server), **plan).report()["soak"]["sustained"]
    slowed = Load(home / "b", 900, Server(**server, slows_at_s=450), **plan).report()
    slowed = slowed["soak"]["sustained"]
    assert (steady["trend"], slowed["trend"]) == ("steady", "fell")
    assert (slowed["change_pct"], slowed["from_s"]) == (approx(-25, abs=5), approx(450, abs=50))


@pytest.mark.parametrize("users", [1, 4])
def test_one_long_conversation_gives_no_verdict(home, users):
    summary = Load(home, 600, Server(**GROWING), concurrency=users, turns=500).report()
    verdict = summary["soak"]["sustained"]
    assert verdict["trend"] is None and "the work changed" in verdict["sentence"]
    assert summary.codes == {"no_energy"}


def marginal(folder, server, seed, **plan):
    return Load(folder, 900, server, seed=seed, **plan).powered(1).report()["soak"]["marginal"]


PREFILL_J = (200 - IDLE_W) / 4000


@pytest.mark.parametrize(
    "server, plan, output_j",
    [
        # Four tokens share a step of 80 ms, whether or not more users wait in the queue.
        (Server(power_noise=0.1), {"concurrency": 8}, (100 - IDLE_W) * 0.08 / 4),
        (Server(power_noise=0.1), {"rate_per_s": 1.3}, (100 - IDLE_W) * 0.08 / 4),
        # Without batching, a token takes 20 ms at any load.
        (Server(step_s=0, step_s_per_slot=0.02), {"rate_per_s": 0.5}, (100 - IDLE_W) * 0.02),
    ],
    ids=["queueing", "overloaded", "arrivals"],
)
@pytest.mark.slow
def test_the_intervals_of_the_marginal_joules_hold_the_truth(home, server, plan, output_j):
    fits = [marginal(home / str(seed), server, seed, **plan, **VARIED) for seed in range(1, 6)]
    inside = [
        abs(fit[f"{kind}_j"] - true_j) <= fit[f"{kind}_error_j"] < true_j / 3
        for fit in fits
        for kind, true_j in (("input", PREFILL_J), ("output", output_j))
    ]
    assert sum(inside) >= 9


@pytest.mark.parametrize("plan", [{"concurrency": 8}, {"rate_per_s": 0.5}])
def test_fixed_lengths_cannot_be_told_apart(home, plan):
    fit = marginal(home, Server(), 1, **plan)
    assert fit["input_j"] is fit["output_j"] is None and "lengths" in fit["reason"]


def test_answers_are_scored_in_whatever_order_they_end(home):
    prompts = [{"text": f"say {n}", "target": str(n)} for n in range(3)]
    soak = Soak(home, prompts, kind="server", concurrency=3)
    for lane, (prompt, number, output) in enumerate(
        [(1, 1, "1"), (0, 1, "0"), (0, 2, "0"), (2, 1, "x")]
    ):
        soak.now_s += 1
        soak.event(
            "request",
            sent_ns=ns(START_S),
            lane=lane,
            prompt=prompt,
            output=output,
            **{"pass": number},
        )
    result = soak.finish().report()["soak"]
    assert (result["accuracy_all"]["n"], result["accuracy_all"]["exact"]) == (3, approx(200 / 3))


def test_lanes_never_overlap_in_perfetto(home):
    load = Load(home, 30, rate_per_s=1, **VARIED)
    events = json.loads(infermeter("report", load.write(), "--format", "perfetto").stdout)
    slices = [event for event in events["traceEvents"] if event["name"] == "request"]
    slices.sort(key=lambda event: (event["tid"], event["ts"]))
    assert len(slices) == len(load.requests) and slices[0]["tid"] < slices[-1]["tid"]
    for a, b in zip(slices, slices[1:]):
        assert a["tid"] != b["tid"] or a["ts"] + a["dur"] <= b["ts"] + 0.01


def test_the_lanes_of_a_crowd_are_bounded_on_the_page(home):
    server = Server(slots=64, prefill_tokens_per_s=1e6, step_s_per_slot=0)
    load = Load(home, 20, server, output=(2, 2), concurrency=64)
    page = infermeter("report", load.write(), "--format", "html").stdout
    lanes = re.search(r"<b>Requests</b>.*?</figure>", page, re.S)[0]
    assert len(load.requests) > 12000 and lanes.count("M") <= 2 * 6100
    assert "32 of 64 lanes" in words(lanes)
