"""Prints the table of docs/performance.md. Start it through bench/run."""

import dataclasses
import shutil
import sys
from collections.abc import Iterable

import footprint
import growth
import latency
import relay
import watching
from measure import SCRATCH, Row

# The recorder whose memory is watched runs beside the second group, which it cannot disturb.
QUIET_PARTS = [footprint.cpu, footprint.sensors, footprint.processes, footprint.llama]
QUIET_PARTS += [latency.marks, latency.worker, latency.wrapping, relay.relay, watching.watch]
HEAVY_PARTS = [latency.passing, growth.report, growth.growth, watching.month]
NAMES = [*(part.__name__ for part in QUIET_PARTS + HEAVY_PARTS), "memory"]


def show(rows: Iterable[Row]) -> None:
    for row in rows:
        print("|", " | ".join(dataclasses.astuple(row)), "|", flush=True)


def main(chosen: list[str]) -> None:
    if not set(chosen) <= set(NAMES):
        sys.exit(f"The parts are: {', '.join(NAMES)}")
    shutil.rmtree(SCRATCH, ignore_errors=True)
    SCRATCH.mkdir()
    show([Row("Work", "infermeter", "Beside", "Result", "Target"), Row(*["---"] * 5)])
    show(row for part in QUIET_PARTS if part.__name__ in chosen for row in part())
    memory = footprint.start_memory() if "memory" in chosen else None
    show(row for part in HEAVY_PARTS if part.__name__ in chosen for row in part())
    show(memory.result() if memory else [])
    shutil.rmtree(SCRATCH)


if __name__ == "__main__":
    main(sys.argv[1:] or NAMES)
