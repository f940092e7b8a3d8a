"""AMD and Intel GPUs, single-board computers, laptops and wall meters."""

import os
import struct
import subprocess
import tarfile

import pytest
from pytest import approx
from support.board import add_listed_links, folder_of, hwmon, rapl, values
from support.program import PYTHON, capture, samples, wait_until, words

PACKAGE = rapl("intel-rapl:0", "package-0")
CARD = "class/drm/card1/device"


def amdgpu(status="active", **files):
    return {
        **folder_of(
            f"{CARD}/hwmon/hwmon5",
            name="amdgpu",
            power1_average=55000000,
            temp1_input=42000,
            **files,
        ),
        **folder_of(CARD, gpu_busy_percent=97),
        f"{CARD}/power/runtime_status": status,
    }


def test_an_amd_card_is_added_to_the_cpu_and_read_once(board):
    board.add(PACKAGE, amdgpu(freq2_input=1258000000)).link(
        "class/hwmon/hwmon5", f"{CARD}/hwmon/hwmon5"
    )
    found = board.sensors()
    assert (
        [rail["name"] for rail in found["rails"]]
        == found["energy_scope"]
        == ["package-0", "amdgpu0"]
    )
    assert [name for name in values(found) if name.endswith("_c")] == ["amdgpu0.temp1_c"]


def test_an_apu_is_not_added_to_rapl_but_serves_without_it(board):
    assert board.add(amdgpu()).sensors()["energy_scope"] == ["amdgpu0"]
    assert board.add(PACKAGE).sensors()["energy_scope"] == ["package-0"]


def test_a_sleeping_card_is_not_read(board):
    summary = board.add(PACKAGE, amdgpu("suspended", freq2_input=1)).measure("--", "sleep", "0.2")
    assert set(samples(board.out, "amdgpu0")["amdgpu0.average_power_w"]) == {""}
    assert summary["energy_scope"] == ["package-0"] and summary["warnings"] == []


@pytest.mark.parametrize(
    ("card", "rail"), [("=energy 1 5 1e15 0.001", "intelgpu0"), (0, "intelgpu0-package")]
)
def test_an_intel_card_and_its_package_are_never_both_summed(board, card, rail):
    files = folder_of(
        f"{CARD}/hwmon/hwmon4",
        name="xe",
        energy1_input=card,
        energy2_input="=energy 1 9 1e15 0.001",
    )
    summary = board.add(PACKAGE, files).measure("--", "sleep", "0.5")
    assert summary["energy_scope"] == ["package-0", rail] and summary["warnings"] == []
    assert summary["total"]["power_w"] == approx(20, rel=0.1)


@pytest.mark.parametrize(
    ("tree", "scope", "expected"),
    [
        ("cpufreq-amd-genoa", [], None),
        ("cpufreq-amd-turin", [], None),
        ("cpufreq-dgx-spark-gb10", [], {"cpu5.requested_clock_mhz": 3900, "cpu5.clock_mhz": None}),
        ("cpufreq-intel-alderlake", [], {"cpu0.clock_mhz": 400}),
        ("cpufreq-intel-broadwell-passive", [], None),
        (
            "gpu-amd-rx6900xt",
            ["amdgpu0"],
            {"amdgpu0.average_power_w": 36, "amdgpu0.memory_used_bytes": 668274688},
        ),
        ("gpu-amd-rx7900xtx", ["amdgpu0"], {"amdgpu0.clock_mhz": 31, "amdgpu0.junction_c": 61}),
        ("gpu-amd-rx9070xt", ["amdgpu0"], {"amdgpu0.fan1_rpm": 896, "amdgpu0.load_pct": 3}),
        ("gpu-amd-strixpoint", ["amdgpu0"], {"amdgpu0.power_w": 9.087}),
        ("gpu-amd-vangogh", ["amdgpu0"], {"amdgpu0.average_power_w": 3.218}),
        (
            "gpu-intel-a380-i915",
            ["intelgpu0-package"],
            {"intelgpu0-package.energy_uj": 25637161804, "intelgpu0.clock_mhz": 600},
        ),
        (
            "gpu-intel-b580-6.16",
            ["intelgpu0-package"],
            {"intelgpu0.vram_c": 48, "intelgpu0.clock_mhz": 400},
        ),
        (
            "node_exporter-fixture",
            ["package-0"],
            {"battery.power_w": 5.002, "coretemp-1.core_3_c": 50, "applesmc.right_side_rpm": 1998},
        ),
        (
            "procfs-fixture",
            ["package-0", "package-10"],
            {"battery.power_w": 4.83, "acpitz.temperature_c": -44},
        ),
    ],
)
def test_captured_trees(board, home, tree, scope, expected):
    with tarfile.open(capture("sysfs.tar.gz")) as archive:
        archive.extractall(home, [member for member in archive if f"/{tree}/" in member.name])
    board.root = home / "sysfs" / tree
    add_listed_links(board.root)
    if expected is None:
        (path,) = board.root.rglob("scaling_cur_freq")
        (clock,) = (
            value
            for name, value in values(board.sensors()).items()
            if name.startswith("cpu") and ".clock" in name
        )
        assert clock == approx(int(path.read_text()) / 1000, rel=0.5)
        return
    found = board.sensors()
    assert found["energy_scope"] == scope
    assert {name: values(found)[name] for name in expected} == approx(expected)
    apu = [rail for rail in found["rails"] if rail["name"] == "amdgpu0" and rail["within"]]
    assert bool(apu) == (tree in ("gpu-amd-strixpoint", "gpu-amd-vangogh"))


