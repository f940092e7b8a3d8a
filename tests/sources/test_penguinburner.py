"""PenguinBurner's daemon, through a mock that is as strict as the real one."""

import csv
import time

import pytest
from fakes.penguinburner import UNIX_NS
from pytest import approx
from support.program import BUILD, infermeter, samples


def test_it_is_found_by_itself_and_only_read(board, daemon):
    summary = board.measure("--require-tier", "performance", "--tokens", 10, "--", "sleep", "1")
    assert summary["total"]["power_w"] == approx(250, abs=0.2)
    assert summary["total"]["channels"]["gpu0.voltage_mv"]["median"] == 915
    assert summary.codes == {"partial_scope"}
    assert {request["method"] for request in daemon.requests} == {
        "status",
        "gpu_telemetry",
        "gpu_vf_snapshot",
    }
    kept = {
        f"{kind}-{moment}.json" for kind in ("status", "curve") for moment in ("before", "after")
    }
    assert kept | {"profile.json", "telemetry.jsonl"} < {
        path.name for path in (board.out / "raw").iterdir()
    }

    row = next(
        csv.DictReader(
            infermeter("report", board.out, "--format", "penguinburner").stdout.splitlines()
        )
    )
    assert (
        0 < float(row.pop("elapsed_s")) < 1
        and float(row.pop("request_ms")) > 0
        and row.pop("power_w")[:4] == "250."
    )
    assert row == {
        "unix_ns": str(UNIX_NS),
        "graphics_mhz": "2805",
        "memory_mhz": "",
        "voltage_mv": "915",
        "temperature_c": "57.0",
        "utilization_pct": "99",
        "throttle_mask": "4",
    }


@pytest.mark.parametrize(
    ("profile", "said"),
    [(None, "no profile is active"), ("calm", "tier efficiency"), ("gone", "cannot read")],
)
def test_the_wrong_tier_is_refused(board, daemon, profile, said):
    daemon.profile = profile
    done = board.run("--require-tier", "performance", "--", "echo", "ran", code=125)
    assert said in done.stderr and done.stdout == "" and not board.out.exists()


def test_a_changed_profile_and_curve(board, daemon):
    def retune(_):
        daemon.profile, daemon.offset_khz = "calm", -82000

    daemon.on_telemetry = retune
    message = board.measure("--", "true").message("clocks_changed")
    assert "from fast to calm" in message and "-30 MHz" in message


def test_a_reading_is_stamped_at_the_middle_of_its_request(board, daemon):
    daemon.on_telemetry = lambda count: time.sleep(0.4)
    board.run("--", "true")
    columns = samples(board.out, "penguinburner")
    after_request_ms = (
        int(columns["t_ns"][0]) / 1e6 - float(columns["penguinburner.request_ms"][0]) / 2
    )
    assert 0 <= after_request_ms < 150


@pytest.mark.parametrize("fault", ["hangs", "drops"])
def test_a_daemon_in_trouble_costs_samples_that_are_counted(board, daemon, fault):
    def misbehave(count):
        if count == 7:
            time.sleep(2.2 if fault == "hangs" else 0)
        if fault == "drops" and 7 <= count < 13:
            raise ConnectionError

    daemon.on_telemetry = misbehave
    summary = board.measure("--", "sleep", "1.5")
    failed = summary["sources"]["penguinburner"]["failed_reads"]
    assert failed > 0 and f"{failed} of its" in summary.message("gap")
    assert (summary["exit_code"], summary["complete"]) == (0, True)


def test_a_refusal_or_no_daemon_never_costs_the_run(board, daemon, home):
    daemon.refusal = "uid 5 is not allowed"
    assert "uid 5 is not allowed" in str(board.sensors()["missing"])
    for options in [], [f"--penguinburner={home}/absent"]:
        summary = board.measure(*options, "--", "echo", "ran")
        assert board.done.stdout == "ran\n" and summary.codes == {"gap", "no_energy"}


def test_with_nvml_too_the_gpu_is_counted_once(board, daemon):
    summary = board.measure("--nvml", BUILD / "tests/libfake_nvml.so", "--", "sleep", "1")
    assert summary["energy_scope"] == ["gpu0"] and summary["total"]["power_w"] == approx(
        10, rel=0.2
    )
    assert summary["total"]["channels"]["penguinburner.voltage_mv"]["median"] == 915


def test_its_format_needs_its_telemetry(board):
    board.run("--", "true")
    assert (
        "--penguinburner" in infermeter("report", board.out, "-f", "penguinburner", code=1).stderr
    )
