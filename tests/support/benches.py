"""Recordings of a bench, written by hand, whose true speeds and powers are known."""

from support.synthetic import Recording, counter, microjoules, ns, times

IDLE_W, PREFILL_W, DECODE_W = 10, 200, 100


class Bench(Recording):
    def __init__(self, folder, **info):
        super().__init__(folder, 2.0, command=())
        self.run["soak"] = {"kind": "server", "is_bench": True}
        self.now_s, self.watts = 2.0, [(0, IDLE_W)]
        self.event("prompt", set="generated", text="")
        self.event("ready", info=info)

    def event(self, event_type, **fields):
        self.events.append({"t_ns": ns(self.now_s), "type": event_type, **fields})

    def work(self, seconds, watts):
        self.watts.append((self.now_s, watts))
        self.now_s += seconds
        return ns(self.now_s)

    def load(self, seconds, cached_share, is_reload=False):
        self.event("test", kind="load", cached_share=cached_share, is_reload=is_reload)
        self.event("launch")
        self.work(seconds, 50)
        self.event("ready")
        return self

    def test(self, kind, speed, rounds=10, prompt=512, output=1, users=1, more=(), **test):
        """`speed` is that of the timed part, and `more` changes each request."""
        lengths = {"prompt_tokens": prompt, "output_tokens": output, "users": users}
        self.event("test", kind=kind, **lengths, **test)

        for _ in range(rounds):
            sent_ns = self.work(0.001, IDLE_W)
            prefill_s = prompt / (speed if output == 1 else 4000)
            firsts_ns = [self.work(prefill_s, PREFILL_W) for _ in range(users)]
            step_ns = ns(users / speed)
            last_ns = self.work((output - 1) * users / speed, DECODE_W)

            request = {"sent_ns": sent_ns, "pass": 1, "prompt": 0, "output": "", "tokens": output}
            request |= {"prompt_tokens": prompt, "chunks": output, "is_uncached": True}
            request |= {"last_token_ns": last_ns, "is_from_server": True}
            if users > 1:
                request |= {"batch_from_ns": firsts_ns[-1] + step_ns, "batch_chunks": output - 3}
                request |= {"batch_to_ns": last_ns - step_ns}
            for lane, first_ns in enumerate(firsts_ns):
                self.event("request", **request | dict(more), lane=lane, first_token_ns=first_ns)
        return self

    def decode(self, speed, **test):
        return self.test("decode", speed, **{"prompt": 40, "output": 128, **test})

    def tasks(self, are_right):
        """Each takes half a second."""
        self.event("test", kind="tasks")
        for number, is_right in enumerate(are_right, 1):
            self.event("prompt", set=f"kind{number % 5}", text=f"task {number}", target="yes")
            sent_ns = ns(self.now_s)
            self.work(0.5, DECODE_W)
            request = {"sent_ns": sent_ns, "pass": 1, "prompt": number, "tokens": 1}
            self.event("request", **request, output="yes" if is_right else "no")
        return self

    def finish(self):
        self.events[1]["t_ns"] = self.work(0.01, IDLE_W)
        self.events.sort(key=lambda event: event["t_ns"])
        column = (counter("package"), microjoules(self.watts))
        return self.table("rapl", times(self.now_s + 1, 0.05), [column], 0.05)


def whole_bench(folder, rounds=5, end_speed=4000):
    bench = Bench(folder, context=4096, slots=16).load(3, 0).test("prefill", 4000, 8 * rounds)
    bench.decode(100, rounds=rounds).decode(50, rounds=rounds, prompt=2048, is_deep=True)
    bench.decode(1, rounds=0, prompt=4096, is_deep=True, is_optional=True, dropped="context")
    for users, speed in ((2, 160), (4, 240), (8, 250), (32, 256)):
        bench.decode(speed, rounds=1, users=users)
    return bench.test("repeat", end_speed).load(1, 1, is_reload=True).finish()
