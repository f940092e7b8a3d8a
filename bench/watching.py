"""What a watch takes from the machine, and whether that stays so for a month."""

import contextlib
import json
import pathlib
import re
import socket
import subprocess
import threading
import time
import urllib.request
from collections.abc import Iterator

from measure import BUILD, INFERMETER, SCRATCH, Command, Row, digits, simulated_laptop, verdict

SETTLE_S, WINDOW_S = 12, 40
MIB = 1 << 20


def ask(url: str, tokens: int) -> None:
    body = {"prompt": "a", "n_predict": tokens, "ignore_eos": True, "grammar": "root ::= [a-z]+"}
    urllib.request.urlopen(f"{url}/completion", json.dumps(body).encode()).read()


@contextlib.contextmanager
def running(command: Command) -> Iterator[int]:
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.kill()  # llama-server would wait for its client


def llama_server(stack: contextlib.ExitStack, is_busy: bool) -> str:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    model = BUILD / "random.gguf"
    stack.enter_context(
        running(["llama-server", "-m", model, "--port", port, "-t", "1", "--metrics"])
    )

    def keep_busy() -> None:
        time.sleep(SETTLE_S / 2)
        with contextlib.suppress(OSError):
            while True:
                ask(f"http://127.0.0.1:{port}", 500)

    if is_busy:
        threading.Thread(target=keep_busy, daemon=True).start()
    return f"127.0.0.1:{port}"


def memory_mib(pid: int) -> float:
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


def watch() -> Iterator[Row]:
    """The three watches run at the same time, on the 18 simulated sensors."""
    with contextlib.ExitStack() as stack:
        servers = {
            "the machine alone": [],
            "an idle llama-server": ["--url", llama_server(stack, False)],
            "a busy llama-server": ["--url", llama_server(stack, True)],
        }
        sensors: Command = ["--sysroot", simulated_laptop(), "--scope", "package-0,dram-0"]
        pids = [
            stack.enter_context(
                running([INFERMETER, "watch", *sensors, *url, "-o", SCRATCH / name])
            )
            for name, url in servers.items()
        ]

        time.sleep(SETTLE_S)
        clocks = [~pid << 3 | 2 for pid in pids]  # what clock_getcpuclockid gives
        began_s = list(map(time.clock_gettime, clocks))
        time.sleep(WINDOW_S)
        for name, pid, clock, from_s in zip(servers, pids, clocks, began_s):
            cpu_pct, mib = 100 * (time.clock_gettime(clock) - from_s) / WINDOW_S, memory_mib(pid)
            targets = verdict("0.1%", cpu_pct < 0.1), verdict("16 MiB", mib < 16)
            ours = f"{digits(cpu_pct)}%, {digits(mib)} MiB"
            yield Row(f"`watch` of {name}", ours, target="; ".join(targets))


def month() -> Iterator[Row]:
    program, folder = BUILD / "bench/watch-month", SCRATCH / "month"
    libraries = BUILD / "libcore.a", "-luv", "-ljansson", "-lm", "-pthread"
    source = BUILD.parent / "bench/watch_month.c"
    subprocess.run(
        ["cc", "-O2", "-I", BUILD.parent / "src", "-o", program, source, *libraries], check=True
    )

    lines = subprocess.check_output([program, folder], text=True).splitlines()
    *days, made = ([float(word) for word in line.split()] for line in lines)
    total = json.loads(subprocess.check_output([INFERMETER, "report", folder, "-f", "json"]))[
        "total"
    ]
    assert [round(total["energy_j"] * 1e3), total["tokens"]] == made, "a total has changed"

    second_mib, last_mib = days[1][1] / MIB, days[-1][1] / MIB
    yield Row(
        "A watch's books and files, after 30 simulated days",
        f"{digits(last_mib)} MiB",
        f"after 2 days, {digits(second_mib)} MiB",
        f"{digits(last_mib / second_mib)} times",
        verdict("flat", last_mib < 1.05 * second_mib),
    )
    largest_mib = max(day[2] for day in days) / MIB
    yield Row(
        "Their largest size",
        f"{digits(largest_mib)} MiB",
        target=verdict("17 MiB", largest_mib < 17),
    )
