"""compare, on runs whose figures are known. unit/compare_test.c simulates its false alarms."""

import json
import math
import shutil
import statistics

import pytest
from pytest import approx
from support.comparisons import compare, engine_run, quant_sweep, repeats, sweep_of
from support.program import MIB, infermeter, words
from support.soaks import CLOCK, PI_BITS, Soak, questions, throttling_soak
from support.synthetic import Recording, counter, microjoules, times

SPEEDS = [49, 50, 50.5, 51, 49.5]
T_95 = {2: 4.302653, 4: 2.776445}
ONE_FIGURE = ("--only", "speed,decode")


def times_as_fast(factor):
    return [speed * factor for speed in SPEEDS]


@pytest.fixture
def before(home):
    return repeats(home / "before", SPEEDS)


def test_medians_spreads_and_ratios(home, before):
    after = repeats(home / "after", times_as_fast(1.5), watts=90, memory_mib=400)
    result = compare(before, after)
    speed = result.figure("after")
    assert (speed["runs"], speed["median"], speed["min"], speed["max"]) == approx(
        (5, 75, 73.5, 76.5)
    )
    assert speed["stddev"] == approx(statistics.stdev(times_as_fast(1.5)))
    assert speed["by_run"] == approx(times_as_fast(1.5))
    assert (speed["ratio"], speed["verdict"]) == (approx(1.5), "better")
    energy = result.figure("after", metric="j_per_token")
    assert (energy["median"], energy["ratio"]) == approx((1.2, 1.5), rel=1e-4)
    assert energy["verdict"] == "worse"
    memory = result.figure("after", "total", "peak_rss_bytes")
    assert (memory["median"], memory["ratio"]) == approx((400 * MIB, 0.8))
    assert result.figure("after", "load", "duration_s")["verdict"] == "no_clear_difference"
    assert result.figure("before")["ratio"] is None and not result["unfair"]


def test_the_interval_is_students_and_widens_with_the_figures(home, before):
    after = repeats(home / "after", times_as_fast(1.02))
    error = statistics.stdev(map(math.log, SPEEDS)) * math.sqrt(2 / 5)
    alone = compare(before, after, *ONE_FIGURE).figure("after")
    assert alone["ratio_low"] == approx(1.02 / math.exp(T_95[4] * error))
    assert alone["ratio_high"] == approx(1.02 * math.exp(T_95[4] * error))
    assert alone["verdict"] == "no_clear_difference"
    assert compare(before, after).figure("after")["ratio_high"] > alone["ratio_high"] * 1.02


def test_rounds_are_paired_so_that_a_drift_hides_nothing(home):
    ratios = [1.09, 1.1, 1.11]

    def make_run(folder, number, build):
        return engine_run(folder, 100 / number * (ratios[number - 1] if build == "b" else 1))

    sweep = sweep_of(home / "s", {"build": ["a", "b"]}, 3, make_run)
    paired = compare(sweep, *ONE_FIGURE).figure("build=b")
    error = statistics.stdev(map(math.log, ratios)) / math.sqrt(0.9 * 2)
    assert paired["ratio_low"] == approx(paired["ratio"] / math.exp(T_95[2] * error))
    assert (paired["paired"], paired["verdict"]) == (True, "better")
    apart = compare(sweep / "1", sweep / "2", *ONE_FIGURE).figure("2")
    assert (apart["paired"], apart["verdict"]) == (False, "no_clear_difference")


def test_one_run_a_side_is_too_few_however_many_spans_it_has(home):
    for name, speed in ("a", 10), ("b", 20):
        recording = engine_run(home / name, 1)
        for start in range(2, 50):
            recording.phase("step", start, start + 1 / speed, 1)
        recording.write()
    figure = compare(home / "a", home / "b").figure("b", "step")
    assert (figure["ratio"], figure["ratio_low"]) == (approx(2), None)
    assert figure["verdict"] == "too_few_runs"
    text = infermeter("compare", home / "a", home / "b").stdout
    assert "too few runs" in text and "faster" not in text


def test_runs_that_agree_exactly_still_have_a_resolution(home):
    a, b = repeats(home / "a", [50, 50]), repeats(home / "b", [50.1, 50.1], memory_mib=500.5)
    assert {f["verdict"] for f in compare(a, b)["figures"]} == {"baseline", "no_clear_difference"}


def with_column(channel, value, **run):
    def change(recording):
        recording.run |= run
        recording.table("extra", times(5, start_s=-0.1), [(channel, lambda t: value)])

    return {"change": change}


