"""The Linux sources, live on a simulated board."""

import ctypes
import os
import pathlib

import pytest
from pytest import approx
from support.board import folder_of, hwmon, rapl, values
from support.program import alone, infermeter, needs_root, samples, words

PACKAGE = rapl("intel-rapl:0", "package-0")


@alone
def test_50_ms_phases_on_a_counter_that_wraps(board):
    board.add(rapl("intel-rapl:0", "package-0", range_uj=40_000_000))
    steps = ["prefill:120:0.05:512", "decode:40:0.11:16"] * 15
    summary, truth = board.measure_steps(*steps, options=["--idle", "300ms"])
    assert summary.phase("prefill")["energy_j"] == approx(truth["prefill"], rel=0.02)
    assert summary.phase("decode")["j_per_token"] == approx(truth["decode"] / 240, rel=0.02)
    for key in "energy_j", "duration_s":
        assert sum(phase[key] for phase in summary["phases"]) == approx(
            summary["total"][key], rel=1e-9
        )
    assert summary["idle_power_w"] == approx(10, rel=0.02)
    assert summary["warnings"] == []


@alone
def test_a_slow_zone_does_not_delay_those_that_are_summed(board):
    board.add(PACKAGE, rapl("intel-rapl:0:0", "core", counter="=slow 0.4 5"))
    summary, truth = board.measure_steps(*["prefill:120:0.1:1", "decode:40:0.1:1"] * 3)
    # Held up by the slow zone, both phases would get the mean of 80 W, which is a third off.
    assert summary.phase("prefill")["energy_j"] == approx(truth["prefill"], rel=0.12)


@alone
def test_a_long_interval_misses_no_wrap(board):
    board.add(rapl("intel-rapl:0", "package-0", range_uj=20_000_000))
    summary, truth = board.measure_steps("decode:100:0.7:1", options=["-i", "10s"])
    assert summary.phase("decode")["energy_j"] == approx(truth["decode"], rel=0.03)


def test_the_platform_is_shown_beside_the_package(board):
    board.add(
        rapl("intel-rapl:0", "package-0", 0.378),
        rapl("intel-rapl-mmio:0", "package-0", 0.378),
        rapl("intel-rapl:0:0", "core", 0.084),
        rapl("intel-rapl:0:1", "uncore", 0.021),
        rapl("intel-rapl:1", "psys", 0.961),
    )
    summary = board.measure("--", "sleep", "0.5")
    total = summary["total"]
    assert summary["energy_scope"] == ["package-0"]
    assert total["power_w"] == approx(3.78, rel=0.02)
    assert total["rails"]["psys"] / total["duration_s"] == approx(9.61, rel=0.02)
    assert "not summed: psys 9." in words(board.done.stderr)


def test_dram_is_added_to_its_package(board):
    board.add(
        rapl("intel-rapl:a", "package-10", 2),
        rapl("intel-rapl:a:0", "core", 1.5),
        rapl("intel-rapl:a:1", "dram", 0.3),
    )
    summary = board.measure("--", "sleep", "0.5")
    assert summary["energy_scope"] == ["package-10", "dram-10"]
    assert summary["total"]["power_w"] == approx(23, rel=0.02)


def test_mmio_serves_when_it_is_all_there_is(board):
    assert board.add(rapl("intel-rapl-mmio:0", "package-0")).sensors()["energy_scope"] == [
        "package-0"
    ]


def test_the_recorder_waits_for_a_slow_counter(board):
    board.add(rapl("intel-rapl:0", "package-0", step_s=0.3))
    summary, _ = board.measure_steps("decode:10:1.2:1", "short:10:0.1:1")
    assert summary["total"]["power_w"] == approx(10, rel=0.15)
    short = summary.phase("short")
    assert short["power_w"] is None or short["power_w"] == approx(10, rel=0.5)
    assert summary.codes <= {"unresolved"}


def test_counters_that_only_root_may_read(board):
    board.add(PACKAGE, rapl("intel-rapl:0:0", "core"))
    for path in board.sys.rglob("energy_uj"):
        path.chmod(0)
    summary = board.measure("--", "echo", "ran", **board.as_user())
    assert board.done.stdout == "ran\n"
    assert summary["total"]["energy_j"] is None
    (warning,) = summary["warnings"]
    assert "intel-rapl:0/energy_uj" in warning["message"] and "sudo chmod" in warning["message"]
    refused = board.run("--require", "energy", "--", "echo", "ran", code=125, **board.as_user())
    assert refused.stdout == "" and "energy_uj" in refused.stderr


