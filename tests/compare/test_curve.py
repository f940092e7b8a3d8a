"""Comparing loads, and sweeps over a number. compare_test.c simulates the rule for the knee."""

import math
import statistics

import pytest
from pytest import approx
from support.comparisons import compare, engine_run, sweep_of
from support.loads import Load, Server
from support.markup import Page, of_class, text_of
from support.program import infermeter, words
from support.synthetic import Recording


def load(folder, number=1, tokens=32, **plan):
    server = Server(step_s=0.04 + number / 10000)
    return Load(folder, 12, server, output=(tokens, tokens), slo_ttft_s=1, **plan).powered()


def users_sweep(folder, users=("1", "2", "4", "8"), rounds=3):
    def make_run(folder, number, users):
        return load(folder, number, concurrency=int(users))

    command = "soak --url http://127.0.0.1:8080/v1 --concurrency {users}".split()
    return sweep_of(folder, {"users": users}, rounds, make_run, command)


def threads_sweep(folder, speed_at, threads="1,2,4,8", rounds=3, **lists):
    def make_run(folder, number, t, **others):
        return engine_run(folder, speed_at(float(t), **others) * (1 + number / 100))

    command = "run -- llama-bench -t {t}".split()
    return sweep_of(folder, {**lists, "t": threads.split(",")}, rounds, make_run, command)


def knees(result, phase="decode"):
    return [(k["verdict"], k["value"]) for k in result["curve"]["knees"] if k["phase"] == phase]


def points(result, metric, phase="requests"):
    (series,) = (
        s for s in result["curve"]["series"] if (s["metric"], s["phase"]) == (metric, phase)
    )
    return series["points"]


def test_a_sweep_over_users_compares_every_figure_of_the_load(home):
    result = compare(users_sweep(home), "--price", 0.3)
    assert not result.unfair and knees(result, "requests") == [("found", 4)]
    assert {figure["phase"] for figure in result["figures"]} <= {"requests", "sustained"}

    soak = load(home / "truth", 2, concurrency=8).report("--price", 0.3)["soak"]
    for metric, truth, verdict in [
        ("tokens_per_s", soak["tokens_per_s"], "better"),
        ("user_tokens_per_s", soak["user_tokens_per_s"], "worse"),
        ("ttft_p50_ms", soak["ttft_ms"]["p50"], "worse"),
        ("itl_p95_ms", soak["itl_ms"]["p95"], "worse"),
        ("latency_p50_ms", soak["latency_ms"]["p50"], "worse"),
        ("goodput_per_s", soak["goodput_per_s"], "worse"),
        ("j_per_token", soak["j_per_token"], "better"),
        ("cost_per_million_tokens", soak["cost_per_million_tokens"], "better"),
    ]:
        figure = result.figure("users=8", "requests", metric)
        assert (figure["by_run"][1], figure["verdict"]) == (approx(truth), verdict), metric

    speeds = result.figure("users=8", "requests")["by_run"]
    last = points(result, "tokens_per_s")[-1]
    reach = 4.302653 * statistics.stdev(speeds) / math.sqrt(3)
    assert (last["value"], last["mean_high"]) == (8, approx(statistics.mean(speeds) + reach))


def test_people_get_one_table_and_one_sentence(home):
    sweep = users_sweep(home)
    lines = infermeter("compare", sweep).stdout.splitlines()
    start = lines.index("Medians for each value of users, with energy from package")
    heading, *rows = lines[start + 1 : start + 6]
    assert words(heading) == "users tokens/s per user goodput TTFT ITL latency J/token"
    assert [row[:8].strip() for row in rows] == ["1", "2", "4 (knee)", "8"]
    assert len(lines) < 25 and max(map(len, lines)) <= 80

    for kind in "text", "md", "html":
        assert "The speed levels off at users=4" in infermeter("compare", sweep, "-f", kind).stdout
    assert "95% interval" in infermeter("compare", sweep, "--only", "speed").stdout


def test_the_page_draws_doubling_values_evenly_and_rings_the_knee(home):
    page = Page(infermeter("compare", users_sweep(home, ("8", "1", "4", "2")), "-f", "html").stdout)
    plots = of_class(of_class(page.main, "curve")[0], "plot")
    for title in "Tokens per second", "Median latency in ms", "Joules per token":
        (plot,) = (plot for plot in plots if text_of(plot.find("figcaption")) == title)
        ticks = {tick.text: tick.get("x") for tick in of_class(plot, "x")[:4]}
        places = [dot.get("cx") for dot in of_class(plot, "dot")]
        assert [ticks[value] for value in "1248"] == places
        assert [float(place[:-1]) for place in places] == approx([4.5, 34.8, 65.2, 95.5], abs=0.1)
        assert len(of_class(plot, "error-bar")) == 4
        assert of_class(plot, "marker")[0].find("circle").get("cx") == ticks["4"]


def test_a_sweep_over_rates(home):
    def make_run(folder, number, r):
        return load(folder, number, tokens=4, rate_per_s=float(r))

    result = compare(sweep_of(home, {"r": ["2.0", "4", "16", "32"]}, 2, make_run))
    assert not result.unfair and knees(result, "requests") == [("found", 16)]


