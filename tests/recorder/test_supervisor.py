"""All that we start ends when we do, and we end as the command alone would have."""

import contextlib
import fcntl
import json
import os
import pty
import shlex
import signal
import subprocess
import termios

import pytest
from support.clock_board import ClockBoard, is_gone
from support.program import (
    PYTHON,
    argv,
    infermeter,
    processes_naming,
    report,
    run_json,
    wait_until,
    write_script,
)
from support.synthetic import Recording, times

pytestmark = pytest.mark.native

# Each way to slip away. Every one writes its id into `pids`.
FAMILY = """
stay='echo $$ >>pids; exec sleep 60'
sh -c "sh -c '$stay'; :" &
setsid sh -c "$stay" &
(env -i setsid /bin/sh -c "trap '' TERM HUP INT; $stay" &)
(sh -c 'echo $$ >>pids; kill -STOP $$; exec sleep 60' | cat &)
echo $$ >>pids
"""
FAMILY_SIZE = 5
SPIN = "sh -c 'while :; do :; done'"


def read_pids(home, count):
    file = home / "pids"
    wait_until(lambda: file.exists() and len(file.read_text().split()) >= count)
    return [int(word) for word in file.read_text().split()]


def subcommand(board, name):
    """The words before `--`."""
    options = ["--sysroot", board.root, "--idle", "0"]
    if name == "sweep":
        return [
            "sweep",
            "-L",
            "a",
            "1,2",
            "--rounds",
            "1",
            "-o",
            "out",
            "run",
            "--label",
            "b={a}",
            *options,
        ]
    return [name, "-o", "out", *options]


@contextlib.contextmanager
def in_terminal(home, script):
    keys, tty = pty.openpty()
    with subprocess.Popen(
        ["bash", "-c", script],
        cwd=home,
        **dict.fromkeys(("stdin", "stdout", "stderr"), tty),
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    ) as shell:
        try:
            yield shell, keys
        finally:
            if shell.returncode is None:
                os.killpg(shell.pid, signal.SIGKILL)
    os.close(keys)
    os.close(tty)


@pytest.mark.parametrize("name", ["run", "soak", "sweep", "--meter", "--check"])
def test_a_kill_of_our_whole_group_ends_all_that_we_started(board, home, name):
    script = write_script(home / "family", FAMILY + "wait")
    words = [*subcommand(board, name), "--", script]
    if name.startswith("--"):
        words = [*subcommand(board, "run"), name, script, "--", "sleep", "60"]
    with subprocess.Popen(argv(*words), cwd=home, start_new_session=True) as recorder:
        pids = read_pids(home, FAMILY_SIZE)
        os.killpg(recorder.pid, signal.SIGKILL)
    wait_until(lambda: all(map(is_gone, pids)) and not processes_naming(home))


def test_a_kill_in_a_terminal_spares_the_rest_of_our_pipeline(board, home):
    script = write_script(home / "family", f"echo $PPID >recorder\n{FAMILY}wait")
    run = shlex.join(argv(*subcommand(board, "run"), "--", script))
    with in_terminal(home, f"{run} | sh -c 'echo $$ >>pids; cat; touch closed; exec sleep 60'"):
        pids = read_pids(home, FAMILY_SIZE + 1)
        os.kill(int((home / "recorder").read_text()), signal.SIGKILL)
        wait_until(lambda: sum(map(is_gone, pids)) >= FAMILY_SIZE and (home / "closed").exists())
        assert sum(map(is_gone, pids)) == FAMILY_SIZE


def test_a_killed_sweep_lets_its_run_restore_the_clocks(home):
    board = ClockBoard(home)
    before = board.state()
    script = "trap '' TERM; echo $$ >pids; exec sleep 60"
    words = argv(*subcommand(board, "sweep"), "--lock-clocks", "--", "sh", "-c", script)
    with subprocess.Popen(words, cwd=home, env={**os.environ, **board.env}) as sweep:
        (command,) = read_pids(home, 1)
        assert board.state() != before
        sweep.kill()
    wait_until(lambda: is_gone(command) and not processes_naming(home))
    assert board.state() == before and not board.journal.exists()


@pytest.mark.parametrize("name", ["run", "soak", "sweep"])
def test_ctrl_c_is_reported_and_ends_a_loop(board, home, name):
    run = shlex.join(
        argv(*subcommand(board, name), "--", "sh", "-c", "echo 1 >pids; exec sleep 60")
    )
    with in_terminal(home, f"for i in 1 2; do touch turn$i; {run}; done") as (shell, keys):
        read_pids(home, 1)
        os.write(keys, b"\x03")
        assert shell.wait(30) == -signal.SIGINT
    assert list(home.glob("out/**/summary.json")) and not (home / "turn2").exists()


@pytest.mark.parametrize(
    ("name", "code"), [("INT", -2), ("TERM", -15), ("HUP", -1), ("QUIT", -3), ("USR1", 138)]
)
def test_we_die_of_the_signal_that_asked_the_command_to_end(board, home, name, code):
    summary = board.measure("--", "sh", "-c", f"ulimit -c 0; kill -{name} $$", code=code, cwd=home)
    assert summary["exit_code"] == 128 + signal.Signals[f"SIG{name}"] and summary["complete"]