def may_count_cpu_clock():
    """Asks the kernel itself, so that a fault of infermeter's cannot pass for a refusal."""
    number = {"x86_64": 298, "aarch64": 241, "armv7l": 364}.get(os.uname().machine, -1)
    software_clock = (ctypes.c_uint32 * 16)(1, 64)  # the type and size of a perf_event_attr
    fd = ctypes.CDLL(None).syscall(number, software_clock, -1, 0, -1, ctypes.c_ulong(0))
    if fd >= 0:
        os.close(fd)
    return fd >= 0


@needs_root
@pytest.mark.native  # qemu has no perf events
def test_perf_events_are_the_other_way_in(board):
    """The kernel's CPU clock stands in for the energy PMU: at 10 nJ a count, it draws 10 W."""
    software = pathlib.Path("/sys/bus/event_source/devices/software/type")
    if not software.exists() or not may_count_cpu_clock():
        pytest.skip("perf events are not allowed here")
    events = {"events/energy-pkg": "event=0x00", "events/energy-pkg.scale": "1e-8"}
    board.add(
        folder_of(
            "bus/event_source/devices/power", type=int(software.read_text()), cpumask=0, **events
        )
    )
    summary = board.measure("--", "sleep", "0.3")
    assert summary["energy_scope"] == ["package-0"]
    assert summary["total"]["power_w"] == approx(10, rel=0.05)


@alone
def test_slow_stuck_and_failing_sensors_cost_only_themselves(board):
    board.add(
        PACKAGE,
        hwmon(0, "acpitz", temp1_input="=slow 0.4 42000"),
        hwmon(1, "stuck", temp1_input="=slow 1000 0"),
        hwmon(2, "k10temp", temp1_input="=fail", temp3_input=61500),
    )
    summary, truth = board.measure_steps(*["prefill:120:0.1:1", "decode:40:0.1:1"] * 5)
    channels = summary["total"]["channels"]
    assert summary.phase("prefill")["energy_j"] == approx(truth["prefill"], rel=0.03)
    assert set(samples(board.out, "hwmon-k10temp")["k10temp.temp1_c"]) == {""}
    assert channels["k10temp.temp1_c"] == {"min": None, "median": None, "max": None, "readings": 0}
    assert channels["k10temp.temp3_c"]["readings"] > 2 * channels["acpitz.temp1_c"]["readings"] > 0
    assert summary["total"]["peak_temperature_c"] == 61.5
    assert summary["complete"]


def test_names_and_units_of_what_sysfs_offers(board):
    cpufreq = "devices/system/cpu/cpufreq"
    board.add(
        hwmon(4, "nct6779", fan2_input=1098, temp7_input=-1500, temp7_label="PCH Die, #1"),
        folder_of(
            "class/hwmon/hwmon5/device", name="applesmc", fan1_input=0, fan1_label="Left side"
        ),
        folder_of("class/thermal/thermal_zone3", type="cpu-thermal", temp=49925),
        folder_of("class/thermal/cooling_device0", type="pwm-fan", cur_state=2),
        folder_of("class/devfreq/fdab0000.npu", cur_freq=1000000000),
        folder_of(f"{cpufreq}/policy0", scaling_driver="intel_pstate", scaling_cur_freq=4700000),
        folder_of(f"{cpufreq}/policy4", scaling_driver="cpufreq-dt", scaling_cur_freq=1800000),
    )
    found = values(board.sensors())
    assert found == {
        "nct6779.fan2_rpm": 1098,
        "nct6779.pch_die_1_c": -1.5,
        "applesmc.left_side_rpm": 0,
        "cpu-thermal.temperature_c": 49.925,
        "pwm-fan.cooling_state": 2,
        "fdab0000-npu.clock_mhz": 1000,
        "cpu0.clock_mhz": 4700,
        "cpu4.requested_clock_mhz": 1800,
    }


