"""Running the real binary, and reading what it says."""

import contextlib
import json
import os
import pathlib
import pwd
import subprocess
import sys
import time

import pytest

TESTS = pathlib.Path(__file__).resolve().parents[1]
BUILD = TESTS.parent / os.environ.get("INFERMETER_BUILD", "build")
INFERMETER = BUILD / "infermeter"
CAPTURES = TESTS.parent.parent / "shared/captures"
PYTHON = sys.executable
MIB = 1 << 20
IS_SANITIZED = "SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text()
# Under qemu, the fakes are for the emulated program alone; see .ci/arm.
PRELOAD = "GUEST_PRELOAD" if BUILD.name == "emulated" else "LD_PRELOAD"

# For a test that measures the real machine, or needs the recorder to wake on time.
alone = pytest.mark.alone
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def capture(name):
    """A file of real output, which is not part of the project."""
    if not (CAPTURES / name).exists():
        pytest.skip("the captures in ../shared are not here")
    return CAPTURES / name


def argv(*args):
    return [str(INFERMETER), *map(str, args)]


def infermeter(*args, code=0, env=None, **options):
    options = {"stdin": subprocess.DEVNULL, "text": True, **options}
    if "input" in options:
        del options["stdin"]
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run(
        argv(*args),
        stderr=subprocess.PIPE,
        env={**os.environ, **(env or {})},
        timeout=60,
        **options,
    )
    assert code in (None, done.returncode), done.stderr
    return done


class Summary(dict):
    def phase(self, name):
        return {phase["name"]: phase for phase in self["phases"]}[name]

    @property
    def names(self):
        return [phase["name"] for phase in self["phases"]]

    @property
    def codes(self):
        return {warning["code"] for warning in self["warnings"]}

    def subjects(self, code):
        return [w["subject"] for w in self["warnings"] if w["code"] == code]

    def message(self, code):
        return " ".join(w["message"] for w in self["warnings"] if w["code"] == code)


def others_cpu_s(folder):
    """The CPU time that other programs took while this real machine was recorded."""
    if "added_arguments" not in run_json(folder) or not (folder / "samples/system.csv").exists():
        return 0

    def counter(source):
        is_there = (folder / f"samples/{source}.csv").exists()
        cells = samples(folder, source).get(f"{source}.cpu_s", ()) if is_there else ()
        return [float(cell) for cell in cells if cell] or [0]

    return max(counter("system")) - min(counter("system")) - max(counter("process"))


def report(folder, *options):
    """Tests run side by side, so `busy_machine` is set aside where the readings bear it out."""
    summary = Summary(json.loads(infermeter("report", folder, "--format", "json", *options).stdout))
    summary.busy = [w for w in summary["warnings"] if w["code"] == "busy_machine"]
    if summary.busy and others_cpu_s(folder) > 0.05:
        summary["warnings"] = [w for w in summary["warnings"] if w not in summary.busy]
    return summary


def run_json(folder):
    return json.loads((folder / "run.json").read_text())


def events(folder, kind):
    every = map(json.loads, (folder / "events.jsonl").read_bytes().splitlines())
    return [event for event in every if event["type"] == kind]


def samples(folder, source):
    """Each column of a samples file, as strings."""
    header, *rows = (folder / f"samples/{source}.csv").read_text().splitlines()
    return dict(zip(header.split(","), zip(*(row.split(",") for row in rows))))


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def processes_naming(path):
    """The living processes that have it in an argument."""
    found = []
    for file in pathlib.Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found += [int(file.parent.name)] * (bytes(path) in file.read_bytes())
    return found


def words(text):
    """The text without its line wrapping."""
    return " ".join(text.split())


def write_script(path, body):
    path.write_text(body if body.startswith("#!") else f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def as_sudo_would(uid):
    account = pwd.getpwuid(uid)
    return {"SUDO_UID": str(uid), "SUDO_GID": str(account.pw_gid), "HOME": "/root"}


def owners(folder):
    return {path.stat().st_uid for path in [folder, *folder.rglob("*")]}
