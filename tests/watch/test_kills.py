"""Kills at random moments of starting, recording and ending. `.ci/kills` makes 200 of them."""

import os
import random
import signal
import time

import pytest
from fakes.counting import Counting
from pytest import approx
from support.board import rapl
from support.watches import Watch, days_of, latest

KILLS, FILE_BYTES = int(os.environ.get("KILLS", 6)), 4 << 20


def nearly_fill(file):
    """Blank lines after the header, so that the file rotates within a few rows."""
    header, rows = file.read_text().split("\n", 1)
    file.write_text(header + "\n" * max(1, FILE_BYTES - len(rows) - 1000) + rows)


@pytest.mark.parametrize("seed", range(2))
def test_no_total_is_lost_or_counted_twice(board, seed):
    choose = random.Random(seed)
    board.add(rapl("intel-rapl:0", "package-0"))
    tokens = energy_mj = 0
    with Counting("vllm") as server:
        with Watch(board, "--url", server.url, "-q") as watch:
            pass

        for kill in range(KILLS // 2):
            if kill % 10 == 1:
                nearly_fill(watch.folder / "seconds.csv")
            # The other zone is a day ahead, so starts also end days.
            zone = {"TZ": choose.choice(["AAA+12", "BBB-12"])}
            watch = Watch(board, "--url", server.url, "-q", "-i", "10ms", env=zone)
            if kill % 3 == 0:
                time.sleep(choose.uniform(0, 0.15))
            else:
                watch.__enter__()
                made = choose.randint(1, 500)
                server.serve(made)
                tokens += made
                watch.await_tokens(tokens)
                if kill % 3 == 2:
                    watch.process.send_signal(signal.SIGTERM)
                time.sleep(choose.uniform(0, 0.02))

            energy_mj = max(energy_mj, latest(watch.folder)["energy_mj"])
            watch.process.kill()
            assert not watch.process.communicate()[1]

            summary = days_of(watch.folder)
            total, days = summary["total"], summary["days"]
            assert total["tokens"] == tokens == sum(day["tokens"] for day in days)
            assert round(total["energy_j"] * 1e3) >= energy_mj
            assert total["energy_j"] == approx(sum(day["energy_j"] or 0 for day in days), abs=1e-6)
