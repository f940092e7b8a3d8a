"""NVIDIA GPUs, through a fake of their library."""

import os

import pytest
from pytest import approx
from support.board import folder_of, hwmon, rapl, values, workload
from support.program import BUILD, alone, run_json, words, write_script

NVML = ["--nvml", BUILD / "tests/libfake_nvml.so"]
BUS = "bus/pci/drivers/nvidia/0000:01:00.0"


@alone
def test_a_gpu_run(board, home):
    write_script(home / "nvidia-smi", 'echo "report for $1"')
    env = {
        "NVML_REASONS": "4",
        "NVML_PID_FILE": f"{home}/pid",
        "PATH": f"{home}:{os.environ['PATH']}",
    }
    command = [
        "sh",
        "-c",
        f'echo $$ > {home}/pid; exec "$@"',
        "sh",
        *workload("decode:250:1.5:100"),
    ]
    # Without readings before and after the load, the total of so short a run may be rough.
    summary = board.measure(*NVML, "--idle", "500ms", "--", *command, env=env)
    decode = summary.phase("decode")
    # The load starts a moment before its first mark and outlasts its last.
    assert decode["power_w"] == approx(250, abs=5 + decode["energy_error_j"] / 1.5)
    assert decode["energy_error_j"] < 0.1 * decode["energy_j"]
    assert decode["peak_gpu_memory_bytes"] == 3 << 30
    assert decode["channels"]["gpu0.clock_mhz"]["median"] == 2805
    assert decode["channels"]["gpu0.average_power_w"]["min"] < 100
    (limit,) = decode["clock_limits"]
    assert (limit["reason"], limit["duration_s"]) == ("power cap", approx(1.5, abs=0.15))
    assert summary.codes == {"partial_scope"} and decode["j_per_token"] > 0
    assert "(GPU only)" in words(board.done.stderr)
    for moment in "before", "after":
        assert (board.out / f"raw/nvidia-smi-{moment}.txt").read_text() == "report for -q\n"


def test_a_gpu_that_idles_beside_a_cpu_run(board):
    summary, _ = board.measure_steps("decode:10:0.8:100", options=[*NVML, "--idle", "500ms"])
    assert summary.phase("decode")["energy_j"] > 0
    assert summary.phase("decode")["j_per_token"] is None
    assert "no J/token" in summary.message("partial_scope")


def test_heat_is_named_and_a_slow_query_does_not_hold_up_energy(board):
    board.add(rapl("intel-rapl:0", "package-0"))
    env = {"NVML_REASONS": str(0x68), "NVML_SLOW_S": "0.3"}
    summary, _ = board.measure_steps("decode:250:1:1", options=NVML, env=env)
    assert "hardware thermal slowdown for" in summary.message("throttled")
    assert summary["sources"]["gpu0-energy"]["reads"] > 2 * summary["sources"]["gpu0"]["reads"]
    assert summary["energy_scope"] == ["package-0", "gpu0"]


def test_a_lost_gpu_leaves_a_gap_and_is_found_again_by_its_uuid(board, home):
    script = f"sleep 1.6; touch {home}/lost; sleep 0.6; rm {home}/lost; sleep 1.6"
    env = {"NVML_GPUS": "2", "NVML_LOST_FILE": f"{home}/lost"}
    summary = board.measure(*NVML, "--", "sh", "-c", script, env=env)
    total = summary["total"]
    assert {name: facts["uuid"] for name, facts in summary["devices"].items()} == {
        "gpu0": "GPU-fake-0",
        "gpu1": "GPU-fake-1",
    }
    assert total["channels"]["gpu0.temperature_c"]["max"] == 60
    assert total["rails"]["gpu1"] / total["duration_s"] == approx(20, rel=0.25)
    assert summary.codes == {"gap", "partial_scope"}


@pytest.mark.parametrize(
    ("lacks", "lost"),
    [
        ("clock", {"clock_mhz", "memory_clock_mhz"}),
        ("energy fields", {"energy_mj", "average_power_w"}),
    ],
)
def test_an_unsupported_query_costs_that_metric_alone(board, lacks, lost):
    whole, found = board.sensors(*NVML), board.sensors(*NVML, env={"NVML_LACKS": lacks})
    assert values(whole).keys() - values(found).keys() == {f"gpu0.{name}" for name in lost}
    assert found["energy_scope"] == ["gpu0"] and values(found)["gpu0.power_w"] == approx(
        10, abs=0.01
    )


def test_a_jetson_whose_gpu_answers_nothing_uses_its_rails(board):
    board.add(
        hwmon(0, "ina3221", in1_label="VDD_IN", in1_input=5000, curr1_input="=power 1 200 0.001")
    )
    env = {"NVML_LACKS": "energy fields power clock temperature load memory reasons"}
    summary, _ = board.measure_steps("decode:10:1:10", options=NVML, env=env)
    assert summary["energy_scope"] == ["vdd-in"] and summary["warnings"] == []
    assert summary.phase("decode")["j_per_token"] == approx(1, rel=0.03)


