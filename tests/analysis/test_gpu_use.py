"""Only the graphics cards that the subject could use and did use are summed."""

import json
import random

import pytest
from pytest import approx
from support.program import infermeter, report, words
from support.synthetic import Recording, counter, gauge, microjoules, times

GIB = 1 << 30
CUDA = "CUDA_VISIBLE_DEVICES"


def during(before, value):
    return lambda t: value if 2 < t <= 8 else before


def machine(home, *cards, cpu=True, maker="gpu", command=("engine",), models=None, **environment):
    """A run from 2 s to 8 s. Each card maps its quantities to numbers or to functions of time."""
    recording = Recording(home, 2, 8, command).phase("decode", 2, 8, 60)
    recording.run |= {"environment": environment, "devices": {}}
    if cpu:
        recording.table("rapl", times(10), [(counter("package-0"), microjoules([(0, 50)]))])
    for index, card in enumerate(cards):
        name = f"{maker}{index}"
        channels = {
            "watts": gauge(name),
            "load": {"name": f"{name}.load_pct", "component": "GPU"},
            "memory": {"name": f"{name}.memory_used_bytes"},
            "processes": {"name": f"{name}.processes"},
            "ours": {"name": f"process.{name}_processes"},
            "share": {"name": f"process.{name}_share_pct"},
        }
        columns = [(channels[k], v if callable(v) else lambda t, v=v: v) for k, v in card.items()]
        recording.table(name, times(10), columns)
        recording.run["devices"][name] = {
            "uuid": f"GPU-{'abcdefgh'[index] * 4}-{index}",
            "mig_uuids": f"MIG-{index}0,MIG-{index}1",
            "model": models[index] if models else "Card",
        }
    return recording


def summed(summary):
    return [int(rail[-1]) for rail in summary["energy_scope"] if "gpu" in rail]


UNTOLD = {"watts": during(60, 300)}
WORKING = {**UNTOLD, "load": during(0, 95)}
IDLE = {"watts": 60, "load": 0}
BUSY = {"watts": 280, "load": 100}


@pytest.mark.parametrize(
    ("value", "cards"),
    [
        ("2", [2]),
        ("3, 1", [1, 3]),
        ("GPU-bbbb-1", [1]),
        ("GPU-c,GPU-a", [0, 2]),
        ("MIG-31", [3]),
        ("MIG-GPU-bbbb-1/1/0", [1]),
        ("0,-1,2", [0]),
        ("1,7,2", [1]),
        ("", []),
        ("-1", []),
        ("NoDevFiles", []),
    ],
)
def test_cards_that_cuda_hides_are_shown_beside_the_sum(home, value, cards):
    summary = machine(home, *[UNTOLD] * 4, **{CUDA: value}).report()
    assert summed(summary) == cards and summary["warnings"] == []
    assert summary.phase("decode")["j_per_token"] == approx(5 + 30 * len(cards), rel=0.02)
    assert summary["total"]["rails"]["gpu3"] == approx(1800, rel=0.02)


@pytest.mark.parametrize(
    ("command", "cards"),
    [
        (["env", f"{CUDA}=1", "engine"], [1]),
        (["sh", "-c", f"cd x && {CUDA}='1,2' engine"], [1, 2]),
        (["env", "-u", CUDA, "engine"], [0, 1, 2]),
        (["env", "-i", "engine"], [0, 1, 2]),
        (["sh", "-c", f"{CUDA}=$N engine"], [0, 1, 2]),
        (["sh", "-c", f"{CUDA}=1 engine & {CUDA}=2 engine"], [0, 1, 2]),
    ],
)
def test_the_command_can_change_the_variable(home, command, cards):
    assert summed(machine(home, *[UNTOLD] * 3, command=command, **{CUDA: "0"}).report()) == cards


@pytest.mark.parametrize(
    ("kind", "environment", "cards"),
    [
        ("pid", {CUDA: "2"}, [2]),
        ("pid", {}, [0, 1, 2]),
        ("cgroup", {"NVIDIA_VISIBLE_DEVICES": "1,2"}, [1, 2]),
        ("cgroup", {"NVIDIA_VISIBLE_DEVICES": "void"}, [0, 1, 2]),
        ("unknown", None, [0, 1, 2]),
    ],
)
def test_a_server_has_its_own_variables(home, kind, environment, cards):
    recording = machine(home, *[UNTOLD] * 3, **{CUDA: "0"})
    recording.run["subject"] = {"kind": kind, "environment": environment}
    assert summed(recording.report()) == cards


