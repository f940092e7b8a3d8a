"""The live source, with stand-ins for powermetrics and sudo."""

import fcntl
import json
import os
import pathlib
import signal
import subprocess
import termios

import pytest
from pytest import approx
from support.board import Board
from support.mac import Mac
from support.program import (
    PYTHON,
    capture,
    infermeter,
    needs_root,
    report,
    run_json,
    samples,
    wait_until,
)

pytestmark = pytest.mark.threaded


@pytest.fixture
def mac(home):
    return Mac(home)


def is_alive(pid):
    try:
        return ") Z " not in pathlib.Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def test_a_run_is_covered_from_end_to_end(mac, home):
    command = f"rm ticket; exec {PYTHON} -S workload.py prefill:50:0.3:64 decode:30:0.6:20"
    summary = mac.measure("--", "sh", "-c", command)
    truth, decode = json.loads(mac.done.stdout), summary.phase("decode")
    late_marks_j = 30 * 0.015  # the error leaves them out, and a busy machine has them
    assert abs(decode["rails"]["gpu"] - truth["decode"]) <= decode["energy_error_j"] + late_marks_j
    assert summary["total"]["rails"]["cpu"] == approx(2 * summary["total"]["duration_s"])
    assert summary["energy_scope"] == ["cpu", "gpu", "ane"] and "gap" not in summary.codes
    assert decode["channels"]["q7-cluster.clock_mhz"]["median"] == 3000

    rows, ends = samples(mac.out, "powermetrics")["t_ns"], run_json(mac.out)["exit"]
    assert int(rows[0]) < ends["start_ns"] and ends["exit_ns"] <= int(rows[-1])
    (call,) = mac.lines_of("sudo-calls")  # and none to stop it, for which the ticket is gone
    assert call.startswith(f"-n {home}/powermetrics ") and not is_alive(mac.lines_of("pids")[0])
    assert mac.lines_of(mac.out / "raw/powermetrics.log")[0] == "Machine model: Mac99,1"
    infermeter("import", mac.out / "raw/powermetrics.log", "-o", home / "again")
    assert report(home / "again")["total"]["energy_j"] > summary["total"]["energy_j"]


def test_a_replayed_capture(mac, home):
    (home / "log").write_bytes(capture("powermetrics/m1-macos12-100ms.txt").read_bytes())
    summary = mac.measure("--", "sleep", "0.3", env={"FAKE_REPLAY": "log"})
    assert summary["energy_scope"] == ["cpu", "gpu", "ane", "dram"]
    watts = [float(cell) for cell in samples(mac.out, "powermetrics")["cpu.power_w"]]
    text = (home / "log").read_text()
    assert len(watts) > 2 and all(f"CPU Power: {w * 1000:.0f} mW" in text for w in watts)


def test_a_kill_ends_our_powermetrics_and_no_other(mac, home):
    other = [home / "powermetrics", "-s", "cpu_power", "-b", "1", "-i", "100"]
    with subprocess.Popen(other, stdout=subprocess.DEVNULL, cwd=home, env=mac.env) as theirs:
        try:
            wait_until((home / "pids").exists)
            (home / "pids").chmod(0o666)
            ours = mac.start("--", "sh", "-c", "touch began; exec sleep 30", **mac.options)
            wait_until((home / "began").exists)
            ours.kill()
            ours.wait()
            wait_until(lambda: not is_alive(mac.lines_of("pids")[1]))
            assert theirs.poll() is None
        finally:
            theirs.kill()


def test_without_a_terminal_sudo_is_not_asked(mac, home):
    (home / "ticket").unlink()
    summary = mac.measure("-q", "--", "echo", "ran")
    assert mac.done.stdout == "ran\n" and summary["total"]["energy_j"] is None
    for said in mac.done.stderr, summary.message("no_energy"):
        assert "a password is required" in said and "no terminal" in said
    assert "-v" not in mac.lines_of("sudo-calls")
    assert mac.run("--require", "energy", "--", "echo", "ran", code=125).stdout == ""


@pytest.mark.parametrize("password", ["secret", "wrong"])
def test_on_a_terminal_sudo_asks_once(mac, home, password):
    (home / "ticket").unlink()
    ours, theirs = os.openpty()
    os.write(ours, f"{password}\n".encode())
    summary = mac.measure(
        "--", "sleep", "0.1", stdin=theirs, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    )
    assert b"infermeter runs powermetrics as root" in os.read(ours, 1000)
    assert mac.lines_of("sudo-calls").count("-v") == 1
    assert ("sudo refused" in summary.message("no_energy")) == (password == "wrong")
    assert (summary["total"]["energy_j"] is None) == (password == "wrong")
    os.close(ours)
    os.close(theirs)


@needs_root
def test_root_needs_no_sudo_and_pressure_is_throttling(mac, home):
    summary = Board.run(mac, "--", "sleep", "0.2", env={"FAKE_PRESSURE": "Heavy"}, cwd=home)
    assert "heavy thermal pressure" in report(mac.out).message("throttled"), summary.stderr
    assert not (home / "sudo-calls").exists()


def test_a_failure_at_the_start_is_shown_and_the_run_goes_on(mac):
    summary = mac.measure("-q", "--", "sh", "-c", "exit 3", env={"FAKE_BLOCKS": "0"}, code=3)
    assert "the sampler gave up" in mac.done.stderr
    assert "the sampler gave up" in summary.message("no_energy")


def test_a_failure_on_the_way_leaves_no_figure(mac):
    wait = "while kill -0 $(cat pids) 2>/dev/null; do sleep 0.05; done; sleep 0.2"
    summary = mac.measure("-q", "--", "sh", "-c", wait, env={"FAKE_BLOCKS": "5"})
    assert "ended early" in mac.done.stderr and "the sampler gave up" in mac.done.stderr
    assert summary["total"]["energy_j"] is None
    assert "gave up" in (mac.out / "raw/powermetrics-stderr-after.txt").read_text()


def test_it_is_listed_and_can_be_turned_off(mac, home):
    found = mac.sensors(*mac.sensor, **mac.options)
    assert found["energy_scope"] == ["cpu", "gpu", "ane"]
    summary = mac.measure("--powermetrics", "none", "--", "true")
    assert "turned off" in summary.message("no_energy") and len(mac.lines_of("pids")) == 1
    assert "cannot run" in mac.run("--powermetrics", home / "no", "--", "true", code=125).stderr


def test_a_helper_does_not_inherit_an_ignored_sigpipe(mac, home):
    (home / "sudo").write_text("#!/bin/sh\ngrep SigIgn /proc/self/status >ignored\n")
    mac.run("--", "true", restore_signals=False)
    assert not int(mac.lines_of("ignored")[0].split()[1], 16) & 1 << signal.SIGPIPE - 1