def ina3221(index, *rails):
    files = {
        "in4_input": 900,
        "in7_input": 5000,
        "in7_label": "sum of shunt voltages",
        "curr4_input": 9999,
    }
    for number, (label, milliamps) in enumerate(rails, 1):
        files |= {
            f"in{number}_label": label,
            f"in{number}_input": 5000,
            f"curr{number}_input": milliamps,
        }
    return hwmon(index, "ina3221", **files)


def test_a_jetsons_input_rail_holds_the_others(board):
    board.add(ina3221(1, ("VDD_IN", 2000), ("VDD_CPU_GPU_CV", 900), ("NC", 0)))
    board.add(folder_of("class/devfreq/17000000.ga10b", cur_freq=625000000, **{"device/load": 994}))
    found = board.sensors()
    assert found["energy_scope"] == ["vdd-in"]
    assert values(found) == approx(
        {
            "vdd-in.power_w": 10,
            "vdd-cpu-gpu-cv.power_w": 4.5,
            "gpu.load_pct": 99.4,
            "17000000-ga10b.clock_mhz": 625,
        }
    )


def test_an_agx_orin_has_its_rails_summed(board):
    board.add(
        ina3221(1, ("VDD_GPU_SOC", 1000), ("VDD_CPU_CV", 400), ("VIN_SYS_5V0", 800)),
        ina3221(2, ("NC", 0), ("VDDQ_VDD2_1V8AO", 200)),
    )
    summary = board.measure("--tokens", 1, "--", "sleep", "1")
    assert summary["total"]["power_w"] == approx(11) and summary["warnings"] == []


def test_an_old_jetsons_iio_rails(board):
    files = {
        "rail_name_0": "POM_5V_IN",
        "in_power0_input": 2500,
        "rail_name_1": "POM_5V_GPU",
        "in_power1_input": 40,
    }
    found = board.add(
        folder_of("bus/i2c/drivers/ina3221x/6-0040/iio:device0", **files), {"devices/gpu.0/load": 5}
    ).sensors()
    assert found["energy_scope"] == ["pom-5v-in"]
    assert values(found) == approx(
        {"pom-5v-in.power_w": 2.5, "pom-5v-gpu.power_w": 0.04, "gpu.load_pct": 0.5}
    )


def firmware(board, pmic=None):
    replies = {
        "measure_temp": "temp=62.3'C",
        "measure_clock arm": "frequency(45)=600000000",
        "get_throttled": "throttled=0x50005",
    }
    replies |= {"pmic_read_adc": pmic.replace("\n", "|")} if pmic else {}
    (board.root / "dev").mkdir()
    (board.root / "dev/vcio").write_text(
        "".join(f"{command}: {reply}\n" for command, reply in replies.items())
    )
    return board


def test_a_raspberry_pi_4(board):
    board.add(
        folder_of(
            "devices/system/cpu/cpufreq/policy0",
            scaling_driver="cpufreq-dt",
            scaling_cur_freq=1500000,
        )
    )
    summary = firmware(board).measure("--", "sleep", "0.3")
    channels = {name: figures["max"] for name, figures in summary["total"]["channels"].items()}
    assert (channels["arm.clock_mhz"], channels["cpu0.requested_clock_mhz"]) == (600, 1500)
    assert summary["total"]["peak_temperature_c"] == 62.3
    assert "under-voltage" in summary.message("throttled") and "--meter" in summary.message(
        "no_energy"
    )


