"""A llama-server whose flags have known effects. It logs each start in the file `starts`.

Prefill is twice as fast with `-fa off`, and again with `-ub 1024`. `-ub 2048` runs out of memory,
and `-fa on` hangs. A q4_0 cache is faster still, but changes the answers. OFFERS lists the flags
that its help shows. With FAKE_LOAD, it draws 100 W, or 50 W with `-fa off`.
"""

import argparse
import json
import os
import signal
import sys
import time

HELP = {
    "-t": "-t,    --threads N            number of CPU threads (default: -1)",
    "-ub": "-ub,   --ubatch-size N        physical maximum batch size, at most --batch-size",
    "-fa": "-fa,   --flash-attn [on|off|auto]   set Flash Attention use",
    "-ctk": "-ctk,  --cache-type-k TYPE    KV cache data type for K\n"
    "                              allowed values: f16, q8_0, q4_0",
}
offered = os.environ.get("OFFERS", " ".join(HELP)).split()
if "--help" in sys.argv:
    print("\n".join(HELP[flag] for flag in offered))
    sys.exit()
if "--version" in sys.argv:
    sys.exit("version: 1 (fake)")

parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
for flag in "-m", "-c", "--host", "--port", "--alias", "--api-key", *offered:
    parser.add_argument(flag)
flags = vars(parser.parse_args())
with open("starts", "a") as log:
    print(json.dumps(sys.argv[1:]), file=log)

if flags.get("ub") == "2048" or "broken" in flags["m"]:
    sys.exit("alloc_buffer: out of memory in /home/secret")
if flags.get("fa") == "on":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    time.sleep(600)

sys.path.insert(0, os.path.dirname(sys.path[0]))
from fakes.server import DONE, Server, event  # noqa: E402 (it is slow, and not always needed)

SPEEDS = {"fa": {"off": 2}, "ub": {"1024": 2, "256": 0.5}, "ctk": {"q8_0": 0.5, "q4_0": 2}}
tokens_per_s = 100_000
for name, factors in SPEEDS.items():
    tokens_per_s *= factors.get(flags.get(name), 1)

if "FAKE_LOAD" in os.environ:
    with open(os.environ["FAKE_LOAD"], "a") as load:
        print(f"{time.monotonic():.6f} {50 if flags.get('fa') == 'off' else 100}", file=load)


def predict(prompt):
    names = "ba" if flags.get("ctk") == "q4_0" and len(prompt) % 3 == 0 else "ab"
    top = [{"token": name, "logprob": value} for name, value in zip(names, (-0.4, -1.5))]
    choice = {"text": names[0], "logprobs": {"content": [{**top[0], "top_logprobs": top}]}}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": len(prompt.split())}}


def answer(body):
    """It tells its own time for the prompt, so that a busy machine does not change that."""
    prompt = body.get("prompt") or body["messages"][-1]["content"]
    if "logprobs" in body:
        return predict(prompt)

    read, made = len(prompt.split()), body["max_tokens"]
    timings = {"prompt_n": read, "prompt_ms": 1e3 * read / tokens_per_s, "cache_n": 0}
    usage = {"prompt_tokens": read, "completion_tokens": made}
    words = [event({"content": " word"}), 0.001] * made
    return [read / tokens_per_s, *words, event({}, "length", usage=usage, timings=timings), DONE]


server = Server(int(flags["port"]))
server.models = 200, {"data": [{"id": "tunable", "owned_by": "llamacpp"}]}
server.pages["/props"] = lambda: {"model_path": os.path.abspath(flags["m"])}
server.handlers["/v1/completions"] = server.handlers["/v1/chat/completions"] = answer
server.handlers["/tokenize"] = lambda body: (200, {"tokens": [0] * len(body["content"].split())})
server.serve_forever(0.01)
