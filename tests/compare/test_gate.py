"""What a comparison refuses to say: ratios of other work, and a pass that it cannot vouch for."""

import csv
import io
import json
import random
import shutil

import pytest
from pytest import approx
from support.comparisons import compare, engine_run, repeats, sweep_of
from support.program import infermeter, words
from support.soaks import Soak, questions
from support.synthetic import Recording, times

SPEEDS = [49.9, 50, 50.1, 50]
GATE = "--fail-if-worse=5%"


def gate(*args, passes=False):
    result = compare(*args, GATE, code=int(not passes))["gate"]
    assert (result["outcome"] == "passed") == passes
    return " | ".join(result["reasons"])


@pytest.fixture
def before(home):
    return repeats(home / "before", SPEEDS)


@pytest.mark.parametrize(
    ("code", "theirs", "ours"),
    [
        ("machine", {"machine": {"cpu": "A55"}}, {"machine": {"cpu": "A76"}}),
        ("clocks", {"machine": {"governors": "powersave"}}, {"machine": {"governors": "ondemand"}}),
        ("token_counts", {}, {"tokens": 64}),
    ],
)
def test_an_unfair_pair_passes_only_if_that_is_allowed(home, code, theirs, ours):
    pair = repeats(home / "a", SPEEDS, **theirs), repeats(home / "b", SPEEDS, **ours)
    pair += ("--only", "speed,decode")
    assert f"--allow-unfair {code}" in gate(*pair)
    assert "is unfair" in infermeter("compare", *pair, GATE, "-f", "csv", code=1).stderr
    gate(*pair, "--allow-unfair", "accuracy")
    gate(*pair, "--allow-unfair", f"accuracy,{code}", passes=True)


def test_runs_from_before_and_after_a_change_pass(home):
    before = repeats(home / "a", SPEEDS, start_utc="2026-01-01")
    gate(before, repeats(home / "b", SPEEDS, start_utc="2026-01-02"), passes=True)


def test_other_rails_are_no_matter_where_energy_is_not_compared(home, before):
    after = repeats(home / "after", SPEEDS, rail="psys")
    gate(before, after, "--only", "speed", passes=True)
    assert not compare(before, after, "--only", "speed").unfair


def test_memory_that_was_counted_another_way_has_no_ratio(home):
    def with_processes(count):
        column = {"name": "process.count"}, lambda t: count
        return lambda recording: recording.table("tree", times(5), [column])

    new = repeats(home / "new", SPEEDS, with_processes(4), subject={"kind": "tree"})
    for count, verdict in (1, "no_clear_difference"), (4, "other_scope"):
        result = compare(repeats(home / f"old{count}", SPEEDS, with_processes(count)), new)
        assert result.figure("new", "total", "peak_rss_bytes")["verdict"] == verdict
        assert ("memory_scope" in result.unfair) == (count > 1)


def fail(recording):
    recording.events[1]["code"] = 1


def cut(recording):
    del recording.events[1], recording.run["files"]


@pytest.mark.parametrize(
    ("sides", "change", "said"),
    [
        ("ab", fail, "b: 1 of its runs failed"),
        ("a", fail, "a: 1 of its runs failed"),
        ("b", cut, "b: 1 of its runs had to be left out"),
    ],
)
def test_a_run_that_went_wrong_on_either_side_stops_the_gate(home, sides, change, said):
    a, b = repeats(home / "a", SPEEDS), repeats(home / "b", SPEEDS)
    gate(a, b, passes=True)
    for side in sides:
        repeats(home / "spare", [50], change)
        (home / "spare/run1").rename(home / side / "odd")
    assert said in gate(a, b)


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_figure_that_one_run_lacks_stops_the_gate(home, before, side):
    after = repeats(home / "after", SPEEDS)
    engine_run(home / side / "unmetered", rail=None).write()
    assert f"{side}: it has no energy for decode in 1 of its 5 runs" in gate(before, after)


def test_a_figure_that_the_baseline_lacks_stops_the_gate(home, before):
    after = repeats(home / "after", SPEEDS, lambda recording: recording.phase("index", 0.2, 0.4))
    assert "before: it has no time for index" in gate(before, after)


