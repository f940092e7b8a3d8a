"""A simulated machine: a sysfs tree whose sensors follow a known load (see fakes/live_sysfs.c)."""

import json
import os
import shutil
import subprocess
import time

from support.program import BUILD, INFERMETER, PRELOAD, PYTHON, TESTS, argv, infermeter, report

RANGE_UJ = 262143328850
NOBODY = 65534


def rapl(zone, name, share=1, range_uj=RANGE_UJ, step_s=0.001, start_uj=1000, counter=None):
    return {
        f"class/powercap/{zone}/name": name,
        f"class/powercap/{zone}/max_energy_range_uj": range_uj,
        f"class/powercap/{zone}/energy_uj": counter
        or f"=energy {share} {start_uj} {range_uj} {step_s}",
    }


def folder_of(folder, **files):
    return {f"{folder}/{name}": value for name, value in files.items()}


def hwmon(index, name, **files):
    return folder_of(f"class/hwmon/hwmon{index}", name=name, **files)


def add_listed_links(root):
    """Some captured trees keep their links in a table."""
    links = root / "SYMLINKS.tsv"
    for line in links.read_text().splitlines()[1:] if links.exists() else []:
        link, target = line.split("\t")
        (root / link).parent.mkdir(parents=True, exist_ok=True)
        (root / link).symlink_to(target)


def values(found):
    """What `sensors` read, without the machine's own load and memory."""
    return {c["name"]: c["value"] for c in found["channels"] if c["source"] != "system"}


def workload(*steps):
    return [PYTHON, "-S", TESTS / "fakes/workload.py", *steps]


class Board:
    """Idles at 10 W. Each run goes into a new folder, `out`."""

    def __init__(self, home):
        self.home, self.root, self.runs = home, home / "root", 0
        self.sys = self.root / "sys"
        self.sys.mkdir(parents=True)
        load = home / "load"
        load.write_text(f"{time.monotonic() - 10:.6f} 10\n")
        shim = shutil.copy(BUILD / "tests/liblive_sysfs.so", home)
        self.env = {"FAKE_LOAD": str(load), PRELOAD: str(shim)}

    def add(self, *trees):
        for files in trees:
            for path, text in files.items():
                (self.sys / path).parent.mkdir(parents=True, exist_ok=True)
                (self.sys / path).write_text(f"{text}\n")
        return self

    def link(self, path, target):
        (self.sys / path).parent.mkdir(parents=True, exist_ok=True)
        (self.sys / path).symlink_to(self.sys / target)

    def arguments(self, *args):
        self.runs += 1
        self.out = self.home / f"run{self.runs}"
        return ["run", "--sysroot", self.root, "--idle", "0", "-o", self.out, *args]

    def run(self, *args, env=None, **options):
        return infermeter(*self.arguments(*args), env={**self.env, **(env or {})}, **options)

    def soak(self, *args, env=None, **options):
        """One pass with no warm-up, unless `args` say otherwise."""
        words = self.arguments("--duration", "0", "--warmup", "0", *args)[1:]
        self.done = infermeter("soak", *words, env={**self.env, **(env or {})}, **options)
        return report(self.out) if self.out.exists() else None

    def start(self, *args, env=None, **options):
        options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options}
        env = {**os.environ, **self.env, **(env or {})}
        return subprocess.Popen(argv(*self.arguments(*args)), env=env, **options)

    def measure(self, *args, **options):
        self.done = self.run(*args, **options)
        return report(self.out)

    def measure_steps(self, *steps, options=(), env=None):
        """Returns the summary, and each phase's true joules."""
        summary = self.measure(*options, "--", *workload(*steps), env=env)
        return summary, json.loads(self.done.stdout)

    def sensors(self, *args, env=None, **options):
        env = {**self.env, **(env or {})}
        done = infermeter("sensors", "--json", "--sysroot", self.root, *args, env=env, **options)
        return json.loads(done.stdout)

    def as_user(self):
        """Options that run infermeter without root, whether or not the tests have it."""
        if os.geteuid() != 0:
            return {}
        self.home.chmod(0o777)
        program = shutil.copy(INFERMETER, self.home)
        return {
            "executable": program,
            "user": NOBODY,
            "group": NOBODY,
            "extra_groups": [],
            "cwd": self.home,
        }
