"""Apple silicon without sudo: the real sources, on a stand-in for Apple's libraries."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from pytest import approx
from support.board import values, workload
from support.mac import Mac
from support.program import BUILD
from support.synthetic import Recording, gauge, joules_until, times

RAILS = ["cpu", "ane", "dram", "gpu"]
STEPS = ["prefill:100:1.6:800", "decode:40:2:50"]


class Silicon(Mac):
    """Its powermetrics runs only where a test names it."""

    def __init__(self, home, **variables):
        home.mkdir(mode=0o755)
        super().__init__(home)
        self.options = {"cwd": home}
        self.powermetrics = self.sensor
        self.sensor = ["--ioreport", BUILD / "tests/libfake_apple.so"]
        self.env |= {"APPLE_FROZEN": str(home / "frozen"), **variables}


def live(mac):
    return mac.measure_steps(*STEPS, env={"APPLE_PRESSURE": "2"})


def batched(mac):
    return mac.measure_steps(*STEPS, env={"APPLE_BATCH_S": "0.6"})


def frozen_from_the_start(mac):
    (mac.home / "frozen").touch()
    return mac.measure_steps(STEPS[0])


def frozen_for_a_while(mac):
    steps = " ".join(map(str, workload(STEPS[0])))
    return mac.measure("--", "sh", "-c", f"sleep 0.5; touch frozen; {steps}; rm frozen; sleep 0.3")


def frozen_gpu(mac):
    return mac.measure_steps(STEPS[0], env={"APPLE_GPU_FROZEN": "1"})[0]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """They mostly wait, so they do it side by side."""
    cases = [live, batched, frozen_from_the_start, frozen_for_a_while, frozen_gpu]
    home = tmp_path_factory.mktemp("macs")
    with ThreadPoolExecutor(len(cases)) as pool:
        return {case: pool.submit(case, Silicon(home / case.__name__)) for case in cases}


@pytest.mark.parametrize("case", [live, batched])
def test_each_joule_is_counted_once_in_its_own_phase(runs, case):
    summary, truth = runs[case].result()
    assert summary["energy_scope"] == RAILS and not summary.codes & {"gap", "stalled", "spike"}
    for name, joules in truth.items():
        phase = summary.phase(name)
        assert phase["energy_j"] == approx(joules, rel=0.06)
        assert phase["rails"]["gpu"] == approx(0.6 * joules, rel=0.06)
        assert phase["rails"]["ane"] == 0


def test_the_smc_gives_the_hottest_sensors_and_the_whole_power(runs):
    summary, truth = runs[live].result()
    decode = summary.phase("decode")
    assert decode["rails"]["system"] == approx(truth["decode"] * 45 / 40, rel=0.06)
    assert decode["peak_temperature_c"] == 61.25
    assert decode["channels"]["gpu.temperature_c"]["max"] == 55.5
    assert decode["channels"]["gpu.load_pct"]["median"] == 100
    assert "throttled" in summary.codes


def test_a_frozen_cpu_leaves_the_gpu_and_says_so(runs):
    summary, truth = runs[frozen_from_the_start].result()
    assert summary["energy_scope"] == ["gpu"] and summary["energy_scope_label"] == "GPU only"
    assert summary.phase("prefill")["energy_j"] == approx(0.6 * truth["prefill"], rel=0.06)
    assert "stands still" in summary.message("partial_scope")


@pytest.mark.parametrize("case", [frozen_for_a_while, frozen_gpu])
def test_a_counter_that_freezes_under_load_gives_no_figure(runs, case):
    summary = runs[case].result()
    assert summary.phase("prefill")["energy_j"] is None and summary["total"]["energy_j"] is None
    assert "gap" in summary.codes


def test_powermetrics_replaces_ioreport_and_is_never_added_to_it(home):
    mac = Silicon(home / "mac")
    found = mac.sensors(*mac.sensor, *mac.powermetrics, cwd=mac.home)
    sources = {c["name"]: c["source"] for c in found["channels"]}
    assert sources["cpu.power_w"] == sources["gpu.power_w"] == "powermetrics"
    assert not any(source.startswith("ioreport") for source in sources.values())
    assert values(found)["system.power_w"] == 15

    found = mac.sensors(*mac.sensor, "--powermetrics", "none")
    assert found["energy_scope"] == RAILS and "powermetrics" not in str(found["missing"])


def test_a_library_that_cannot_be_loaded_is_refused(board):
    assert "--ioreport" in board.run("--ioreport", "nowhere.so", "--", "true", code=125).stderr


@pytest.mark.parametrize("is_marked", [False, True])
def test_a_command_inside_one_batch_is_not_given_the_batchs_mean(home, is_marked):
    steps = [(0, 4), (2.5, 40), (3, 4)]
    at = times(4.2, 2.1)
    means = [(joules_until(t, steps) - joules_until(t - 2.1, steps)) / 2.1 for t in at]
    recording = Recording(home / "r", 2.5, 3)
    recording.table("ioreport-cpu", at, [(gauge("cpu", "CPU", kind="mean"), means)], None)
    if is_marked:
        recording.phase("decode", 2.51, 2.99, tokens=10)
    assert recording.report()["total"]["energy_j"] is None
