"""A watch that runs beside the test, and what its folder holds."""

import contextlib
import json
import os
import signal
import subprocess

from support.program import argv, infermeter, wait_until


def days_of(folder, *options):
    return json.loads(infermeter("report", folder, "--format", "json", *options).stdout)


def latest(folder):
    """The last whole row, or zeros."""
    with contextlib.suppress(FileNotFoundError, ValueError):
        whole = (folder / "seconds.csv").read_text("utf-8-sig").rpartition("\n")[0]
        header, *_, last = whole.split()
        return dict(zip(header.split(","), (float(cell or "nan") for cell in last.split(","))))
    return dict.fromkeys(["row", "output_tokens", "energy_mj", "busy_ms", "unloaded_ms"], 0)


class Watch:
    """Reads every 20 ms. Leaving the `with` ends it by TERM, and sets `summary`."""

    def __init__(self, board, *options, env=None, folder=None):
        self.folder = folder or board.home / "watch"
        self.first_row = latest(self.folder)["row"]
        words = argv("watch", "--sysroot", board.root, "-i", "20ms", "-o", self.folder, *options)
        env = {**os.environ, **board.env, **(env or {})}
        # The system ignores Ctrl-Z in a group that has no parent in its session, as ours may not.
        self.process = subprocess.Popen(
            words, env=env, stderr=subprocess.PIPE, text=True, preexec_fn=os.setpgrp
        )

    def __enter__(self):
        try:
            wait_until(lambda: self["row"] > self.first_row or self.process.poll() is not None)
        except AssertionError:
            self.process.kill()
            raise
        assert self.process.poll() is None, self.process.stderr.read()
        return self

    def __exit__(self, failure, *_):
        self.process.send_signal(signal.SIGKILL if failure else signal.SIGTERM)
        self.said = self.process.communicate()[1]
        if not failure:
            assert self.process.returncode == 0, self.said
            self.summary = days_of(self.folder)
            self.total = self.summary["total"]

    def __getitem__(self, column):
        return latest(self.folder)[column]

    def pass_rows(self, count):
        row = self["row"]
        wait_until(lambda: self["row"] >= row + count)

    def await_tokens(self, count):
        wait_until(lambda: self["output_tokens"] >= count)
