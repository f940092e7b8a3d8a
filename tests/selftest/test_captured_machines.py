"""Replays every captures/NAME.tar.gz, which `infermeter sensors --capture` made.

A capture is expected to give what it gave on its own machine. Where that was wrong, NAME.json
beside it says what is right, as in:

    {"channels": ["package-0.energy_uj"], "sensors": {"gpu0.power_w": {"verdict": "answers"}}}
"""

import concurrent.futures
import json
import pathlib
import tarfile

import pytest
from pytest import approx
from support.board import add_listed_links
from support.program import capture, infermeter, run_json

ARCHIVES = sorted((pathlib.Path(__file__).parent / "captures").glob("*.tar.gz"))


def is_in_files(channel):
    """A library, a firmware or a perf event answers only on the real machine."""
    return (channel.get("origin") or "").startswith("/sys/") and channel["source"] != "rapl-perf"


def by_channel(result):
    return {sensor["channel"]: sensor for sensor in result["sensors"]}


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_captured_machine(archive, home):
    with tarfile.open(archive) as members:
        members.extractall(home)
    corrections = archive.with_name(archive.name.replace(".tar.gz", ".json"))
    right = json.loads(corrections.read_text()) if corrections.exists() else {}

    recorded = [c["name"] for c in run_json(home / "recording")["channels"] if is_in_files(c)]
    found = json.loads(infermeter("sensors", "--sysroot", home, "--json").stdout)["channels"]
    assert {c["name"] for c in found if is_in_files(c)} == set(right.get("channels", recorded))

    then = by_channel(json.loads((home / "self-test.json").read_text()))
    replay = infermeter("sensors", "--replay", home / "recording", "--json")
    now = by_channel(json.loads(replay.stdout))
    assert now.keys() == then.keys() >= right.get("sensors", {}).keys()
    for name, sensor in then.items():
        expected = {key: sensor[key] for key in ("verdict", "step_s", "mean_w")}
        expected |= right.get("sensors", {}).get(name, {})
        assert {key: now[name][key] for key in expected} == approx(expected, rel=0.1), name


def without_readings(found):
    channels = [{**channel, "value": None} for channel in found["channels"]]
    rails = [{**rail, "power_w": None} for rail in found["rails"]]
    return channels, rails, found["devices"], [absence["subject"] for absence in found["missing"]]


def test_a_capture_of_each_real_tree_lists_the_same_sensors(home):
    with tarfile.open(capture("sysfs.tar.gz")) as members:
        members.extractall(home)

    def check(root):
        add_listed_links(root)
        archive, copy = home / f"{root.name}.tar.gz", home / root.name
        infermeter("sensors", "--sysroot", root, "--capture", archive, "--duration", "1ms")
        with tarfile.open(archive) as members:
            members.extractall(copy)
        original, replayed = (
            json.loads(infermeter("sensors", "--json", "--sysroot", folder).stdout)
            for folder in (root, copy)
        )
        assert without_readings(replayed) == without_readings(original), root.name
        return len(original["channels"])

    with concurrent.futures.ThreadPoolExecutor(16) as pool:  # they mostly wait
        assert min(pool.map(check, (home / "sysfs").iterdir())) > 5
