"""Importing a log that is given as text."""

import json

from support.program import Summary, infermeter, run_json

NOON = 1709294400  # 2024-03-01T12:00:00Z


def attempt(home, text, *options, **how):
    (home / "log").write_bytes(text.encode())
    return infermeter("import", home / "log", *options, **how)


def imported(home, text, *options):
    done = attempt(home, text, "-o", home / "r", *options)
    summary = Summary(json.loads((home / "r/summary.json").read_text()))
    summary.stdout, summary.stderr = done.stdout, done.stderr
    return summary


def refusal(home, text, *options, code=1):
    done = attempt(home, text, "-o", home / "new/r", *options, code=code)
    assert not (home / "new").exists() and not done.stdout
    return done.stderr


def channels(folder):
    return {channel["name"]: channel for channel in run_json(folder)["channels"]}
