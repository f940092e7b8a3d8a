"""Plays an engine that keeps an AMD GPU and an Intel one busy, each for a quarter of the time.

usage: drm_client.py ROOT SECONDS
"""

import os
import pathlib
import sys
import time

AMDGPU = """drm-driver:\tamdgpu
drm-client-id:\t7
drm-pdev:\t0000:c5:00.0
drm-resident-cpu:\t64 MiB
drm-resident-gtt:\t2097152 KiB
drm-resident-vram:\t1024 MiB
drm-memory-vram:\t1048576 KiB
drm-memory-gtt: \t2097152 KiB
drm-engine-dma:\t{ns:020} ns
drm-engine-compute:\t{ns:020} ns
"""
XE = """drm-driver:\txe
drm-client-id:\t7
drm-pdev:\t0000:03:00.0
drm-resident-vram0:\t1024 MiB
drm-cycles-ccs:\t{ticks:020}
drm-total-cycles-ccs:\t{clock:020}
"""

folder = pathlib.Path(sys.argv[1], f"proc/{os.getpid()}/fdinfo")
folder.mkdir(parents=True)
(folder / "0").write_text("pos:\t0\nflags:\t02\n")
(folder / "5").symlink_to("3")  # a second descriptor of the same client
nodes = pathlib.Path(sys.argv[1], "dev/dri")
nodes.mkdir(parents=True, exist_ok=True)
folder.with_name("fd").mkdir()
for number, node in {"0": "../null", "3": "renderD128", "4": "renderD129", "5": "card1"}.items():
    (nodes / node).touch()
    (folder.with_name("fd") / number).symlink_to(nodes / node)
files = {os.open(folder / n, os.O_WRONLY | os.O_CREAT): t for n, t in [("3", AMDGPU), ("4", XE)]}

began_s = time.monotonic()
while (now_s := time.monotonic()) < began_s + float(sys.argv[2]):
    busy_s = (now_s - began_s) / 4
    counts = {
        "ns": round(busy_s * 1e9),
        "ticks": round(busy_s * 19e6),
        "clock": round(now_s * 19e6),
    }
    for fd, text in files.items():
        os.pwrite(fd, text.format(**counts).encode(), 0)
    time.sleep(0.005)