def test_a_pi_5s_rails_pair_up_by_name(board):
    pmic = " 3V3_SYS_A current(1)=0.5A\n SYS_A current(2)=2A\n SYS_V volt(8)=1.5V\n"
    pmic += " 3V3_SYS_V volt(9)=3.3V\n BATT_V volt(25)=3V"
    found = firmware(board, pmic).sensors()
    assert found["energy_scope"] == ["pmic-rails"]
    assert {rail["name"]: rail["power_w"] for rail in found["rails"]} == approx(
        {"pmic-rails": 4.65, "3v3-sys": 1.65, "sys": 3}
    )


def test_a_captured_pi_5(board):
    found = firmware(board, capture("raspberrypi/pi5-pmic_read_adc-load.txt").read_text()).sensors()
    assert len(found["rails"]) == 13 and values(found)["pmic-rails.power_w"] == approx(
        10.80, abs=0.01
    )


def test_the_vendor_kernels_throttle_file_is_hex(board):
    assert values(
        board.add({"devices/platform/soc/soc:firmware/get_throttled": 50005}).sensors()
    ) == {"soc.throttle_mask": 0x50005}


@pytest.mark.parametrize(
    ("load", "cores"),
    [
        ("NPU load:  Core0: 38%, Core1:  0%, Core2: 100%,", [38, 0, 100]),
        ("NPU load:  7%", [7]),
        (None, []),
    ],
)
def test_an_rk3588(board, load, cores):
    for name in "fdab0000.npu", "fb000000.gpu", "dmc":
        board.add(folder_of(f"class/devfreq/{name}", cur_freq=300000000, load="100@300000000Hz"))
    found = board.add({"kernel/debug/rknpu/load": load} if load else {}).sensors()
    assert [value for name, value in values(found).items() if "load" in name] == cores
    assert {c["component"] for c in found["channels"] if c["unit"] == "MHz"} == {
        "NPU",
        "GPU",
        "DRAM",
    }
    assert ("NPU load" in [missing["subject"] for missing in found["missing"]]) == (not load)


def battery(name, **files):
    return folder_of(
        f"class/power_supply/{name}", **{"type": "Battery", "status": "Discharging", **files}
    )


def test_batteries_are_summed_while_they_discharge(board):
    board.add(
        battery("BAT0", power_now=5000000),
        battery("BAT1", current_now=-500000, voltage_now=12000000),
    )
    board.add(
        battery("BAT2", power_now=9000000, status="Full"),
        battery("mouse", power_now=1000, scope="Device"),
    )
    found = board.sensors()
    assert (found["energy_scope"], values(found)) == (["battery"], {"battery.power_w": 11})
    assert board.add(PACKAGE).sensors()["energy_scope"] == ["package-0"]


def test_a_charging_battery_is_no_rail(board):
    assert board.add(battery("BAT0", power_now=5000000, status="Charging")).sensors()["rails"] == []


def test_other_power_sensors_join_on_request(board):
    board.add(PACKAGE, hwmon(0, "psu", power1_input=80000000, power1_label="Input"))
    assert board.sensors()["energy_scope"] == ["package-0"]
    summary = board.measure("--scope", "psu-input", "--", "sleep", "0.1")
    assert summary["total"]["power_w"] == approx(80) and summary["warnings"] == []


def meter(home, *lines, count=10**6):
    script = f"""import os, sys, time
open("{home}/meter.pid", "w").write(str(os.getpid()))
time.sleep(0.3); print("connecting to the plug"); print(999, file=sys.stderr)
for i in range({count}): print({lines!r}[i % {len(lines)}]); time.sleep(0.05)"""
    (home / "meter.py").write_text(script)
    return ["--meter", f"{PYTHON} {home}/meter.py"]


def has_ended(home):
    path = f"/proc/{(home / 'meter.pid').read_text()}/cmdline"
    return not os.path.exists(path) or not subprocess.run(["cat", path], capture_output=True).stdout


def test_a_wall_meter_is_the_scope_when_nothing_else_is_there(board, home):
    summary = board.measure(*meter(home, "42.5", "42,5 W\r"), "--tokens", 10, "--", "sleep", "0.6")
    assert summary["energy_scope"] == ["wall"] and summary["warnings"] == []
    assert summary["total"]["power_w"] == approx(42.5)
    assert summary["total"]["cpu_s"] < 0.01
    assert "connecting" in (board.out / "raw/meter.log").read_text()
    wait_until(lambda: has_ended(home))


def test_a_wall_meter_is_shown_beside_the_components(board, home):
    summary = board.add(PACKAGE).measure(*meter(home, "42.5"), "--", "sleep", "0.3")
    assert summary["energy_scope"] == ["package-0"] and "wall 42.5 W" in words(board.done.stderr)


