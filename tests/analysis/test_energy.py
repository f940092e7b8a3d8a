"""From readings to joules, on recordings whose right answer is known exactly."""

import pytest
from pytest import approx
from support.program import infermeter, words
from support.synthetic import Recording, counter, gauge, microjoules, times


def steady(watts, start_uj=0):
    return microjoules([(0, watts)], start_uj)


def test_a_wrap_adds_the_range(home):
    channel = counter("package-0", range=262143328850, update_s=1e-9)
    recording = Recording(home, 0, 0.099999999)
    summary = recording.table("rapl", [0, 0.1], [(channel, [262143000000, 671150])]).report()
    assert summary["total"]["energy_j"] == approx(1.0)
    assert summary["warnings"] == []


def test_joules_per_token_and_above_idle(home):
    load = microjoules([(0, 10), (2, 50), (6, 10)])
    recording = Recording(home, 2, 6).table("rapl", times(7), [(counter("package-0"), load)])
    summary = recording.phase("decode", 2, 6, tokens=128).report()
    assert summary["idle_power_w"] == approx(10, rel=1e-4)
    for figures in summary.phase("decode"), summary["total"]:
        assert figures["tokens_per_s"] == 32
        assert figures["j_per_token"] == approx(1.5625, rel=1e-4)
        assert figures["net_j_per_token"] == approx(1.25, rel=1e-4)
    assert summary["warnings"] == []


def test_a_counter_that_stands_still_gives_no_figure(home):
    recording = Recording(home).table("rapl", times(11), [(counter("package-0"), lambda t: 5000)])
    summary = recording.phase("decode", 0, 10, tokens=100).report()
    assert summary.phase("decode")["j_per_token"] is None
    assert summary.phase("decode")["rails"] == {"package-0": None}
    assert summary["energy_scope"] == []
    assert summary.codes == {"stalled", "no_energy"}


def test_a_stall_costs_only_the_phases_that_it_touches(home):
    load = microjoules([(0, 50), (20, 0), (30, 50)])
    recording = Recording(home, 0, 40).table("rapl", times(41), [(counter("package-0"), load)])
    summary = recording.phase("before", 1, 19, 100).phase("during", 20, 30, 100).report()
    assert summary.phase("before")["power_w"] == approx(50)
    assert summary.phase("during")["j_per_token"] is None
    assert summary["total"]["energy_j"] is None
    assert summary.subjects("stalled") == ["package-0.energy_uj"]


def test_the_platform_rail_takes_over_from_a_frozen_package(home):
    columns = [
        (counter("package-0"), lambda t: 1),
        (counter("core-0", within="package-0", on_request=True), steady(2)),
        (counter("dram-0", "DRAM"), steady(1)),
        (counter("psys", "system"), steady(9)),
    ]
    summary = Recording(home).table("rapl", times(11), columns).report()
    assert summary["energy_scope"] == ["psys"]
    assert summary["total"]["power_w"] == approx(9)


def test_memory_alone_is_labelled_and_gives_nothing_per_token(home):
    columns = [(counter("package-0"), lambda t: 1), (counter("dram-0", "DRAM"), steady(1))]
    summary = Recording(home).table("rapl", times(11), columns).report("--tokens", 10)
    assert summary["energy_scope_label"] == "DRAM only"
    assert summary["total"]["j_per_token"] is None
    assert summary.codes == {"stalled", "partial_scope"}


def test_a_dead_second_socket_makes_the_scope_partial(home):
    columns = [(counter("package-0"), steady(50)), (counter("package-1"), lambda t: 1)]
    assert "package-1" in Recording(home).table("rapl", times(11), columns).report().message(
        "partial_scope"
    )


def test_a_reset_is_not_a_wrap(home):
    def reading(t):
        return steady(50, 10**11)(t) if t < 5 else steady(50)(t - 5)

    channel = counter("package-0", range=262143328850)
    summary = Recording(home).table("rapl", times(11), [(channel, reading)]).report()
    assert summary["total"]["energy_j"] == approx(500, rel=1e-3)
    assert summary["total"]["energy_error_j"] >= 5
    assert summary.codes == {"gap"}


def test_a_spike_is_left_out_and_its_joules_are_given(home):
    def reading(t):
        return steady(20)(t) + (10**10 if t > 5 else 0)

    summary = Recording(home).table("rapl", times(11), [(counter("package-0"), reading)]).report()
    assert summary["total"]["energy_j"] == approx(200, rel=1e-3)
    assert "10002 J" in summary.message("spike")


