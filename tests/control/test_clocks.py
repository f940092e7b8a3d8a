"""--lock-clocks and restore."""

import contextlib
import json
import os
import pathlib
import signal
import subprocess
import time

import pytest
from support.board import NOBODY, folder_of
from support.clock_board import CPUFREQ, NPU, ClockBoard, is_gone, policy
from support.program import BUILD, needs_root, report, run_json, wait_until, words

P0, P4, DMC = f"{CPUFREQ}/policy0", f"{CPUFREQ}/policy4", "class/devfreq/dmc"
NVML = ["--nvml", BUILD / "tests/libfake_nvml.so"]


@pytest.fixture
def board(home):
    return ClockBoard(home)


@contextlib.contextmanager
def locked(board, *options, spec="", **popen):
    """A recorder whose command runs until the block ends."""
    pipes = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "text": True,
    }
    with board.start(
        f"--lock-clocks{spec}",
        *options,
        "--",
        "sh",
        "-c",
        "echo; cat",
        start_new_session=True,
        **pipes,
        **popen,
    ) as recorder:
        assert recorder.stdout.readline() == "\n"
        yield recorder
        recorder.errors = recorder.communicate()[1]


def kill_both(board):
    with locked(board) as recorder:
        guardian = board.guardian()
        os.kill(guardian, signal.SIGKILL)
        recorder.kill()
    wait_until(lambda: is_gone(guardian))


def test_a_bare_lock_holds_everything_at_its_top_and_each_gets_its_own_back(board):
    before = board.state()
    files = [
        f"{P0}/scaling_governor",
        f"{P4}/scaling_min_freq",
        f"{NPU}/governor",
        f"{DMC}/governor",
        f"{DMC}/min_freq",
    ]
    assert board.while_locked("", *files) == [
        "performance",
        "1800000",
        "performance",
        "dmc_ondemand",
        "1000000000",
    ]
    assert board.state() == before and not board.journal.exists()
    settings = {s["path"]: s for s in run_json(board.out)["clocks"]["settings"]}
    assert [
        settings[f"{P4}/scaling_min_freq"][key]
        for key in ("original", "applied", "final", "restored")
    ] == ["1200000", "1800000", "1800000", "1200000"]
    assert settings[f"{P4}/ondemand/up_threshold"]["restored"] == "33"
    assert report(board.out).codes == {"no_energy"}
    assert "1800 MHz: cpu0, cpu4; 1000 MHz: dmc, fdab0000-npu" in words(board.done.stderr)


def test_a_spec_picks_devices_and_snaps_to_their_tables(board):
    before = board.state()
    files = [
        f"{P0}/scaling_max_freq",
        f"{P4}/scaling_max_freq",
        f"{NPU}/min_freq",
        f"{DMC}/min_freq",
        f"{CPUFREQ}/boost",
    ]
    seen = board.while_locked("=cpu=1.3GHz,cpu5=min,npu=650mhz,boost=off", *files)
    assert seen == ["1200000", "408000", "700000000", "300000000", "0"]
    assert "cpu0 has no 1300 MHz; the nearest is 1200 MHz" in board.done.stderr
    assert board.state() == before


def test_a_driver_without_a_table_and_with_an_inverted_boost_switch(board):
    (board.sys / P0 / "scaling_available_frequencies").unlink()
    board.add({"devices/system/cpu/intel_pstate/no_turbo": 0})
    before = board.state()
    assert board.while_locked(
        "=cpu0=1500MHz,boost=off",
        f"{P0}/scaling_min_freq",
        "devices/system/cpu/intel_pstate/no_turbo",
    ) == ["1500000", "1"]
    assert board.state() == before


def test_an_offline_policy_is_passed_over(board):
    board.add(policy(6, "=fail", scaling_min_freq="=fail", scaling_max_freq="=fail"))
    assert board.while_locked("", f"{P0}/scaling_min_freq") == ["1800000"]


