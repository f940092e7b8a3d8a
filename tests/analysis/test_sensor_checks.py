"""Sensors that lie, and sensors that only seem to, judged from the recording alone."""

import random

import pytest
from pytest import approx
from support.program import infermeter, report, words
from support.synthetic import Recording, counter, gauge, joules_until, microjoules, times

PHASES = [(0, 10), (3, 250), (9, 80), (15, 200), (21, 10)]
OUTPUT = "60 role=output"


def with_phases(recording):
    return recording.phase("a", 3, 9, 60).phase("b", 9, 15, 60).phase("c", 15, 21, OUTPUT)


def averaging(steps, step_s, window_s, delay_s=0, noise_w=0.2):
    def reading(t):
        updated = (t + 0.03) // step_s * step_s - 0.03 - delay_s + 5
        shifted = [(0, steps[0][1])] + [(at + 5, watts) for at, watts in steps[1:]]
        mean = (
            joules_until(updated, shifted) - joules_until(updated - window_s, shifted)
        ) / window_s
        return round(mean + random.Random(updated).uniform(-noise_w, noise_w), 3)

    return reading


@pytest.mark.parametrize(
    ("step_s", "window_s", "delay_s", "noise_w"),
    [
        (0.5, 1, 0, 0.2),
        (0.1, 1, 0, 0.2),
        (0.1, 0.01, 0.4, 0.2),
        (0.001, 0.001, 0, 0),
        (0.4, 0.01, 0, 0),
    ],
)
def test_a_gauges_step_and_lag_are_learnt_and_taken_out(home, step_s, window_s, delay_s, noise_w):
    column = (gauge("cpu", "CPU"), averaging(PHASES, step_s, window_s, delay_s, noise_w))
    summary = with_phases(Recording(home, 3, 21).table("t", times(24), [column])).report()
    assert summary["rail_sensors"]["cpu"]["lag_s"] == approx(
        delay_s + (step_s + window_s) / 2, abs=0.16
    )
    for name, truth_j in ("a", 1500), ("b", 480), ("c", 1200):
        phase = summary.phase(name)
        assert abs(phase["energy_j"] - truth_j) <= phase["energy_error_j"] < 0.5 * truth_j
    assert summary["idle_power_w"] == approx(10, rel=0.03)
    assert summary["warnings"] == []