def test_a_sweep_that_lacks_runs_or_arms_stops_the_gate(home):
    def make(name, values):
        return sweep_of(home / name, {"v": values}, 3, lambda folder, _, v: engine_run(folder))

    old, new = make("old", ["a", "b"]), make("new", ["a"])
    assert "old v=b: there is nothing to compare it with" in gate(old, new)
    gate(old, passes=True)
    ledger = json.loads((old / "sweep.json").read_text())
    (old / "sweep.json").write_text(json.dumps(ledger | {"runs": ledger["runs"][:4]}))
    assert "has not made all its runs" in gate(old)


def test_a_pass_names_the_loss_that_noise_could_hide(home, before):
    after = repeats(home / "after", [38, 52, 40, 50])
    result = compare(before, after, "--only", "speed,decode")
    assert result.figure("after")["verdict"] == "no_clear_difference"
    assert "slower in decode" in gate(before, after, "--only", "speed,decode", passes=True)


def test_a_loss_well_beyond_the_limit_and_the_noise_never_passes(home):
    noise = random.Random(1)
    for case in range(12):
        spread, rounds = noise.choice([0.001, 0.003, 0.01]), noise.choice([3, 5])

        def make_run(folder, _, v, spread=spread):
            return engine_run(folder, float(v) * noise.lognormvariate(0, spread), rail=None)

        sweep = sweep_of(home / "s", {"v": ["500", "400"]}, rounds, make_run)
        done = infermeter("compare", sweep, GATE, "-f", "json", code=1)
        assert json.loads(done.stdout)["gate"]["reasons"], case
        shutil.rmtree(sweep)


def test_two_rounds_are_called_too_few_and_get_no_interval(home):
    def make_run(folder, number, v):
        return engine_run(folder, 50 if v == "a" else 100 + 40 * number)

    figure = compare(sweep_of(home, {"v": ["a", "b"]}, 2, make_run)).figure("v=b")
    assert (figure["verdict"], figure["ratio_low"]) == ("too_few_runs", None)
    assert figure["ratio"] == approx((2.8 * 3.6) ** 0.5)
    assert "no clear pick: these runs are too few" in compare(home)["choice"]["sentence"]
    text = words(infermeter("compare", home, "--only", "speed").stdout)
    assert "3.17 too few runs to tell" in text and "Make six runs of each side" in text
    assert ">999" not in text and "<0.001" not in text
    assert "too few runs" in gate(home)


def verdicts(result, arm):
    return {(f["phase"], f["metric"]): f["verdict"] for f in result["figures"] if f["arm"] == arm}


def without_ratio(result, arm):
    return {key for key, verdict in verdicts(result, arm).items() if verdict == "other_work"}


def test_other_token_counts_take_the_ratio_from_what_depends_on_them(home, before):
    total = {("total", "tokens_per_s"), ("total", "j_per_token")}
    decode = {("decode", "tokens_per_s"), ("decode", "j_per_token")}
    some, few = repeats(home / "some", SPEEDS, tokens=64), repeats(home / "few", SPEEDS, tokens=8)
    result = compare(before, some, few)
    assert without_ratio(result, "some") == total and without_ratio(result, "few") == total | decode
    assert result.figure("some")["ratio"] == approx(1)
    assert (result.figure("few")["median"], result.figure("few")["ratio"]) == (approx(50), None)

    only = before, few, "--only", "speed,total"
    row = list(csv.DictReader(io.StringIO(infermeter("compare", *only, "-f", "csv").stdout)))[1]
    assert (row["ratio"], row["ratio_low"], row["verdict"]) == ("", "", "other_work")
    for kind in "text", "md", "html":
        text = words(infermeter("compare", *only, "-f", kind).stdout)
        assert "not the same work" in text and "slower" not in text


def test_more_repetitions_keep_a_speeds_ratio_and_take_that_of_the_total(home):
    def make_run(folder, _, r):
        recording = Recording(folder, 0, int(r) + 1)
        for start in range(int(r)):
            recording.phase("step", start, start + 0.5, 32)
        return recording

    result = compare(sweep_of(home, {"r": ["1", "5"]}, 2, make_run))
    assert result.figure("r=5", "step")["ratio"] == approx(1)
    assert without_ratio(result, "r=5") == {("total", "tokens_per_s")}
    gate(home, "--only", "step", passes=True)


def soak(folder, prompts=None, tokens=(7,), requests=12, wrong=0):
    prompts = [prompt | {"target": "yes"} for prompt in prompts or questions(12)]
    run = Soak(folder, prompts[:requests]).load(1)
    run.run["soak"]["prompts"] = len(prompts)
    for number in range(requests):
        count = tokens[number % len(tokens)]
        run.ask(count / 50, tokens=count, output="no" if number < wrong else "yes")
    return run.finish()


