"""Importing powermetrics logs: our own samples, and real ones held to a plain sum."""

import gzip
import json
import plistlib
import re

import pytest
from pytest import approx
from support.mac import block, import_log, log, utc
from support.program import CAPTURES, capture, infermeter, report, run_json
from support.soaks import Soak, questions


def refusal(home, text):
    (home / "power.txt").write_text(text)
    said = infermeter("import", home / "power.txt", "-o", home / "r", code=1).stderr
    assert not (home / "r").exists()
    return said


def test_energy_is_power_times_each_blocks_own_time(home):
    text = block(1, 1, cpu=2, gpu=10, ane=1, dram=1) + block(
        1.25, 0.25, cpu=4, gpu=40, ane=0, dram=2
    )
    summary = import_log(home, text, "--tokens", 10)
    assert summary["total"]["rails"] == approx({"cpu": 3, "gpu": 20, "ane": 1, "dram": 1.5})
    assert summary["total"]["j_per_token"] == approx(2.55)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\u00a0", 30),
        lambda text: "$ sudo powermetrics\nPassword:\n" + text + "^C\n$ ",
        lambda text: "```\n" + text.replace("\n", "  \n    ") + "```",
        lambda text: text + "*** Sampled system activity (Fri Jan 15 17:00:02 2027 +0900) (12",
        lambda text: text + block(2, 2, cpu=50, gpu=50).replace("Sampled", "Summary"),
        lambda text: block(0, 86400, cpu=1, gpu=1, ane=0) + text,
    ],
)
def test_a_log_as_people_save_it(home, resave):
    total = import_log(home, resave(log(2, gpu=lambda t: 10)))["total"]
    assert (total["duration_s"], total["energy_j"]) == approx((2, 24))


def test_a_sample_without_the_combined_power_and_with_an_unknown_cluster(home):
    lines = "S-Cluster HW active frequency: 4100 MHz", "Warp Power: 7 mW"
    total = import_log(home, block(1, 1, *lines, cpu=2, gpu=3))["total"]
    assert total["rails"] == {"cpu": 2, "gpu": 3}
    assert total["channels"]["s-cluster.clock_mhz"]["median"] == 4100


def test_a_missing_line_is_a_gap_and_no_zero(home):
    blocks = [block(t, 1, cpu=2, **({} if t == 3 else {"gpu": 10})) for t in range(1, 6)]
    summary = import_log(home, "".join(blocks))
    assert summary["total"]["rails"] == approx({"cpu": 10, "gpu": 50})
    assert summary.subjects("gap") == ["gpu.power_w"]


def test_the_dates_place_the_log_and_show_a_sleep(home):
    blocks = [block(t + 0.25, 0.25, cpu=2) for t in (0.5, 0.75, 1, 1.25, 600.5, 600.75)]
    summary = import_log(home, "".join(blocks))
    assert re.fullmatch(rf"{utc(0)[:-1]}\.[4-6]\d+Z", run_json(home / "r")["start_utc"])
    assert summary["total"]["duration_s"] == approx(600.5, abs=1)
    assert summary["total"]["energy_j"] is None and "gap" in summary.codes


@pytest.mark.parametrize(
    "text, said",
    [
        (block(9, 1, cpu=1) + block(1, 1, cpu=1), "line 6: the date goes back"),
        (
            block(1, 1, cpu=1).replace("1000.00", "?") * 2,
            "line 1: this block does not say how long",
        ),
        (block(1, 1, cpu=1).replace("Sampled", "Summary"), "only powermetrics' summary"),
        (block(1, 1, "Current pressure level: Nominal"), "-s cpu_power,gpu_power"),
    ],
)
def test_what_cannot_be_read_is_refused(home, text, said):
    assert said in refusal(home, text)


def test_a_frozen_cpu_rail_takes_its_spike_and_the_ane_with_it(home):
    text = log(20, lambda t: 20, cpu=lambda t: 85000 * (t == 9), ane=lambda t: 40 * (t == 9))
    summary = import_log(home, text, "--tokens", 100)
    assert summary["energy_scope"] == ["gpu"] and summary["total"]["j_per_token"] == approx(4)
    assert summary.subjects("stalled") == ["cpu.power_w", "ane.power_w"]
    assert "10625 J" in summary.message("spike")


def test_an_ane_that_works_beside_a_frozen_cpu_rail_counts(home):
    summary = import_log(
        home, log(10, lambda t: 0, cpu=lambda t: 0, ane=lambda t: 3), "--tokens", 3
    )
    assert summary["total"]["j_per_token"] == approx(10)