def test_a_busy_gpu_without_a_power_reading_voids_the_cpus_figure(board):
    board.add(rapl("intel-rapl:0", "package-0"))
    summary, _ = board.measure_steps(
        "decode:90:0.5:10", options=NVML, env={"NVML_LACKS": "energy fields power"}
    )
    assert summary["energy_scope_label"] == "CPU only"
    assert summary.phase("decode")["j_per_token"] is None


def test_a_sleeping_gpu_is_not_woken(board, home):
    board.add(
        rapl("intel-rapl:0", "package-0"), folder_of(f"{BUS}/power", runtime_status="suspended")
    )
    env = {"NVML_CALLS": f"{home}/calls"}
    summary = board.measure(*NVML, "--", "sleep", "0.3", env=env)
    assert not (home / "calls").exists()
    assert summary["energy_scope"] == ["package-0"] and summary["warnings"] == []

    script = f"sleep 0.5; echo 'active   ' 1<> {board.sys}/{BUS}/power/runtime_status; sleep 2"
    summary = board.measure(*NVML, "--", "sh", "-c", script, env=env)
    assert summary["total"]["rails"]["gpu0"] == approx(20, abs=2.5)
    assert summary["warnings"] == []


def test_a_driver_that_does_not_start_is_explained(board):
    board.add(rapl("intel-rapl:0", "package-0"))
    summary = board.measure(*NVML, "--", "sleep", "0.1", env={"NVML_INIT": "18"})
    assert "reboot" in summary.message("partial_scope")
    assert run_json(board.out)["exit"]["code"] == 0


@pytest.mark.parametrize("library", ["/absent.so", "libm.so.6"])
def test_a_wrong_library_is_refused(board, library):
    assert library in board.run("--nvml", library, "--", "true", code=125).stderr


def test_the_gpu_that_the_driver_shows_our_process_on_is_summed(board, home):
    env = {"NVML_GPUS": "3", "NVML_PID_FILE": f"{home}/pid", "NVML_PID_GPU": "1"}
    script = f"echo $$ > {home}/pid; sleep 0.8"
    summary = board.measure(*NVML, "--", "sh", "-c", script, env=env)
    assert summary["energy_scope"] == ["gpu1"]
    assert summary["total"]["channels"]["process.gpu1_share_pct"]["max"] == 40
    assert "not summed: gpu0" in words(board.done.stderr)


@pytest.mark.parametrize(
    ("driver", "first_field"),
    [("575.57.08", 251), ("580.65.06", 251), ("580.88", 251), ("580.82.07", 269), ("591.44", 269)],
)
def test_slowdown_counters_are_read_by_the_drivers_own_numbers(board, driver, first_field):
    env = {"NVML_DRIVER": driver, "NVML_SLOWDOWN": str(first_field), "NVML_RESERVED": "479"}
    found = values(board.sensors(*NVML, env=env))
    counters = ("thermal_slowdown_s", "hardware_thermal_slowdown_s", "power_brake_s")
    assert [found[f"gpu0.{name}"] for name in counters] == approx([1, 2, 3])
    assert found["gpu0.memory_used_bytes"] == (5 << 30) - (479 << 20)


def test_a_driver_from_before_the_slowdown_counters_has_none(board):
    env = {"NVML_DRIVER": "570.86.10", "NVML_SLOWDOWN": "0"}
    assert "gpu0.thermal_slowdown_s" not in values(board.sensors(*NVML, env=env))


@pytest.mark.parametrize(
    ("architecture", "capability", "window_s"), [(6, 75, None), (7, 80, None), (7, 86, 1)]
)
def test_the_plain_power_reading_is_a_mean_from_ampere_on(
    board, architecture, capability, window_s
):
    env = {"NVML_ARCHITECTURE": str(architecture), "NVML_CAPABILITY": str(capability)}
    found = board.sensors(*NVML, env={**env, "NVML_LACKS": "fields"})
    assert {c["name"]: c.get("window_s") for c in found["channels"]}["gpu0.power_w"] == window_s


def test_a_grace_hopper_module_holds_its_gpu(board):
    summary = board.measure(*NVML, "--", "sleep", "0.3", env={"NVML_NAME": "NVIDIA GH200 480GB"})
    assert summary["energy_scope"] == ["gpu0-module"] and summary["energy_scope_label"] is None
    assert summary["total"]["power_w"] == approx(110, rel=0.01)


def test_a_thors_input_rail_is_summed_once(board):
    rails = {}
    for number, label in enumerate(("VDD_GPU", "VDD_CPU_SOC_MSS", "VIN_SYS_5V0"), 1):
        rails |= {f"in{number}_label": label, f"in{number}_input": 5000, f"curr{number}_input": 900}
    env = {"NVML_NAME": "NVIDIA Thor"}
    found = board.add(hwmon(0, "ina3221", **rails)).sensors(*NVML, env=env)
    assert found["energy_scope"] == ["vdd-gpu", "vdd-cpu-soc-mss", "vin-sys-5v0"]

    found = board.add(hwmon(1, "ina238", power1_input=36800000)).sensors(*NVML, env=env)
    assert found["energy_scope"] == ["vin"] and values(found)["vin.power_w"] == approx(36.8)
    assert [rail["name"] for rail in found["rails"] if not rail["within"]] == ["vin"]