def test_a_load_that_differs_by_accident_is_named_and_stops_the_gate(home):
    for users in 2, 8:
        for number in 1, 2:
            recording = load(home / f"{users}/{number}", number, concurrency=users)
            recording.run["labels"] = {"users": str(users), "build": f"b{users}"}
            recording.write()

    pair = home / "2", home / "8"
    result = compare(*pair)
    assert list(result.unfair) == ["load"] and "--concurrency: 8 against 2" in result.unfair["load"]
    assert result.figure("8", "requests")["ratio"] > 1.3
    gate = compare(*pair, "--only=speed", "--fail-if-worse=99%", code=1)
    assert "--allow-unfair load" in gate["gate"]["reasons"][-1]

    assert not compare(*pair, "--by", "users").unfair
    assert list(compare(*pair, "--by", "build").unfair) == ["load"]


@pytest.mark.parametrize("is_designed", [True, False])
def test_lengths_keep_their_ratios_only_where_they_are_what_is_compared(home, is_designed):
    def make_run(folder, number, n):
        asked = {"min_output_tokens": int(n), "max_output_tokens": int(n)}
        return load(folder, number, int(n), concurrency=2, **asked)

    sweep = sweep_of(home, {"n": ["8", "32"]}, 2, make_run)
    result = compare(sweep) if is_designed else compare(sweep / "1", sweep / "2")
    latency = result.figure("n=32" if is_designed else "2", "requests", "latency_p50_ms")
    assert set(result.unfair) == (set() if is_designed else {"load", "token_counts"})
    assert (latency["verdict"] == "other_work") != is_designed


def test_another_price_is_named_where_cost_is_compared(home):
    for price in 0.2, 0.3:
        recording = load(home / str(price), concurrency=2)
        recording.run["settings"]["price_per_kwh"] = price
        recording.write()
    assert "--price: 0.3 against 0.2" in compare(home).unfair["soak_plan"]
    assert not compare(home, "--only", "speed").unfair and not compare(home, "--price", 1).unfair


def test_a_goodput_of_zero_is_a_figure(home):
    def make_run(folder, number, step):
        server = Server(step_s=float(step) + number / 10000)
        return Load(folder, 10, server, concurrency=2, slo_itl_s=0.1)

    result = compare(sweep_of(home, {"step": ["0.02", "0.2"]}, 3, make_run))
    goodput = result.figure("step=0.2", "requests", "goodput_per_s")
    assert (goodput["median"], goodput["ratio"], goodput["verdict"]) == (0, 0, "worse")


@pytest.mark.parametrize(
    ("speed_at", "rounds", "knee", "said"),
    [
        (lambda t: 50 * min(t, 2), 3, ("found", 2), "decode levels off at t=2, with 102 tokens/s"),
        (lambda t: 50 * min(t, 2), 1, ("unconfirmed", None), "seems to level off at t=2"),
        (lambda t: 50 * t**0.7, 3, ("still_rising", None), "has not levelled off by t=8"),
        (lambda t: 100 - t, 3, ("no_rise", None), "does not rise with t"),
    ],
)
def test_a_knee_is_claimed_only_where_the_runs_show_one(home, speed_at, rounds, knee, said):
    sweep = threads_sweep(home, speed_at, rounds=rounds)
    assert knees(compare(sweep)) == [knee]
    text = words(infermeter("compare", sweep).stdout)
    assert said in text and ("(knee)" in text) == (knee[0] == "found")


def test_each_value_of_another_list_is_a_line(home):
    def speed_at(t, cores):
        return 50 * min(t, int(cores))

    result = compare(threads_sweep(home, speed_at, "1,2,3,4", 2, cores=["2", "3"]))
    assert (result["curve"]["list"], result["curve"]["axis"]) == ("t", "linear")
    assert knees(result) == [("found", 2), ("found", 3)]
    assert {series["line"] for series in result["curve"]["series"]} == {"cores=2", "cores=3"}


@pytest.mark.parametrize("values", ["1,2", "1,2,inf", "1,2,0x4", "1,2,4k", "1,1.0,2", "1,2,"])
def test_only_three_different_numbers_make_a_curve(home, values):
    sweep_of(home, {"v": values.split(",")}, 1, lambda folder, _, v: engine_run(folder))
    assert compare(home)["curve"] is None


def test_a_command_without_tokens_is_drawn_by_its_time(home):
    def make_run(folder, number, n):
        return Recording(folder, 0, max(2, 4 - 2 * int(n)) + number / 100)

    result = compare(sweep_of(home, {"n": ["-1", "0", "1", "2"]}, 2, make_run))
    assert knees(result, "total") == [("found", 1)] and result["curve"]["axis"] == "linear"


def test_other_work_has_no_knee(home):
    def make_run(folder, number, n):
        return engine_run(folder, min(int(n), 50) + number / 10, tokens=int(n))

    assert knees(compare(sweep_of(home, {"n": ["10", "50", "250"]}, 2, make_run))) == [
        ("unknown", None)
    ]
