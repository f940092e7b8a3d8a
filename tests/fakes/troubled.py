"""The batching engine as a program that runs a model file, with the troubles that it is given."""

import argparse
import os
import sys
import time

sys.path.insert(0, os.path.dirname(sys.path[0]))

from fakes.batching import Batching
from fakes.server import Server

parser = argparse.ArgumentParser()
parser.add_argument("port", type=int)
parser.add_argument("-t", help="threads that it claims to run")
parser.add_argument("--cpus", type=int, help="keep to so many CPUs")
parser.add_argument("--layers", default=0, help="how many of 31 it claims to have on the GPU")
parser.add_argument("--paging", help="a file to read from the disk for each token")
parser.add_argument("--watts", help="what the simulated board draws from now on")
options = parser.parse_args()


class Troubled(Batching):
    def give_token(self, job):
        if options.paging:
            with open(options.paging, "rb") as model:
                os.posix_fadvise(model.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                model.read()
        super().give_token(job)


if options.cpus:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-options.cpus :])
if options.watts:
    with open(os.environ["FAKE_LOAD"], "a") as load:
        print(f"{time.monotonic():.6f} {options.watts}", file=load)
print(f"load_tensors: offloaded {options.layers}/31 layers to GPU", file=sys.stderr, flush=True)

server = Server(options.port)
Troubled(server, step_s=0.003)
server.serve_forever(0.01)
