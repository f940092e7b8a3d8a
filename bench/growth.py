"""What a large recording costs, and whether cost grows in step with the work."""

import json
import pathlib
import shutil
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from measure import INFERMETER, SCRATCH, Cost, Row, cost, digits, in_turns, recorded, versus

ROWS_A_DAY = 864_000
# Quantity, usual value and format of each of four GPUs' channels, besides its energy counter.
GAUGES = [
    ("power_w", 200, "%.2f"),
    ("clock_mhz", 2400, "%d"),
    ("memory_clock_mhz", 9000, "%d"),
    ("voltage_mv", 900, "%d"),
    ("load_pct", 80, "%d"),
    ("fan_rpm", 1500, "%d"),
    ("temperature_c", 65, "%.1f"),
    ("hotspot_c", 75, "%.3f"),
    ("memory_used_bytes", 8e9, "%d"),
]

# Prints the time of the load alone, without that of starting Python and importing pandas.
PANDAS = """
import sys, time, pandas
began_s, began_cpu_s = time.perf_counter(), time.process_time()
pandas.read_csv(sys.argv[1])
print(time.perf_counter() - began_s, time.process_time() - began_cpu_s)
"""


def write_recording(rows: int) -> pathlib.Path:
    """Forty restless channels at 10 Hz, and a phase of one minute after another."""
    folder = SCRATCH / f"rows-{rows}"
    if folder.exists():
        return folder
    (folder / "samples").mkdir(parents=True)
    random = np.random.default_rng(1)
    columns = [np.arange(rows) * 1e8 + random.uniform(0, 1e5, rows)]
    formats = ["%d"]
    channels: list[dict[str, object]] = []
    for gpu in (f"gpu{number}" for number in range(4)):
        common = {"source": "gpus", "component": "GPU", "kind": "gauge"}
        for quantity, usual, cell_format in GAUGES:
            channels.append({**common, "name": f"{gpu}.{quantity}"})
            columns.append(usual * random.uniform(0.9, 1.1, rows))
            formats.append(cell_format)
        for column in columns[-len(GAUGES)], columns[-5]:  # its power and load rest before the run
            column[:20] /= 10
        counter = {"name": f"{gpu}.energy_uj", "kind": "counter", "rail": gpu, "update_s": 0.001}
        channels.append({**common, **counter})
        columns.append(np.cumsum(columns[-len(GAUGES)]) * 1e5)
        formats.append("%d")
    header = ",".join(["t_ns", *(str(channel["name"]) for channel in channels)])
    table = np.column_stack(columns)
    np.savetxt(folder / "samples/gpus.csv", table, formats, ",", header=header, comments="")

    sources = [{"name": "gpus", "period_s": 0.1}]
    run = {"format": 1, "command": ["engine"], "sources": sources, "channels": channels}
    exit = {"code": 0, "start_ns": 2 * 10**9, "exit_ns": (rows - 2) * 10**8}
    (folder / "run.json").write_text(json.dumps({**run, "exit": exit, "files": {}}))
    with (folder / "events.jsonl").open("w") as events:
        for minute in range(1, rows // 600):
            text = f"@infermeter begin {('prefill', 'decode')[minute % 2]} tokens=3000"
            mark = {"t_ns": minute * 60 * 10**9, "type": "mark", "stream": "stderr", "text": text}
            print(json.dumps(mark), file=events)
    return folder


def report_cost(rows: int) -> Cost:
    return cost([INFERMETER, "report", write_recording(rows)])


def pandas_cost() -> Cost:
    table, printed = write_recording(ROWS_A_DAY) / "samples/gpus.csv", SCRATCH / "printed"
    with printed.open("wb") as stdout:
        peak_mib = cost([sys.executable, "-c", PANDAS, table], stdout).peak_mib
    load_s, load_cpu_s = map(float, printed.read_text().split())
    return Cost(load_s, load_cpu_s, peak_mib)


def report() -> Iterator[Row]:
    ours, theirs = in_turns(5, [lambda: report_cost(ROWS_A_DAY), pandas_cost])
    work, name = "`report` on 24 h of 40 channels at 10 Hz", "pandas' `read_csv`"
    yield versus(work, [c.wall_s for c in ours], name, [c.wall_s for c in theirs], "s", 1)
    yield versus("Its CPU time", [c.cpu_s for c in ours], name, [c.cpu_s for c in theirs], "s")
    peaks_mib = [[c.peak_mib for c in costs] for costs in (ours, theirs)]
    yield versus("Its peak memory", peaks_mib[0], name, peaks_mib[1], "MiB", 1)


def phases_cost(count: int) -> Cost:
    return cost(recorded("--", "seq", "-f", "@infermeter begin p%.0f tokens=1", str(count)))


def requests_cost(count: int) -> Cost:
    worker = ["sed", "-u", 's/.*/{"output": "yes", "tokens": 1}/']
    return cost(recorded("--requests", str(count), "--", *worker, subcommand="soak"))


def compare_cost(count: int) -> Cost:
    folder = SCRATCH / f"compare-{count}"
    marks = ["seq", "-f", "@infermeter begin p%.0f tokens=1", str(count)]
    if not folder.exists():
        for run in "a/1", "b/1", "b/2", "a/2":
            cost([INFERMETER, "run", "-q", "--idle", "0", "-o", folder / run, "--", *marks])
    return cost([INFERMETER, "compare", folder])


def sweep_cost(runs: int) -> Cost:
    folder = SCRATCH / "sweep"
    shutil.rmtree(folder, ignore_errors=True)
    plan = ["-L", "n", "a,b", "--rounds", str(runs // 2)]
    return cost(
        [INFERMETER, "sweep", "-q", *plan, "-o", folder, "run", "--idle", "0", "--", "true", "{n}"]
    )


def tenfold(work: str, usual: int, measure: Callable[[int], Cost]) -> Row:
    runs = in_turns(3, [partial(measure, 10 * usual), partial(measure, usual)])
    large_s, small_s = (statistics.median(c.wall_s for c in costs) for costs in runs)
    large_mib, small_mib = (statistics.median(c.peak_mib for c in costs) for costs in runs)
    return Row(
        f"{10 * usual:,} {work}",
        f"{digits(large_s)} s, {digits(large_mib)} MiB",
        f"a tenth, {digits(small_s)} s, {digits(small_mib)} MiB",
        f"{digits(large_s / small_s)} and {digits(large_mib / small_mib)} times",
        "about 10",
    )


def growth() -> Iterator[Row]:
    yield tenfold("rows, `report`", ROWS_A_DAY // 10, report_cost)
    yield tenfold("phases, `run`", 100, phases_cost)
    yield tenfold("requests, `soak`", 5000, requests_cost)
    yield tenfold("phases, `compare`", 1000, compare_cost)
    yield tenfold("runs, `sweep`", 200, sweep_cost)
