"""A simulated board with clocks to lock (see fakes/live_clocks.c)."""

import json
import os
import pathlib
import shutil

from support.board import Board, folder_of
from support.program import BUILD, PRELOAD, infermeter

CPUFREQ = "devices/system/cpu/cpufreq"
NPU = "devices/platform/fdab0000.npu/devfreq/fdab0000.npu"


def policy(number, governor, cpus=None, **changes):
    files = {
        "scaling_driver": "cpufreq-dt",
        "scaling_governor": governor,
        "scaling_available_governors": "ondemand performance powersave schedutil",
        "scaling_available_frequencies": "408000 1200000 1800000 ",
        "scaling_min_freq": 408000,
        "scaling_max_freq": 1800000,
        "cpuinfo_min_freq": 408000,
        "cpuinfo_max_freq": 1800000,
        "related_cpus": cpus or number,
        **changes,
    }
    return folder_of(
        f"{CPUFREQ}/policy{number}", **{k: v for k, v in files.items() if v is not None}
    )


def devfreq(folder, governors):
    table = "1000000000 300000000 700000000"
    return folder_of(
        folder,
        governor=governors.split()[0],
        available_governors=governors,
        available_frequencies=table,
        min_freq=300000000,
        max_freq=1000000000,
    )


class ClockBoard(Board):
    """Two policies with different governors, a changed tunable and a preference; an NPU; memory."""

    def __init__(self, home):
        super().__init__(home)
        self.env[PRELOAD] += f" {shutil.copy(BUILD / 'tests/liblive_clocks.so', home)}"
        self.add(
            policy(0, "schedutil", "0 1 2 3", energy_performance_preference="balance_power"),
            policy(4, "ondemand", "4 5", scaling_min_freq=1200000, **{"ondemand/up_threshold": 33}),
            devfreq(NPU, "rknpu_ondemand performance"),
            devfreq("class/devfreq/dmc", "dmc_ondemand"),
            {f"{CPUFREQ}/boost": 1},
        ).link("class/devfreq/fdab0000.npu", NPU)
        self.journal = self.root / "run/infermeter/clocks.json"

    def value(self, path):
        return (self.sys / path).read_text().split("\n")[0].strip()

    def state(self):
        files = (path for path in self.sys.rglob("*") if path.is_file() and path.name != "cap")
        return {
            str(path.relative_to(self.sys)): self.value(path) for path in files if not path.suffix
        }

    def while_locked(self, spec, *paths, options=()):
        """The files' values as the command saw them."""
        done = self.run(
            f"--lock-clocks{spec}",
            *options,
            "--",
            "awk",
            "FNR == 1",
            *(self.sys / path for path in paths),
        )
        self.done = done
        return done.stdout.split()

    def guardian(self):
        return json.loads(self.journal.read_text())["guardian_pid"]

    def restore(self, *args, **options):
        return infermeter("restore", "--sysroot", self.root, *args, env=self.env, **options)


def is_gone(pid):
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rsplit(") ")[1][0] == "Z"
    except OSError:
        return not os.path.exists(f"/proc/{pid}")
