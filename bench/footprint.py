"""What the recorder takes from the machine while a command runs."""

import concurrent.futures
import json
import math
import os
import re
import shlex
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial

from measure import (
    BUILD,
    INFERMETER,
    OUT,
    SCRATCH,
    Command,
    Row,
    digits,
    in_turns,
    recorded,
    simulated_laptop,
    spread,
    verdict,
    versus,
)

SLEEPER = "echo started; exec sleep 3600"
SETTLE_S, WINDOW_S = 0.5, 4
LLAMA_PAIRS = 200

# Its command line takes only whole seconds, and wraps no command.
CODECARBON = """
import sys, time, codecarbon
codecarbon.OfflineEmissionsTracker(
    measure_power_secs=float(sys.argv[1]), country_iso_code="FRA", log_level="critical"
).start()
print("started", flush=True)
time.sleep(3600)
"""


def steady_cpu_pct(make_command: Callable[[], Command]) -> float:
    """Of one core, by the kernel's clock for all its threads, once it has printed "started"."""
    with subprocess.Popen(
        make_command(),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=SCRATCH,
        start_new_session=True,
    ) as meter:
        assert meter.stdout and b"started\n" in meter.stdout, f"{meter.args!r} did not start"
        cpu_clock = ~meter.pid << 3 | 2  # what clock_getcpuclockid gives
        time.sleep(SETTLE_S)
        began_s = time.clock_gettime(cpu_clock)
        time.sleep(WINDOW_S)
        used_s = time.clock_gettime(cpu_clock) - began_s
        os.killpg(meter.pid, signal.SIGKILL)
    return 100 * used_s / WINDOW_S


def cpu_at(hz: int) -> Iterator[Row]:
    sleeper = ["-i", f"{1000 // hz}ms", "--", "sh", "-c", SLEEPER]
    psrecord = ["psrecord", "--include-children", "--include-io", "--log", "psrecord.log"]
    commands: list[Callable[[], Command]] = [
        lambda: recorded(*sleeper),
        lambda: [BUILD / "bench/bare-loop", str(hz)],
        lambda: [*psrecord, "--interval", str(1 / hz), SLEEPER],
        lambda: ["python", "-c", CODECARBON, str(1 / hz)],
    ]
    ours, loop, theirs, carbon = in_turns(5, [partial(steady_cpu_pct, c) for c in commands])
    work = f"Steady CPU at {hz} Hz"
    yield versus(work, ours, "bare loop", loop, "%", 1.5)
    yield versus(work, ours, "psrecord", theirs, "%", 0.1)
    yield versus(work, ours, "CodeCarbon", carbon, "%")


def cpu() -> Iterator[Row]:
    yield from cpu_at(10)
    yield from cpu_at(100)


def sensors_at(hz: int) -> Iterator[Row]:
    laptop = simulated_laptop()
    files = [path for name in ("*_uj", "*_freq", "*_input") for path in laptop.rglob(name)]
    sleeper = ["-i", f"{1000 // hz}ms", "--", "sh", "-c", SLEEPER]
    commands: list[Callable[[], Command]] = [
        lambda: recorded("--sysroot", laptop, *sleeper),
        lambda: [BUILD / "bench/bare-loop", str(hz)],
        lambda: [BUILD / "bench/bare-loop", str(hz), *files],
    ]
    ours, loop, full_loop = in_turns(5, [partial(steady_cpu_pct, c) for c in commands])
    work = f"Steady CPU at {hz} Hz, with {len(files)} simulated sensors"
    yield versus(work, ours, "bare loop", loop, "%", 1.3)
    yield versus(work, ours, "bare loop that reads them too", full_loop, "%")


def sensors() -> Iterator[Row]:
    yield from sensors_at(10)
    yield from sensors_at(100)


def processes_cpu_pct(count: int, program: str) -> float:
    script = f"for i in $(seq {count}); do {program} & done; echo started; wait"
    return steady_cpu_pct(lambda: recorded("--", "sh", "-c", script))


def processes() -> Iterator[Row]:
    restless = "perl -e 'select undef, undef, undef, 0.05 while 1'"
    arms = [(200, "sleep 3600"), (20, "sleep 3600"), (200, restless)]
    many, few, busy = in_turns(3, [partial(processes_cpu_pct, *arm) for arm in arms])
    row = versus("200 sleeping processes, steady CPU", many, "a tenth", few, "%")
    row.target = verdict("1 %", statistics.median(many) < 1)
    yield row
    yield Row("The same, if each runs between any two readings", spread(busy, "%"))


def watch_memory() -> list[Row]:
    options = ["-q", "--idle", "0", "-i", "10ms", "-o", SCRATCH / "long"]
    peaks_mib = []
    with subprocess.Popen(
        [INFERMETER, "run", *map(str, options), "--", "sleep", "601"]
    ) as recorder:
        for pause_s in 60, 540:
            time.sleep(pause_s)
            with open(f"/proc/{recorder.pid}/status") as status:
                peaks_mib.append(int(re.findall(r"VmHWM:\s*(\d+)", status.read())[0]) / 1024)
    early_mib, late_mib = peaks_mib
    return [
        Row(
            "Peak memory at 100 Hz, after 10 min",
            f"{digits(late_mib)} MiB",
            f"after 1 min, {digits(early_mib)} MiB",
            f"{(late_mib - early_mib) * 1024:+.0f} KiB",
            verdict("4 MiB, not growing", late_mib <= min(4, early_mib)),
        )
    ]


def start_memory() -> concurrent.futures.Future[list[Row]]:
    return concurrent.futures.ThreadPoolExecutor().submit(watch_memory)


def llama() -> Iterator[Row]:
    """Many short runs: a machine's speed drifts less between two of those."""
    bench = shlex.split(f"llama-bench -p 0 -n 32 -r 4 -t {os.cpu_count()} -o json")
    bench += ["-m", str(BUILD / "random.gguf")]
    shares_pct = []

    def tokens_per_s(command: Command) -> float:
        printed = subprocess.run(command, capture_output=True, check=True).stdout
        return float(json.loads(printed)[0]["avg_ts"])

    def while_recorded() -> float:
        rate = tokens_per_s(recorded("-q", "--", *bench))
        summary = json.loads((OUT / "summary.json").read_text())
        shares_pct.append(100 * summary["recorder"]["cpu_s"] / summary["total"]["cpu_s"])
        return rate

    ours, bare = in_turns(LLAMA_PAIRS, [while_recorded, lambda: tokens_per_s(bench)])
    losses_pct = sorted(100 * (1 - a / b) for a, b in zip(ours, bare))
    # The ranks between which the true median lies, 95 times in 100, whatever the distribution.
    rank = math.floor(LLAMA_PAIRS / 2 - 0.98 * math.sqrt(LLAMA_PAIRS))
    low_pct, high_pct = losses_pct[rank - 1], losses_pct[-rank]
    is_open = low_pct < 0.5 <= high_pct
    yield Row(
        "llama-bench on all cores",
        spread(ours, "tokens/s"),
        f"bare, {spread(bare, 'tokens/s')}",
        f"{statistics.median(losses_pct):.2f} % slower (95%: {low_pct:.2f} to {high_pct:.2f})",
        "0.5 %: **not resolved**" if is_open else verdict("0.5 %", high_pct < 0.5),
    )
    yield Row("Our CPU time beside its own, start-up included", spread(shares_pct, "%"))