def test_an_index_names_one_of_unlike_cards_only_in_the_order_of_the_bus(home):
    unlike = {"models": ["Slow", "Fast"], CUDA: "0"}
    in_order = machine(home / "a", UNTOLD, UNTOLD, CUDA_DEVICE_ORDER="PCI_BUS_ID", **unlike)
    assert summed(in_order.report()) == [0]
    assert summed(machine(home / "b", IDLE, WORKING, **unlike).report()) == [1]

    tie = machine(home / "c", UNTOLD, UNTOLD, **unlike)
    summary = tie.report()
    assert summary["energy_scope_label"] == "CPU only"
    assert summary.phase("decode")["j_per_token"] is None
    assert "--scope" in summary.message("partial_scope")
    assert tie.report("--scope", "gpu1").phase("decode")["j_per_token"] == approx(30, rel=0.02)


@pytest.mark.parametrize(
    ("maker", "variable", "value"),
    [
        ("amdgpu", "HIP_VISIBLE_DEVICES", "0"),
        ("amdgpu", "ROCR_VISIBLE_DEVICES", "GPU-4f2a"),
        ("amdgpu", "GGML_VK_VISIBLE_DEVICES", "2"),
        ("intelgpu", "ONEAPI_DEVICE_SELECTOR", "level_zero:0"),
        ("intelgpu", "ZE_AFFINITY_MASK", "0"),
    ],
)
def test_other_variables_tell_how_many_cards_there_were(home, maker, variable, value):
    steady = {"watts": 60}
    assert summed(machine(home, steady, UNTOLD, maker=maker, **{variable: value}).report()) == [1]


def test_a_hidden_card_that_alone_worked_leaves_the_figure_open(home):
    summary = machine(home, WORKING, maker="amdgpu", HIP_VISIBLE_DEVICES="-1").report()
    assert summary["rail_sensors"]["amdgpu0"]["use"] == "unclear"
    assert summary.phase("decode")["j_per_token"] is None