def cached(share):
    channel = {"name": "model.resident_bytes"}
    return with_column(channel, share * 1000, models=[{"path": "m.gguf", "size_bytes": 1000}])


@pytest.mark.parametrize(
    ("code", "theirs", "ours", "said"),
    [
        ("energy_scope", {}, {"rail": "package-1"}, "package-1 against package-0"),
        ("energy_scope", {}, {"rail": None}, "none against package-0"),
        ("cache_state", cached(1), cached(0), "0% against 100%"),
        (
            "start_temperature",
            {"machine": {"start_temperature_c": 40}},
            {"machine": {"start_temperature_c": 71}},
            "71 °C against 40 °C",
        ),
        ("clocks", with_column(CLOCK, 2400), with_column(CLOCK, 1500), "1500 MHz against 2400 MHz"),
        (
            "clocks",
            {"machine": {"governors": "schedutil"}},
            {"machine": {"governors": "performance"}},
            "performance against schedutil",
        ),
        ("token_counts", {}, {"tokens": 64}, "decode: 64 against 100"),
        ("machine", {"machine": {"cpu": "A76"}}, {"machine": {"cpu": "A55"}}, "A55 against A76"),
        ("throttled", with_column(PI_BITS, 0), with_column(PI_BITS, 0x80008), "5 of 5 runs"),
        (
            "not_interleaved",
            {"start_utc": "2026-01-01T10:00:00.000000Z"},
            {"start_utc": "2026-01-02T10:00:00.000000Z"},
            "all after the baseline's",
        ),
    ],
)
def test_what_makes_a_pair_unfair_is_named_in_every_format(home, code, theirs, ours, said):
    a, b = repeats(home / "a", SPEEDS, **theirs), repeats(home / "b", SPEEDS, **ours)
    unfair = compare(a, b).unfair
    assert list(unfair) == [code] and said in unfair[code]
    for kind in "text", "md", "html":
        text = words(infermeter("compare", a, b, "-f", kind).stdout).replace("&#39;", "'")
        assert said in text
    assert code in infermeter("compare", a, b, "-f", "csv").stdout.splitlines()[2]
    assert not compare(a, repeats(home / "alike", SPEEDS, **theirs)).unfair


def test_a_total_over_other_cases_is_unfair(home):
    def make_run(folder, _, p):
        recording = Recording(folder).phase(f"pp{p}", 1, 2, int(p))
        return recording.phase("tg32", 2, 3, 32).phase("tg64", 3, 5, 64)

    sweep_of(home, {"p": ["256", "512"]}, 2, make_run)
    said = "(pp256: none against 256; pp512: 512 against none)"
    assert said in compare(home).unfair["token_counts"]
    assert said in compare(home, "--only", "time").unfair["token_counts"]
    assert not compare(home, "--only", "tg32").unfair


def test_other_token_counts_are_named_when_speed_is_not_compared(home):
    sweep_of(home, {"n": ["64", "100"]}, 2, lambda folder, _, n: engine_run(folder, tokens=int(n)))
    assert "decode: 100 against 64" in compare(home, "--only", "memory").unfair["token_counts"]


def test_another_scope_gives_no_energy_ratio_until_one_is_chosen(home, before):
    def add_dram(recording):
        recording.table("dram", times(5), [(counter("dram", "DRAM"), microjoules([(0, 5)]))])

    after = repeats(home / "after", SPEEDS, add_dram)
    result = compare(before, after)
    energy = result.figure("after", metric="j_per_token")
    assert (energy["median"], energy["ratio"]) == (approx(0.9, rel=1e-3), None)
    assert energy["verdict"] == "other_scope" and result.figure("after")["ratio"] == approx(1)
    result = compare(before, after, "--scope", "package-0")
    assert result.figure("after", metric="j_per_token")["ratio"] == approx(1)


def test_runs_in_one_folder_that_are_no_repeats(home, before):
    after = repeats(home / "after", SPEEDS)
    engine_run(after / "run6", rail="psys", watts=400, command=["other"]).write()
    result = compare(before, after)
    assert set(result.unfair) == {"mixed_runs", "mixed_scope"}
    assert result.figure("after", metric="j_per_token")["runs"] == 5