def test_a_counter_keeps_the_sum_through_failed_reads(home):
    load = microjoules([(0, 10), (4, 90), (5, 10)])
    column = (counter("package-0"), lambda t: None if 3 < t < 6 else load(t))
    summary = Recording(home).table("rapl", times(11), [column]).phase("p", 4, 5, 1).report()
    assert summary["total"]["energy_j"] == approx(180)
    assert summary.codes == {"gap", "unresolved"}


def test_a_sensor_that_dies_leaves_later_phases_without_energy(home):
    column = (counter("package-0"), lambda t: steady(20)(t) if t <= 5 else None)
    recording = Recording(home).table("rapl", times(11), [column])
    summary = recording.phase("early", 1, 4).phase("late", 6, 9).report()
    assert summary.phase("early")["energy_j"] == approx(60)
    assert summary.phase("late")["energy_j"] is None
    assert summary["total"]["energy_j"] is None
    assert summary.codes == {"gap"}


def test_a_stepping_counter_is_read_between_its_steps(home):
    def reading(t):
        return steady(100)((t + 0.05) // 0.5 * 0.5)

    recording = Recording(home).table("rapl", times(12), [(counter("package-0"), reading)])
    summary = recording.phase("short", 1.1, 1.3, 5).phase("long", 2.2, 9.4, 50).report()
    assert summary["rail_sensors"]["package-0"]["update_s"] == approx(0.5, rel=0.01)
    assert summary.phase("short")["power_w"] == approx(100, rel=1e-3)
    assert summary.phase("short")["energy_error_j"] < 2 and not summary.subjects("unresolved")


@pytest.mark.parametrize(("offset_uj", "scope"), [(300, 1), (5 * 10**9, 2)])
def test_dies_that_show_one_counter_are_summed_once(home, offset_uj, scope):
    columns = [
        (counter("package-0-die-0"), steady(80)),
        (counter("package-0-die-1"), steady(80, offset_uj)),
    ]
    summary = Recording(home).table("rapl", times(11), columns).report()
    assert summary["total"]["power_w"] == approx(80 * scope)
    assert summary["warnings"] == []


def test_a_gauge_is_integrated_and_a_mean_uses_its_own_elapsed_time(home):
    recording = Recording(home, 1, 9)
    recording.table("a", times(10), [(gauge("cpu", "CPU", update_s=1e-6), lambda t: 10 * t + 1)])
    recording.table(
        "b", [0, 2, 3, 10], [({**gauge("gpu"), "kind": "mean"}, [None, 5, 100, 1])], None
    )
    assert recording.report()["total"]["rails"] == approx(
        {"cpu": 408, "gpu": 5 + 100 + 6}, rel=3e-4
    )


def test_work_on_another_machine_has_no_joules_per_token(home):
    recording = Recording(home, command=["timeout", "9", "ssh", "pi", "./engine"])
    recording.table("rapl", times(11), [(counter("package-0"), steady(5))]).phase(
        "decode", 1, 9, 80
    )
    assert recording.report().phase("decode")["j_per_token"] is None
    assert "ssh" in recording.report().message("partial_scope")
    assert recording.report("--scope", "package-0").phase("decode")["j_per_token"] == approx(0.5)


def test_rates_leave_out_a_span_without_a_count(home):
    recording = Recording(home).table("rapl", times(11), [(counter("package-0"), steady(10))])
    summary = recording.phase("decode", 0, 2, 100).lines((2, "@infermeter begin decode")).report()
    decode = summary.phase("decode")
    assert (decode["duration_s"], decode["tokens_per_s"]) == (10, 50)
    assert decode["j_per_token"] == approx(0.2)
    assert summary["total"]["tokens"] is None
    assert summary.subjects("inferred") == ["decode"]


def test_a_scope_may_not_count_a_rail_twice(home):
    columns = [
        (counter("package-0"), steady(9)),
        (counter("core-0", within="package-0"), steady(2)),
    ]
    recording = Recording(home).table("rapl", times(11), columns)
    assert recording.report("--scope", "core-0")["total"]["power_w"] == approx(2)
    assert "twice" in infermeter("report", home, "--scope", "core-0,package-0", code=1).stderr
    assert "package-0, core-0" in words(infermeter("report", home, "--scope", "gpu", code=1).stderr)
