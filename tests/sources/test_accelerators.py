"""AMD's APUs, GPUs' fdinfo, Intel's NPU and the DGX Spark."""

import json
import math
import os
import struct

import pytest
from pytest import approx
from support.board import folder_of, hwmon, rapl, values
from support.program import BUILD, PYTHON, TESTS, infermeter, run_json, samples, words
from support.synthetic import Recording, gauge, times

CARD = "class/drm/card1/device"
AMDGPU = folder_of(f"{CARD}/hwmon/hwmon5", name="amdgpu", power1_input=12000000)
PACKAGE = rapl("intel-rapl:0", "package-0")
GB10 = {"NVML_NAME": "NVIDIA GB10"}
NVML = ["--nvml", BUILD / "tests/libfake_nvml.so"]
FRACTION = "a fraction of the machine"


def strix(board, gb_per_s):
    table = bytearray(264)
    struct.pack_into("<HBB", table, 0, 264, 3, 0)
    struct.pack_into("<H2x8H", table, 42, round(gb_per_s / 2.2), *[8] * 4, *[0] * 4)
    struct.pack_into("<HH", table, 94, 950 * gb_per_s % 65536, 50 * gb_per_s)
    struct.pack_into("<IH6xIII", table, 112, 15000, 500, 3000, 0, 4000)
    struct.pack_into("<I", table, 256, 1_000_000)
    board.add(AMDGPU)
    (board.sys / CARD / "gpu_metrics").write_bytes(table)
    return board


def test_a_strixs_parts_traffic_and_processes_reach_the_reports(board):
    engine = [PYTHON, "-S", TESTS / "fakes/drm_client.py", board.root, 1.5]
    summary = strix(board, 10).add(PACKAGE).measure("--idle", "200ms", "--", *engine)
    total = summary["total"]
    watts = {rail: joules / total["duration_s"] for rail, joules in total["rails"].items()}
    assert summary["energy_scope"] == ["package-0"]
    assert [watts[f"apu-{part}"] for part in ("gpu", "cores", "npu")] == approx([3, 4, 0.5])
    assert total["dram_bytes_per_s"] == approx(10e9)
    assert total["channels"]["npu0.load_pct"]["median"] == 4
    assert total["gpu_s"] == approx(0.75, rel=0.3) and total["peak_gpu_memory_bytes"] == 4 << 30

    parts = [c for c in run_json(board.out)["channels"] if c["source"] == "amdgpu0-parts"]
    assert [(c["decays"], c["window_s"]) for c in parts] == [(True, 1)] * 6
    page = infermeter("report", board.out, "--format", "html").stdout
    assert all(word in page for word in ["Memory traffic", "GPU time", "apu-gpu", "command on GPU"])
    assert "contains apu-gpu" in board.run("--scope", "package-0,apu-gpu", "true", code=125).stderr


def test_the_filters_lag_is_taken_out_of_each_phases_traffic(home):
    def filtered(t):
        changes = [(2, 60e9), (3, 150e9), (5, -210e9)]
        return sum(rise * (1 - math.exp(at - t)) for at, rise in changes if t > at)

    reads, writes = (
        {"name": f"dram.{way}_bytes_per_s", "decays": True, "window_s": 1}
        for way in ("read", "write")
    )
    recording = Recording(home / "r", 1, 7).phase("prefill", 2, 3).phase("decode", 3, 5)
    recording.table("apu", times(8, 0.05), [(reads, filtered), (writes, lambda _: 1e9)], 0.05)
    summary = recording.phase("blink", 6, 6.2).report()
    assert summary.phase("prefill")["dram_bytes_per_s"] == approx(61e9, rel=0.001)
    assert summary.phase("decode")["dram_bytes_per_s"] == approx(211e9, rel=0.001)
    assert summary.phase("blink")["dram_bytes_per_s"] is None


def test_traffic_that_may_have_wrapped_unseen_is_not_given(board):
    assert values(strix(board, 200).sensors())["dram.read_bytes_per_s"] is None


@pytest.mark.parametrize(("busy_s", "is_rocm"), [(0.01, True), (900, False)])
def test_time_from_before_the_run_or_beside_rocm_is_not_given(board, busy_s, is_rocm):
    text = f"drm-driver: amdgpu\ndrm-client-id: 1\ndrm-engine-gfx: {busy_s * 1e9:.0f} ns\n"
    folder = f"{board.root}/proc/$$/fdinfo"
    rocm = f"{board.sys}/class/kfd/kfd/proc/$$" if is_rocm else ""
    script = f"""mkdir -p {folder}/../fd {rocm} {board.root}/dev/dri; cd {folder}
        echo '{text}drm-memory-vram: 2 MiB' >3
        touch {board.root}/dev/dri/card1; ln -s {board.root}/dev/dri/card1 ../fd/3; sleep 1"""
    total = board.add(AMDGPU, PACKAGE).measure("--", "sh", "-c", script)["total"]
    assert total["gpu_s"] is None and total["peak_gpu_memory_bytes"] == 2 << 20


