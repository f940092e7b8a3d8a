"""Soaks written by hand: a board that heats and throttles, and the pieces for other cases."""

import json
import math
import random

from support.program import PYTHON, TESTS
from support.synthetic import Recording, counter, microjoules, ns, times

TEMPERATURE = {"name": "cpu.temperature_c", "kind": "gauge", "component": "CPU"}
CLOCK = {"name": "cpu.clock_mhz", "kind": "gauge", "component": "CPU"}
PI_BITS = {"name": "soc.throttle_mask", "kind": "mask", "bits": "raspberrypi"}
FAN = {"name": "pwm_fan.cooling_state", "kind": "gauge"}


class Soak(Recording):
    """Requests follow each other from `start_s`; `finish` ends the recording after the last."""

    def __init__(self, folder, prompts, start_s=2.0, window_s=60, **plan):
        super().__init__(folder, start_s, command=("worker",))
        self.run["soak"] = {"kind": "worker", "window_s": window_s, "prompts": len(prompts), **plan}
        self.prompts, self.now_s, self.counted = prompts, start_s, 0
        for line, prompt in enumerate(prompts, 1):
            self.event("prompt", **{"set": "demo", "line": line, **prompt})

    def event(self, kind, **fields):
        self.events.append({"t_ns": ns(self.now_s), "type": kind, **fields})
        return self

    def load(self, seconds):
        self.event("launch")
        self.now_s += seconds
        return self.event("ready")

    def ask(self, seconds, **fields):
        """A field that ends in _ns is given in seconds after the request was sent."""
        passes, index = divmod(self.counted, len(self.prompts))
        self.counted += 1
        fields = {k: ns(self.now_s + v) if k.endswith("_ns") else v for k, v in fields.items()}
        if "error" not in fields:
            fields.setdefault("output", self.prompts[index].get("target", "an answer"))
        fields |= {"sent_ns": ns(self.now_s), "pass": passes + 1, "prompt": index}
        self.now_s += seconds
        return self.event("request", **fields)

    def sustain(self, seconds, speed_at, tokens=50):
        """`speed_at` gives tokens/s from the time since this call."""
        start_s = self.now_s
        while self.now_s - start_s < seconds:
            self.ask(tokens / speed_at(self.now_s - start_s), tokens=tokens)
        return self

    def end_warm_up(self):
        """What was asked so far is not counted."""
        for event in self.events:
            event |= {"pass": 0} if event["type"] == "request" else {}
        self.counted = 0
        return self

    def gauges(self, *columns, period_s=1.0):
        return self.table("board", times(self.now_s + 2, period_s), list(columns), period_s)

    def finish(self):
        self.events[1]["t_ns"] = ns(self.now_s)
        self.events.sort(key=lambda event: event["t_ns"])
        return self


def questions(count):
    return [{"text": f"question {number}"} for number in range(count)]


def throttling_soak(folder, seed=1):
    """205 tokens/s at 2400 MHz until 85 C, after 190 s; then 151 at 1500. Ten minutes in all."""
    noise = random.Random(seed)
    prompts = [
        {"set": name, "text": f"turn on lamp {n}", "target": f"on lamp{n}", "action": "on"}
        for name in ("plain", "tricky")
        for n in range(20)
    ]
    soak = Soak(folder, prompts).load(3)
    start_s, hot_s = soak.now_s, soak.now_s + 190
    while soak.now_s < start_s + 600:
        speed = (205 if soak.now_s < hot_s else 151) * noise.gauss(1, 0.02)
        is_wrong = soak.counted % len(prompts) in (7, 23, 29, 31, 38)
        soak.ask(50 / speed, tokens=50, **({"output": "off lamp0"} if is_wrong else {}))

    def celsius(t):
        rise = (1 - math.exp(-max(0, t - start_s) / 120)) / (1 - math.exp(-190 / 120))
        return round(45 + 40 * rise if t < hot_s else 84.5 + noise.uniform(-0.5, 0.5), 1)

    soak.gauges(
        (TEMPERATURE, celsius),
        (CLOCK, lambda t: 2400 if t < hot_s else 1500),
        (PI_BITS, lambda t: 0 if t < hot_s else 0x80008),
        (FAN, lambda t: 0 if t < 30 else 2 if t < 90 else 4),
    )
    watts = [(0, 2.5), (2, 5), (start_s, 9.8), (hot_s, 6.9), (soak.now_s, 2.5)]
    soak.table("rapl", times(soak.now_s + 2), [(counter("package"), microjoules(watts))])
    return soak.finish()


def write_set(path, rows):
    """Each row is a dictionary, or a text that is its own target."""
    rows = [{"text": row, "target": row} if isinstance(row, str) else row for row in rows]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def worker(*options):
    return ["--", PYTHON, "-S", TESTS / "fakes/worker.py", *options]


UUID = "GPU-5ec2e712-0000-1111-2222-333344445555"


def private_soak(folder, engine="server"):
    """Everything that must go has "secret" in it, but for the UUID."""
    prompts = [
        {"set": name, "text": "a secret question", "target": "secret target", "action": "secret"}
        for name in ("easy", "hard")
    ]
    url = "http://secrethost.example:8080/v1"
    plan = {
        "kind": engine,
        "url": url,
        "options": ["--url", url, "--system", "secretive", "--body", '{"stop":["secret"]}'],
    }
    soak = Soak(folder, prompts, **plan).event("launch")
    info = {"model": "/home/secretuser/m.gguf", "hostname": "secretbox", "secret_pin": 4711}
    soak.event("ready", info=info)
    soak.run |= {
        "command": ["/home/secretuser/bin/serve", "--prompt", "secretly", "-t", "4"],
        "labels": {"from": "/home/secretuser/x", "serial": "secret123", "box": "secretly"},
        "environment": {"SECRET_CUSTOMER": "1", "LD_LIBRARY_PATH": "/home/secretuser/lib"},
        "devices": {"gpu0": {"model": "Simulated GPU", "uuid": UUID}},
        "machine": {"cpu": "Simulated CPU", "added_later": "secret"},
        "settings": {"expect": ["secretanswer"], "check": "grep secretanswer"},
        "models": [{"path": "/srv/a secret/m.gguf", "shortfall": "/srv/a secret/m.gguf stayed"}],
        "missing": [
            {"subject": "GPU", "reason": "no /opt/secret/x.so", "fix": "", "component": "GPU"}
        ],
    }
    soak.lines((soak.now_s, "@infermeter secret"), (soak.now_s, "secret @infermeter end"))
    for output in ("secret one", "secret two", "secret three"):
        soak.ask(1, tokens=10, output=output)
    for words in ("a secret question", "another secret"):
        soak.ask(1, error=f"HTTP 400: {words}" if engine == "server" else f"{words}: refused")
    return soak.event("stop", reason="it kept failing: a secret question").finish().write()
