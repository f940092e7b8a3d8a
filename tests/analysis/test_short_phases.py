"""Joules of phases that are shorter than their sensor's step, from made and from real readings."""

import bisect
import csv
import datetime
import itertools
import random

import pytest
from pytest import approx
from support.program import capture, infermeter, words
from support.soaks import Soak, questions
from support.synthetic import Recording, counter, gauge, joules_until, times


def stepping(joules_at, step_s, offset_s=0.037):
    """A counter's microjoules, which move only once in a step."""
    return lambda t: round(1e6 * joules_at((t - offset_s) // step_s * step_s + offset_s) + 10**9)


def on_counter(home, spans, step_s):
    """`spans` is [(name, seconds, watts)]. Returns the recording, and each phase's true joules."""
    edges = list(itertools.accumulate((seconds for _, seconds, _ in spans), initial=2.013))
    load = [(-9, 10), *((at, watts) for at, (_, _, watts) in zip(edges, spans)), (edges[-1], 10)]
    recording, truth = Recording(home, edges[0], edges[-1]), {}
    for (name, seconds, watts), from_s in zip(spans, edges):
        recording.phase(name, from_s, from_s + seconds, 10)
        truth[name] = truth.get(name, 0) + seconds * watts
    at = sorted(times(edges[-1] + 2) + [edge + 1e-4 for edge in edges])
    reading = stepping(lambda t: joules_until(t, load), step_s)
    return recording.table("gpu0", at, [(counter("gpu0", "GPU", update_s=None), reading)]), truth


def chat(seed=1):
    draw = random.Random(seed).uniform
    for _ in range(30):
        yield "prefill", round(draw(0.04, 0.12), 3), 380
        yield "decode", round(draw(0.25, 0.45), 3), 150


@pytest.mark.parametrize(("step_s", "tolerance"), [(0.1, 0.02), (0.5, 0.05)])
def test_prefills_shorter_than_a_step_get_their_own_joules(home, step_s, tolerance):
    recording, truth = on_counter(home, list(chat()), step_s)
    summary = recording.report()
    for name, true_j in truth.items():
        phase = summary.phase(name)
        assert phase["energy_j"] == approx(true_j, rel=tolerance)
        assert abs(phase["energy_j"] - true_j) <= phase["energy_error_j"] < 0.1 * true_j
    assert sum(p["energy_j"] for p in summary["phases"]) == approx(summary["total"]["energy_j"])
    assert summary["joint_phases"] == [] and "unresolved" not in summary.codes


def test_phases_in_step_with_the_sensor_get_only_a_joint_figure(home):
    spans = [("load", 1, 60)] + [("prefill", 0.02, 380), ("decode", 0.08, 150)] * 100
    recording, truth = on_counter(home, [*spans, ("unload", 1, 60)], 0.1)
    summary = recording.report()
    (joint,) = summary["joint_phases"]
    assert sorted(joint["phases"]) == ["decode", "prefill"]
    assert abs(joint["energy_j"] - truth["prefill"] - truth["decode"]) <= joint["energy_error_j"]
    assert joint["energy_error_j"] < 0.02 * joint["energy_j"]
    for name in joint["phases"]:
        phase = summary.phase(name)
        figures = [phase[key] for key in ("energy_j", "power_w", "j_per_token")]
        figures += [phase["rails"]["gpu0"], *(span["energy_j"] for span in phase["spans"])]
        assert set(figures) == {None} and phase["is_unresolved"]
    assert "at least" in summary.message("unresolved")

    for form in "text", "md", "html":
        assert "prefill + decode: 19" in words(infermeter("report", home, "-f", form).stdout)
    assert "energy_joules{" not in "".join(
        line
        for line in infermeter("report", home, "-f", "openmetrics").stdout.splitlines()
        if 'phase="prefill"' in line
    )


def test_a_command_far_shorter_than_a_step_has_no_energy(home):
    summary = on_counter(home, [("decode", 0.002, 12)], 0.5)[0].report()
    total = summary["total"]
    assert total["energy_j"] is None or total["energy_error_j"] <= total["energy_j"] / 2


def test_an_engine_that_is_slow_to_start_is_not_taken_for_a_late_sensor(home):
    load = [(-9, 10), (3.5, 250)]
    column = counter("gpu0", "GPU", update_s=None), stepping(lambda t: joules_until(t, load), 0.1)
    summary = Recording(home, 2, 10).table("gpu0", times(10.2), [column]).report()
    assert summary["rail_sensors"]["gpu0"]["lag_s"] == approx(0, abs=0.07)
    assert summary["total"]["energy_j"] == approx(15 + 6.5 * 250, rel=0.01)


@pytest.mark.parametrize("offset_s", [0.01, 0.04, 0.08])
def test_a_card_that_wakes_after_the_start_is_not_charged_for_its_sleep(home, offset_s):
    load = [(-9, 0), (0.5 + offset_s, 10)]
    reading = stepping(lambda t: joules_until(t, load), 0.1, offset_s)
    column = counter("gpu0", "GPU", update_s=None, may_rest=True), reading
    summary = Recording(home, 0.001, 2.5).table("gpu0", times(5), [column]).report()
    assert summary["total"]["energy_j"] == approx(10 * (2 - offset_s), abs=1)


def test_a_meter_that_shows_whole_watts_is_not_taken_for_a_slow_one(home):
    draw = random.Random(1)
    watts = [(80 if 5 <= t < 25 else 20) + (draw.random() < 0.15) for t in times(30, 0.5)]
    recording = Recording(home, 5, 25).table(
        "meter", times(30, 0.5), [(gauge("wall", "system"), watts)], None
    )
    summary = recording.report()
    assert summary["rail_sensors"]["wall"]["update_s"] <= 1
    assert summary["total"]["power_w"] == approx(80, rel=0.02)


def test_a_soaks_prefill_is_split_from_its_decode(home):
    soak, load, spans = Soak(home, questions(30)).load(1), [(-9, 10)], list(chat())
    for (_, prefill_s, _), (_, decode_s, _) in zip(spans[::2], spans[1::2]):
        load += [(soak.now_s, 380), (soak.now_s + prefill_s, 150)]
        seconds = prefill_s + decode_s
        soak.ask(
            seconds, tokens=9, prompt_tokens=99, first_token_ns=prefill_s, last_token_ns=seconds
        )
    load.append((soak.now_s, 10))
    reading = stepping(lambda t: joules_until(t, load), 0.1)
    soak.gauges((counter("gpu0", "GPU", update_s=None), reading), period_s=0.1)
    summary = soak.finish().report()
    assert summary.phase("prefill")["power_w"] == approx(380, rel=0.03)
    assert summary.phase("decode")["power_w"] == approx(150, rel=0.03)


class Log:
    """A real nvidia-smi log, with times from its first row."""

    def __init__(self, name):
        with capture(f"nvidia-smi/{name}-log.csv").open() as file:
            self.rows = [
                row for row in csv.DictReader(file, skipinitialspace=True) if all(row.values())
            ]
        stamps = [  # they were written in British Summer Time
            datetime.datetime.strptime(
                row["timestamp"] + "+0100", "%Y/%m/%d %H:%M:%S.%f%z"
            ).timestamp()
            for row in self.rows
        ]
        self.name, self.start, self.at = name, stamps[0], [stamp - stamps[0] for stamp in stamps]
        self.watts = self.column("power.draw.instant [W]") or self.column("power.draw [W]")
        gains = (w * (b - a) for w, a, b in zip(self.watts, self.at, self.at[1:]))
        self.sums = list(itertools.accumulate(gains, initial=0))

    def column(self, name):
        return [float(row[name]) for row in self.rows if name in row]

    def joules_at(self, t):
        row = max(0, bisect.bisect(self.at, t) - 1)
        return self.sums[row] + self.watts[row] * (t - self.at[row])

    def load_times(self):
        marks = capture(f"nvidia-smi/{self.name}-marks.csv").read_text().split()[1:]
        return sorted({int(mark) / 1e6 - self.start for mark in marks})


def load_on(home, log, channel, watts):
    from_s, to_s, end_s = log.load_times()
    recording = Recording(home, from_s, end_s).table("gpu0", log.at, [(channel, watts)], None)
    return recording.phase("load", from_s, to_s, 100).phase("rest", to_s, end_s).report()


@pytest.mark.parametrize("card", ["3090", "4090", "a100"])
def test_a_real_load_step_gets_the_watts_of_its_plateau(home, card):
    log = Log(f"{card}-step-load")
    from_s, to_s, _ = log.load_times()
    summary = load_on(home, log, gauge("gpu0"), log.watts)
    plateau_w = (log.joules_at(to_s - 0.1) - log.joules_at(from_s + 0.5)) / (to_s - from_s - 0.6)
    load = summary.phase("load")
    assert load["power_w"] == approx(plateau_w, rel=0.03)
    assert load["energy_error_j"] < 0.05 * load["energy_j"]


def test_the_rtx_3090s_slow_average_agrees_with_its_instant_reading(home):
    log = Log("3090-step-load")
    instant = load_on(home / "a", log, gauge("gpu0"), log.watts)
    average = load_on(home / "b", log, gauge("gpu0"), log.column("power.draw.average [W]"))
    assert average["rail_sensors"]["gpu0"]["window_s"] == approx(1, abs=0.25)
    for name in "load", "rest":
        one, other = instant.phase(name), average.phase(name)
        assert (
            abs(one["energy_j"] - other["energy_j"])
            <= one["energy_error_j"] + other["energy_error_j"]
        )


@pytest.mark.parametrize("step_s", [0.1, 0.25, 0.5])
def test_a_fast_real_log_keeps_its_phases_when_degraded_to_slow_steps(home, step_s):
    """The V100 reports every 20 ms. Its log changes level at these times."""
    log, edges = Log("v100-fast-poll"), [1.16, 1.57, 5.69, 6.33, 7]
    at = sorted(times(7.5) + [edge + 1e-4 for edge in edges])
    column = counter("gpu0", "GPU", update_s=None), stepping(log.joules_at, step_s)
    recording = Recording(home, edges[0], edges[-1]).table("gpu0", at, [column])
    spans = list(zip(["ramp", "full", "dip", "again"], edges, edges[1:]))
    for name, from_s, to_s in spans:
        recording.phase(name, from_s, to_s, 1)

    summary = recording.report()
    for name, from_s, to_s in spans:
        phase, true_j = summary.phase(name), log.joules_at(to_s) - log.joules_at(from_s)
        assert abs(phase["energy_j"] - true_j) <= phase["energy_error_j"]


def test_a_gap_is_not_blamed_on_a_quick_sensor(home):
    load = [(0, 10), (4, 200), (4.3, 50)]
    at = [t for t in times(10) if not 3.2 < t < 5.2]
    recording = Recording(home, 1, 9).phase("prefill", 4, 4.3, 100).phase("decode", 4.3, 8, 100)
    recording.table("rapl", at, [(counter("cpu"), lambda t: round(1e6 * joules_until(t, load)))])
    message = recording.report().message("unresolved")
    assert "readings are missing" in message and "blurs" not in message
