"""Kills at random moments of locking, running and restoring. `.ci/kills` makes 200 of them."""

import contextlib
import os
import random
import signal
import subprocess
import time

import pytest
from support.clock_board import CPUFREQ, ClockBoard, is_gone
from support.program import wait_until

# The board's writes are slowed so that locking and restoring each take about this long.
STAGE_S = 0.08


@pytest.mark.parametrize("seed", range(int(os.environ.get("KILLS", 9))))
def test_every_value_ends_as_it_began(home, seed):
    choose = random.Random(seed)
    victims = ["recorder", "guardian", "both"][seed % 3]
    stage = ["locking", "running", "restoring"][seed // 3 % 3]
    board = ClockBoard(home)
    before = board.state()
    spec = choose.choice(["", "=cpu=min,npu=700MHz,boost=off", "=all=min", "=cpu0=1200MHz,dmc"])
    if "cpu" in spec and choose.random() < 0.5:
        board.add({f"{CPUFREQ}/policy0/cap": 1200000})

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with board.start(
        f"--lock-clocks{spec}",
        "--",
        "sh",
        "-c",
        "echo; cat",
        env={"FAKE_WRITE_S": "0.006"},
        **pipes,
    ) as recorder:
        wait_until(board.journal.exists)
        guardian = os.pidfd_open(guardian_pid := board.guardian())
        if stage != "locking":
            recorder.stdout.readline()
        if stage == "restoring":
            recorder.stdin.close()
        time.sleep(choose.uniform(0, STAGE_S))
        if victims != "guardian":
            recorder.kill()
        if victims != "recorder":
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(guardian, signal.SIGKILL)
        os.close(guardian)
        recorder.stdin.close()
    wait_until(lambda: is_gone(guardian_pid))

    if victims == "both":
        board.restore()
    assert board.state() == before and not board.journal.exists()