FAINT = {"watts": during(60, 90), "load": during(0, 11), "memory": during(0, 9 * GIB)}
OPENED = {**IDLE, "memory": during(0, GIB // 3), "ours": during(0, 1)}
OURS = {**WORKING, "ours": during(0, 1), "share": during(None, 90)}


@pytest.mark.parametrize(
    ("cards", "uses"),
    [
        ([IDLE], ["idle"]),
        ([{"watts": 20}], ["idle"]),
        ([IDLE, WORKING], ["idle", "worked"]),
        ([BUSY, WORKING], ["others", "worked"]),
        ([{**BUSY, "processes": 1, "ours": 0}], ["others"]),
        ([{**BUSY, "memory": 20 * GIB}], ["others"]),
        ([{**WORKING, "ours": 0}, OURS], ["others", "worked"]),
        ([{**OPENED, **BUSY, "share": 0}, OURS], ["others", "worked"]),
        ([OPENED, OURS], ["idle", "worked"]),
        ([{**WORKING, "processes": during(0, 1), "ours": 0}], ["worked"]),
        ([FAINT] * 8, ["worked"] * 8),
        ([{**IDLE, "load": lambda t: 90 * (5 < t < 6.3)}], ["worked"]),
    ],
    ids=[
        "a job on the CPU",
        "the same without a load",
        "one of two",
        "another program's",
        "no new process",
        "no new memory",
        "another program starts with ours",
        "opened, but busy for another",
        "opened only",
        "in a container",
        "split eight ways",
        "only for a while",
    ],
)
def test_visible_cards_are_summed_if_they_worked(home, cards, uses):
    summary = machine(home, *cards).report()
    assert [summary["rail_sensors"][f"gpu{i}"]["use"] for i in range(len(cards))] == uses
    assert summed(summary) == [i for i, use in enumerate(uses) if use == "worked"]
    assert summary["warnings"] == [] and summary.phase("decode")["j_per_token"] > 0


@pytest.mark.parametrize(
    "card", [BUSY, {**BUSY, "memory": during(GIB, 9 * GIB)}, {**OURS, **BUSY, "share": 40}]
)
def test_a_card_that_may_be_shared_gives_nothing_per_token(home, card):
    summary = machine(home, card).report()
    assert summary["energy_scope_label"] == "CPU only"
    assert summary.phase("decode")["j_per_token"] is None
    assert "another program" in summary.message("partial_scope")


@pytest.mark.parametrize(("cpus", "j_per_token"), [(1, None), (8, 5)])
def test_beside_a_card_without_sensors_only_a_busy_cpu_did_the_work(home, cpus, j_per_token):
    recording = machine(home)
    cpu_s = ({"name": "process.cpu_s", "kind": "counter"}, lambda t: cpus * (t - 2))
    recording.table("process", times(8, start_s=2), [cpu_s])
    recording.run["missing"] = [{"subject": "Radeon RX 7900", "component": "GPU"}]
    assert recording.report().phase("decode")["j_per_token"] == approx(j_per_token)


def test_without_the_cpus_rail(home):
    split = machine(home / "a", *[FAINT] * 8, cpu=False).report()
    assert split.phase("decode")["j_per_token"] == approx(72, rel=0.02)

    foreign = machine(home / "b", {**BUSY, "memory": GIB}, cpu=False).report()
    assert foreign["total"]["energy_j"] is None
    assert "did not use gpu0" in foreign.message("no_energy")


def test_our_process_on_a_card_outweighs_the_variable(home):
    assert summed(machine(home, {**IDLE, "ours": 0}, OURS, **{CUDA: "0"}).report()) == [1]


def test_scope_overrides_and_every_format_agrees(home):
    recording = machine(home, UNTOLD, UNTOLD, **{CUDA: "GPU-bbbb"})
    assert summed(recording.report("--scope", "gpu0,gpu1")) == [0, 1]
    for kind in "text", "md", "html":
        assert "not summed: gpu0" in words(infermeter("report", home, "--format", kind).stdout)


@pytest.mark.parametrize("seed", range(6))
def test_what_hidden_cards_do_changes_no_figure(home, seed):
    choose = random.Random(seed)
    ours = sorted(choose.sample(range(5), 2))
    cards = [WORKING if i in ours else choose.choice([IDLE, BUSY, WORKING]) for i in range(5)]
    summary = machine(home, *cards, **{CUDA: ",".join(map(str, ours))}).report()
    assert summed(summary) == ours
    assert summary["total"]["power_w"] == approx(650, rel=0.02)
    assert summary["idle_power_w"] == approx(170)


def test_a_log_of_several_gpus(home):
    rows = [
        f"2024/03/01 12:00:{second:02}.000, {gpu}, {watts} W, {load} %\n"
        for second in range(11)
        for gpu, (watts, load) in enumerate([(60, 0), (300, 97), (61, 1)])
    ]
    header = "timestamp, index, power.draw [W], utilization.gpu [%]\n"
    (home / "log.csv").write_text(header + "".join(rows))
    infermeter("import", home / "log.csv", "-o", home / "run")
    assert report(home / "run")["total"]["power_w"] == approx(300)


def test_a_run_on_the_cpu_compares_with_one_on_the_gpu(home):
    folders = [machine(home / "cpu", IDLE).write(), machine(home / "gpu", WORKING).write()]
    text = infermeter("compare", *folders, "--format", "json").stdout
    assert [arm["energy_scope"] for arm in json.loads(text)["arms"]] == [
        ["package-0"],
        ["gpu0", "package-0"],
    ]
    assert "other_scope" not in text and "other rails" not in text


def test_a_driver_that_lists_no_process_makes_no_card_another_programs(home):
    recording = machine(home, {**BUSY, "processes": 0, "memory": during(0, 9 * GIB)})
    recording.events[0]["t_ns"] = 10**6
    assert summed(recording.report()) == [0]


def test_another_programs_card_is_known_without_a_baseline(home):
    recording = machine(home, {**BUSY, "processes": 1}, {**WORKING, "processes": during(0, 1)})
    recording.events[0]["t_ns"] = 10**6
    assert summed(recording.report()) == [1]


@pytest.mark.parametrize(
    ("card", "cpus", "j_per_token"),
    [
        (BUSY, 8, 5),
        (BUSY, 0.05, None),
        ({"watts": during(110, 300), "load": during(20, 97)}, 0.05, 35),
    ],
)
def test_a_command_that_only_waits_may_be_the_client_of_a_busy_card(home, card, cpus, j_per_token):
    recording = machine(home, {**card, "processes": 2, "ours": 0})
    cpu_s = ({"name": "process.cpu_s", "kind": "counter"}, lambda t: cpus * (t - 2))
    recording.table("process", times(8, start_s=2), [cpu_s])
    assert recording.report().phase("decode")["j_per_token"] == approx(j_per_token, rel=0.02)