def test_failed_killed_and_damaged_runs_are_listed_and_not_counted(home, before):
    after = repeats(home / "after", SPEEDS)
    failed, killed = engine_run(after / "failed", 900), engine_run(after / "killed", 900)
    failed.events[1]["code"] = 3
    del killed.events[1], killed.run["files"]
    failed.write(), killed.write()
    (engine_run(after / "torn").write() / "run.json").write_text("{")
    result = compare(before, after)
    assert result.figure("after")["max"] == approx(51)
    text = words(infermeter("compare", before, after).stdout)
    for said in "failed: it failed with exit code 3", "killed: its recording is incomplete":
        assert said in text
    assert "torn: it cannot be analysed" in text and len(result.arm("after")["left_out"]) == 3


def test_the_runs_warnings_are_passed_on_and_their_marks_stay(home, before):
    after = repeats(home / "after", SPEEDS[:3])
    repeats(home / "hot", [50], **with_column(PI_BITS, 0x80008))
    (home / "hot/run1").rename(after / "hot")
    (warning,) = compare(before, after)["warnings"]
    assert (warning["code"], warning["subject"]) == ("throttled", "after (1 of 4 runs)")
    assert warning["message"].endswith("This warning came in 1 of the 4 runs of after.")
    text = infermeter("compare", before, after).stdout
    assert "!50.0" in text and "! the device was slowed down" in text


def test_choosing_the_baseline(home):
    sweep = quant_sweep(home / "old")
    assert set(compare(sweep).baselines.values()) == {"quant=q8_0 threads=4"}
    result = compare(sweep, "--baseline", "threads=8")
    assert result.baselines["quant=q4_0 threads=4"] == "quant=q4_0 threads=8"
    assert result.figure("quant=q4_0 threads=4")["ratio"] == approx(0.5**0.3, rel=0.03)
    result = compare(sweep, shutil.copytree(sweep, home / "new"))
    assert result.baselines["new quant=q4_0 threads=8"] == "old quant=q4_0 threads=8"
    assert {f["verdict"] for f in result["figures"]} == {"baseline", "no_clear_difference"}


def test_grouping_by_a_label(home):
    for number, speed in enumerate([50, 100, 51, 101, 49, 99]):
        engine_run(
            home / f"{number}", speed, labels={"quant": "q4" if number % 2 else "q8"}
        ).write()
    engine_run(home / "unlabelled").write()
    result = compare(home, "--by", "quant")
    assert result.figure("quant=q4")["ratio"] == approx(2, rel=0.01)
    assert result.arm("quant=?")["left_out"][0]["reason"] == "it has no label 'quant'"


@pytest.mark.parametrize(
    ("factor", "options", "outcome", "said"),
    [
        (0.8, {}, "failed", "after: 20.0% slower in decode"),
        (1, {"watts": 50}, "failed", "25.0% more J/token in decode"),
        (1, {"memory_mib": 600}, "failed", "20.0% more memory in total"),
        (1.3, {}, "passed", "Nothing is clearly worse by more than 5%"),
        (1, {"memory_mib": 515}, "passed", "Nothing is clearly worse"),
        (0.98, {}, "passed", "do not rule out"),
        (1, {"rail": "package-1"}, "undecided", "another energy scope"),
        (1, {"rail": None}, "undecided", "no energy for decode"),
    ],
)
def test_the_gate(home, before, factor, options, outcome, said):
    after = repeats(home / "after", times_as_fast(factor), **options)
    arguments, code = (before, after, "--fail-if-worse", "5%"), int(outcome != "passed")
    assert compare(*arguments, code=code)["gate"]["outcome"] == outcome
    assert said in words(infermeter("compare", *arguments, code=code).stdout)
    assert compare(before, after)["gate"] is None


def test_the_gate_does_not_pass_what_it_cannot_judge(home, before):
    done = infermeter(
        "compare", before / "run1", before / "run2", "--fail-if-worse=5%", "-f", "csv", code=1
    )
    assert "too few runs" in done.stderr
    after = repeats(home / "after", SPEEDS, watts=80)
    infermeter("compare", before, after, "--fail-if-worse=5%", "--only", "speed")
    crashed = engine_run(after / "crashed")
    crashed.events[1]["code"] = 139
    crashed.write()
    gate = compare(before, after, "--fail-if-worse=5%", "--only", "speed", code=1)["gate"]
    assert gate["reasons"] == ["after: 1 of its runs failed"]


def test_imported_logs(home):
    for name, watts in ("a", 100), ("b", 150):
        (home / "log.csv").write_text(
            "time_s,power_w\n" + "".join(f"{t},{watts}\n" for t in range(11))
        )
        infermeter("import", home / "log.csv", "-o", home / name, "--tokens", 200)
    energy = compare(home / "a", home / "b").figure("b", "total", "j_per_token")
    assert (energy["median"], energy["ratio"]) == approx((7.5, 1.5))


