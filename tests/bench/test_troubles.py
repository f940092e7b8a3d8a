"""Troubles that are provoked on a live server and the simulated board, and must each be named."""

import os
import struct

import pytest
from pytest import approx
from support.board import folder_of, rapl
from support.program import BUILD, MIB, PYTHON, TESTS, events, infermeter, report

pytestmark = [pytest.mark.native, pytest.mark.slow]


def write_model(path, tensors, parts=1):
    """`tensors` gives the bytes by name."""

    def text(string):
        return struct.pack("<Q", len(string)) + string.encode()

    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), 1)
    header += text("split.count") + struct.pack("<IH", 2, parts)
    offset = 0
    for name, size in tensors.items():
        header += text(name) + struct.pack("<IQIQ", 1, size // 4, 0, offset)
        offset += size

    with path.open("wb") as file:
        file.write(header + bytes(-len(header) % 32) + b"w" * offset)
        file.flush()
        os.fsync(file.fileno())
    return path


@pytest.fixture
def bench(board, port):
    def run(*troubles, options=(), env=None):
        model = run.model or write_model(board.home / "m.gguf", {"token_embd.weight": MIB})
        words = board.arguments("--url", f"http://127.0.0.1:{port}/v1", "--model", model)[1:]
        words += ["--duration", "0.6s", "--depth", 0, "--concurrency", 1, "-i", "10ms", *options]
        server = [PYTHON, "-B", TESTS / "fakes/troubled.py", port, *troubles]
        done = infermeter("bench", *words, "--", *server, env={**board.env, **(env or {})})

        results = report(board.out)["bench"]
        # Tests run side by side, so other programs may well have taken the CPU.
        faults = [finding for finding in results["findings"] if finding["is_fault"]]
        results["faults"] = {f["code"]: f["evidence"] for f in faults if f["code"] != "other_load"}
        return results | {"stderr": done.stderr}

    run.model = None
    return run


def package(limit_w):
    limit = {"class/powercap/intel-rapl:0/constraint_0_power_limit_uw": limit_w * 10**6}
    return rapl("intel-rapl:0", "package-0") | limit


def test_a_healthy_run_of_a_split_model_has_no_fault(board, bench):
    board.add(package(limit_w=65))
    for cpu, sharers in enumerate(("0-1", "0-1", "2")):
        folder = f"devices/system/cpu/cpu{cpu}/cache"
        board.add(folder_of(f"{folder}/index0", size="32K", shared_cpu_list=cpu))
        board.add(folder_of(f"{folder}/index1", size="128K", shared_cpu_list=sharers))
    first, second = (board.home / f"m-0000{part}-of-00002.gguf" for part in (1, 2))
    bench.model = write_model(first, {"token_embd.weight": 2 * MIB, "blk.0.a.weight": MIB}, 2)
    write_model(second, {"output.weight": MIB // 2}, 2)

    results = bench("-t", 1, "--watts", 40)
    [survey] = events(board.out, "survey")

    assert results["faults"] == {}
    assert results["bandwidth"]["bytes_per_token"] == 1.5 * MIB
    assert results["bandwidth"]["used_bytes_per_s"] == approx(
        1.5 * MIB * results["decode_tokens_per_s"]
    )
    assert survey["facts"]["cache_bytes"] == 256 << 10
    assert survey["t_ns"] > events(board.out, "exit")[0]["t_ns"]

    possible = results["bandwidth"]["possible_bytes_per_s"]
    assert 1e8 < possible < 1e13 if possible else "CPU time" in results["bandwidth"]["reason"]


def test_paging(board, bench):
    results = bench("--paging", board.home / "m.gguf")
    if not report(board.out)["total"]["read_bytes"]:
        pytest.skip("the tests' folder is not on a disk whose reads the kernel counts")

    assert list(results["faults"]) == ["paging"]


def test_more_threads_than_the_affinity_allows(bench):
    results = bench("-t", 2, "--cpus", 1)

    assert list(results["faults"]) == ["too_many_threads"]
    assert "only 1 CPU," in results["faults"]["too_many_threads"]


def test_more_threads_than_the_quota_allows(board, bench):
    board.add({"fs/cgroup/cpu.max": "50000 100000"})
    board.add(folder_of("fs/cgroup/cpu", **{"cpu.cfs_quota_us": 500, "cpu.cfs_period_us": 1000}))

    assert "quota allows only 0.5 CPUs" in bench("-t", 2)["faults"]["too_many_threads"]


def test_a_processor_at_its_power_limit(board, bench):
    board.add(package(limit_w=15))
    results = bench("--watts", 15)

    assert list(results["faults"]) == ["power_cap"]
    assert "its limit is 15" in results["faults"]["power_cap"]


def test_a_gpu_at_its_power_cap(bench):
    nvml = ["--nvml", BUILD / "tests/libfake_nvml.so"]
    results = bench("--watts", 150, "--layers", 31, options=nvml, env={"NVML_REASONS": "4"})

    assert list(results["faults"]) == ["power_cap"]
    assert results["bandwidth"]["possible_bytes_per_s"] == approx(1008e9, rel=0.03)
