"""The results of benches that are written by hand, so that their truth is exact."""

import json
import random
import re

import pytest
from pytest import approx
from support.benches import DECODE_W, PREFILL_W, Bench, whole_bench
from support.program import infermeter


def test_each_test_has_its_speed_and_joules(tmp_path):
    summary = whole_bench(tmp_path).report("--price", "0.36")
    bench = summary["bench"]

    truths = {"pp512": 4000, "tg128": 100, "tg128@d2048": 50, "tg128x4": 240, "pp512@end": 4000}
    for name, speed in truths.items():
        watts = PREFILL_W if name.startswith("pp") else DECODE_W
        assert summary.phase(name)["tokens_per_s"] == approx(speed, rel=1e-4)
        assert summary.phase(name)["j_per_token"] == approx(watts / speed, rel=0.02)

    assert (bench["cold_load_s"], bench["warm_load_s"], bench["ttft_ms"]) == approx((3, 1, 128))
    assert bench["decode"]["cost_per_million_tokens"] == approx(0.1, rel=0.02)
    assert [point["phase"] for point in bench["depths"]] == ["tg128", "tg128@d2048"]
    assert (bench["knee_users"], bench["readable_users"], bench["may_serve_more"]) == (4, 8, False)
    assert [(test["test"], test["reason"]) for test in bench["dropped"]] == [
        ("tg128@d4096", "context")
    ]
    assert (summary["soak"], summary["total"]["tokens"], bench["drifted"]) == (None, None, False)
    assert not summary.codes


@pytest.mark.parametrize(("speed", "has_drifted"), [(3900, False), (3000, True)])
def test_the_repeat_shows_a_change_of_speed(tmp_path, speed, has_drifted):
    summary = whole_bench(tmp_path, end_speed=speed).report()

    assert summary["bench"]["drift_pct"] == approx(speed / 40 - 100, abs=0.01)
    assert summary["bench"]["drifted"] == has_drifted
    assert ("pp512 was 25% slower" in summary.message("drift")) == has_drifted


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ({"prompt_tokens": 400}, "context"),
        ({"exceeds_context": True}, "context"),
        ({"prompt_tokens": 600}, "length"),
        ({"prompt_tokens": None}, "length"),
        ({"is_uncached": False}, "untimed"),
        ({"error": "HTTP 500: a secret"}, "failed"),
    ],
)
def test_a_prompt_that_is_not_as_named_gives_no_figure(tmp_path, more, reason):
    summary = Bench(tmp_path).test("prefill", 4000, more=more).decode(100).finish().report()

    assert summary["bench"]["prefill_tokens_per_s"] is None
    assert summary["bench"]["ttft_ms"] is None
    assert "pp512" not in summary.names
    assert summary["bench"]["dropped"][0]["reason"] == reason
    assert summary.subjects("dropped_test") == ["pp512"]


def test_the_servers_own_time_for_a_prompt_leaves_out_the_request_around_it(tmp_path):
    bench = Bench(tmp_path).test("prefill", 4000, more={"server_prefill_s": 0.1}).finish()
    results = bench.report()["bench"]

    assert (results["prefill_tokens_per_s"], results["ttft_ms"]) == approx((5120, 128))


@pytest.mark.parametrize("seed", range(3))
def test_the_speed_of_a_batch_does_not_depend_on_its_prompts_or_its_length(tmp_path, seed):
    draw = random.Random(seed)
    users, output, speed = draw.randint(2, 20), draw.randint(8, 64), draw.uniform(50, 500)
    bench = Bench(tmp_path).decode(speed, users=users, output=output, prompt=draw.randint(9, 900))

    phase = bench.finish().report().phase(f"tg{output}x{users}")
    assert phase["tokens_per_s"] == approx(speed, rel=1e-4)


def test_tests_that_were_held_for_different_times_are_the_same_work(tmp_path):
    folders = [whole_bench(tmp_path / str(rounds), rounds).write() for rounds in (2, 9)]
    text = infermeter("compare", *folders, "--format", "json").stdout

    assert not {"token_counts", "soak_plan"} & {w["code"] for w in json.loads(text)["warnings"]}
    assert "tg128@d2048" in text
    assert '"prompts"' not in text


@pytest.mark.parametrize("test", [{"kind": "<b>"}, {"kind": "decode", "dropped": "<b>"}])
def test_a_test_can_bring_no_text_of_its_own(tmp_path, test):
    bench = Bench(tmp_path)
    bench.event("test", **test)

    assert "is unknown" in infermeter("report", bench.finish().write(), code=1).stderr


def test_a_request_that_is_given_up_is_not_passed_over_in_silence(tmp_path):
    bench = Bench(tmp_path).decode(100)
    bench.decode(1, rounds=1, users=2, is_optional=True, more={"was_cut_off": True, "error": "cut"})
    summary = bench.finish().report()

    assert summary["bench"]["dropped"][0]["reason"] == "time"
    assert "may have stalled" in summary.message("failed_requests")


def test_joules_per_token_are_no_surer_than_the_speed(tmp_path):
    bench = Bench(tmp_path).test("prefill", 4000, rounds=20)
    for event in bench.events[-10:]:
        event["server_prefill_s"] = 0.064
    text = infermeter("report", bench.finish().write()).stdout

    speed_pct, joules_pct = re.search(r"tokens/s ±(\d+)%.* J/token ±(\d+)%", text).groups()
    assert int(joules_pct) >= int(speed_pct) > 10
