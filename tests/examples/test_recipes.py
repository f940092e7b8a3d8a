"""The recipes in examples/, against stand-ins."""

import json
import os
import subprocess

import pytest
from support.clock_board import ClockBoard
from support.comparisons import compare
from support.mac import Mac
from support.program import BUILD, PYTHON, TESTS, report, write_script
from support.soaks import write_set

pytestmark = pytest.mark.slow


def run_recipe(board, name, *args):
    env = {**os.environ, **board.env, "PATH": f"{BUILD}:{board.home}:{os.environ['PATH']}"}
    subprocess.run(
        [TESTS.parent / "examples/recipes" / name, *args], check=True, env=env, cwd=board.home
    )


def recipe(board, name, *args):
    run_recipe(board, name, *args)
    (folder,) = board.home.glob("infermeter-2*")
    return report(folder)


def test_watch_io(board, home):
    subprocess.run([BUILD / "standin-engine", "--create", home / "weights", "16"], check=True)
    summary = recipe(board, "watch_io", "weights", "standin-engine", "weights", "8", "8")
    assert summary["model"]["read"] == "buffered" or "not_evicted" in summary.codes
    assert summary.phase("decode")["read_bytes_per_token"] is not None


def test_record_vf_bench(board, home, daemon):  # noqa: F811
    write_script(home / "llama-bench", f'exec {PYTHON} {TESTS}/fakes/llama_bench.py "$@"')
    summary = recipe(board, "record_vf_bench", "model.gguf", "--sysroot", board.root, "--idle", "0")
    assert summary.phase("tg8")["j_per_token"] > 0
    assert summary["devices"]["penguinburner"]["tier"] == "performance"


def test_mtp_probe(home):
    board = ClockBoard(home)
    before = board.state()
    script = f"""[ $# = 6 ] || {{ echo "Usage: engine mtp-benchmark MODEL"; exit 2; }}
        echo "@infermeter begin $BACKEND-$(head -n 1 {board.sys}/class/devfreq/dmc/min_freq)" """
    engine = write_script(home / "my engine", script)
    (home / "model").write_text("weights")
    (home / "vars").write_text("BACKEND=npu\n")
    summary = recipe(board, "mtp_probe", engine, "model", "vars", "--sysroot", board.root)
    assert "npu-1000000000" in summary.names and board.state() == before


@pytest.mark.native
def test_thread_probe(board, home):
    subprocess.run([BUILD / "standin-engine", "--create", home / "weights", "1"], check=True)
    script = """echo $OMP_NUM_THREADS$OPENBLAS_NUM_THREADS >>threads
        exec standin-engine --worker weights 2"""
    options = "--sysroot", board.root, "--idle", "0", "--requests", "8"
    run_recipe(board, "thread_probe", "1,4", "probe", *options, "--", "sh", "-c", script)
    assert sorted((home / "threads").read_text().split()) == ["11"] * 6 + ["44"] * 6
    latency = compare(home / "probe").figure("threads=4", "requests", "latency_p95_ms")
    assert latency["runs"] == 6 and latency["ratio_low"] < latency["ratio"] < latency["ratio_high"]


def test_bench_device(board, home):
    (home / "parser.py").write_text("def predict(text):\n    return text.lower()\n")
    write_set(home / "sets/plain.jsonl", [{"text": "Open A", "target": "open a", "action": "open"}])
    recipe(board, "bench_device", "parser:predict", "sets", "--requests", "6", "--idle", "0")
    result = json.loads((home / "result.json").read_text())
    assert (result["n"], result["accuracy"]["plain"]) == (6, {"n": 1, "exact": 100, "action": 100})


def test_measure_energy(home):
    mac = Mac(home)
    options = *mac.sensor, "--sysroot", mac.root, "--idle", "0"
    summary = recipe(mac, "measure_energy", "out.jsonl", *options, "--", "yardstick", "run")
    metrics = json.loads((home / "out.jsonl").read_text())["metrics"]
    assert metrics["energyJoulesPerTokenDecode"] == round(
        summary.phase("generation")["j_per_token"], 6
    )