@pytest.mark.parametrize("seed", range(12))
def test_clean_runs_give_no_warning(home, seed):
    choose = random.Random(seed)
    steps = [(0, choose.uniform(3, 30))] + [(at, choose.uniform(60, 400)) for at in (3, 9, 15)]
    steps.append((21, steps[0][1]))
    step_s, energy = choose.choice([0.02, 0.1, 0.25]), microjoules(steps, 10**9)
    at = [t + choose.uniform(0, 0.004) for t in times(24)]
    recording = with_phases(Recording(home, 3, 21))
    recording.table(
        "rapl",
        at,
        [
            (
                counter("package-0", update_s=0.001, range=10**9 + 7),
                lambda t: energy(t) % (10**9 + 7),
            )
        ],
    )
    columns = [
        (counter("gpu0", "GPU", update_s=None), lambda t: energy(t // step_s * step_s)),
        (gauge("gpu0"), averaging(steps, step_s, choose.choice([0.025, 1]), noise_w=2)),
        (
            {"name": "gpu0.throttle_mask", "kind": "mask", "bits": "nvidia"},
            lambda t: 4 if 3 < t < 21 else 0x21,
        ),
    ]
    recording.table("gpu0", at, columns)
    recording.table("meter", times(24, 1), [(gauge("wall", "system"), averaging(steps, 1, 1))], 0)
    assert recording.report()["warnings"] == []
    assert "gpu0: power cap for 18" in infermeter("report", home).stdout


def test_a_counter_and_its_gauge_disagree(home):
    columns = [(counter("gpu0", "GPU"), microjoules([(0, 18.7)])), (gauge("gpu0"), lambda t: 32.7)]
    summary = Recording(home).table("t", times(11), columns).report()
    assert summary["total"]["energy_j"] == approx(187)
    assert "187 J" in summary.message("disagree") and "327 J" in summary.message("disagree")


@pytest.mark.parametrize(
    ("extra_j", "subjects"),
    [
        (lambda t: 0, []),
        (lambda t: 150 * (t > 11.05), ["b"]),
        (lambda t: 30 * min(max(t - 9, 0), 6), ["b"]),
        (lambda t: 60 * t, ["gpu0.energy_uj", "a", "b", "c"]),
    ],
    ids=["never", "in one step", "for one phase", "throughout"],
)
def test_a_counter_that_runs_ahead_of_its_gauge_marks_the_phase(home, extra_j, subjects):
    columns = [
        (counter("gpu0", "GPU"), lambda t: round(1e6 * (joules_until(t, PHASES) + extra_j(t)))),
        (gauge("gpu0"), averaging(PHASES, 0.1, 0.01)),
    ]
    summary = with_phases(Recording(home, 3, 21).table("t", times(24), columns)).report()
    assert sorted(summary.subjects("disagree")) == sorted(subjects)
    assert summary.phase("b")["energy_j"] == approx(480 + extra_j(15) - extra_j(9), rel=0.001)


def test_a_gauge_that_misses_a_pulsing_load_is_outvoted_by_the_average(home):
    columns = [
        (counter("gpu0", "GPU"), microjoules([(0, 200)])),
        (gauge("gpu0"), lambda t: 100),
        (gauge("gpu0", name="gpu0.average_power_w", window_s=1), lambda t: 200),
    ]
    summary = with_phases(Recording(home, 3, 21).table("t", times(24), columns)).report()
    assert "disagree" not in summary.codes


def test_the_gauge_serves_when_the_counter_is_frozen(home):
    columns = [(counter("gpu0", "GPU"), lambda t: 7), (gauge("gpu0"), lambda t: 30)]
    summary = Recording(home).table("t", times(11), columns).report()
    assert summary["total"]["energy_j"] == approx(300)
    assert summary.subjects("stalled") == ["gpu0.energy_uj"]


def test_batches_are_spread_not_called_spikes(home):
    energy = microjoules([(0, 400)])
    column = (counter("package-0", update_s=0.001), lambda t: energy((t + 0.05) // 2 * 2))
    summary = Recording(home, 2, 22).table("t", times(25), [column]).phase("p", 3, 21, 9).report()
    assert summary.phase("p")["power_w"] == approx(400, rel=0.01)
    assert summary["warnings"] == []


def test_one_late_update_is_spread_too(home):
    energy = microjoules([(0, 400)])
    column = (counter("package-0", update_s=0.001), lambda t: energy(4 if 4 < t < 7 else t))
    summary = Recording(home).table("t", times(11), [column]).report()
    assert summary["total"]["energy_j"] == approx(4000, rel=0.001)
    assert summary["warnings"] == []


@pytest.mark.parametrize(
    ("fault", "joules", "codes"),
    [
        (lambda t, uj: 0 if t == 5 else uj, 500, set()),
        (lambda t, uj: uj - 20_000_000 if t == 5 else uj, 500, set()),
        (lambda t, uj: uj + 90_000_000 if t == 5 else uj, 500, {"spike"}),
        (lambda t, uj: uj - round(min(max(t - 5, 0), 0.9) * 50e6), 500, {"stalled"}),
    ],
    ids=["one zero", "one dip", "one jump", "a short freeze"],
)
def test_glitches_of_a_counter(home, fault, joules, codes):
    energy = microjoules([(0, 50)], 10**9)
    column = (counter("package-0", range=262143328850), lambda t: fault(t, energy(t)))
    summary = Recording(home, 0, 10.5).table("t", times(11), [column]).phase("p", 0, 10).report()
    assert summary["total"]["energy_j"] == approx(joules * 1.05, rel=0.001)
    assert summary.codes == codes


def test_a_gauges_spike_and_gap_are_bridged(home):
    column = (gauge("cpu", "CPU"), lambda t: 85000 if t == 2 else None if 5 < t < 7 else 20)
    summary = Recording(home).table("t", times(11), [column]).report()
    assert summary["total"]["energy_j"] == approx(200)
    assert "8500 J" in summary.message("spike") and "lost 1.9" in summary.message("gap")


def test_a_gauge_at_zero_is_dead_despite_a_few_readings(home):
    column = (gauge("cpu", "CPU"), lambda t: 9 if t in (2, 7) else 0)
    assert Recording(home).table("t", times(11), [column]).report().codes == {
        "stalled",
        "no_energy",
    }


def wall(home, reading, component="system", **more):
    column = (gauge("wall", component, **more), reading)
    return Recording(home, 3, 21).table("t", times(40), [column])


@pytest.mark.parametrize(("delay_s", "is_log"), [(1.2, False), (1.2, True), (-1.2, True)])
def test_a_delay_is_learnt_past_edges_at_which_nothing_happens(home, delay_s, is_log):
    steps = [(0, 10), (3.3, 250), (9, 80), (20.8, 10)]
    recording = wall(home, averaging(steps, 0.1, 0.01, delay_s), other_clock=is_log)
    summary = recording.phase("a", 3.3, 8.9, 60).phase("b", 9, 20.8, OUTPUT).report()
    assert summary["rail_sensors"]["wall"]["lag_s"] == approx(delay_s, abs=0.15)
    for name, truth_j in ("a", 1400), ("b", 944):
        phase = summary.phase(name)
        assert abs(phase["energy_j"] - truth_j) <= phase["energy_error_j"] < 0.15 * truth_j
    assert summary["warnings"] == []


@pytest.mark.parametrize("delay_s", [4, -2.8])
def test_a_log_whose_clock_is_far_off_is_put_right(home, delay_s):
    steps = [(0, 10), (5, 250), (9, 80), (20, 10)]
    recording = wall(home, averaging(steps, 0.1, 0.01, delay_s), other_clock=True)
    summary = recording.phase("a", 5, 9, 60).phase("b", 9, 20, 60).report()
    assert abs(summary.phase("a")["energy_j"] - 1000) <= summary.phase("a")["energy_error_j"] < 100
    assert summary["rail_sensors"]["wall"]["lag_s"] == approx(delay_s, abs=0.15)


def test_a_late_rise_alone_is_in_the_error(home):
    recording = wall(home, averaging([(0, 10), (3.3, 250)], 0.1, 0.01, 1.5))
    phase = recording.phase("a", 3.3, 21, 60).report().phase("a")
    assert 300 < 250 * 17.7 - phase["energy_j"] <= phase["energy_error_j"] < 1000


def test_a_lone_fall_on_time_is_not_blamed_on_an_earlier_edge(home):
    column = (gauge("gpu0"), averaging([(0, 250), (2, 10)], 0.1, 0.01))
    recording = Recording(home, 0.2, 2).table("t", times(3), [column])
    phase = recording.phase("a", 0.2, 2, 60).report().phase("a")
    assert abs(phase["energy_j"] - 450) <= phase["energy_error_j"] < 100


@pytest.mark.slow
def test_a_delay_is_learnt_among_thirty_thousand_requests(home):
    column = (gauge("wall", "system"), averaging([(0, 10), (3, 250), (3003, 10)], 0.1, 0.01, 1))
    recording = Recording(home, 3, 3003).table("t", times(3006), [column])
    for i in range(30000):
        recording.phase("request", 3 + i / 10, 3.099 + i / 10, 5)
    assert recording.report()["rail_sensors"]["wall"]["lag_s"] == approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("component", "usual_w", "odd", "code"),
    [
        ("system", 100, {10: 6553.5}, "spike"),
        ("system", 100, {3: 6553.5, 10: 6553.5}, "spike"),
        ("system", 5, {10: 200}, "spike"),
        ("board", 5, {3: 1500}, "spike"),
        ("GPU", 5, {10: 1500}, "spike"),
        ("system", 100, {10: 0}, "gap"),
    ],
)
def test_a_lone_outlier_of_a_gauge_is_left_out(home, component, usual_w, odd, code):
    summary = wall(home, lambda t: odd.get(t, usual_w), component).report()
    assert summary["total"]["energy_j"] == approx(18 * usual_w)
    assert summary.codes - {"partial_scope"} == {code}


@pytest.mark.parametrize(
    ("component", "more", "at", "watts"),
    [("GPU", {}, 10, 450), ("system", {}, 3.5, 100), ("NPU", {"may_rest": True}, 10, 0)],
)
def test_a_real_burst_or_rest_is_kept(home, component, more, at, watts):
    summary = wall(home, lambda t: watts if t == at else 8, component, **more).report()
    assert summary["total"]["energy_j"] == approx(18 * 8 + (watts - 8) * 0.1, rel=0.002)
    assert not summary.codes & {"spike", "gap"}


def test_a_slow_gauges_gap_is_judged_by_how_often_it_is_read(home):
    steady = averaging([(0, 50)], 1, 0.01)
    summary = wall(home, lambda t: None if 8 < t < 11 else steady(t)).report()
    assert "lost 2.9" in summary.message("gap")


@pytest.mark.parametrize(("load_pct", "j_per_token"), [(2, None), (90, 4), (None, 4)])
def test_a_gpus_load_outweighs_its_power_as_a_sign_of_work(home, load_pct, j_per_token):
    columns = [
        (gauge("gpu0"), lambda t: 40 if 2 <= t <= 12 else 10),
        ({"name": "gpu0.load_pct", "component": "GPU"}, lambda t: load_pct),
    ]
    summary = Recording(home, 2, 12).table("t", times(14), columns).phase("p", 2, 12, 100).report()
    assert summary.phase("p")["j_per_token"] == approx(j_per_token, rel=0.01)


def gpu_alone(home, steps, load_pct=None, exit_s=22):
    columns = [(gauge("gpu0"), averaging(steps, 0.1, 0.01))]
    if load_pct:
        columns.append(({"name": "gpu0.load_pct", "component": "GPU"}, load_pct))
    return Recording(home, 2, exit_s).table("t", times(exit_s + 2), columns)


@pytest.mark.parametrize(
    ("before_pct", "during_pct", "has_worked"),
    [(25, 28, False), (25, 95, True), (0, 28, True), (100, 100, False)],
)
def test_a_gpu_that_a_desktop_keeps_busy_has_not_worked(home, before_pct, during_pct, has_worked):
    recording = gpu_alone(home, [(0, 40)], lambda t: during_pct if t > 2 else before_pct)
    summary = recording.phase("p", 2, 22, 100).report()
    assert summary.phase("p")["j_per_token"] == (approx(8, rel=0.01) if has_worked else None)
    named = recording.report("--scope", "gpu0")
    assert [warning["subject"] for warning in named.busy] == ["gpu0"] * (before_pct == 100)


def test_a_gpu_that_works_after_a_long_load_has_worked(home):
    recording = gpu_alone(home, [(0, 10), (18, 210), (22, 10)], lambda t: 95 * (18 < t <= 22))
    assert recording.report("--tokens", 100)["total"]["j_per_token"] == approx(10, rel=0.02)


@pytest.mark.parametrize(("from_s", "to_s", "j_per_token"), [(2, 32, None), (58, 62, 3.2)])
def test_without_a_load_power_counts_only_while_tokens_are_made(home, from_s, to_s, j_per_token):
    recording = gpu_alone(home, [(0, 30), (from_s, 80), (to_s, 30)], exit_s=62)
    recording.phase("p", 58, 62, 100)
    assert recording.report().phase("p")["j_per_token"] == approx(j_per_token, rel=0.03)


def test_a_case_on_the_cpu_has_no_joules_per_token_beside_one_on_the_gpu(home):
    recording = gpu_alone(home, [(0, 10), (2, 200), (12, 10)], lambda t: 95 * (2.5 < t < 12.9))
    recording.phase("on-gpu", 2, 12, 100).phase("on-cpu", 12, 22, 100)
    summary = recording.report()
    assert summary.phase("on-gpu")["j_per_token"] == approx(20, rel=0.02)
    assert summary.phase("on-cpu")["j_per_token"] is None
    assert "on-cpu" in summary.subjects("partial_scope")
    assert recording.report("--tokens", 200)["total"]["j_per_token"] is None
    assert recording.report("--scope", "gpu0").phase("on-cpu")["j_per_token"] == approx(1, rel=0.2)


def test_a_steady_gpu_log_has_joules_per_token(home):
    (home / "log.csv").write_text(
        "timestamp, power.draw [W]\n"
        + "".join(f"2024/03/01 12:00:{second:02}.000, 200.00 W\n" for second in range(11))
    )
    infermeter("import", home / "log.csv", "-o", home / "run", "--tokens", 100)
    assert report(home / "run")["total"]["j_per_token"] == approx(20)


@pytest.mark.parametrize(
    ("mhz", "load_pct", "said"),
    [(2805, 90, "+34%"), (2805, 5, "+34%"), (1500, 90, "-29%"), (210, 5, ""), (2115, 90, "")],
)
def test_an_nvidia_lock_may_be_left_in_neither_direction(home, mhz, load_pct, said):
    columns = [
        ({"name": "gpu0.clock_mhz"}, lambda t: mhz if t > 5 else 2100),
        ({"name": "gpu0.load_pct"}, lambda t: load_pct),
    ]
    recording = Recording(home).table("gpu0", times(11), columns)
    recording.run["clocks"] = {"settings": [{"role": "gpu", "device": "gpu0", "locked_mhz": 2100}]}
    message = recording.report().message("clocks_changed")
    assert said in message and bool(message) == bool(said)


def pi(home, bits):
    columns = [
        ({"name": "soc.throttle_mask", "kind": "mask", "bits": "raspberrypi"}, bits),
        ({"name": "soc.temperature_c"}, lambda t: 39),
    ]
    summary = Recording(home, 1, 9).table("pi", times(10), columns).phase("p", 1, 9, 8).report()
    return summary, {(limit["reason"], limit["when"]) for limit in summary["total"]["clock_limits"]}


def test_old_throttle_bits_are_about_the_past(home):
    summary, limits = pi(home, lambda t: 0x50000)
    assert limits == {("under-voltage", "before"), ("throttling", "before")}
    assert "throttled" not in summary.codes
    assert "under-voltage before this run" in words(infermeter("report", home).stdout)


def test_under_voltage_now_is_not_blamed_on_heat(home):
    summary, limits = pi(home, lambda t: 0x50005)
    assert {("under-voltage", "now"), ("throttling", "now")} < limits
    assert "under-voltage for 8.00 s" in summary.message("throttled")
    assert "power supply" in summary.message("throttled") and "ool" not in summary.message(
        "throttled"
    )
    assert "!1.00" in infermeter("report", home).stdout


def test_a_history_bit_that_appears_happened_in_this_run(home):
    summary, limits = pi(home, lambda t: 0x80000 if t > 5 else 0)
    assert limits == {("soft temperature limit", "during")} and "throttled" in summary.codes


@pytest.mark.parametrize(
    ("channel", "reading", "seconds"),
    [
        ({"name": "cpufreq-cpu0.cooling_state", "component": "CPU"}, lambda t: int(2 < t <= 5), 3),
        (
            {"name": "package-0.thermal_slowdown_s", "kind": "counter"},
            lambda t: 50 + 0.02 * (t > 4),
            0.02,
        ),
        ({"name": "pwm-fan.cooling_state"}, lambda t: 3, None),
    ],
)
def test_other_signs_of_heat(home, channel, reading, seconds):
    summary = Recording(home).table("t", times(11), [(channel, reading)]).report()
    assert [limit["duration_s"] for limit in summary["total"]["clock_limits"]] == approx(
        [seconds] if seconds else []
    )
    assert ("throttled" in summary.codes) == bool(seconds)