def soaks(home, **ours):
    def make_run(folder, _, v):
        return soak(folder, **(ours if v == "b" else {}))

    return sweep_of(home, {"v": ["a", "b"]}, 3, make_run)


WHOLE_REQUESTS = {("requests", m) for m in ("requests_per_s", "latency_p50_ms", "latency_p95_ms")}
ACCURACY = "requests", "accuracy_pct"


def test_longer_answers_are_not_called_a_higher_latency(home):
    result = compare(soaks(home, tokens=[8] + [9] * 11))
    assert without_ratio(result, "v=b") == WHOLE_REQUESTS
    assert result.figure("v=b", "requests")["ratio"] == approx(1)
    said = result.unfair["token_counts"]
    assert "average" in said and "(answer: 8.9 against 7)" in said and "--max-tokens" in said


def test_other_prompts_under_the_same_name_are_noticed(home):
    result = compare(soaks(home, prompts=[{"text": f"riddle {n}"} for n in range(12)]))
    assert without_ratio(result, "v=b") == WHOLE_REQUESTS | {ACCURACY}
    assert "other prompts" in result.unfair["soak_plan"]


def test_a_soak_that_asked_only_some_of_the_prompts_has_no_ratio_of_accuracy(home):
    result = compare(soaks(home, requests=8))
    assert without_ratio(result, "v=b") == {ACCURACY}
    assert "scored answers: 8 against 12" in result.unfair["soak_plan"]
    gate(home, "--only", "latency", passes=True)


@pytest.mark.parametrize(
    ("wrong", "ratio", "verdict"), [(3, 0.75, "no_clear_difference"), (12, 0, "worse")]
)
def test_accuracy_is_a_figure_whose_interval_comes_from_the_questions(home, wrong, ratio, verdict):
    only = soaks(home, wrong=wrong), "--only", "accuracy"
    result = compare(*only)
    figure = result.figure("v=b", *ACCURACY)
    assert (figure["median"], figure["ratio"]) == approx((100 * ratio, ratio))
    assert figure["ratio_high"] == approx(ratio + 2.201 * (wrong + 1) ** 0.5 / 12, abs=1e-3)
    assert verdicts(result, "v=b") == {ACCURACY: verdict}
    assert "% fewer right answers" in gate(*only, "--allow-unfair", "accuracy")
    for kind in "text", "html":
        assert "nan" not in infermeter("compare", *only, "-f", kind).stdout.split("</style>")[-1]
    reverse = compare(*only, "--baseline", "v=b").figure("v=a", *ACCURACY)
    assert reverse["verdict"] == ("no_clear_difference" if ratio else "baseline_is_zero")


def test_a_phases_name_means_nothing(home):
    def make_run(folder, _, v):
        recording = Recording(folder, 0, 10).phase("total", 1, 1 + int(v))
        return recording.phase("time", 5, 6).phase("other", 6, 8)

    result = compare(sweep_of(home, {"v": ["1", "2"]}, 2, make_run))
    times = {f["phase"]: (f["role"], f["median"]) for f in result["figures"] if f["arm"] == "v=2"}
    assert times["total"] == ("total", 10) and times["phase=total"] == ("custom", 2)
    for word, phase in ("total", "total"), ("phase=total", "phase=total"), ("phase=time", "time"):
        assert {f["phase"] for f in compare(home, "--only", word)["figures"]} == {phase}
    assert "100% more time in phase=total" in gate(home).replace("100.0", "100")


@pytest.mark.parametrize("kind", ["text", "md", "html"])
def test_a_long_prompt_is_abridged_and_its_arms_stay_apart(home, kind):
    prompts = [f"{'Be kind. ' * 250}It's {end}" for end in "ab"]
    for name, prompt in zip("ab", prompts):
        engine_run(home / name, command=["engine", "--system", prompt, "-t", "4"]).write()
    sweep_of(home / "s", {"v": prompts}, 2, lambda folder, _, v: engine_run(folder))

    for folders in [home / "a", home / "b"], [home / "s"]:
        text = words(infermeter("compare", *folders, "-f", kind).stdout)
        assert "Be kind. " * 5 not in text
        assert kind != "text" or "characters)" in text
    assert "characters) (2) against v=Be kind." in words(infermeter("compare", home / "s").stdout)
    assert [arm["values"]["v"] for arm in compare(home / "s")["arms"]] == prompts
