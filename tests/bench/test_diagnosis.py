"""The bandwidth and the findings of benches that are written by hand."""

import random

import pytest
from pytest import approx
from support.benches import DECODE_W, Bench
from support.program import MIB, infermeter
from support.synthetic import gauge, times

GB = 10**9
SPEED = 10
SURVEY = {"weight_bytes": 2 * GB, "bytes_per_token": 2 * GB, "cache_bytes": 32 * MIB}
SURVEY |= {"affinity_cpus": 8, "threads": 8, "probe_threads": 8, "probe_bytes_per_s": 50 * GB}


class Case(Bench):
    """Decode reads 20 GB/s, and keeps `cpus` of the machine's 8 busy."""

    def __init__(self, folder, cpus=7.9, end_speed=400, **survey):
        super().__init__(folder)
        self.run |= {"machine": {"cpu_count": 8}, "devices": {}}
        self.test("prefill", 400, 4)
        self.decode_from_s = self.now_s
        self.decode(SPEED, rounds=3, output=32)
        self.repeat_from_s = self.now_s
        self.test("repeat", end_speed, 4).finish()
        self.event("survey", facts=SURVEY | survey)
        self.rise("process.cpu_s", cpus)

    def channel(self, name, value, kind="gauge", **more):
        column = (
            {"name": name, "kind": kind, **more},
            value if callable(value) else lambda _: value,
        )
        return self.table(name, times(self.now_s + 1), [column])

    def rise(self, name, per_s):
        return self.channel(name, lambda t: max(0, t - 2) * per_s, "counter")

    def change(self, name, before, after, at_s, **more):
        return self.channel(name, lambda t: before if t < at_s else after, **more)

    def card(self, name="gpu0", held_bytes=3 * GB, load_pct=95, bits=64):
        """With 64 bits, its memory delivers 80 GB/s."""
        self.run["devices"][name] = {"memory_bus_bits": bits}
        column = (gauge(name), lambda t: 20 + (t > 2) * load_pct + t % 0.3)
        self.table(name, times(self.now_s + 1), [column])
        self.change(f"{name}.load_pct", 0, load_pct, 2, component="GPU")
        self.change(f"{name}.memory_clock_mhz", 405, 5000, 2, component="GPU")
        if name == "gpu0" and held_bytes:
            self.channel("process.gpu_memory_bytes", held_bytes)
        return self

    def flags(self, bits, kind="nvidia", device="gpu0", until_s=1e9):
        return self.change(f"{device}.throttle", bits, 0, until_s, kind="mask", bits=kind)

    def judge(self):
        results = self.report()["bench"]
        self.bandwidth, self.findings = results["bandwidth"], results["findings"]
        self.evidence = self.findings[0]["evidence"]
        is_known = self.bandwidth["used_pct"] is not None
        assert is_known == (self.bandwidth["reason"] is None)
        assert all(f["evidence"] and (f["advice"] or not f["is_fault"]) for f in self.findings)
        return [finding["code"] for finding in self.findings]


@pytest.mark.parametrize(
    ("probe", "possible", "code"),
    [(50, 50, "no_cause"), (25, 25, "bandwidth"), (19, 20, "bandwidth")],
)
def test_a_cpu_is_held_against_the_probe(tmp_path, probe, possible, code):
    case = Case(tmp_path, probe_bytes_per_s=probe * GB)

    assert case.judge() == [code]
    assert case.bandwidth["device"] == "cpu"
    assert case.bandwidth["used_bytes_per_s"] == approx(20 * GB, rel=1e-4)
    assert case.bandwidth["possible_bytes_per_s"] == approx(possible * GB, rel=1e-4)
    assert case.bandwidth["used_pct"] == approx(2000 / possible, rel=1e-4)


def test_a_gpu_is_held_against_its_bus_and_its_clock_in_decode(tmp_path):
    case = Case(tmp_path, cpus=1, threads=64).card()

    assert case.judge() == ["no_cause"]
    assert case.bandwidth["device"] == "gpu"
    assert case.bandwidth["possible_bytes_per_s"] == 80 * GB


UNKNOWN = {
    "GGUF": lambda folder: Case(folder, bytes_per_token=None, weight_bytes=None),
    "processor's cache": lambda folder: Case(folder, bytes_per_token=40 * MIB),
    "faster than": lambda folder: Case(folder, probe_bytes_per_s=10 * GB),
    "Speculative": lambda folder: Case(folder, is_speculative=True),
    "Too little": lambda folder: Case(folder, probe_bytes_per_s=None),
    "which device": lambda folder: Case(folder, cpus=0.1),
    "ran the model's layers": lambda folder: Case(folder, cpus=6).card(),
    "several GPUs": lambda folder: Case(folder, cpus=1).card().card("gpu1"),
    "driver": lambda folder: Case(folder, cpus=1).card(bits=None),
}


@pytest.mark.parametrize("reason", UNKNOWN)
def test_an_unknown_share_is_null_with_its_reason(tmp_path, reason):
    case = UNKNOWN[reason](tmp_path)

    assert case.judge() == ["no_cause"]
    assert reason in case.bandwidth["reason"]
    assert reason in case.evidence


def test_our_sensors_say_nothing_of_a_remote_server(tmp_path):
    case = Case(tmp_path, threads=64).flags(1, "raspberrypi", "pi")
    case.run["subject"] = {"kind": "remote", "remote_through": "its address"}

    assert case.judge() == ["no_cause"]
    assert case.bandwidth["used_bytes_per_s"] is None


