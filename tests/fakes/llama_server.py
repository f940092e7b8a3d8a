"""A llama-server on the fake server. It logs each start as a line of JSON in the file `starts`.

With -hf it downloads for DOWNLOAD_S seconds, unless the file is there. It dies of a
model whose name has "broken" in it, and decodes a "slow" one at 50 tokens/s.
"""

import argparse
import json
import os
import pathlib
import sys
import time

sys.path.insert(0, os.path.dirname(sys.path[0]))

from fakes import predicting
from fakes.batching import Batching
from fakes.server import Server

parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
for flag in "-m", "-hf", "--port":
    parser.add_argument(flag)
flags, _ = parser.parse_known_args()
if not flags.port:
    sys.exit("version: 1 (fake)")


variables = {name: value for name, value in os.environ.items() if name.startswith("LLAMA_")}
with open("starts", "a") as log:
    print(json.dumps({"flags": sys.argv[1:], "env": variables}), file=log)

if "broken" in (flags.m or flags.hf):
    sys.exit("error loading model: the tensor is not within the file bounds")

path = pathlib.Path(flags.m or "downloaded.gguf")
if not path.exists():
    time.sleep(float(os.environ.get("DOWNLOAD_S", 0)))
    path.write_bytes(b"GGUF" + bytes(8188))

server = Server(int(flags.port))
server.models = 200, {"data": [{"id": path.name, "owned_by": "llamacpp"}]}
server.pages["/props"] = lambda: {"model_path": str(path.absolute())}
engine = Batching(server, step_s=0.02 if "slow" in path.name else 5e-4)
server.handlers["/v1/completions"] = lambda body: (
    predicting.completion(path.name, body) if "logprobs" in body else engine.chat(body)
)
server.serve_forever(0.01)