@pytest.mark.parametrize("name", ["cpu6", "policy6"])
def test_an_offline_cpu_that_is_named_is_said_to_be_offline(board, name):
    board.add(policy(6, "=fail", scaling_min_freq="=fail", scaling_max_freq="=fail"))
    board.add({"devices/system/cpu/cpu6/online": 0})
    error = board.run(f"--lock-clocks={name}", "--", "true", code=125).stderr
    assert "cpu6 is offline" in error and f"{board.sys}/devices/system/cpu/cpu6/online" in error


def test_a_cpu_that_went_offline_must_come_back_to_be_restored(board):
    with locked(board) as recorder:
        board.add({f"{P4}/scaling_min_freq.refuse": "", "devices/system/cpu/cpu4/online": 0})
    assert recorder.returncode == 125 and "cpu4 is offline" in recorder.errors


@pytest.mark.parametrize(
    "args", [["cpu=1200MHz", "--", "true"], ["npu", "-q", "--", "true"], ["cpu=min", "true"]]
)
def test_a_spec_without_its_equals_sign(board, args):
    assert f"--lock-clocks={args[0]}" in board.run("--lock-clocks", *args, code=125).stderr
    assert not (board.root / "run").exists()


def test_a_command_may_follow_a_bare_lock_directly(board):
    assert board.run("--lock-clocks", "echo", "--", "ran").stdout == "-- ran\n"


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({f"{NPU}/min_freq.refuse": ""}, "fdab0000-npu refused"),
        ({f"{P4}/scaling_governor.refuse": "performance"}, "cpu4 refused"),
        ({f"{DMC}/min_freq.deaf": ""}, "dmc did not take the lock"),
    ],
)
def test_it_is_all_or_nothing(board, fault, said):
    before = board.add(fault).state()
    done = board.run("--lock-clocks", "--", "echo", "ran", code=125)
    assert said in done.stderr and "back as it was" in done.stderr and done.stdout == ""
    assert board.state() == before and not board.journal.exists() and not board.out.exists()


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("cpu=1800", "with its unit"),
        ("tpu=max", "has cpu0, cpu4, dmc, fdab0000.npu"),
        ("boost=no", "on or off"),
        ("gpu0=max", "--nvml"),
    ],
)
def test_a_bad_spec(board, spec, said):
    assert said in board.run(f"--lock-clocks={spec}", "--", "true", code=125).stderr
    assert not (board.root / "run").exists()


def test_nothing_to_lock(board, home):
    (home / "empty").mkdir()
    assert (
        "nothing to lock"
        in board.run("--sysroot", home / "empty", "--lock-clocks", "--", "true", code=125).stderr
    )


def test_without_the_rights_nothing_changes_but_a_dry_run_works(board):
    (board.sys / DMC / "max_freq").chmod(0o444)
    before = board.state()
    assert "sudo" in board.run("--lock-clocks", "--", "true", code=125, **board.as_user()).stderr
    done = board.run("--lock-clocks=cpu4=min", "--dry-run", "--", "echo", "ran", **board.as_user())
    assert [line.split("  #")[0] for line in done.stdout.splitlines()] == [
        f"echo {value} > {board.sys}/{P4}/scaling_{name}"
        for name, value in (("governor", "performance"), ("min_freq", 408000), ("max_freq", 408000))
    ]
    assert board.state() == before and not board.out.exists() and not (board.root / "run").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGABRT])
def test_the_guardian_restores_however_the_recorder_ends(board, number):
    before = board.state()
    with locked(board, cwd=board.home) as recorder:
        assert os.getpgid(board.guardian()) != recorder.pid and board.state() != before
        os.killpg(recorder.pid, number)
    wait_until(lambda: not board.journal.exists())
    assert board.state() == before


def test_when_both_die_later_runs_say_so_and_restore_mends_it(board):
    before = board.state()
    kill_both(board)
    assert "infermeter restore" in board.run("-q", "--", "true").stderr
    assert "clocks_locked" in report(board.out).codes and board.state() != before
    assert "cpu4: up_threshold is 33" in board.restore().stdout
    assert board.state() == before
    assert "nothing to restore" in board.restore().stdout