def logged(case, text):
    return case.lines((2, text))


def warmed(case, to_c=85, to_mhz=1500):
    case.change("cpu.temperature_c", 60, to_c, case.decode_from_s + 1, component="CPU")
    return case.change("cpu0.clock_mhz", 2000, to_mhz, case.repeat_from_s, component="CPU")


def limited(case, watts):
    case.run["channels"][0]["sustained_limit_w"] = watts
    return case


def capped_in_prefill(case):
    return case.card().flags(4, until_s=case.decode_from_s)


FAULTS = {
    "read 100 MiB": ("paging", lambda f: Case(f).rise("process.read_bytes", SPEED * 100 * MIB)),
    "500 pages": ("paging", lambda f: Case(f).rise("process.major_faults", SPEED * 500)),
    "20 of the model's 33": (
        "layers_on_cpu",
        lambda f: logged(Case(f).card(), "load_tensors: offloaded 20/33 layers to GPU"),
    ),
    "put 75%": ("layers_on_cpu", lambda f: Case(f, gpu_share=0.75)),
    "held 512 MiB": (
        "layers_on_cpu",
        lambda f: logged(Case(f).card(held_bytes=512 * MIB), "offloaded 33/33 layers to GPU"),
    ),
    "machine has only 8": ("too_many_threads", lambda f: Case(f, threads=9)),
    "affinity allows only 4": ("too_many_threads", lambda f: Case(f, 4, affinity_cpus=4)),
    "quota allows only 2.5": ("too_many_threads", lambda f: Case(f, 2.5, quota_cpus=2.5)),
    "16 threads": ("too_many_threads", lambda f: logged(Case(f), "system_info: n_threads = 16 (")),
    "12 threads": ("too_many_threads", lambda f: logged(Case(f), "KvSize:4096 NumThreads:12 GPU")),
    '"power cap" for 100%': ("power_cap", lambda f: Case(f, 1).card().flags(4)),
    "limit is 101 W": ("power_cap", lambda f: limited(Case(f), DECODE_W + 1)),
    "thermal slowdown": ("heat", lambda f: Case(f, 1).card().flags(0x20)),
    "25% slower and the clock 25% lower": ("heat", lambda f: warmed(Case(f, end_speed=300))),
    "under-voltage": ("under_voltage", lambda f: Case(f).flags(1, "raspberrypi", "pi")),
    "kept 4.0 of the 8": ("other_load", lambda f: Case(f, 4).rise("system.cpu_s", 8)),
}


@pytest.mark.parametrize("evidence", FAULTS)
def test_each_fault_is_named_with_its_evidence(tmp_path, evidence):
    code, make = FAULTS[evidence]
    case = make(tmp_path)

    assert case.judge() == [code]
    assert evidence in case.evidence


HEALTHY = {
    "a few reads": lambda f: Case(f).rise("process.read_bytes", SPEED * MIB),
    "no GPU to offload to": lambda f: logged(Case(f), "offloaded 0/33 layers to GPU"),
    "threads that fill the quota": lambda f: Case(f, 2.5, threads=3, quota_cpus=2.5),
    "spare threads at full speed": lambda f: Case(f, threads=9, probe_bytes_per_s=22 * GB),
    "a cap in prefill only": lambda f: capped_in_prefill(Case(f, 1)),
    "a cap at full speed": lambda f: Case(f, 1).card(bits=24).flags(4),
    "a cap on an idle card": lambda f: Case(f).card(held_bytes=0, load_pct=0).flags(4),
    "turbo above the limit": lambda f: limited(Case(f), 65),
    "hot but as fast": lambda f: warmed(Case(f)),
    "slower but cool": lambda f: warmed(Case(f, end_speed=300), to_c=62),
    "slower at the same clock": lambda f: warmed(Case(f, end_speed=300), to_mhz=2000),
    "others on spare CPUs": lambda f: Case(f, 4, threads=4).rise("system.cpu_s", 6),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_run_has_no_fault(tmp_path, name):
    case = HEALTHY[name](tmp_path)
    case.judge()

    assert [finding for finding in case.findings if finding["is_fault"]] == []


def test_threads_are_named_even_if_decode_never_ended(tmp_path):
    case = Case(tmp_path, threads=9)
    case.events = [event for event in case.events if event.get("tokens") != 32]

    assert case.judge() == ["too_many_threads"]
    assert case.bandwidth["reason"] == "The decode test has no result."


def test_an_idle_card_is_pointed_out_after_the_verdict(tmp_path):
    case = Case(tmp_path, probe_bytes_per_s=22 * GB).card(held_bytes=0, load_pct=0)

    assert case.judge() == ["bandwidth", "gpu_unused"]


def test_a_page_gives_the_same_verdict(tmp_path):
    folder = logged(Case(tmp_path), "/home/secret system_info: n_threads = 16 (").write()
    page = infermeter("report", folder, "--format", "json", "--redact").stdout

    assert "The server ran 16 threads" in page
    assert "secret" not in page


@pytest.mark.parametrize("seed", range(5))
def test_the_share_is_never_above_the_whole(tmp_path, seed):
    draw = random.Random(seed)
    case = Case(tmp_path, probe_bytes_per_s=draw.uniform(15, 25) * GB)
    case.judge()

    assert (case.bandwidth["used_pct"] or 0) <= 100
