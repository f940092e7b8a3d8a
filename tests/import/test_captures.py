"""Importing real logs, held to their authors' figures or to a plain integral of their rows."""

import csv
import datetime
import json
import re

import pytest
from pytest import approx
from support.program import capture, infermeter, report, run_json, samples


def imported(home, path, *options):
    infermeter("import", path, "-o", home / "r", *options)
    return report(home / "r")


def rows_of(name):
    return list(csv.reader(capture(name).read_text().splitlines(), skipinitialspace=True))


def seconds(stamps, form):
    moments = [datetime.datetime.strptime(stamp, form) for stamp in stamps]
    return [(moment - moments[0]).total_seconds() for moment in moments]


def assert_integral(summary, at, watts, rel=0.01):
    joules = sum((b - a) * (p + q) / 2 for a, b, p, q in zip(at, at[1:], watts, watts[1:]))
    assert summary["total"]["duration_s"] == approx(at[-1] - at[0])
    assert summary["total"]["energy_j"] == approx(joules, rel=rel)


def test_the_rtx_5080_run_gives_its_authors_table(home):
    summary = imported(home, capture("penguinburner"))
    cases = json.loads(capture("penguinburner/analysis.json").read_text())["cases"]
    names = ["pp2048", "tg256", "pp2048@d4096", "tg256@d4096"]
    columns = {
        "graphics_mhz": "clock_mhz",
        "memory_mhz": "memory_clock_mhz",
        "voltage_mv": "voltage_mv",
        "power_w": "power_w",
        "utilization_pct": "load_pct",
    }
    assert len(cases) == len(names)
    for name, case in zip(names, cases):
        for theirs, ours in columns.items():
            expected = {**case[theirs], "readings": case["sample_count"]}
            assert summary.phase(name)["channels"][f"gpu0.{ours}"] == approx(expected, rel=1e-9)
        assert summary.phase(name)["tokens_per_s"] == approx(case["tokens_s"], rel=2e-4)
    assert summary["exit_code"] == 0
    assert run_json(home / "r")["start_utc"] == "2026-09-26T20:57:54.129933Z"
    for name in ("profile.json", "status-after.json"):
        assert (home / "r/raw" / name).read_bytes() == capture(f"penguinburner/{name}").read_bytes()


def test_penguinburner_telemetry_alone(home):
    rows = rows_of("penguinburner/telemetry.csv")[1:]
    summary = imported(home, capture("penguinburner/telemetry.csv"))
    assert_integral(summary, [float(row[0]) for row in rows], [float(row[6]) for row in rows])


@pytest.mark.parametrize(
    "name",
    ["3090-step-load", "4090-step-load", "a100-square-wave", "a100-step-load", "v100-fast-poll"],
)
def test_nvidia_smi_logs(home, name):
    rows = rows_of(f"nvidia-smi/{name}-log.csv")[1:]
    summary = imported(home, capture(f"nvidia-smi/{name}-log.csv"))
    watts = [float(row[-1]) for row in rows]  # the instant reading, where there is one
    assert_integral(summary, seconds([row[0] for row in rows], "%Y/%m/%d %H:%M:%S.%f"), watts)
    assert list(map(float, samples(home / "r", "nvidia-smi-gpu0")["gpu0.power_w"])) == watts


@pytest.mark.parametrize(
    "name", ["h100-590", "h100-mig-590", "rtx2080s-windows-591", "rtx4080s-595"]
)
def test_every_field_of_nvidia_smi(home, name):
    path = capture(f"nvidia-smi/{name}-load-query-gpu.csv")
    assert "covers no time" in infermeter("import", path, "-o", home / "r", code=1).stderr
    text = path.read_text()
    (home / "twice.csv").write_text(text + re.sub(r"(?m)^2026/", "2027/", text))
    imported(home, home / "twice.csv")
    fields = dict(zip(*rows_of(f"nvidia-smi/{name}-load-query-gpu.csv")))
    columns = samples(home / "r", "nvidia-smi-gpu0")
    for field, channel, scale in [
        ("power.draw.instant [W]", "power_w", 1),
        ("enforced.power.limit [W]", "power_limit_w", 1),
        ("clocks.current.graphics [MHz]", "clock_mhz", 1),
        ("memory.used [MiB]", "memory_used_bytes", 2**20),
    ]:
        assert float(columns[f"gpu0.{channel}"][1]) == float(fields[field].split()[0]) * scale
    assert ("gpu0.average_power_w" in columns) == (fields["power.draw.average [W]"] != "[N/A]")


