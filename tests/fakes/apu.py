"""Plays a Strix Halo's firmware and an engine on its GPU, and marks a phase for each
NAME:GB_PER_S:SECONDS.

usage: apu.py ROOT STEP...

The GPU draws a third of a watt for each GB/s, and works for the engine half of the time.
"""

import math
import os
import pathlib
import struct
import sys
import time

METRICS = "sys/class/drm/card1/device/gpu_metrics"


def table(gb_per_s):
    fields = bytearray(264)
    struct.pack_into("<HBB", fields, 0, 264, 3, 0)
    struct.pack_into("<H", fields, 42, round(gb_per_s / 2.2))
    struct.pack_into("<8H", fields, 46, *[8] * 4, *[0] * 4)
    struct.pack_into("<HH", fields, 94, round(950 * gb_per_s) % 65536, round(50 * gb_per_s))
    gpu_mw = round(1000 * gb_per_s / 3)
    struct.pack_into("<IH2x4xIII", fields, 112, gpu_mw + 12000, 500, gpu_mw, 0, 4000)
    struct.pack_into("<I", fields, 256, 1_000_000)
    return fields


def fdinfo(busy_s):
    return f"""pos:\t0
drm-driver:\tamdgpu
drm-client-id:\t7
drm-pdev:\t0000:c5:00.0
drm-resident-cpu:\t64 MiB
drm-resident-gtt:\t3145728 KiB
drm-resident-vram:\t1024 MiB
drm-memory-vram:\t1048576 KiB
drm-memory-gtt: \t3145728 KiB
drm-engine-dma:\t{round(busy_s * 1e9):020} ns
drm-engine-compute:\t{round(busy_s * 1e9):020} ns
""".encode()


def main(root, *steps):
    folder = pathlib.Path(root, f"proc/{os.getpid()}/fdinfo")
    folder.mkdir(parents=True)
    (folder / "0").write_text("pos:\t0\nflags:\t02\n")
    client = os.open(folder / "3", os.O_WRONLY | os.O_CREAT)
    (folder / "4").symlink_to("3")  # a second descriptor of the same client
    metrics = os.open(f"{root}/{METRICS}", os.O_WRONLY)

    filtered, busy_s, now_s = 0, 0, time.monotonic()
    for step in steps:
        name, gb_per_s, seconds = step.split(":")
        os.write(2, f"@infermeter begin {name}\n".encode())
        until_s = now_s + float(seconds)
        while now_s < until_s:
            time.sleep(0.005)
            elapsed_s = time.monotonic() - now_s
            now_s, busy_s = now_s + elapsed_s, busy_s + elapsed_s / 2
            filtered += (float(gb_per_s) - filtered) * (1 - math.exp(-elapsed_s))
            os.pwrite(metrics, table(filtered), 0)
            os.pwrite(client, fdinfo(busy_s), 0)
        os.write(2, b"@infermeter end tokens=100\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
