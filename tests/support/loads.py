"""Recordings of a simulated batching server under load, whose true speed and power are known."""

import bisect
import collections
import dataclasses
import random

from support.synthetic import Recording, counter, ns, times

IDLE_W = 10
START_S = 2.0


@dataclasses.dataclass
class Server:
    """It either reads one waiting prompt, or makes one token for every busy slot."""

    slots: int = 4
    prefill_tokens_per_s: float = 4000
    prefill_w: float = 200
    step_s: float = 0.04
    step_s_per_slot: float = 0.01
    step_s_per_context_token: float = 0
    decode_w: float = 100
    decode_w_per_slot: float = 0
    power_noise: float = 0
    slows_at_s: float = float("inf")  # from then on, everything takes a third longer


class Load(Recording):
    """Closed loop with `concurrency`, or open with `rate_per_s`. A length is (least, most)."""

    def __init__(
        self, folder, seconds, server=None, prompt=(200, 200), output=(32, 32), seed=1, **plan
    ):
        super().__init__(folder, START_S, command=())
        self.run["soak"] = {"kind": "server", "window_s": 60, "prompts": 1, **plan}
        self.run["soak"]["prompt_cache"] = "turns" in plan
        self.events.append({"t_ns": ns(START_S), "type": "prompt", "set": "generated", "text": ""})
        self.server, self.plan, self.lengths = server or Server(), plan, (prompt, output)
        self.random, self.noise = random.Random(seed), random.Random(-seed)
        self.now_s, self.end_s = START_S, START_S + seconds
        self.times_s, self.joules = [0, START_S], [0, IDLE_W * START_S]
        self.waiting, self.active, self.requests = collections.deque(), [], []
        self.lane_free_s = []
        self.serve()

    def send(self, at_s, turn=1, context=0):
        free = [lane for lane, free_s in enumerate(self.lane_free_s) if free_s <= at_s]
        lane = free[0] if free else len(self.lane_free_s)
        self.lane_free_s[lane : lane + 1] = [float("inf")]
        prompt, output = (self.random.randint(*length) for length in self.lengths)
        request = {"sent_ns": ns(at_s), "lane": lane, "pass": 1, "prompt": 0, "output": ""}
        request |= {"prompt_tokens": prompt, "cached_tokens": context, "chunks": 0}
        request |= {"tokens": output, "is_from_server": True, "is_generated": True}
        request |= {"turn": turn} if "turns" in self.plan else {}
        self.waiting.append(request | {"first_token_lag_s": 0, "lag_s": 0, "longest_pause_s": 0})

    def work(self, seconds, watts):
        self.now_s += seconds
        self.times_s.append(self.now_s)
        self.joules.append(self.joules[-1] + seconds * watts)

    def give_token(self, request):
        pause_s = (ns(self.now_s) - request.get("last_token_ns", ns(self.now_s))) / 1e9
        request["longest_pause_s"] = max(request["longest_pause_s"], pause_s)
        request.setdefault("first_token_ns", ns(self.now_s))
        request["last_token_ns"] = ns(self.now_s)
        request["chunks"] += 1
        if request["chunks"] < request["tokens"]:
            return

        self.active = [other for other in self.active if other is not request]
        self.requests.append(request | {"t_ns": ns(self.now_s), "type": "request"})
        self.lane_free_s[request["lane"]] = self.now_s
        if "concurrency" not in self.plan or self.now_s >= self.end_s:
            return
        if request.get("turn", 1) < self.plan.get("turns", 1):
            self.send(self.now_s, request["turn"] + 1, self.context(request))
        else:
            self.send(self.now_s)

    @staticmethod
    def context(request):
        return request["cached_tokens"] + request["prompt_tokens"] + request["chunks"]

    def step(self):
        server = self.server
        slowness = 4 / 3 if self.now_s - START_S > server.slows_at_s else 1
        noise = self.noise.gauss(1, server.power_noise)
        if self.waiting and len(self.active) < server.slots:
            batch = [self.waiting.popleft()]
            self.active += batch
            seconds = batch[0]["prompt_tokens"] / server.prefill_tokens_per_s
            watts = server.prefill_w
        else:
            batch = list(self.active)
            seconds = server.step_s + server.step_s_per_slot * len(batch)
            seconds += server.step_s_per_context_token * sum(map(self.context, batch))
            watts = server.decode_w + server.decode_w_per_slot * len(batch)

        self.work(seconds * slowness, watts * noise)
        for request in batch:
            self.give_token(request)

    def serve(self):
        arrivals_s, at_s = collections.deque(), START_S
        while "rate_per_s" in self.plan and at_s < self.end_s:
            arrivals_s.append(at_s)
            at_s += self.random.expovariate(self.plan["rate_per_s"])
        for _ in range(self.plan.get("concurrency", 0)):
            self.send(START_S)

        while arrivals_s or self.waiting or self.active:
            if not self.waiting and not self.active:
                self.work(max(0, arrivals_s[0] - self.now_s) + 1e-9, IDLE_W)
            while arrivals_s and arrivals_s[0] <= self.now_s:
                self.send(arrivals_s.popleft())
            self.step()

        self.events[1]["t_ns"] = ns(self.now_s)
        self.events += self.requests
        self.events.sort(key=lambda event: event["t_ns"])
        self.wall_s, self.energy_j = self.now_s - START_S, self.joules[-1] - self.joules[1]
        self.work(5, IDLE_W)

    def microjoules(self, t):
        i = bisect.bisect_right(self.times_s, t)
        share = (t - self.times_s[i - 1]) / (self.times_s[i] - self.times_s[i - 1])
        return round(1e6 * (self.joules[i - 1] + share * (self.joules[i] - self.joules[i - 1])))

    def powered(self, period_s=0.25):
        at = times(self.now_s - 1, period_s)
        return self.table("rapl", at, [(counter("package"), self.microjoules)], period_s)