def soak_run(folder, latency_s, seconds=20, wrong_every=1000):
    soak = Soak(folder, [prompt | {"target": "yes"} for prompt in questions(10)]).load(1)
    while soak.now_s < seconds:
        output = "no" if soak.counted % wrong_every == wrong_every - 1 else "yes"
        soak.ask(latency_s, tokens=20, output=output)
    soak.table("rapl", times(soak.now_s + 1), [(counter("package"), microjoules([(0, 10)]))])
    return soak.finish()


def test_soaks_are_compared_by_the_request_and_not_by_their_length(home):
    def make_run(folder, number, threads):
        if threads == "1":
            return soak_run(folder, 0.4 + number / 1000)
        return soak_run(folder, 0.1 + number / 4000, seconds=30, wrong_every=5)

    result = compare(sweep_of(home, {"threads": ["1", "4"]}, 3, make_run))
    for metric, median, ratio in [
        ("requests_per_s", 1 / 0.1005, 4),
        ("tokens_per_s", 20 / 0.1005, 4),
        ("latency_p50_ms", 100.5, 0.25),
        ("latency_p95_ms", 100.5, 0.25),
        ("j_per_request", 1.005, 0.25),
    ]:
        figure = result.figure("threads=4", "requests", metric)
        assert (figure["median"], figure["ratio"]) == approx((median, ratio), rel=1e-3)
        assert figure["verdict"] == "better"
    assert not [f for f in result["figures"] if f["phase"] == "total"]
    assert (
        list(result.unfair) == ["accuracy"] and "80.0% against 100.0%" in result.unfair["accuracy"]
    )


def test_soaks_with_other_plans_and_one_that_failed(home):
    for name, plan in ("a", {"duration_s": 60}), ("b", {"requests": 5}), ("c", {}):
        soak = Soak(home / name, questions(2), **plan).load(1).sustain(5, lambda t: 50)
        if name == "c":
            soak.event("stop", reason="the worker died").events[1]["code"] = 1
        soak.finish().write()
    result = compare(home)
    assert "length: 5 requests against 60.0 s" in result.unfair["soak_plan"]
    assert result.arm("c")["left_out"][0]["reason"].endswith("code 1: the worker died")


def test_a_soaks_sustained_speed_and_its_throttling(home):
    throttling_soak(home / "hot").write()
    Soak(home / "cool", questions(40)).load(3).sustain(600, lambda t: 205).finish().write()
    result = compare(home / "cool", home / "hot")
    figure = result.figure("hot", "sustained")
    assert figure["ratio"] == approx(151 / 205, rel=0.02) and figure["caveats"] == ["throttled"]
    assert "throttled" in result.unfair


@pytest.mark.parametrize(
    ("args", "code", "said"),
    [
        ("", 2, "a sweep's folder"),
        ("before absent", 1, "there is nothing at absent"),
        ("empty", 1, "empty is not a recording"),
        ("before before/run1", 1, "given twice"),
        ("before -f png", 2, "text, json, md, csv, html, svg"),
        ("before --fail-if-worse 0.05", 2, "such as 5%"),
        ("before --fail-if-worse=-1%", 2, "such as 5%"),
        ("before --fail-if-worse nan%", 2, "such as 5%"),
        ("before --baseline run9", 1, "none of: run1, run2"),
        ("before --only sped", 1, "no figure for 'sped'"),
        ("before --only accuracy", 1, "Their kinds of figure are: speed, energy, time, memory"),
        ("before --only speed,load", 1, "have no figure of the kind 'speed'"),
        ("before --allow-unfair clock", 2, "It takes: energy_scope, memory_scope, machine"),
        ("before --by quant", 1, "no run gave a figure"),
        ("before -o absent/file", 1, "cannot write absent/file"),
    ],
)
def test_bad_input_names_its_cause(home, before, args, code, said):
    (home / "empty").mkdir()
    assert said in infermeter("compare", *args.split(), code=code, cwd=home).stderr


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"format": 2}, "newer infermeter"),
        ({"arms": 3}, "holds no plan"),
        ({"runs": [{"arm": 9, "round": 1, "state": "done", "folder": "x"}]}, "run 1 in it"),
    ],
)
def test_a_damaged_ledger(home, change, said):
    ledger = sweep_of(home, {"n": ["1"]}, 1, lambda folder, _, n: engine_run(folder)) / "sweep.json"
    ledger.write_text(json.dumps(json.loads(ledger.read_text()) | change))
    assert said in infermeter("compare", home, code=1).stderr