def test_a_new_lock_does_not_take_leftovers_for_the_originals(board):
    before = board.state()
    kill_both(board)
    assert "restored first" in board.run("--lock-clocks", "--", "true").stderr
    assert board.state() == before


def test_a_journal_from_an_earlier_boot_is_discarded(board):
    kill_both(board)
    board.journal.write_text(
        json.dumps({**json.loads(board.journal.read_text()), "boot_id": "earlier"})
    )
    now = board.state()
    assert board.run("-q", "--", "true").stderr == ""
    assert "earlier boot" in board.restore().stdout
    assert board.state() == now and not board.journal.exists()


def test_a_second_run_is_refused_with_the_holder_named(board):
    with locked(board) as first:
        held = board.state()
        assert (
            f"process {first.pid} (sh)" in board.run("--lock-clocks", "--", "true", code=125).stderr
        )
        assert str(first.pid) in board.restore(code=1).stderr
        assert "Another run" in board.run("--", "true").stderr
        assert board.state() == held


def test_one_failed_write_stops_no_other_and_names_its_mending(board):
    before = board.state()
    with locked(board) as recorder:
        board.add({f"{P0}/scaling_min_freq.refuse": ""})
    assert recorder.returncode == 125
    assert f"echo 408000 | sudo tee {board.sys}/{P0}/scaling_min_freq" in recorder.errors
    assert board.state() == {**before, f"{P0}/scaling_min_freq": "1800000"}
    assert "not_restored" in report(board.out).codes
    board.restore(code=1)
    (board.sys / P0 / "scaling_min_freq.refuse").unlink()
    board.restore()
    assert board.state() == before


@pytest.mark.parametrize(("spec", "code"), [("=cpu=min", 0), ("", 125)])
def test_a_limit_that_heat_had_lowered_does_not_stay(board, spec, code):
    before = board.state()
    done = board.add({f"{P0}/cap": 1200000}).run(f"--lock-clocks{spec}", "--", "true", code=code)
    assert "eat or firmware" in done.stderr and board.state() == before


@pytest.mark.parametrize(("cooling", "restored"), [(0, "1200000"), (1, "1800000")])
def test_a_limit_that_the_user_had_lowered_does(board, cooling, restored):
    board.add(
        {f"{P0}/scaling_max_freq": 1200000},
        folder_of("class/thermal/cooling_device0", type="cpufreq-cpu0", cur_state=cooling),
    )
    assert board.while_locked("", f"{P0}/scaling_max_freq") == ["1800000"]
    assert board.value(f"{P0}/scaling_max_freq") == restored


def test_a_minimum_that_a_lowered_maximum_hid_goes_back_too(board):
    board.add({f"{P4}/scaling_max_freq": 408000})
    before, board.env["FAKE_NEW_KERNEL"] = board.state(), "1"
    assert board.while_locked("", f"{P4}/scaling_min_freq") == ["1800000"]
    assert board.state() == before and before[f"{P4}/scaling_min_freq"] == "1200000"


def test_a_minimum_that_heat_still_hides_is_pointed_out(board):
    board.add({f"{P4}/scaling_min_freq": 1800000, f"{P4}/cap": 1200000})
    error = words(board.run("--lock-clocks=cpu4=min", "--", "true").stderr)
    assert "cpu4's minimum reads 1200 MHz" in error and "that you had set is lost" in error