@pytest.mark.parametrize("script", ["exec yes", "while echo y; do sleep 0.02; done"])
def test_a_closed_pipe_reaches_the_command(board, script):
    with board.start("--", "sh", "-c", script, stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        recorder.stdout.close()
    assert recorder.returncode == -signal.SIGPIPE
    assert report(board.out)["exit_code"] == 141 and (board.out / "summary.json").exists()
    assert (board.out / "stdout.log").stat().st_size < 2 << 20


def test_an_engine_in_the_background_is_named_ended_and_gives_no_rate(board, home):
    marks = "echo @infermeter begin decode; sleep 0.4; echo @infermeter end tokens=9"
    script = f"({marks}; exec {SPIN}) & {FAMILY} sleep 0.1"
    options = ("--tokens", 100, "--kill-after", "100ms")
    summary = board.measure(*options, "--", "sh", "-c", script, cwd=home)
    assert "sleep" in summary.message("work_left_running")
    for figures in summary["total"], *summary["phases"]:
        assert figures["tokens"] is None and figures["tokens_per_s"] is None
    for figures in summary["total"], summary.phase("decode"):
        assert figures["energy_j"] is figures["cpu_s"] is figures["peak_rss_bytes"] is None
    assert summary["total"]["duration_s"] > 0.1 and summary.phase("decode")["duration_s"] is None
    assert not [pid for pid in read_pids(home, FAMILY_SIZE) if os.path.exists(f"/proc/{pid}")]


def test_an_idle_server_is_named_and_ended_and_costs_no_figure(board, home):
    script = "sleep 60 & echo $! >pids; sleep 0.5"
    summary = board.measure("--tokens", 100, "--", "sh", "-c", script, cwd=home)
    assert "sleep" in summary.message("left_running") and is_gone(read_pids(home, 1)[0])
    assert summary["total"]["tokens"] == 100 and "work_left_running" not in summary.codes


def test_a_monitors_last_sleep_costs_no_figure(board):
    summary = board.measure("--", "sh", "-c", "sleep 1; sleep 60 &")
    assert summary["total"]["duration_s"] >= 1 and "left_running" in summary.codes


def test_a_filter_may_finish_after_the_command(board, home):
    script = "exec > >(cat >held; sleep 0.3; cat held); echo last; sleep 0.4"
    summary = board.measure("--tokens", 100, "--", "bash", "-c", script, cwd=home)
    assert board.done.stdout == "last\n" and summary["total"]["tokens"] == 100
    assert not {"left_running", "work_left_running"} & summary.codes


@pytest.mark.parametrize(
    ("age_s", "outlived_s", "cpu_s", "code"),
    [
        (9, 1, 0.9, "work_left_running"),  # still at work
        (9, 0.8, 0.7, "work_left_running"),  # finished by itself, but late
        (0.01, 1, 0, "work_left_running"),  # started last, and works elsewhere
        (9, 1, 0.01, "left_running"),  # a server
        (-0.5, 1, 0, "left_running"),  # a monitor's next sleep
        (0.01, 0.9, 0, None),  # a monitor's last sleep
        (9, 0.2, 0.2, None),  # gzip
    ],
)
def test_what_counts_as_work(home, age_s, outlived_s, cpu_s, code):
    folder = Recording(home / "r", 2, 12).write()
    run = run_json(folder)
    leftover = {"name": "it", "age_s": age_s, "outlived_s": outlived_s, "cpu_s": cpu_s}
    run["exit"] = {"leftovers": [{**leftover, "stayed": outlived_s >= 1}]}
    (folder / "run.json").write_text(json.dumps(run))
    assert report(folder).codes & {"left_running", "work_left_running"} == {code} - {None}


def test_the_reaper_is_in_no_figure(board):
    summary = board.measure("--", PYTHON, "-Sc", "import time; time.sleep(0.25)")
    assert summary["total"]["channels"]["process.count"]["max"] == 1


def test_a_sweep_keeps_its_runs_output_in_no_file_of_its_own(board, home):
    script = "echo spo''ken >&2; sleep 0.1; grep -rl spoke[n] out | grep -v round >>found; true"
    infermeter(*subcommand(board, "sweep"), "--", "sh", "-c", script, cwd=home)
    assert (home / "found").read_text() == ""


def test_a_meters_orphans_are_in_no_figure_and_are_collected(board, home):
    meter = "while sleep 0.1; do echo 50; (sleep 0.15 & echo $! >>pids); done"
    script = "sleep 0.9; test ! -e /proc/$(sed -n 2p pids)"
    summary = board.measure("--meter", meter, "--", "sh", "-c", script, cwd=home)
    assert summary["total"]["channels"]["process.count"]["median"] <= 2


@pytest.mark.parametrize("is_stopped", [False, True])
def test_cont_in_a_long_run_is_a_stop_only_with_a_gap_in_the_readings(home, is_stopped):
    recording = Recording(home, 0, 6).phase("decode", 0, 6, 60)
    at = [t for t in times(6) if not (is_stopped and 1 < t < 1.5)]
    for name in "system", "process":
        recording.table(name, at, [({"name": f"{name}.cpu_s", "kind": "counter"}, lambda _: 0)])
    recording.events.insert(1, {"t_ns": 1_490_000_000, "type": "resumed"})
    assert recording.report().phase("decode")["tokens_per_s"] == (None if is_stopped else 10)
