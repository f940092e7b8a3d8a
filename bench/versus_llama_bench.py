#!/usr/bin/env python3
"""Holds pp512 and tg128 of `infermeter bench` against llama-bench's, in interleaved rounds.

llama-server and llama-bench must be on PATH, and the machine quiet. It exits with 1 if the median
of the rounds' ratios is more than 5% from 1.
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time

TESTS = ("pp512", "tg128")
TOLERANCE = 0.05
Speeds = dict[str, float]


def output_of(*words: object) -> str:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{words[0]} exited with code {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


def settings(options: argparse.Namespace) -> list[object]:
    """The two programs have different defaults, so everything that matters is given to both."""
    return ["-m", options.model, "-t", options.threads, "-fa", 1, "-b", 2048, "-ub", 512]


def ours(options: argparse.Namespace) -> Speeds:
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]

    with tempfile.TemporaryDirectory() as folder:
        tests = ["--depth", 0, "--concurrency", 1, "--duration", options.duration, "--idle", 0]
        server = ["--url", f"http://127.0.0.1:{port}/v1", "--", "llama-server", "--port", port]
        output_of(options.infermeter, "bench", "-o", folder, *tests, *server, *settings(options))
        summary = json.loads(output_of(options.infermeter, "report", folder, "--format", "json"))

    speeds = {phase["name"]: phase["tokens_per_s"] for phase in summary["phases"]}
    if not all(test in speeds for test in TESTS):
        sys.exit("The bench shortened its tests. The machine is busy, or the model too large.")
    return speeds


def theirs(options: argparse.Namespace) -> Speeds:
    cases = json.loads(output_of("llama-bench", *settings(options), "-r", 2, "-o", "json"))

    # Its own mean is of the repetitions' speeds. Ours is all tokens over all time.
    return {
        test: 1e9 * (case["n_prompt"] + case["n_gen"]) / case["avg_ns"]
        for test, case in zip(TESTS, cases)
    }


def run_rounds(options: argparse.Namespace) -> list[tuple[Speeds, Speeds]]:
    rounds: list[tuple[Speeds, Speeds]] = []
    start_s = time.monotonic()

    while len(rounds) < options.rounds:
        # Each goes first in turn, so that a machine that warms up favours neither.
        order = (ours, theirs) if len(rounds) % 2 == 0 else (theirs, ours)
        speeds = {measure: measure(options) for measure in order}
        rounds.append((speeds[ours], speeds[theirs]))

        pairs = (f"{t} {speeds[ours][t]:.1f} against {speeds[theirs][t]:.1f}" for t in TESTS)
        print(f"Round {len(rounds)}: {', '.join(pairs)} tokens/s", flush=True)
        if (time.monotonic() - start_s) * (1 + 1 / len(rounds)) > options.seconds:
            break
    return rounds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a GGUF file")
    parser.add_argument("--infermeter", default="build/infermeter")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    # Many short rounds cancel more of a shared machine's changes of speed than a few long ones.
    parser.add_argument("--duration", default="14s", help="of each bench")
    parser.add_argument("--rounds", type=int, default=30, help="at most so many")
    parser.add_argument("--seconds", type=float, default=330, help="for all rounds together")
    rounds = run_rounds(parser.parse_args())

    misses = 0
    for test in TESTS:
        changes = [our[test] / their[test] - 1 for our, their in rounds]
        median = statistics.median(changes)
        misses += abs(median) > TOLERANCE
        print(
            f"{test}: {median:+.1%} against llama-bench "
            f"(from {min(changes):+.1%} to {max(changes):+.1%} in {len(changes)} rounds)"
        )
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
