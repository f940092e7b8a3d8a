"""Recordings to hold the reports against: a full one, a bare one, a hostile one and a long one."""

import json
import math

from support.program import MIB, infermeter
from support.soaks import CLOCK, TEMPERATURE, Soak, questions
from support.synthetic import Recording, counter, microjoules, times

# Would close a tag, an attribute, a script, a cell, a label or a line, or steer a terminal.
MARKUP = "</script></style><img id=mine src=x onerror=alert(1)>\"'&amp;"
HOSTILE = f"{MARKUP}|`` [a](b) @all #1 \\,;=1+1\x1b]0;owned\x07\n# TYPE \u202e"
PHASE = "</script><img/id>\"'&amp;\\,*"


def render(folder, kind, *options):
    return infermeter("report", folder, "--format", kind, *options).stdout


def reading(name, component=None, kind="gauge", **more):
    return {"name": name, "kind": kind, "component": component, **more}


def steps(*levels):
    """A function of time from (from_s, value) pairs."""
    return lambda t: [value for from_s, value in levels if from_s <= t][-1]


def benchmark(folder):
    """Twenty seconds from t = 2 s. The GPU's temperature is unread from 10 s to 12 s.

    load     2 to 6 s    package 20 W, gpu0 30 W
    prefill  6 to 10 s   package 30 W, gpu0 250 W, 2048 tokens
    decode   10 to 22 s  package 25 W, gpu0 200 W, 1200 tokens
    """
    recording = Recording(folder, 2, 22, ("engine", "--model", "/models/a b.gguf"))
    recording.run |= {
        "start_utc": "2026-01-02T03:04:05.000000Z",
        "labels": {"quant": "q4"},
        "machine": {"cpu": "Simulated CPU", "cpu_count": 8, "governors": "cpu: performance"},
        "devices": {"gpu0": {"model": "Simulated GPU", "driver": "1.0"}},
        "settings": {"interval_s": 0.1, "idle_s": 2},
    }
    recording.phase("load", 2, 6).phase("prefill", 6, 10, 2048).phase("decode", 10, 22, 1200)
    package = microjoules([(0, 5), (2, 20), (6, 30), (10, 25), (22, 5)])
    gpu = microjoules([(0, 10), (2, 30), (6, 250), (10, 200), (22, 10)])
    at = times(24)
    recording.table("rapl", at, [(counter("package"), package)])
    gpu_columns = [
        (counter("gpu0", "GPU"), gpu),
        (reading("gpu0.clock_mhz", "GPU"), steps((0, 210), (6, 2800), (10, 2600), (22, 210))),
        (reading("gpu0.load_pct", "GPU"), steps((0, 0), (6, 100), (10, 90), (22, 0))),
        (reading("gpu0.temperature_c", "GPU"), lambda t: None if 10 < t < 12 else 40 + t),
        (
            reading("gpu0.throttle_mask", "GPU", "mask", bits="nvidia"),
            steps((0, 0), (7, 4), (9, 0)),
        ),
    ]
    recording.table("nvml", at, gpu_columns)

    def loaded(t):
        return round(4000 * MIB * min(1, max(0, t - 2) / 4))

    process_columns = [
        (reading("process.rss_bytes"), lambda t: 200 * MIB + loaded(t)),
        (reading("process.read_bytes", kind="counter"), loaded),
        (reading("model.resident_bytes"), loaded),
    ]
    return recording.table("process", times(22, start_s=2), process_columns)


def penguinburner(folder):
    """Eight seconds at 900 mV and 2800 MHz, then two at 950 mV and 3000 MHz."""
    columns = [
        (reading("gpu0.voltage_mv", "GPU"), steps((0, 900), (8, 950))),
        (reading("gpu0.clock_mhz", "GPU"), steps((0, 2800), (8, 3000))),
    ]
    points = [
        {"type": 0, "voltage_based": 1, "voltage_uv": mv * 1000, "freq_khz": mhz * 1000}
        for mv, mhz in [(800, 2200), (900, 2800), (950, 3000), (1050, 3000)]
    ]
    recording = Recording(folder).table("penguinburner", times(10), columns)
    (folder / "raw").mkdir()
    (folder / "raw/curve-before.json").write_text(json.dumps({"points": points}))
    return recording


def hostile(folder):
    """A soak with HOSTILE wherever a user, an engine or a log can put text."""
    prompts = [{"set": HOSTILE, "text": HOSTILE, "target": HOSTILE}] * 3
    soak = Soak(folder, prompts).event("launch").event("ready", info={"model": HOSTILE})
    soak.run |= {
        "command": [MARKUP.replace("/", ""), HOSTILE],
        "labels": {HOSTILE: HOSTILE, "formula": "=1+1", "long": "w" * 300},
        "machine": {"cpu": HOSTILE, "board": HOSTILE},
        "devices": {"gpu0": {"model": HOSTILE}},
        "missing": [{"source": "x", "subject": HOSTILE, "reason": HOSTILE, "fix": HOSTILE}],
    }
    for name in (PHASE, "@SUM(A1)|x", "w" * 120):
        soak.phase(name, soak.now_s, soak.now_s + 2, 10)
        soak.ask(2, tokens=10, output=HOSTILE + name)
    soak.ask(1, error=HOSTILE).event("stop", reason=HOSTILE)
    rail = counter("package") | {"rail": MARKUP}
    soak.table("rapl", times(soak.now_s + 1), [(rail, microjoules([(0, 10)]))])
    return soak.gauges((TEMPERATURE, lambda t: 50 + t)).finish()


def day(folder, period_s=1.0):
    """A soak of 24 hours with restless sensors, one reading of 97 C and one hour unread."""
    soak = Soak(folder, questions(50)).load(3)
    while soak.now_s < 86400:
        seconds = 8 + math.sin(soak.counted)
        soak.ask(seconds, tokens=100, first_token_ns=1, last_token_ns=seconds)

    def restless(middle, seed):
        def value(t):
            wobble = math.sin(t * t * seed) / 4
            return None if 36000 < t < 39600 else round(middle * (1 + wobble), 2)

        return value

    usual_c = restless(60, 1)
    columns = [
        (TEMPERATURE, lambda t: 97 if t == 50000 else usual_c(t)),
        (CLOCK, restless(2000, 2)),
    ]
    for index, quantity in enumerate(["power_w", "clock_mhz", "voltage_mv", "load_pct"] * 4):
        name = f"gpu{index // 4}"
        rail = {"rail": name} if quantity == "power_w" else {}
        columns.append((reading(f"{name}.{quantity}", "GPU", **rail), restless(70, index + 3)))
    return soak.gauges(*columns, period_s=period_s).finish()
