"""`sensors --test` and `--capture` on a simulated board."""

import json
import signal
import subprocess
import tarfile

import pytest
from pytest import approx
from support.board import Board, folder_of, hwmon, rapl, values, workload
from support.program import argv, infermeter, wait_until

SECRETS = ["S3CRET", "aa:bb:cc:dd:ee:ff", "0000075c2a1b"]


def add_private_devices(board):
    mouse = "class/power_supply/hid-aa:bb:cc:dd:ee:ff-battery"
    thermometer = "devices/w1_bus_master1/28-0000075c2a1b/hwmon/hwmon7"
    board.add(
        folder_of("class/power_supply/BAT0", type="Battery", status="Full", serial_number="S3CRET"),
        folder_of(mouse, type="Battery", scope="Device"),
        folder_of(thermometer, name="w1_slave_temp", temp1_input=21000),
    )
    board.link("class/hwmon/hwmon7", thermometer)


def self_test(board, *args, **options):
    env = {**board.env, "TMPDIR": str(board.home / "tmp")}
    (board.home / "tmp").mkdir(exist_ok=True)
    done = infermeter("sensors", "--sysroot", board.root, *args, env=env, **options)
    assert not list((board.home / "tmp").iterdir())
    return done


def by_rail(done):
    return {sensor["rail"]: sensor for sensor in json.loads(done.stdout)["sensors"]}


@pytest.fixture(scope="module")
def tested(tmp_path_factory):
    """A board, what the test said of it, and its capture unpacked."""
    board = Board(tmp_path_factory.mktemp("S3CRET"))
    board.add(
        rapl("intel-rapl:0", "package-0", counter="=cpu 20"),
        rapl("intel-rapl:0:0", "dram", share=0.3, step_s=0.05),
        rapl("intel-rapl:1", "package-1", counter=5),
        folder_of("devices/platform/k10temp/hwmon/hwmon1", name="k10temp", temp1_input=45000),
        hwmon(2, "broken", temp1_input="=fail"),
    )
    board.link("class/hwmon/hwmon1", "devices/platform/k10temp/hwmon/hwmon1")
    add_private_devices(board)

    archive = board.home / "capture.tar.gz"
    done = self_test(board, "--capture", archive, "--duration", "3s", "--json")
    with tarfile.open(archive) as members:
        assert {(member.uname, member.gname) for member in members} == {("", "")}
        members.extractall(board.home / "unpacked")
    return board, done, board.home / "unpacked"


def test_the_pattern_moves_a_cpus_counter_and_a_dead_rail_is_named(tested):
    rails = by_rail(tested[1])
    assert rails["package-0"]["verdict"] == "answers"
    assert rails["dram-0"]["verdict"] != "answers"
    assert rails["dram-0"]["mean_w"] == approx(3, rel=0.05)
    assert rails["dram-0"]["step_s"] == approx(0.05, rel=0.1)
    assert [fault["channel"] for fault in json.loads(tested[1].stdout)["faults"]] == [
        "package-1.energy_uj"
    ]


def test_a_capture_replays_to_the_same_sensors_and_the_same_result(tested):
    board, done, unpacked = tested
    original, replayed = values(board.sensors()), values(board.sensors("--sysroot", unpacked))
    assert original.keys() - replayed.keys() == {"w1-slave-temp.temp1_c"}
    assert replayed.keys() < original.keys() and replayed["k10temp.temp1_c"] == 45

    again = infermeter("sensors", "--replay", unpacked / "recording", "--json").stdout
    assert again == done.stdout == (unpacked / "self-test.json").read_text()


def test_a_capture_names_no_device_and_no_path(tested):
    for path in tested[2].rglob("*"):
        text = str(path.relative_to(tested[2]))
        if path.is_symlink():
            assert not path.readlink().is_absolute()
            text += str(path.readlink())
        elif path.is_file():
            text += path.read_text()
        assert not any(secret in text for secret in SECRETS), path


def test_a_users_load_is_run_and_none_of_it_is_kept(board, home):
    board.add(rapl("intel-rapl:0", "package-0", step_s=0.02))
    load = workload(*["load:60:0.3:1", "rest:10:0.3:1"] * 3, "S3CRET:10:0:1")
    done = self_test(board, "--capture", home / "c.tar.gz", "--json", "--", *load)

    package = by_rail(done)["package-0"]
    assert package["verdict"] == "answers" and package["step_s"] == approx(0.02, rel=0.1)
    assert (package["rest_w"], package["load_w"]) == approx((10, 60), rel=0.25)
    with tarfile.open(home / "c.tar.gz") as archive:
        kept = b"".join(archive.extractfile(member).read() for member in archive if member.isfile())
    assert b"begin load" in kept and b"S3CRET" not in kept and b"workload" not in kept


def test_a_stuck_sensor_costs_only_itself(board, home):
    board.add(rapl("intel-rapl:0", "package-0"), hwmon(0, "stuck", temp1_input="=slow 1000 0"))
    done = self_test(board, "--capture", home / "c.tar.gz", "--duration", "200ms", "--json")
    assert by_rail(done)["package-0"]["mean_w"] == approx(10, rel=0.2)
    with tarfile.open(home / "c.tar.gz") as archive:
        assert archive.getmember("sys/class/hwmon/hwmon0/temp1_input").size == 0


def test_a_link_that_leads_nowhere_is_refused_and_kept(board, home):
    (home / "link").symlink_to("gone/c.tar.gz")
    assert "cannot write" in self_test(board, "--capture", home / "link", code=1).stderr
    assert (home / "link").is_symlink()


def test_without_a_power_sensor_no_load_is_run(board):
    done = self_test(board, "--test", "--duration", "1h")
    assert "no power sensor" in done.stdout and done.stderr == ""


def test_an_interrupted_test_leaves_nothing(board, home):
    board.add(rapl("intel-rapl:0", "package-0"))
    (home / "tmp").mkdir()
    command = argv("sensors", "--sysroot", board.root, "--capture", home / "c.tar.gz")
    env = {**board.env, "TMPDIR": str(home / "tmp"), "PATH": "/usr/bin:/bin"}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as test:
        assert "loading every CPU" in test.stderr.readline()
        wait_until(lambda: list((home / "tmp").iterdir()))
        test.send_signal(signal.SIGTERM)
        assert "interrupted" in test.stderr.read() and test.wait() != 0
    assert not list((home / "tmp").iterdir()) and not (home / "c.tar.gz").exists()


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["--capture", "no/folder/c.tar.gz"], 1, "cannot write no/folder/c.tar.gz"),
        (["--test", "--", "false"], 1, "the load failed with exit code 1"),
        (["--test", "--", "no-such-load"], 1, "command not found"),
        (["--replay", "nowhere"], 1, "nowhere"),
        (["--duration", "1s"], 2, "needs --test"),
        (["sleep", "1"], 2, "load for --test"),
    ],
)
def test_refusals(board, args, code, message):
    assert message in self_test(board, *args, code=code).stderr