def test_a_meter_that_dies_or_never_starts_costs_only_energy(board, home):
    summary = board.measure(*meter(home, "42.5", count=4), "--", "sleep", "1")
    assert summary["total"]["energy_j"] is None and "gap" in summary.codes
    assert board.measure("--meter", "no-such-meter", "--", "true").codes == {"gap", "no_energy"}
    assert "not found" in (board.out / "raw/meter.log").read_text()


def test_the_meter_ends_with_a_killed_recorder(board, home):
    with board.start(*meter(home, "1"), "--", "sleep", "30") as recorder:
        wait_until(lambda: (home / "meter.pid").exists() and (home / "meter.pid").read_text())
        recorder.kill()
    wait_until(lambda: has_ended(home))


@pytest.mark.parametrize(
    ("label", "tree"),
    [("CH1_12V", {}), ("VDD_IN", {"firmware/devicetree/base/model": "Raspberry Pi 4 Model B"})],
)
def test_another_boards_ina3221_is_summed_only_on_request(board, label, tree):
    found = board.add(tree, ina3221(1, (label, 2000), ("GPU_FAN", 100))).sensors()
    assert found["energy_scope"] == [] and "jetson" not in found["devices"]
    assert [rail["power_w"] for rail in found["rails"]] == approx([10, 0.5])


def test_a_desktop_ryzens_built_in_gpu_does_not_stand_for_the_chip(board):
    board.add(folder_of(f"{CARD}/hwmon/hwmon5", name="amdgpu", power1_input=12000))
    assert board.sensors()["energy_scope"] == []
    assert "RAPL" in board.run("--require", "energy", "--", "true", code=125).stderr


def test_a_strix_is_read_from_its_metrics_table(board):
    board.add(amdgpu(), folder_of(CARD, mem_info_gtt_used=60 << 30))
    table = bytearray(b"\xff" * 264)
    struct.pack_into("<HBB", table, 0, 264, 3, 0)
    struct.pack_into("<I", table, 112, 55870)
    struct.pack_into("<I", table, 256, 1_000_000)
    (board.sys / CARD / "gpu_metrics").write_bytes(table)
    summary = board.measure("--", "sleep", "0.3")
    assert summary["total"]["power_w"] == approx(55.87)
    assert summary["rail_sensors"]["amdgpu0"]["window_s"] == 1
    assert summary["total"]["channels"]["amdgpu0.gtt_used_bytes"]["max"] == 60 << 30

    table[2] = 2  # an older table, with other fields
    (board.sys / CARD / "gpu_metrics").write_bytes(table)
    assert "amdgpu0.socket_power_w" not in values(board.sensors())


def test_an_mi300as_socket_holds_its_package(board):
    board.add(PACKAGE, amdgpu(freq2_input=1), {f"{CARD}/device": "0x74a0"})
    assert board.sensors()["energy_scope"] == ["amdgpu0"]


def test_a_parked_intel_gpu_has_no_clock(board):
    files = folder_of(f"{CARD}/hwmon/hwmon4", name="i915", energy1_input=5, power1_max=190000000)
    found = values(board.add(files, {"class/drm/card1/gt_act_freq_mhz": 0}).sensors())
    assert found["intelgpu0.clock_mhz"] is None
    assert found["intelgpu0-package.power_limit_w"] == 190


def test_a_battery_beside_a_usb_charger_is_not_all_of_the_draw(board):
    board.add(battery("BAT0", power_now=5000000))
    board.add(folder_of("class/power_supply/ucsi-source-psy-1", type="USB", online=1))
    assert board.sensors()["rails"] == []


def test_a_newer_pi_5_kernels_throttle_file(board):
    board.add({"devices/platform/soc@107c000000/soc@107c000000:firmware/get_throttled": 50005})
    assert values(board.sensors()) == {"soc.throttle_mask": 0x50005}


def test_the_limits_that_chips_state_are_recorded(board):
    board.add(PACKAGE, hwmon(0, "psu", power1_input=80000000, power1_max=650000000))
    zone = "class/powercap/intel-rapl:0"

    def limits():
        return [c["limit_w"] for c in board.sensors()["channels"] if c.get("rail")]

    board.add(folder_of(zone, constraint_0_power_limit_uw=15000000))
    assert limits() == [None, 650]  # turbo may pass the long-term limit by any amount
    board.add(folder_of(zone, constraint_1_power_limit_uw=64000000))
    assert limits() == [64, 650]
