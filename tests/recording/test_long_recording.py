"""A recording of several megabytes is read in batches and analysed on several cores."""

import random
import statistics

import pytest
from pytest import approx
from support.program import infermeter, report
from support.synthetic import Recording, counter, gauge, joules_until, times

pytestmark = pytest.mark.threaded

END_S = 6000
LOAD = [(0, 50), (2000, 200), (5000, 50)]
FANS = [f"fan{number}.speed_rpm" for number in range(8)]


@pytest.fixture(scope="module")
def speeds():
    return {name: random.Random(name).choices(range(9999), k=END_S * 10 + 1) for name in FANS}


@pytest.fixture
def table(home, speeds):
    columns = [({"name": name, "kind": "gauge"}, speeds[name]) for name in FANS]
    for rail in ("gpu0", "gpu1"):
        columns += [
            (counter(rail, "GPU"), lambda t: round(joules_until(t, LOAD) * 1e6)),
            (gauge(rail), lambda t: 200 if 2000 <= t < 5000 else 50),
        ]
    recording = Recording(home / "long", exit_s=END_S).table("all", times(END_S), columns)
    return recording.phase("decode", 2000, 5000, tokens=1000).write() / "samples/all.csv"


def test_every_row_counts_wherever_empty_ones_stand(table, speeds):
    summary = report(table.parents[1])
    decode = summary.phase("decode")
    assert decode["rails"]["gpu0"] == approx(200 * 3000)
    for name in FANS:
        within = speeds[name][20000:50001]
        assert decode["channels"][name] == {
            "min": min(within),
            "median": statistics.median(within),
            "max": max(within),
            "readings": len(within),
        }

    lines = table.read_text().splitlines()
    for at in range(len(lines), 0, -9973):
        lines[at:at] = ["", "," * lines[0].count(",")]
    table.write_text("\n".join([*lines, ""]))
    assert report(table.parents[1]) == summary


@pytest.mark.parametrize(("first_cell", "cause"), [("x", "not a number"), ("5", "goes backwards")])
def test_the_first_damage_is_named_by_its_line(table, first_cell, cause):
    lines = table.read_text().splitlines()
    lines.insert(100, "")
    for number in (45_678, 45_800, 59_000):
        lines[number - 1] = first_cell + lines[number - 1].lstrip("0123456789")
    table.write_text("\n".join([*lines, ""]))
    error = infermeter("report", table.parents[1], code=1).stderr
    assert "all.csv, line 45678: " in error and cause in error
