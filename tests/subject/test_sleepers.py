"""Small processes are hardly read while they sleep, and nothing that they then do is missed."""

from pytest import approx
from support.program import MIB, PYTHON, samples

# Of 40 children, the last wakes to read and allocate, and then all exit.
CROWD = """
import os, time
(wake, go), (done, finished), (end, over) = os.pipe(), os.pipe(), os.pipe()
for number in range(40):
    if os.fork() == 0:
        os.close(over)
        if number == 39:
            os.read(wake, 1)
            held = open("/dev/zero", "rb", 0).read(64 << 20)
            os.write(finished, b"x")
        os.read(end, 1)
        os._exit(0)
def phase(name, work):
    os.write(2, f"@infermeter begin {name}\\n".encode())
    time.sleep(0.3); work(); time.sleep(0.3)
phase("rest", lambda: 0)
phase("work", lambda: (os.write(go, b"x"), os.read(done, 1)))
phase("exit", lambda: (os.close(over), [os.wait() for _ in range(40)]))
"""


def test_what_a_sleeper_does_on_waking_falls_into_the_right_phase(board):
    summary = board.measure("-i", "20ms", "--", PYTHON, "-S", "-c", CROWD)
    rest, work, exit = map(summary.phase, ["rest", "work", "exit"])
    assert work["rchar_bytes"] == approx(64 * MIB, abs=MIB) and exit["rchar_bytes"] < MIB
    assert work["peak_rss_bytes"] - rest["peak_rss_bytes"] == approx(64 * MIB, abs=16 * MIB)
    counts = samples(board.out, "process")["process.count"]
    assert "41" in counts and "1" in counts[counts.index("41") :]