def test_files_that_are_no_power_logs(home):
    folder = capture("nvidia-smi")
    for path in [*folder.glob("*-marks.csv"), *folder.glob("*.txt")]:
        assert path.name in infermeter("import", path, "-o", home / "r", code=1).stderr


@pytest.mark.parametrize(
    ("name", "rails"),
    [
        ("agx-orin", ["VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"]),
        ("xavier-nx-load", ["VDD_IN"]),
        ("tx2", ["VDD_IN"]),
    ],
)
def test_tegrastats_logs(home, name, rails):
    path = capture(f"tegrastats/{name}.log")
    lines = [line for line in path.read_text().splitlines() if "RAM" in line]
    if name == "tx2":
        summary, at = imported(home, path, "--interval", "1s"), range(len(lines))
    else:
        summary = imported(home, path)
        at = seconds([line[:19] for line in lines], "%m-%d-%Y %H:%M:%S")
    pattern = rf"(?:{'|'.join(rails)}) (\d+)"
    watts = [sum(map(int, re.findall(pattern, line))) / 1000 for line in lines]
    assert_integral(summary, at, watts, rel=0.02)
    assert summary["energy_scope"] == [rail.lower().replace("_", "-") for rail in rails]
    assert summary["total"]["peak_temperature_c"] < 60


@pytest.mark.parametrize("name", ["jetson-xavier", "rpi4"])
def test_ptdaemon_logs(home, name):
    rows = rows_of(f"meter/ptdaemon-{name}-wall.csv")
    summary = imported(home, capture(f"meter/ptdaemon-{name}-wall.csv"))
    at = seconds([row[1] for row in rows], "%m-%d-%Y %H:%M:%S.%f")
    assert_integral(summary, at, [float(row[3]) for row in rows])
    assert summary["energy_scope"] == ["wall"]


@pytest.mark.parametrize("time", ["System Time", "Elapsed Time (sec)"])
def test_intel_power_gadget_against_its_own_totals(home, time):
    path = capture("meter/intel-power-gadget.csv")
    assert "--time-column" in infermeter("import", path, "-o", home / "r", code=1).stderr
    summary = imported(home, path, "--time-column", time)
    rails = summary["total"]["rails"]
    assert summary["energy_scope"] == ["cpu", "dram"]
    header, first, *_, last = rows_of("meter/intel-power-gadget.csv")
    for rail, label in (("cpu", "Processor"), ("dram", "DRAM")):
        column = header.index(f"Cumulative {label} Energy_0(Joules)")
        assert rails[rail] == approx(float(last[column]) - float(first[column]), rel=0.02)


def test_the_rtx_5080_sensor_is_understood_and_its_telemetry_comes_back(home):
    folder = capture("penguinburner")
    infermeter("import", folder, "-o", home / "r")
    sensor = report(home / "r")["rail_sensors"]["gpu0"]
    assert (sensor["update_s"], sensor["window_s"]) == approx((0.5, 1), rel=0.05)
    decode = report(home / "r").phase("tg256")
    assert decode["energy_error_j"] < 0.1 * decode["energy_j"]
    ours = infermeter("report", home / "r", "--format", "penguinburner").stdout.splitlines()
    theirs = (folder / "telemetry.csv").read_text().splitlines()
    assert ours[0] == theirs[0]
    for row, original in zip(ours[1:], theirs[1:], strict=True):
        row, original = row.split(","), original.split(",")
        assert (row[1], row[3:]) == (original[1], original[3:])
        assert [float(row[i]) for i in (0, 2)] == approx(
            [float(original[i]) for i in (0, 2)], abs=1e-6
        )
