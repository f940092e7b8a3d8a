"""Runs and sweeps written by hand, and reading their comparison."""

import itertools
import json
import random

from support.benches import Bench
from support.gallery import HOSTILE, MARKUP, PHASE
from support.program import MIB, infermeter
from support.synthetic import Recording, counter, microjoules, times

RSS = {"name": "process.rss_bytes"}


def engine_run(folder, speed=50, watts=40, memory_mib=500, rail="package-0", tokens=100, **run):
    """A second of load, 512 tokens of prefill at ten times `speed`, then decode at `speed`."""
    decode_s = 1 + 512 / (10 * speed)
    end_s = decode_s + tokens / speed
    recording = Recording(folder, 0, end_s).phase("load", 0, 1)
    recording.phase("prefill", 1, decode_s, 512).phase("decode", decode_s, end_s, tokens)
    recording.run |= run
    at = times(end_s + 0.2, 0.05)
    recording.table("process", at, [(RSS, lambda t: memory_mib * MIB)], 0.05)
    if rail:
        channel = counter("package") | {"rail": rail}
        recording.table("rapl", at, [(channel, microjoules([(0, watts)]))], 0.05)
    return recording


def repeats(folder, speeds, change=lambda recording: None, **options):
    for number, speed in enumerate(speeds, 1):
        recording = engine_run(folder / f"run{number}", speed, **options)
        change(recording)
        recording.write()
    return folder


def sweep_of(folder, lists, rounds, make_run, command=("run", "--", "engine")):
    """`make_run` gives a recording from its folder, its round and its arm's values."""
    arms = [dict(zip(lists, values)) for values in itertools.product(*lists.values())]
    runs = []
    for number in range(1, rounds + 1):
        for index, values in enumerate(arms):
            name = f"{index + 1}/round-{number}"
            make_run(folder / name, number, **values).write()
            runs.append({"round": number, "arm": index, "folder": name, "state": "done"})
    plan = {"lists": lists, "rounds": rounds, "seed": 0, "command": list(command)}
    ledger = {"format": 1, "plan": plan, "arms": arms, "runs": runs}
    (folder / "sweep.json").write_text(json.dumps(ledger))
    return folder


def quant_sweep(folder, threads=("4", "8"), rail="package-0"):
    """q4_0 is faster and smaller than q8_0; threads add speed, and more power than speed."""
    noise = random.Random(1)

    def make_run(folder, _, quant, threads):
        speed = {"q8_0": 20, "q4_0": 33}[quant] * (int(threads) / 4) ** 0.3 * noise.gauss(1, 0.015)
        watts = (12 + 6 * int(threads)) * noise.gauss(1, 0.015)
        machine = {"cpu": "Simulated CPU", "cpu_count": 8}
        memory_mib = {"q8_0": 3400, "q4_0": 1950}[quant]
        return engine_run(folder, speed, watts, memory_mib, rail, machine=machine)

    command = "run -- engine -m {quant}.gguf -t {threads}".split()
    return sweep_of(folder, {"quant": ["q8_0", "q4_0"], "threads": threads}, 6, make_run, command)


# Decode tokens/s, MiB, the tasks of 40 that it gets right, and its share of f16's top tokens.
MODELS = {
    "f16": (20, 2600, 24, 1),
    "q8_0": (32, 1400, 24, 0.97),
    "q5_slow": (24, 950, 21, 0.8),
    "q4_0": (45, 800, 14, 0.7),
}


def predictions(share):
    lists = [{"a": -0.3, "b": -2}, {"b": -0.6, "a": -1}]
    noise = random.Random(1)
    logprobs = [lists[noise.random() > share] for _ in range(512)]
    return {"outcome": "given", "token_counts": [3, 5], "logprobs": logprobs}


def model_sweep(folder, models=MODELS, rounds=6, agree=True, change=lambda bench, name: None):
    """As `bench A B C` leaves it. A faster model has had time for more tasks, all answered well."""
    noise = random.Random(1)
    paths = {f"/home/secret/{name}.gguf": name for name in models}

    def make_run(folder, number, model):
        speed, size_mib, right, share = models[paths[model]]
        bench = Bench(folder, server="llama-server", context=4096)
        bench.run["models"] = [{"path": model, "size_bytes": size_mib * MIB}]
        bench.test("prefill", 10 * speed * noise.gauss(1, 0.02), rounds=2)
        bench.decode(speed * noise.gauss(1, 0.02), rounds=1)
        if number == 1:
            bench.tasks([n < right or n >= 40 for n in range(40 if speed == 20 else 50)])
        if number == 1 and agree:
            bench.event("predictions", **predictions(share))
        if number == 1 and agree and share < 1:
            bench.event("reference", **predictions(1))

        change(bench, paths[model])
        bench.table(
            "process", times(bench.now_s + 1, 0.5), [(RSS, lambda t: 1.1 * size_mib * MIB)], 0.5
        )
        return bench.finish()

    return sweep_of(folder, {"model": list(paths)}, rounds, make_run, ["bench", *paths])


def hostile_sweep(folder):
    def make_run(folder, number, v):
        recording = engine_run(folder, rail=MARKUP, machine={"cpu": v}, command=[HOSTILE])
        recording.phase(PHASE, 0.1, 0.2, 10).phase("@SUM(A1)|x", 0.3, 0.4, 10)
        recording.events[1]["code"] = int(number == 3)
        return recording.lines((0.5, f"@infermeter {MARKUP}"))

    return sweep_of(folder, {"v": ["=1+1", HOSTILE, "w" * 120]}, 3, make_run, ["run", HOSTILE])


class Comparison(dict):
    def figure(self, arm, phase="decode", metric="tokens_per_s"):
        (found,) = (
            f
            for f in self["figures"]
            if (f["arm"], f["phase"], f["metric"]) == (arm, phase, metric)
        )
        return found

    def arm(self, name):
        return {arm["name"]: arm for arm in self["arms"]}[name]

    @property
    def baselines(self):
        return {arm["name"]: arm["baseline"] for arm in self["arms"]}

    @property
    def unfair(self):
        return {finding["code"]: finding["message"] for finding in self["unfair"]}


def compare(*args, **options):
    return Comparison(json.loads(infermeter("compare", *args, "-f", "json", **options).stdout))
