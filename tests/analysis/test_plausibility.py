"""A rail is judged against its device's own limit, and against what it claims to cover."""

import json
import random

import pytest
from pytest import approx
from support.program import infermeter, report
from support.synthetic import Recording, counter, gauge, joules_until, microjoules, times

LIMIT = ({"name": "gpu0.power_limit_w"}, lambda t: 160)
RANGE_UJ = 2 * 10**9


def reading_of(kind, steps):
    if kind == "gauge":
        return gauge("gpu0"), lambda t: [watts for at, watts in steps if at <= t][-1]
    energy = microjoules(steps, 10**9)
    if kind == "wrapping":
        return counter("gpu0", "GPU", range=RANGE_UJ), lambda t: energy(t) % RANGE_UJ
    return counter("gpu0", "GPU", update_s=None), lambda t: energy(t // 0.3 * 0.3)


def run_of(home, *columns):
    recording = Recording(home, 1, 31).table("gpu0", times(32), columns)
    return recording.phase("a", 1, 11, 10).phase("b", 11, 21, 10).phase("decode", 21, 31, 10)


KINDS = ["gauge", "wrapping", "stepping"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_rail_far_above_its_limit_gives_no_figure(home, kind):
    summary = run_of(home, reading_of(kind, [(0, 593)]), LIMIT).report()
    assert summary["total"]["energy_j"] is None and summary["total"]["rails"]["gpu0"] is None
    assert summary["rail_sensors"]["gpu0"]["state"] == "implausible"
    assert "limited to 160 W" in summary.message("implausible")
    assert {c["max"] for c in summary["total"]["channels"].values()} == {None, 160}
    assert summary.codes == {"implausible", "no_energy"}
    assert '"value":593' not in infermeter("report", home, "--format", "perfetto").stdout


@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_in_one_phase_costs_only_that_phase(home, kind):
    column = reading_of(kind, [(0, 29), (14, 593), (18, 29)])
    summary = run_of(home, column, LIMIT).report()
    watts = [summary.phase(name)["power_w"] for name in ("a", "b", "decode")]
    assert watts == approx([29, None, 29], rel=0.02)
    assert summary["total"]["energy_j"] is None
    assert summary.codes - {"partial_scope"} == {"implausible"}


@pytest.mark.parametrize("seed", range(12))
def test_power_is_right_or_absent_wherever_the_fault_lies(home, seed):
    choose = random.Random(seed)
    true_w, start_s = choose.uniform(20, 160), choose.uniform(0, 28)
    steps = [(0, true_w), (start_s, choose.uniform(400, 1500))]
    steps.append((start_s + choose.uniform(1.5, 20), true_w))
    summary = run_of(home, reading_of(KINDS[seed % 3], steps), LIMIT).report()
    for figures in summary["total"], *summary["phases"]:
        assert figures["power_w"] in (None, approx(true_w, rel=0.03))
    assert "implausible" in summary.codes


@pytest.mark.parametrize("kind", KINDS)
def test_turbo_and_moments_above_the_limit_are_kept(home, kind):
    steps = [(0, 150), (5, 205), (15, 150), (25.05, 380), (25.15, 150)]
    summary = run_of(home, reading_of(kind, steps), LIMIT).report()
    true_j = joules_until(31, steps) - joules_until(1, steps)
    assert summary["total"]["energy_j"] == approx(true_j, rel=0.01)
    assert "implausible" not in summary.codes


def test_a_flickering_gauge_is_bridged(home):
    column = (gauge("gpu0"), lambda t: 300 if round(t * 10) % 3 == 0 else 29)
    assert run_of(home, column, LIMIT).report()["total"]["power_w"] == approx(29)


@pytest.mark.parametrize(("counted_w", "gauged_w"), [(593, 29), (29, 593)])
def test_the_channel_that_keeps_to_the_limit_is_used(home, counted_w, gauged_w):
    columns = [reading_of("stepping", [(0, counted_w)]), reading_of("gauge", [(0, gauged_w)])]
    summary = run_of(home, *columns, LIMIT).report()
    assert summary["total"]["power_w"] == approx(29, rel=0.01)
    assert "disagree" not in summary.codes


def test_the_cpu_alone_gives_nothing_per_token_beside_a_faulty_gpu(home):
    cpu = (counter("package-0"), microjoules([(0, 20)]))
    summary = run_of(home, cpu, reading_of("gauge", [(0, 593)]), LIMIT).report()
    assert summary["energy_scope_label"] == "CPU only" and summary.phase("a")["j_per_token"] is None


def test_a_limit_that_was_stated_once_counts_too(home):
    cpu = (counter("package-0", limit_w=64), microjoules([(0, 400)]))
    assert run_of(home / "rapl", cpu).report()["total"]["energy_j"] is None

    recording = run_of(home / "daemon", reading_of("gauge", [(0, 593)]))
    (recording.folder / "raw").mkdir()
    (recording.folder / "raw/profile.json").write_text(json.dumps({"power_limit_w": 160}))
    assert recording.report()["total"]["energy_j"] is None
    assert "limited to 160 W" in infermeter("report", recording.folder, "--format", "md").stdout


def test_an_imported_log_is_judged_too(home):
    rows = "".join(f"2024/03/01 12:00:{second:02}.000, 593.51 W, 160.00 W\n" for second in range(9))
    (home / "log.csv").write_text(f"timestamp, power.draw [W], power.limit [W]\n{rows}")
    infermeter("import", home / "log.csv", "-o", home / "run")
    assert report(home / "run")["total"]["power_w"] is None


@pytest.mark.parametrize(
    ("idle_w", "busy_w", "cpus", "is_believed"),
    [
        (0.012, 0.012, 0, False),
        (0.03, 0.105, 8, False),
        (1.5, 2.5, 16, False),
        (9, 9, 4, False),
        (3, 3, 0, True),
        (3, 15, 8, True),
    ],
)
def test_an_apus_sensor_must_be_able_to_cover_the_chip(home, idle_w, busy_w, cpus, is_believed):
    recording = Recording(home, 2, 8).phase("decode", 2, 8, 60)
    apu = gauge("amdgpu0", "CPU", within="package-0")
    recording.table("amdgpu0", times(9), [(apu, lambda t: busy_w if 2 < t <= 8 else idle_w)])
    for name in "process", "system":
        cpu_s = {"name": f"{name}.cpu_s", "kind": "counter"}
        recording.table(name, times(9), [(cpu_s, lambda t: cpus * min(max(t - 2, 0), 6))])
    recording.run["missing"] = [{"subject": "CPU energy", "component": "CPU", "fix": "use sudo"}]
    summary = recording.report()
    assert (summary.phase("decode")["j_per_token"] is not None) == is_believed
    assert ("use sudo" in summary.message("no_energy")) != is_believed


def test_a_milliwatt_apu_is_no_matter_beside_rapl(home):
    columns = [
        (counter("package-0"), microjoules([(0, 90)])),
        (gauge("amdgpu0", "CPU", within="package-0"), lambda t: 0.012),
    ]
    summary = run_of(home, *columns).report()
    assert summary["total"]["power_w"] == approx(90) and summary["warnings"] == []


@pytest.mark.parametrize(("offset_uj", "power_w"), [(300, 80), (5 * 10**9, 160)])
def test_a_package_that_windows_repeats_is_summed_once(home, offset_uj, power_w):
    columns = [
        (counter("package-0"), microjoules([(0, 80)])),
        (counter("package-1"), microjoules([(0, 80)], offset_uj)),
    ]
    summary = Recording(home).table("energy-meter", times(11), columns).report()
    assert summary["total"]["power_w"] == approx(power_w)


def test_nvidias_board_and_reliability_limits_are_named(home):
    mask = ({"name": "gpu0.throttle_mask", "kind": "mask", "bits": "nvidia"}, lambda t: 0x600)
    limits = run_of(home, mask).report()["total"]["clock_limits"]
    assert [limit["reason"] for limit in limits] == ["board limit", "reliability limit"]