@pytest.mark.parametrize("numbers", [(0, 1), (7, 2)])
def test_names_do_not_depend_on_hwmon_numbers(board, numbers):
    for socket, number in enumerate(numbers):
        device = f"devices/platform/coretemp.{socket}"
        board.add(
            folder_of(f"{device}/hwmon/hwmon{number}", name="coretemp", temp1_input=1000 * socket)
        )
        board.link(f"{device}/hwmon/hwmon{number}/device", device)
        board.link(f"class/hwmon/hwmon{number}", f"{device}/hwmon/hwmon{number}")
    found = values(board.sensors())
    assert (found["coretemp-0.temp1_c"], found["coretemp-1.temp1_c"]) == (0, 1)


def test_sensors_explains_all_that_is_missing(board):
    board.add(hwmon(0, "nvme", temp1_input=40000), hwmon(1, "k10temp", temp1_input="=fail"))
    found = board.sensors()
    assert found["energy_scope"] == []
    assert {"CPU energy", "temperature of nvme", "k10temp.temp1_c"} < {
        m["subject"] for m in found["missing"]
    }
    assert all(missing["reason"] and missing["fix"] for missing in found["missing"])
    assert "system.load_pct" not in {missing["subject"] for missing in found["missing"]}
    assert not any("nvme" in name for name in values(found))


def test_sensors_says_which_rails_are_summed(board):
    board.add(PACKAGE, rapl("intel-rapl:0:0", "core", 0.5), rapl("intel-rapl:1", "psys", 2))
    text = infermeter("sensors", "--sysroot", board.root, env=board.env).stdout
    roles = {line.split()[0]: " ".join(line.split()[2:]) for line in text.splitlines()[2:5]}
    assert roles == {
        "package-0": "summed",
        "core-0": "part of package-0",
        "psys": "whole system, shown beside the sum",
    }
    assert max(map(len, text.splitlines())) <= 80


def test_a_blocked_zone_costs_only_itself(board):
    board.add(rapl("intel-rapl:0", "package-0", counter="=slow 1000 0"))
    board.add(rapl("intel-rapl:1", "package-1"), rapl("intel-rapl:1:0", "dram", 0.5))
    summary = board.measure("--", "sleep", "0.5")
    assert summary["energy_scope"] == ["package-1", "dram-1"]
    assert summary["energy_scope_label"] == "package-1 and dram-1 only"
    assert summary["total"]["power_w"] == approx(15, rel=0.05)


def test_a_zone_that_cannot_be_opened_is_named_and_the_others_are_kept(board):
    board.add(PACKAGE, rapl("intel-rapl:1", "package-1"))
    (board.sys / "class/powercap/intel-rapl:0/energy_uj").chmod(0)
    summary = board.measure("--tokens", 5, "--", "sleep", "0.3", **board.as_user())
    assert summary["energy_scope_label"] == "package-1 only"
    assert summary["total"]["energy_j"] > 0 and summary["total"]["j_per_token"] is None
    assert "package-0" in summary.message("partial_scope")


def test_dies_that_are_read_apart_are_still_summed_once(board):
    board.add(rapl("intel-rapl:0", "package-0-die-0"), rapl("intel-rapl:1", "package-0-die-1"))
    assert board.measure("--", "sleep", "0.5")["energy_scope"] == ["package-0-die-0"]


def test_amds_core_zone_is_one_core(board):
    board.add(PACKAGE, rapl("intel-rapl:0:0", "core"))
    board.add({"devices/system/cpu/modalias": "cpu:type:x86,ven0002fam0019mod0061:feature:,0000"})
    assert [rail["name"] for rail in board.sensors()["rails"]] == ["package-0", "one-core-0"]


@pytest.mark.parametrize(
    ("cpu", "advice"),
    [
        ("x86,ven0000fam0006mod0097:feature:,0000,009E", "modprobe intel_rapl_msr"),
        ("x86,ven0000fam0006mod0097:feature:,0000,009F", "on the host"),
        ("aarch64:feature:,0000", "--meter"),
    ],
)
def test_the_advice_for_rapl_is_one_that_can_work(board, cpu, advice):
    board.add({"devices/system/cpu/modalias": f"cpu:type:{cpu}"})
    message = board.measure("--", "true").message("no_energy")
    assert advice in message and ("modprobe" in message) == ("modprobe" in advice)
