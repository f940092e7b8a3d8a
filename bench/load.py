"""Load generators against a server whose true timing is known. Start it through bench/load."""

import contextlib
import dataclasses
import functools
import http.server
import json
import os
import pathlib
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator

import psutil  # type: ignore[import-untyped, unused-ignore]
import tokenizers  # type: ignore[import-not-found, unused-ignore]
from measure import BUILD, INFERMETER, OUT, SCRATCH, Command, cost, digits, recorded

ROOT = pathlib.Path(__file__).resolve().parent.parent
PEERS = pathlib.Path(sys.executable).parent
SERVER = BUILD / "bench/stream-server"
PROMPT_TOKENS, OUTPUT_TOKENS, REQUESTS_PER_STREAM = 128, 200, 4


@dataclasses.dataclass
class Answer:
    """A line of the server's log."""

    read_s: float
    first_s: float
    last_s: float
    tokens: float

    def tokens_between(self, from_s: float, to_s: float) -> float:
        inside_s = min(to_s, self.last_s) - max(from_s, self.first_s)
        return self.tokens * max(0, inside_s) / (self.last_s - self.first_s)


@dataclasses.dataclass
class Sample:
    t_s: float
    cpu_s: float
    memory_mib: float


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


# From a server's address and a number of streams: a command, and how to read its median TTFT in ms.
Client = Callable[[str, int], tuple[Command, Callable[[], float]]]


@contextlib.contextmanager
def stream_server() -> Iterator[tuple[str, list[Answer]]]:
    """The list is filled when the block ends."""
    log = SCRATCH / "truth"
    answers: list[Answer] = []
    with log.open("w") as stdout, subprocess.Popen([SERVER], stdout=stdout) as server:
        try:
            while not log.read_text():
                time.sleep(0.01)
            yield f"http://127.0.0.1:{int(log.read_text())}", answers
        finally:
            server.terminate()
    answers += [Answer(*map(float, line.split())) for line in log.read_text().splitlines()[1:]]


@functools.cache
def prepare_text() -> str:
    """The peers need a tokenizer and a book. Both are made from our manual, so none is fetched."""
    book = SCRATCH / "book.txt"
    book.write_text(" ".join(page.read_text() for page in sorted(ROOT.glob("docs/**/*.md"))))
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train([str(book)], vocab_size=4000, show_progress=False, special_tokens=["<eos>"])

    (SCRATCH / "tokenizer").mkdir()
    tokenizer.save(str(SCRATCH / "tokenizer/tokenizer.json"))
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "<eos>"}
    (SCRATCH / "tokenizer/tokenizer_config.json").write_text(json.dumps(config))

    handler = functools.partial(QuietHandler, directory=str(SCRATCH))
    library = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=library.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{library.server_port}/book.txt"


def soak(url: str, streams: int, requests: int, output_tokens: int) -> Command:
    options = f"--url {url} --concurrency {streams} --requests {requests} --warmup 0"
    lengths = f"--prompt-tokens {PROMPT_TOKENS} --output-tokens {output_tokens}"
    return recorded(*options.split(), *lengths.split(), subcommand="soak")


def infermeter(url: str, streams: int) -> tuple[Command, Callable[[], float]]:
    def ttft_ms() -> float:
        """From the recording, since the summary withholds a time that may be late."""
        events = map(json.loads, (OUT / "events.jsonl").read_text().splitlines())
        requests = (event for event in events if event["type"] == "request")
        return float(statistics.median(r["first_token_ns"] - r["sent_ns"] for r in requests)) / 1e6

    return soak(url, streams, streams * REQUESTS_PER_STREAM, OUTPUT_TOKENS), ttft_ms


def llama_benchy(url: str, streams: int) -> tuple[Command, Callable[[], float]]:
    def ttft_ms() -> float:
        (result,) = json.loads((SCRATCH / "benchy.json").read_text())["benchmarks"]
        return float(statistics.median(result["e2e_ttft"]["values"]))

    options = f"""--base-url {url}/v1 --model m --tokenizer tokenizer --book-url {prepare_text()}
        --pp {PROMPT_TOKENS} --tg {OUTPUT_TOKENS} --concurrency {streams}
        --runs {REQUESTS_PER_STREAM} --no-warmup --skip-coherence --latency-mode none
        --format json --save-result benchy.json"""
    return [PEERS / "llama-benchy", *options.split()], ttft_ms


