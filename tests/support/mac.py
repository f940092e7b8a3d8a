"""powermetrics logs written to order, and a board with stand-ins for powermetrics and sudo."""

import os
import shutil
import time

from support.board import Board
from support.program import PYTHON, TESTS, infermeter, report, write_script

START_UNIX = 1_800_000_000


def utc(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(START_UNIX + seconds))


def block(end_s, length_s, *lines, **watts):
    date = time.strftime("%a %b %e %H:%M:%S %Y +0900", time.gmtime(START_UNIX + end_s + 9 * 3600))
    power = [f"{rail.upper()} Power: {w * 1000:.0f} mW" for rail, w in watts.items()]
    header = f"*** Sampled system activity ({date}) ({length_s * 1000:.2f}ms elapsed) ***"
    return "\n".join([header, "", "**** Processor usage ****", *lines, *power, "", ""])


def log(seconds, gpu, cpu=lambda t: 2, ane=lambda t: 0, step_s=0.125):
    """The powers are functions of the time at which a block begins."""
    starts = [i * step_s for i in range(round(seconds / step_s))]
    return "".join(block(t + step_s, step_s, cpu=cpu(t), gpu=gpu(t), ane=ane(t)) for t in starts)


def import_log(home, text, *options):
    (home / "power.txt").write_bytes(text.encode())
    infermeter("import", home / "power.txt", "-o", home / "r", *options)
    return report(home / "r")


class Mac(Board):
    """Its runs are an ordinary user's, with no terminal."""

    def __init__(self, home):
        super().__init__(home)
        for name in "powermetrics.py", "workload.py", "yardstick.py", "sudo":
            shutil.copy(TESTS / "fakes" / name, home)
        for name in "powermetrics", "yardstick":
            write_script(home / name, f'exec {PYTHON} -S {home}/{name}.py "$@"')
        (home / "load").chmod(0o666)
        (home / "ticket").touch()
        self.env = {"FAKE_LOAD": str(home / "load"), "PATH": f"{home}:{os.environ['PATH']}"}
        self.options = {"cwd": home, "start_new_session": True, **self.as_user()}
        self.sensor = ["--powermetrics", home / "powermetrics"]

    def arguments(self, *args):
        return super().arguments(*self.sensor, "-i", "50ms", *args)

    def run(self, *args, **options):
        return super().run(*args, **{**self.options, **options})

    def lines_of(self, name):
        return (self.home / name).read_text().splitlines()
