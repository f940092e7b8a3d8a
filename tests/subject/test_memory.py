"""The process tree and the page cache."""

import json
import mmap
import os
import subprocess

import pytest
from pytest import approx
from support.program import (
    MIB,
    PYTHON,
    alone,
    infermeter,
    needs_root,
    run_json,
    words,
    write_script,
)

pytestmark = alone

BURN = "import time\nwhile time.process_time() < {}: pass\n"


def file_system_of(path):
    return subprocess.check_output(["stat", "-f", "-c", "%T", path], text=True).strip()


@pytest.fixture
def model(home):
    """64 MiB, on a file system that can evict it."""
    path = home / "model.gguf"
    with open(path, "wb") as file:
        file.write(os.urandom(MIB) * 64)
    if file_system_of(path) in ("tmpfs", "ramfs", "zfs"):
        pytest.skip("the test folder's file system cannot evict")
    infermeter("cache", "--evict", path)
    return path


def cache(*args, **options):
    return json.loads(infermeter("cache", "--json", *args, **options).stdout)


def test_a_worker_behind_shell_wrappers(board, home):
    (home / "worker.py").write_text(
        "held = b'x' * 200_000_000\n" + BURN.format(1) + "time.sleep(0.25)"
    )
    total = board.measure("--", "sh", "-c", f"sh -c '{PYTHON} {home}/worker.py; true'; true")[
        "total"
    ]
    assert 200e6 < total["peak_rss_anon_bytes"] < 225e6
    assert 1 <= total["cpu_s"] <= total["duration_s"] + 0.02


def test_members_that_no_reading_sees_are_counted(board, home):
    (home / "data").write_bytes(bytes(MIB))
    script = f"for i in $(seq 30); do cat {home}/data >/dev/null; done; "
    script += f"{PYTHON} -c \"b'x' * 90_000_000\""
    total = board.measure("-i", "1m", "--", "sh", "-c", script)["total"]
    assert 30 * MIB < total["rchar_bytes"] < 33 * MIB
    assert total["rss_high_water_bytes"] > 90e6


@pytest.mark.parametrize(
    "start",
    [
        "if os.fork() == 0:\n os.setsid()\n if os.fork() == 0: work()\n os._exit(0)",
        "signal.signal(signal.SIGCHLD, signal.SIG_IGN)\nif os.fork() == 0: work()",
    ],
    ids=["orphaned", "never reaped"],
)
def test_members_that_their_parent_does_not_wait_for(board, start):
    script = f"""
import os, signal, time
done, busy = os.pipe()
def work():
    while time.process_time() < 0.4: pass
    time.sleep(0.1)
    os._exit(0)
{start}
os.close(busy); os.read(done, 1); time.sleep(0.1)
"""
    assert board.measure("-i", "20ms", "--", PYTHON, "-c", script)["total"]["cpu_s"] == approx(
        0.45, abs=0.07
    )


def test_each_phase_has_its_own_cpu_time_and_memory(board):
    script = f"""
import sys, time
def mark(text): print("@infermeter", text, file=sys.stderr); time.sleep(0.02)
mark("begin small"); time.sleep(0.05)
mark("begin large"); held = b"x" * 100_000_000
{BURN.format(0.4)}
mark("end")
"""
    summary = board.measure("-i", "1m", "--", PYTHON, "-c", script)
    small, large = summary.phase("small"), summary.phase("large")
    assert small["cpu_s"] < 0.02 < 0.3 < large["cpu_s"]
    assert small["peak_rss_anon_bytes"] < 30e6 < 100e6 < large["peak_rss_anon_bytes"]
    assert sum(phase["cpu_s"] for phase in summary["phases"]) == approx(summary["total"]["cpu_s"])


def test_mapped_pages_are_shown_apart_from_anonymous(board, home):
    path = home / "mapped"
    with open(path, "wb") as file:
        file.truncate(256 * MIB)
    script = f"""
import mmap, time
file = open("{path}", "rb")
mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
mapped.madvise(mmap.MADV_RANDOM)
sum(mapped[at] for at in range(0, {128 * MIB}, 4096))
time.sleep(0.25)
"""
    total = board.measure("--", PYTHON, "-c", script)["total"]
    assert 128 * MIB < total["peak_rss_file_bytes"] < 145 * MIB
    assert total["peak_rss_anon_bytes"] < 20 * MIB