def aiperf(url: str, streams: int) -> tuple[Command, Callable[[], float]]:
    def ttft_ms() -> float:
        result = json.loads((SCRATCH / "aiperf/profile_export_aiperf.json").read_text())
        return float(result["time_to_first_token"]["p50"])

    prepare_text()
    options = f"""profile --url {url} --model m --endpoint-type chat --streaming
        --isl {PROMPT_TOKENS} --osl {OUTPUT_TOKENS} --concurrency {streams}
        --request-count {streams * REQUESTS_PER_STREAM} --use-server-token-count
        --no-gpu-telemetry --no-server-metrics --ui none --artifact-dir aiperf"""
    return [PEERS / "aiperf", *options.split(), "--tokenizer", SCRATCH / "tokenizer"], ttft_ms


def watch(command: Command) -> list[Sample]:
    """Runs it, and samples its whole tree. Memory that its processes share is counted once."""
    samples = []
    cpu_s: dict[int, float] = {}
    env = {**os.environ, "HOME": str(SCRATCH)}  # for their caches
    log = SCRATCH / "client.log"
    with (
        log.open("w") as out,
        psutil.Popen(command, stdout=out, stderr=out, cwd=SCRATCH, env=env) as root,
    ):
        while root.poll() is None:
            t_s, memory_bytes = time.monotonic(), 0
            with contextlib.suppress(psutil.Error, OSError):
                tree = [root, *root.children(recursive=True)]
                # Linux's clock of a process's CPU time, which is finer than /proc.
                cpu_s |= {p.pid: time.clock_gettime(~p.pid << 3 | 2) for p in tree}
                memory_bytes = sum(p.memory_full_info().pss for p in tree)
            samples.append(Sample(t_s, sum(cpu_s.values()), memory_bytes / 2**20))
            time.sleep(0.5)
    if root.returncode:
        sys.exit(f"{command[0]} failed:\n{log.read_text()[-2000:]}")
    return samples


def measure(client: Client, streams: int) -> list[float]:
    """Streams held, the error of the median TTFT, CPU ms for 1,000 tokens, and peak MiB."""
    with stream_server() as (url, answers):
        command, read_ttft_ms = client(url, streams)
        samples = watch(command)
    answers = [answer for answer in answers if answer.tokens == OUTPUT_TOKENS]

    # Until the last request is sent, every stream should be open.
    from_s, to_s = min(a.read_s for a in answers), max(a.read_s for a in answers)
    held = sum(min(a.last_s, to_s) - a.read_s for a in answers) / (to_s - from_s)
    true_ttft_ms = 1000 * statistics.median(a.first_s - a.read_s for a in answers)

    # Starting up and writing the results are left out of the CPU time.
    first, *_, last = (s for s in samples if from_s <= s.t_s <= max(a.last_s for a in answers))
    tokens = sum(answer.tokens_between(first.t_s, last.t_s) for answer in answers)
    cpu_ms = 1e6 * (last.cpu_s - first.cpu_s) / tokens
    return [held, read_ttft_ms() - true_ttft_ms, cpu_ms, max(s.memory_mib for s in samples)]


def show(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def compare_clients(sizes: list[int]) -> None:
    clients = {"infermeter": infermeter, "llama-benchy": llama_benchy, "AIPerf": aiperf}
    columns = "Streams held", "TTFT error, ms", "CPU, ms for 1,000 tokens", "Peak MiB"
    show("Streams", "Client", *columns)
    show(*["---"] * 6)
    for streams in sizes:
        for name, client in clients.items():
            show(streams, name, *map(digits, measure(client, streams)))


def show_growth(streams: int) -> None:
    """With short answers, so that many requests take little time."""
    print()
    show("Requests", "Peak MiB of `soak`, with its analysis", "Peak MiB of `report`")
    show(*["---"] * 3)
    for requests in streams * REQUESTS_PER_STREAM, 10 * streams * REQUESTS_PER_STREAM:
        with stream_server() as (url, _):
            live = cost(soak(url, streams, requests, 20))
        show(requests, digits(live.peak_mib), digits(cost([INFERMETER, "report", OUT]).peak_mib))


def main(sizes: list[int]) -> None:
    shutil.rmtree(SCRATCH, ignore_errors=True)
    SCRATCH.mkdir(parents=True)
    source = ROOT / "bench/stream_server.c"
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-o", SERVER, source, "-lm"], check=True)
    compare_clients(sizes)
    show_growth(max(sizes))
    shutil.rmtree(SCRATCH)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [1, 64, 512])