def test_the_fdinfo_of_a_sleeping_card_is_not_read(board):
    board.add(AMDGPU, PACKAGE, {"class/drm/renderD129/device/power/runtime_status": "suspended"})
    engine = [PYTHON, "-S", TESTS / "fakes/drm_client.py", board.root, 1]
    assert board.measure("--", *engine)["total"]["peak_gpu_memory_bytes"] == 3 << 30


def test_an_intel_npus_load_is_the_share_of_time_that_it_was_busy(board):
    board.add({"class/accel/accel0/device/npu_busy_time_us": "=energy 0.04 0 1e15 0.001"})
    board.add(folder_of("class/accel/accel1/device", vendor="0x1022"))
    summary = board.measure("--", "sleep", "1.1")
    assert summary["total"]["channels"]["npu0.load_pct"]["max"] == approx(40, abs=4)
    assert len(samples(board.out, "intel-npu")["t_ns"]) <= 3


def spbm():
    powers = {"sys_total": 2.5, "soc_pkg": 1.7, "cpu_p": 0.2, "cpu_e": 0.1, "dc_input": 2.6}
    files = {"temp1_label": "tj_max", "temp1_input": 31000, "temp2_label": "tj_max_c"}
    files["temp2_input"] = 74000
    for number, (label, share) in enumerate({**powers, "gpu": 1, "pl1": 14}.items(), 1):
        files |= {f"power{number}_label": label, f"power{number}_input": round(share * 1e7)}
    files |= {"energy1_label": "pkg", "energy1_input": "=energy 1.7 1 4294967296000 0.001"}
    return hwmon(3, "spbm", **files)


def test_a_sparks_own_rails_hold_its_gpu(board):
    found = board.add(spbm()).sensors(*NVML, env=GB10)
    assert found["energy_scope"] == ["dc-input"] and "GB10" not in str(found["missing"])
    assert {rail["name"]: rail["within"] for rail in found["rails"]} == {
        **{"dc-input": None, "sys-total": "dc-input", "soc": "sys-total"},
        **dict.fromkeys(["cpu-p", "cpu-e", "gpu0"], "soc"),
    }
    assert [value for name, value in values(found).items() if name.startswith("soc.t")] == [31]


def test_a_dead_rail_in_the_middle_lets_nothing_count_twice(home):
    rails = [("dc-input", None, 26), ("sys-total", "dc-input", 0), ("soc", "sys-total", 17)]
    columns = [(gauge(name, "board", within=outer), [w] * 101) for name, outer, w in rails]
    summary = Recording(home / "r", 1, 9).table("spark", times(10), columns).report()
    assert summary["energy_scope"] == ["dc-input"] and summary["total"]["power_w"] == approx(26)


def test_a_spark_without_the_driver_says_what_is_missing(board):
    assert "spark_hwmon" in str(board.sensors(*NVML, env=GB10)["missing"])


def nvidia_run(folder, model):
    recording = Recording(folder, 2, 9).phase("decode", 3, 8, tokens=100)
    recording.run["devices"] = {"gpu0": {"model": model}}
    return recording.table("gpu0", times(10), [(gauge("gpu0"), lambda t: 5 + 40 * (t > 2))]).write()


@pytest.mark.parametrize("format", ["text", "md", "html", "svg", "csv", "json", "openmetrics"])
def test_a_sparks_joules_are_labelled_wherever_they_are_shown(home, format):
    shown = infermeter("report", nvidia_run(home / "r", "NVIDIA GB10"), "--format", format).stdout
    assert FRACTION in words(shown)


def test_a_sparks_joules_are_not_compared_with_a_cards(home):
    runs = [nvidia_run(home / "spark", "NVIDIA GB10"), nvidia_run(home / "card", "NVIDIA GB100")]
    found = json.dumps(json.loads(infermeter("compare", *runs, "--format", "json").stdout))
    assert "Energy was measured on other rails" in found and FRACTION in found


@pytest.mark.native
def test_a_watch_of_a_spark_labels_its_joules_too(board, home):
    watch = ["watch", "--pid", os.getpid(), "--duration", "1.5s", "-o", home / "w"]
    infermeter(*watch, "--sysroot", board.root, *NVML, env={**board.env, **GB10})
    for format in "text", "json", "html":
        assert FRACTION in words(infermeter("report", home / "w", "--format", format).stdout)