def test_capped_devices_are_all_raised_before_any_is_waited_for(board):
    for number in range(6, 70):
        board.add(policy(number, "schedutil", cap=1200000))
    before, started_s = board.state(), time.monotonic()
    board.run("--lock-clocks=cpu=min", "--", "true")
    assert time.monotonic() - started_s < 64 * 0.15 and board.state() == before


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (
            f"echo 1200000 > {P4}/cap; sleep 0.5; rm {P4}/cap",
            "cpu4.max_clock_mhz went to 1200 MHz (-33%), first at",
        ),
        (f"echo 0408000 1<> {P4}/scaling_cur_freq; sleep 0.5", "went to 408 MHz (-77%)"),
        (f"echo powersave > {P4}/scaling_governor", "set to performance, but was powersave"),
    ],
)
def test_a_lock_that_was_overridden(board, script, said):
    before = board.add({f"{P4}/scaling_cur_freq": 1800000}).state()
    summary = board.measure(
        "--lock-clocks", "--", "sh", "-c", f"sleep 0.2; {script}; sleep 0.2", cwd=board.sys
    )
    assert summary.subjects("clocks_changed") == ["cpu4"] and said in summary.message(
        "clocks_changed"
    )
    assert board.value(f"{P4}/scaling_governor") == before[f"{P4}/scaling_governor"]


def test_an_nvidia_gpu_is_locked_only_when_named(board, home):
    board.env["NVML_CALLS"] = f"{home}/calls"

    def changes():
        return [line for line in (home / "calls").read_text().splitlines() if "init" not in line]

    assert "gpu0 is not locked" in board.run(*NVML, "--lock-clocks", "--", "true").stderr
    assert changes() == []
    with locked(board, *NVML, spec="=gpu0=2104MHz") as recorder:
        recorder.kill()
    assert changes() == ["lock 2100", "reset 0"] and "no lock at all" in recorder.errors

    before = board.state()
    done = board.run(
        *NVML, "--lock-clocks=cpu,gpu0", "--", "true", env={"NVML_LACKS": "lock"}, code=125
    )
    assert "gpu0 refused" in done.stderr and board.state() == before and len(changes()) == 2


def uid_of(pid):
    return pathlib.Path(f"/proc/{pid}/status").read_text().split("Uid:")[1].split()[:4]


@needs_root
def test_under_sudo_only_the_guardian_keeps_root(board, home):
    home.chmod(0o777)
    before = board.state()
    with locked(board, env={"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}) as recorder:
        assert set(uid_of(recorder.pid)) == {str(NOBODY)} and set(uid_of(board.guardian())) == {"0"}
    assert recorder.returncode == 0 and board.state() == before


@pytest.mark.parametrize("plant", ["file", "hard link", "folder", "journal folder", "lock file"])
def test_planted_links_are_not_followed(board, home, plant):
    victim = home / "victim"
    (board.sys / DMC).rename(victim) if plant == "folder" else victim.mkdir()
    (victim / "min_freq").write_text("300000000\n")
    (board.root / "run").mkdir(mode=0o755)
    if plant == "folder":
        (board.sys / DMC).symlink_to(victim)
    elif plant == "journal folder":
        (board.root / "run/infermeter").symlink_to(victim)
    elif plant == "lock file":
        (board.root / "run/infermeter").mkdir(mode=0o755)
        (board.root / "run/infermeter/clocks.lock").symlink_to(victim / "min_freq")
    else:
        (board.sys / DMC / "min_freq").unlink()
        (os.symlink if plant == "file" else os.link)(
            victim / "min_freq", board.sys / DMC / "min_freq"
        )
    before = {path.name: path.read_text() for path in victim.iterdir()}
    board.run("--lock-clocks=dmc", "--", "true", code=125)
    assert {path.name: path.read_text() for path in victim.iterdir()} == before


@pytest.mark.parametrize(
    "path", ["../../victim", f"{P0}/../../../../../../../victim", "kernel/victim", None]
)
def test_a_journal_that_cannot_be_trusted_changes_nothing(board, home, path):
    board.add({"kernel/victim": "safe"})
    (home / "victim").write_text("safe")
    kill_both(board)
    journal = json.loads(board.journal.read_text())
    if path:
        journal["settings"][0]["path"] = path
        board.journal.write_text(json.dumps(journal))
    else:
        board.journal.chmod(0o666)
    now = board.state()
    assert "Nothing was changed" in board.restore(code=1).stderr
    assert board.state() == now and (home / "victim").read_text() == "safe"
