"""Recordings of benches written by hand, whose true speeds and power are known."""

from support.program import MIB
from support.soaks import TEMPERATURE, Soak
from support.synthetic import counter, microjoules, ns, times

IDLE_W, PREFILL_W, DECODE_W = 20, 300, 200
PREFILL_TOKENS_PER_S = 4000
DEPTHS = {512: 96, 2048: 88, 8192: 64}
USERS = {2: 180, 4: 300, 8: 330, 16: 340}


class Bench(Soak):
    """Each test has two rounds, which differ by a thousandth."""

    def __init__(self, folder, model="Tiny-8B-Q4_K_M.gguf"):
        super().__init__(folder, [{"text": ""}], kind="server", is_bench=True)
        self.run |= {
            "command": ["llama-server", "-m", f"/home/secret/{model}"],
            "command_line": ["bench", f"/home/secret/{model}"],
            "start_utc": "2026-01-02T03:04:05.000000Z",
            "machine": {"cpu": "Simulated CPU", "memory_bytes": 32768 * MIB},
            "devices": {"gpu0": {"model": "Simulated GPU", "memory_bus_bits": 256}},
            "models": [{"path": f"/home/secret/{model}", "quantization": "Q4_K_M"}],
            "labels": {"model": f"/home/secret/{model}"},
            "survey": {"bytes_per_token": 4.5e9, "weight_bytes": 4.9e9, "gpu_share": 1},
            "settings": {"idle_s": 2},
        }
        self.run["models"][0]["size_bytes"] = 4800 * MIB
        self.watts = [(0, IDLE_W)]

        info = {"server": "llama-server", "version": "b1234", "context": 16384, "slots": 16}
        self.test("load", cached_share=0).event("launch")
        self.now_s += 3
        self.event("ready", info=info | {"model": f"/home/secret/{model}"})

    def test(self, kind, **fields):
        self.events.append({"t_ns": ns(self.now_s), "type": "test", "kind": kind, **fields})
        return self

    def round(self, prompt, users, prefill_s, decode_s):
        sent_s, first_s = self.now_s, self.now_s + prefill_s
        self.now_s = first_s + decode_s
        self.watts += [(sent_s, PREFILL_W), (first_s, DECODE_W), (self.now_s, IDLE_W)]

        tokens = 128 if decode_s else 1
        request = {"sent_ns": ns(sent_s), "pass": 1, "prompt": 0, "is_from_server": True}
        request |= {"prompt_tokens": prompt, "cached_tokens": 0, "tokens": tokens, "chunks": tokens}
        request |= {"first_token_ns": ns(first_s), "last_token_ns": ns(self.now_s), "output": ""}
        request |= {"batch_from_ns": ns(first_s), "batch_to_ns": ns(self.now_s)}
        for lane in range(users):
            self.event("request", **request, batch_chunks=tokens - 1, lane=lane, is_generated=True)
        self.now_s += 0.01

    def prefill(self, kind="prefill", tokens_per_s=PREFILL_TOKENS_PER_S):
        self.test(kind, prompt_tokens=512)
        for noise in (0.999, 1.001) * 8:
            self.round(512, 1, noise * 512 / tokens_per_s, 0)
        return self

    def decode(self, tokens_per_s, depth=0, users=1):
        prompt = depth or 32
        self.test("decode", prompt_tokens=prompt, output_tokens=128, users=users, is_deep=depth > 0)
        for noise in (0.999, 1.001):
            prefill_s = users * prompt / PREFILL_TOKENS_PER_S
            self.round(prompt, users, prefill_s, noise * users * 127 / tokens_per_s)
        return self

    def drop(self, reason, **fields):
        return self.test("decode", output_tokens=128, is_optional=True, dropped=reason, **fields)

    def powered(self):
        at = times(self.now_s + 1, 0.05)
        return self.table("nvml", at, [(counter("gpu0", "GPU"), microjoules(self.watts))], 0.05)


def full(folder, has_energy=True, **options):
    bench = Bench(folder, **options).prefill().decode(100)
    for depth, tokens_per_s in DEPTHS.items():
        bench.decode(tokens_per_s, depth)
    bench.drop("context", prompt_tokens=32768, is_deep=True)
    for users, tokens_per_s in USERS.items():
        bench.decode(tokens_per_s, users=users)

    rss = {"name": "process.rss_bytes", "kind": "gauge"}
    clock = {"name": "gpu0.memory_clock_mhz", "kind": "gauge", "component": "GPU"}
    load = {"name": "gpu0.load_pct", "kind": "gauge", "component": "GPU"}
    bench.prefill("repeat").gauges(
        (TEMPERATURE, lambda t: 50 + t / 4),
        (rss, lambda t: 900 * MIB),
        ({"name": "process.cpu_s", "kind": "counter"}, lambda t: t),
        (clock, lambda t: 9000),
        (load, lambda t: 95 if t > 5 else 0),
    )
    if has_energy:
        bench.run["settings"]["price_per_kwh"] = 0.3
        bench.powered()
    return bench.finish()


def bare(folder):
    """The server gave no name, and there was time for nothing but decode for one slow user."""
    bench = Bench(folder).test("prefill", prompt_tokens=512, dropped="time").decode(2)
    bench.run |= {"command": [], "machine": {}, "devices": {}, "models": [], "survey": {}}
    next(event for event in bench.events if event["type"] == "ready")["info"] = {}
    return bench.finish()


def hostile(folder, text="</text><img src=x onerror=alert(1)>\"'&amp; |*a* \x1b[31m\uffff"):
    """Texts that are markup, very long, or not Latin, on a card that is throttled throughout."""
    bench = full(folder, model="通义千问-Модель-نموذج-" * 9 + ".gguf")
    bench.run["machine"] |= {"cpu": text, "board": "W" * 300}
    bench.run["labels"] = {"note": text}
    mask = {"name": "gpu0.throttle_mask", "kind": "mask", "component": "GPU", "bits": "nvidia"}
    return bench.table("limits", times(bench.now_s + 1, 1), [(mask, lambda t: 0x40)], 1)
