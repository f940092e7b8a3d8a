"""`sensors --test` on simulated traces whose sensors' true timing and noise are known."""

import json
import math
import random

import pytest
from pytest import approx
from support.program import infermeter, words
from support.synthetic import Recording, counter, gauge, joules_until

# The built-in pattern's turns, in seconds. The first is a rest.
TURNS = [0.05, 2.31, 3.03, 3.97, 5.19, 6.53, 11.71, 16.67, 17.79]
END_S, REST_W, LOAD_W = 20.05, 10, 50
LOAD = [(-10, REST_W), *((t, LOAD_W if i % 2 else REST_W) for i, t in enumerate(TURNS))]


class Trace(Recording):
    def __init__(self, folder, seed=0, cpus=4, is_marked=True):
        super().__init__(folder, TURNS[0], END_S)
        self.random = random.Random(seed)
        self.run["machine"] = {"cpu_count": 4}
        if is_marked:
            self.lines(
                *((t, f"@infermeter begin {('rest', 'load')[i % 2]}") for i, t in enumerate(TURNS))
            )
        busy = [(t, cpus * (watts > REST_W)) for t, watts in LOAD]
        column = {"name": "system.cpu_s", "kind": "counter"}, lambda t: joules_until(t, busy)
        self.table("system", self.polls(0.1), [column])

    def polls(self, period_s, has_burst=False):
        at = [i * period_s + self.random.uniform(0, 2e-4) for i in range(int(22 / period_s))]
        burst = [self.random.uniform(0, 0.5) for _ in range(1000 * has_burst)]
        return sorted(at + burst)

    def stepped(self, step_s, value_at):
        """As a sensor sees it that has a new value every `step_s`."""
        phase_s, seen = self.random.uniform(0, step_s), {}

        def read(t):
            step = math.floor((t - phase_s) / step_s)
            return seen.setdefault(step, value_at(step * step_s + phase_s))

        return read

    def counter(self, rail, step_s, lag_s=0.0, share=1.0, base_w=0, **more):
        def microjoules(t):
            return round(1e6 * (share * joules_until(t - lag_s, LOAD) + base_w * (t + 10)))

        column = counter(rail, update_s=0.001, **more), self.stepped(step_s, microjoules)
        return self.table(rail, self.polls(0.005, step_s < 0.01), [column], 0.005)

    def gauge(self, rail, step_s, noise_w, share=1.0, base_w=0, lag_s=0.0, digits=3, **more):
        def watts(t):
            mean_w = (joules_until(t - lag_s, LOAD) - joules_until(t - lag_s - 1e-3, LOAD)) / 1e-3
            return round(share * mean_w + base_w + self.random.gauss(0, noise_w), digits)

        column = gauge(rail, **more), self.stepped(step_s, watts)
        return self.table(f"{rail}-gauge", self.polls(0.02), [column], 0.02)

    def judge(self):
        result = json.loads(infermeter("sensors", "--replay", self.write(), "--json").stdout)
        self.faults = {fault["channel"]: fault["message"] for fault in result["faults"]}
        self.result = result
        return {sensor["channel"]: sensor for sensor in result["sensors"]}


@pytest.mark.parametrize("seed", range(3))
def test_step_lag_and_noise_are_recovered(home, seed):
    trace = Trace(home / "trace", seed)
    steps_s = [base * trace.random.uniform(0.8, 1.25) for base in (0.001, 0.005, 0.02, 0.1, 1)]
    lags_s = [0, 0, 0.08, 0.3, 0]
    for number, (step_s, lag_s) in enumerate(zip(steps_s, lags_s)):
        trace.counter(f"package-{number}", step_s, lag_s)
    sensors = trace.gauge("gpu0", 0.25, noise_w=0.5, lag_s=0.2).judge()

    for number, (step_s, lag_s) in enumerate(zip(steps_s, lags_s)):
        sensor = sensors[f"package-{number}.energy_uj"]
        assert sensor["verdict"] == "answers" and sensor["step_s"] == approx(step_s, rel=0.1)
        if step_s < 0.5 or sensor["lag_s"] is not None:  # few turns are long enough for a slow one
            assert sensor["lag_s"] == approx(lag_s, abs=0.01 + step_s / 10)
        assert (sensor["rest_w"], sensor["load_w"]) == approx((REST_W, LOAD_W), rel=0.1)
    card = sensors["gpu0.power_w"]
    assert card["step_s"] == approx(0.25, rel=0.1) and card["noise_w"] == approx(0.5, rel=0.35)
    assert card["lag_s"] == approx(0.2 + 0.25 / 2, abs=0.25 / 2)  # a value is half a step old
    assert trace.faults == {}