@pytest.mark.parametrize("env", [{}, {"FAKE_NO_CACHESTAT": "1"}], ids=["cachestat", "mincore"])
@pytest.mark.parametrize(
    ("option", "flag", "way", "said", "read_mib", "resident_mib"),
    [
        ("--evict", "", "buffered", "buffered from disk", 64, 64),
        ("--evict", "iflag=direct", "direct", "bypassing the cache", 64, 0),
        ("--warm", "", "cache", "read from the cache", 0, 64),
        ("--warm", "iflag=direct", "direct", "bypassing the cache", 64, 64),
    ],
)
def test_how_the_model_was_read(board, model, env, option, flag, way, said, read_mib, resident_mib):
    command = f"dd if={model} of=/dev/null bs=1M {flag}; true"
    summary = board.measure(
        "--model", model, option, "--tokens", 32, "--", "sh", "-c", command, env=env
    )
    assert summary["total"]["read_bytes"] / MIB == approx(read_mib, abs=4)
    assert summary["total"]["read_bytes_per_token"] / MIB == approx(read_mib / 32, abs=0.2)
    assert summary["total"]["model_resident_bytes"] / MIB == approx(resident_mib, abs=4)
    assert summary["model"]["read"] == way
    assert said in words(board.done.stderr)
    assert ("MiB/token" in board.done.stderr) == (summary["total"]["read_bytes"] > 32 * MIB / 200)


def test_an_eviction_that_fails_is_reported(board, model):
    with open(model, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
        sum(mapped[at] for at in range(0, len(mapped), 4096))
        assert "stayed cached" in infermeter("cache", "--evict", model, code=1).stderr
        assert board.measure("--model", model, "--evict", "--", "true").subjects("not_evicted") == [
            str(model)
        ]


def test_cache_shows_warms_and_evicts(model):
    assert cache(model)["resident_bytes"] < 4 * MIB
    assert cache("--warm", model)["resident_bytes"] == 64 * MIB
    assert "100%" in infermeter("cache", model).stdout
    (file,) = cache("--evict", model)["files"]
    assert file["resident_before_bytes"] == 64 * MIB and file["resident_bytes"] < 4 * MIB


@needs_root
def test_another_users_model_has_unknown_residency(board, model):
    model.chmod(0o644)
    summary = board.measure("--model", model, "--", "true", **board.as_user())
    assert summary["total"]["model_resident_bytes"] is None
    assert "owner" in summary.message("no_residency")
    assert cache(model, **board.as_user())["resident_bytes"] is None


@pytest.mark.parametrize("env", [{}, {"FAKE_NO_CACHESTAT": "1"}], ids=["cachestat", "mincore"])
def test_a_huge_model_does_not_hold_up_other_readings(board, home, env):
    with open(home / "huge.gguf", "wb") as file:
        file.truncate(128 << 30)
    total = board.measure("--model", home / "huge.gguf", "--", "sleep", "1", env=env)["total"]
    assert total["model_resident_bytes"] == 0
    assert total["channels"]["process.rss_bytes"]["readings"] >= 9


@pytest.mark.parametrize("env", [{}, {"FAKE_NO_CACHESTAT": "1"}], ids=["cachestat", "mincore"])
def test_pages_beyond_4_gib_are_counted(board, home, env):
    with open(home / "large.gguf", "wb") as file:
        file.seek(5 << 30)
        file.write(bytes(8 * MIB))
    summary = board.measure("--model", home / "large.gguf", "--", "true", env=env)
    assert summary["model"]["size_bytes"] == (5 << 30) + 8 * MIB
    assert 8 * MIB <= summary["total"]["model_resident_bytes"] < 12 * MIB


def test_model_files_are_found_on_an_engines_command_line(board, home):
    names = [
        "a-00001-of-00002.gguf",
        "a-00002-of-00002.gguf",
        "b.gguf",
        "c,d.gguf",
        "mlx/w.safetensors",
    ]
    (home / "mlx").mkdir()
    for name in [*names, "mlx/config.json"]:
        (home / name).write_text("x")
    engine = write_script(home / "llama-bench", "true")
    command = ["env", "A=1", engine, "-m", f"{names[0]},b.gguf,absent.gguf", "--model", "./b.gguf"]
    board.run("--model", "c,d.gguf", "--model", "mlx", "--", *command, cwd=home)
    assert [model["path"] for model in run_json(board.out)["models"]] == names


def test_a_model_that_is_not_there(board, home):
    (home / "a-00001-of-00002.gguf").write_text("x")
    assert (
        "a-00002-of-00002.gguf"
        in board.run("--model", home / "a-00001-of-00002.gguf", "--", "true", code=125).stderr
    )
    assert "--model" in board.run("--evict", "--", "true", code=125).stderr
    assert "no such file" in infermeter("cache", home / "absent", code=1).stderr
    assert not board.out.exists()
