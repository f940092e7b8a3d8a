"""A batching engine on the fake server. It logs what its work really took.

usage: batching.py PORT WORDS

As a program it dies of a longer prompt. A word or a sign is a token, and the template has seven.
"""

import collections
import os
import queue
import re
import sys
import threading
import time

if __name__ == "__main__":
    sys.path.insert(0, os.path.dirname(sys.path[0]))

from fakes.server import DONE, Server, event, usage

TEMPLATE_TOKENS = 7


class Batching:
    """It either reads one waiting prompt, or makes one token for every busy slot."""

    def __init__(self, server, slots=4, context=1 << 20, token_s=2e-5, step_s=5e-4):
        self.slots, self.context, self.token_s, self.step_s = slots, context, token_s, step_s
        self.waiting, self.active = queue.Queue(), []
        self.prompts, self.steps_s = [], collections.defaultdict(list)
        self.refuses = lambda _: False
        server.handlers["/v1/chat/completions"] = self.chat
        threading.Thread(target=self.work, daemon=True).start()

    def chat(self, body):
        words = re.findall(r"\w+|\S", body.get("prompt") or body["messages"][-1]["content"])
        if self.refuses(words):
            return 500, {"error": {"message": "out of memory at /home/secret"}}

        self.prompts.append(words)
        length = min(len(words) + TEMPLATE_TOKENS, self.context)  # it cuts a prompt in silence
        job = {"prompt": length, "asked": body["max_tokens"], "made": 0, "out": queue.Queue()}
        self.waiting.put(job)
        return iter(job["out"].get, None)

    def give_token(self, job):
        job["made"] += 1
        job["out"].put(event({"content": " word"}))
        if job["made"] == job["asked"]:
            self.active = [other for other in self.active if other is not job]
            for item in (event({}, "length") + usage(job["made"], job["prompt"]) + DONE, None):
                job["out"].put(item)

    def work(self):
        while True:
            from_s, batch = time.monotonic(), self.active
            if not batch or (len(batch) < self.slots and not self.waiting.empty()):
                job = self.waiting.get()
                self.active = [*batch, job]
                time.sleep(self.token_s * job["prompt"])
                self.give_token(job)
                continue

            time.sleep(self.step_s)
            for job in batch:
                self.give_token(job)
            self.steps_s[len(batch)].append(time.monotonic() - from_s)

    def tokens_per_s(self, users):
        return users * len(self.steps_s[users]) / sum(self.steps_s[users])


def die():
    print("out of memory", file=sys.stderr, flush=True)
    os._exit(9)


if __name__ == "__main__":
    server = Server(int(sys.argv[1]))
    engine = Batching(server)
    engine.refuses = lambda words: len(words) > int(sys.argv[2]) and die()
    server.serve_forever(0.01)