def test_what_the_readings_cannot_show_is_a_bound_or_unknown(home):
    trace = Trace(home / "trace").gauge("quick", 0.002, 0.5).gauge("quiet", 0.5, 0)
    trace.gauge("whole-watts", 0.2, 0.5, digits=0).gauge("still", 0.1, 0, share=0, base_w=5)
    sensors = trace.counter("faint", 0.02, lag_s=0.5, share=0.1, base_w=30).judge()

    for name, step_s in {"quick": 0.002, "quiet": 0.5, "whole-watts": 0.2}.items():
        sensor = sensors[f"{name}.power_w"]
        assert sensor["step_s"] is None and step_s <= sensor["step_at_most_s"] < 3 * step_s + 0.05
    still, faint = sensors["still.power_w"], sensors["faint.energy_uj"]
    assert (still["verdict"], still["step_s"], still["step_at_most_s"]) == ("flat", None, None)
    assert faint["verdict"] == "answers" and faint["lag_s"] in (None, approx(0.5, abs=0.02))


def test_faults_are_named(home):
    trace = Trace(home / "trace").counter("package-0", 0.01).counter("package-1", 0.01, share=0)
    trace.counter("package-2", 0.01, share=0, base_w=20)
    trace.counter("core", 0.01, share=1.5, within="package-0")
    trace.counter("dram", 0.01, share=0, base_w=3, component="DRAM")
    trace.counter("gpu0", 0.1, component="GPU").gauge("gpu0", 0.1, 0.1, share=0.7)
    trace.table("broken", trace.polls(0.1), [(gauge("gpu1"), lambda _: None)])
    verdicts = {name.split(".")[0]: sensor["verdict"] for name, sensor in trace.judge().items()}

    assert [verdicts[name] for name in ("package-1", "package-2", "dram", "gpu1")] == [
        "dead",
        "flat",
        "flat",
        "unreadable",
    ]
    expected = {
        "package-1.energy_uj": "dead",
        "package-2.energy_uj": "did not rise",
        "core.energy_uj": "package-0.energy_uj, which contains it",
        "gpu0.energy_uj": "gpu0.power_w, which measures the same",
        "gpu1.power_w": "failed",
    }
    assert trace.faults.keys() == expected.keys()
    assert all(text in trace.faults[channel] for channel, text in expected.items())
    text = words(infermeter("sensors", "--replay", trace.folder).stdout)
    assert "Fault package-1.energy_uj: It is dead" in text and "0 of 2 related pairs" in text


def test_noise_is_no_answer_and_a_light_load_blames_no_sensor(home):
    trace = Trace(home / "trace", cpus=0.2)
    for number in range(8):
        trace.gauge(f"chip{number}", 0.1 * (number + 1), 2, share=0, base_w=20, component="CPU")
    assert {sensor["verdict"] for sensor in trace.judge().values()} <= {"flat", "unclear"}
    assert trace.faults == {} and "heavier load" in trace.result["notes"][0]


def test_a_slow_and_late_meter_is_right_or_unclear_and_never_blamed(home):
    trace = Trace(home / "trace")
    for number in range(9):
        step_s = trace.random.uniform(0.8, 1.25)
        trace.gauge(f"wall{number}", step_s, 0.5, lag_s=number % 3, component="SYSTEM")
    clear = [sensor for sensor in trace.judge().values() if sensor["verdict"] != "unclear"]
    assert len(clear) >= 3 and trace.faults == {}
    for sensor in clear:
        assert (sensor["rest_w"], sensor["load_w"]) == approx((REST_W, LOAD_W), rel=0.1)


def test_a_load_without_marks_gives_all_but_the_lag(home):
    trace = Trace(home / "trace", is_marked=False).counter("gpu0", 0.1, component="GPU")
    trace.events[0]["t_ns"] = 1_500_000_000
    (sensor,) = trace.judge().values()
    assert sensor["verdict"] == "answers" and sensor["step_s"] == approx(0.1, rel=0.1)
    assert sensor["rest_w"] == approx(REST_W, rel=0.05) and sensor["lag_s"] is None
    assert "begin load" in trace.result["notes"][0]
