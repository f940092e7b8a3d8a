"""Ollama's native API on the fake server. A word is a token, and its timings take no real time."""

import json
import os
import time

TOKEN_NS = 20_000


def line(**fields):
    return json.dumps(fields).encode() + b"\n"


class Ollama:
    """It remembers `slots` prompts, reuses the longest shared start, and counts that as read."""

    def __init__(self, server, slots=1, load_s=0):
        self.slots, self.load_s, self.queue_s = slots, load_s, 0
        self.context, self.blob = None, "/nowhere/sha256-0"
        self.refuses_long_prompts = True
        self.cache, self.chats = [], []
        self.messages = [{"content": "open"}, {"content": " door"}]
        server.models = 200, {"data": [{"id": "m:latest", "owned_by": "library"}]}
        server.pages |= {"/api/version": lambda: {"version": "0.24.0"}, "/api/ps": self.running}
        server.handlers |= {
            "/api/show": self.show,
            "/api/chat": self.chat,
            "/api/generate": self.generate,
        }

    def running(self):
        model = {"name": "m:latest", "context_length": self.context}
        return {"models": [model] if self.context else []}

    def show(self, _):
        details = {"quantization_level": "Q4_K_M"}
        return 200, {"modelfile": f"# FROM m\n\nFROM {self.blob}\n", "details": details}

    def load(self, body):
        context = body["options"].get("num_ctx", 4096)
        time.sleep(self.load_s * (context != self.context))
        self.context = context

    def read(self, words):
        """Returns how many were not cached."""
        shared = max((len(os.path.commonprefix([words, old])) for old in self.cache), default=0)
        self.cache = [*self.cache, words][-self.slots :]
        return max(1, len(words) - shared)

    def generate(self, body):
        if body.get("keep_alive") == 0:
            self.context = None
            return 200, {"done": True, "done_reason": "unload"}

        self.load(body)
        self.read(body["prompt"].split())
        if body["stream"]:
            tokens = [item for m in self.messages for item in (line(response=m["content"]), 0.02)]
            return [*tokens, line(done=True, eval_count=len(self.messages))]
        return 200, {"done": True}

    def chat(self, body):
        self.load(body)
        words = [word for message in body["messages"] for word in message["content"].split()]
        if not words:
            return 200, {"message": {"content": ""}, "done": True, "done_reason": "load"}
        if len(words) > self.context and self.refuses_long_prompts and "truncate" in body:
            return 400, {"error": "the input length exceeds the context length"}

        self.chats.append(body)
        prefill_ns = self.read(words[: self.context]) * TOKEN_NS
        end = {
            "done": True,
            "done_reason": "stop",
            "prompt_eval_count": min(len(words), self.context),
            "prompt_eval_duration": prefill_ns,
            "eval_count": len(self.messages),
            "eval_duration": 5_000_000,
            "total_duration": prefill_ns + 5_000_000 + int(self.queue_s * 1e9),
        }
        if not body["stream"]:
            return 200, {"message": {"content": "open door"}, **end}
        tokens = [item for m in self.messages for item in (line(message=m, done=False), 0.02)]
        if body["options"].get("num_predict") == 1:
            return [tokens[0], line(**end)]
        return [prefill_ns / 1e9 + self.queue_s, *tokens, line(**end)]
