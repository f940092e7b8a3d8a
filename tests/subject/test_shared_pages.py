"""Pages that processes share count once."""

import mmap

import pytest
from pytest import approx
from support.program import MIB, PYTHON, samples

PROLOGUE = """
import mmap, os, time
def touch(path, first_mib, mib):
    file = open(path, "rb")
    mapped = mmap.mmap(file.fileno(), mib << 20, prot=mmap.PROT_READ, offset=first_mib << 20)
    sum(mapped[::4096])
    return mapped
def together(work, count=2):
    done, busy = os.pipe()
    number = next((n for n in range(1, count) if os.fork() == 0), 0)
    held = work(number)
    os.close(busy); os.read(done, 1); time.sleep(0.3)
    while number == 0 and count > 1:
        os.wait(); count -= 1
"""


@pytest.fixture
def model(home):
    (home / "model").write_bytes(b"x" * 64 * MIB)
    return home / "model"


def measure(board, code):
    total = board.measure("-i", "20ms", "--", PYTHON, "-S", "-c", PROLOGUE + code)["total"]
    rows = samples(board.out, "process")
    parts = [rows[f"process.rss_{part}bytes"] for part in ("", "anon_", "file_", "shared_")]
    for whole, *rest in zip(*parts):
        assert not whole or float(whole) == approx(sum(map(float, rest)))
    return total


@pytest.mark.parametrize(
    ("work", "mib"),
    [("0", 64), ("held.__setitem__(slice(0, None, 4096), bytes(16384)) if n == 1 else 0", 128)],
    ids=["read", "written by one"],
)
def test_forked_workers(board, work, mib):
    total = measure(board, f"held = bytearray(b'x') * (64 << 20)\ntogether(lambda n: {work}, 3)")
    assert mib < total["peak_rss_anon_bytes"] / MIB < mib + 14


@pytest.mark.parametrize("has_stranger", [False, True], ids=["alone", "beside a stranger"])
@pytest.mark.parametrize(
    ("work", "count", "mib"),
    [("0, 64", 1, 64), ("0, 64", 2, 64), ("16 * n, 32", 2, 48)],
    ids=["one process", "the same pages", "overlapping pages"],
)
def test_a_mapped_model(board, model, has_stranger, work, count, mib):
    with open(model, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
        sum(mapped[::4096] if has_stranger else [])
        total = measure(board, f"together(lambda n: touch('{model}', {work}), {count})")
    assert mib < total["peak_rss_file_bytes"] / MIB < mib + 10


def test_shared_memory(board):
    code = "held = mmap.mmap(-1, 64 << 20)\ntogether(lambda n: sum(held[::4096]))"
    total = measure(board, code)
    assert total["channels"]["process.rss_shared_bytes"]["max"] == approx(64 * MIB, rel=0.02)
    assert total["peak_rss_bytes"] < 84 * MIB