def test_a_resting_gpu_beside_a_frozen_cpu_rail_gives_no_figure_per_token(home):
    summary = import_log(home, log(10, lambda t: 0.05, cpu=lambda t: 0), "--tokens", 100)
    assert summary["total"]["j_per_token"] is None and "partial_scope" in summary.codes


@pytest.mark.parametrize(
    "level, reason",
    [("Nominal", None), ("Moderate", "moderate"), ("Heavy", "heavy"), ("Trapping", "critical")],
)
def test_thermal_pressure(home, level, reason):
    levels = ["Nominal", level, level, "Nominal"]
    blocks = [block(t, 1, f"Current pressure level: {x}", cpu=2) for t, x in enumerate(levels, 1)]
    summary = import_log(home, "".join(blocks))
    assert (f"{reason} thermal pressure" in json.dumps(summary["total"])) == bool(reason)
    assert ("for 2.00 s" in summary.message("throttled")) == (reason in ("heavy", "critical"))


@pytest.mark.parametrize("before, after", [(0, 1), (0, 2), (1, 2)])
def test_rising_pressure_is_the_cause_of_a_soaks_fall(home, before, after):
    pressure = {"name": "chip.thermal_pressure_mask", "kind": "mask", "bits": "macos"}
    soak = Soak(home / "r", questions(8)).sustain(300, lambda t: 200 if t < 100 else 120, 500)
    soak.gauges((pressure, lambda t: after if t > 102 else before))
    assert soak.finish().report()["soak"]["sustained"]["cause"] == "heat"


def joules_in_text(text):
    labels = {
        "cpu": r"(?:CPU|Clusters Total) Power",
        "package": r"Intel energy model[^:]*",
        **{rail: f"{rail.upper()} Power" for rail in ("gpu", "ane", "dram")},
    }
    joules = {}
    for sample in text.split("*** Sampled")[1:]:
        seconds = float(re.findall(r"([\d.]+)ms elapsed", sample)[0]) / 1000
        for rail, label in labels.items():
            for number, milli in re.findall(rf"^{label}: ([\d.]+) ?(m?)W", sample, re.M)[:1]:
                joules[rail] = joules.get(rail, 0) + seconds * float(number) / (
                    1000 if milli else 1
                )
    return joules


def joules_in_plist(content):
    joules = {}
    for sample in map(plistlib.loads, content.split(b"\0")):
        parts = {**sample["gpu"], **sample.get("processor", {})}
        for rail in (key[:3] for key in parts if key.endswith("_energy")):
            joules[rail] = joules.get(rail, 0) + parts[f"{rail}_energy"] / 1000
    return joules


def test_every_capture_gives_its_plain_sum(home):
    paths = [*capture("powermetrics").iterdir(), CAPTURES / "yardstick/powermetrics-gpu-only.log"]
    for path in paths:
        content = path.read_bytes()
        wanted = (
            joules_in_plist(content) if b"<plist" in content else joules_in_text(content.decode())
        )
        infermeter("import", path, "-o", home / path.name, code=0 if wanted else 1)
        if wanted:
            assert report(home / path.name)["total"]["rails"] == approx(wanted, rel=1e-4), path


@pytest.mark.parametrize(
    "name, j_per_token",
    [("mlx_1", 0.1163), ("mlx_2", 0.1154), ("llamacpp_1", 0.1886), ("llamacpp_2", 0.1877)],
)
def test_ten_minutes_of_an_m4_max_with_a_dead_cpu_rail(home, name, j_per_token):
    text = gzip.decompress(capture(f"yardstick/{name}.powerlines.txt.gz").read_bytes()).decode()
    results = home / "results.jsonl"
    results.write_bytes(capture(f"yardstick/{name}.jsonl").read_bytes())
    tokens = json.loads(results.read_text())["metrics"]["generatedTokenCount"]
    summary = import_log(home, text, "--tokens", tokens)
    assert summary["total"]["j_per_token"] == approx(j_per_token, rel=0.005)
    assert "cpu.power_w" in summary.subjects("stalled")
    assert ("(85445 W)" in summary.message("spike")) == (name == "mlx_2")

    infermeter("report", home / "r", "--yardstick", results)
    metrics = json.loads(results.read_text())["metrics"]
    assert metrics["energyJoulesPerToken"] == approx(j_per_token, rel=0.005)
    assert metrics["energyScope"] == ["gpu"] and "averageCPUPowerW" not in metrics
