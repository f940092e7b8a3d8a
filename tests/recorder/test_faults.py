"""When the machine fails under a run: a true report or a clear error, and nothing left behind."""

import json
import resource
import shutil
import signal
import subprocess

import pytest
from pytest import approx
from support.board import hwmon, rapl
from support.clock_board import ClockBoard
from support.program import (
    BUILD,
    IS_SANITIZED,
    MIB,
    PRELOAD,
    PYTHON,
    TESTS,
    infermeter,
    needs_root,
    processes_naming,
    report,
    wait_until,
    write_script,
)
from support.synthetic import Recording

pytestmark = pytest.mark.native

COUNTER = "class/powercap/intel-rapl:0/energy_uj"
NO_SPACE = "no space left on device"


@pytest.fixture
def board(home):
    """It draws 10 W. Afterwards its clocks must be as they were, and all processes gone."""
    board = ClockBoard(home)
    before = board.state()
    board.add(rapl("intel-rapl:0", "package-0"))
    board.env[PRELOAD] += f" {shutil.copy(BUILD / 'tests/libfaults.so', home)}"
    yield board
    wait_until(lambda: not processes_naming(home))
    assert before.items() <= board.state().items() and not board.journal.exists()
    assert not list(home.rglob("*.tmp"))


def around(fault):
    """A command with one phase before the fault and one after."""
    steps = ["echo @infermeter begin before >&2", "sleep 0.3", "echo @infermeter end tokens=3 >&2"]
    steps += ["sleep 0.1", fault, "sleep 0.1", *(step.replace("before", "after") for step in steps)]
    return ["--lock-clocks", "--", "sh", "-c", "; ".join([*steps, "echo done"])]


def is_true(phase):
    return phase["power_w"] == approx(10, rel=0.1) and 0.2 < phase["duration_s"] < 5


@pytest.mark.parametrize("file", ["clocks.json", "run.json", "run-at-start", "notes", "rapl.csv"])
def test_a_disk_that_is_full_from_the_start_runs_nothing(board, home, file):
    (home / "notes").write_text("kept")
    done = board.run("--attach", home / "notes", *around(":"), env={"FAKE_FULL": file}, code=125)
    assert file in done.stderr and NO_SPACE in done.stderr and not done.stdout
    assert not board.out.exists()


def test_a_refused_start_can_be_tried_again(board, home):
    script = write_script(home / "engine", "#!/absent\n")
    (home / "mine").mkdir()
    board.run("-o", home / "mine", "--", script, code=127)
    assert not list((home / "mine").iterdir())

    sweep = "sweep -L a 1 --rounds 1 -o s run --sysroot root --idle 0 --".split()
    env = {**board.env, "FAKE_FULL": "run.json"}
    assert NO_SPACE in infermeter(*sweep, "true", "{a}", env=env, cwd=home, code=1).stderr
    infermeter(*sweep, script, "{a}", env=board.env, cwd=home, code=1)
    infermeter(*sweep, "true", "{a}", env=board.env, cwd=home)
    assert "holds a sweep" in infermeter(*sweep, "true", "{a}", cwd=home, code=1).stderr


@pytest.mark.parametrize(
    "file",
    ["events.jsonl", "rapl.csv", "stdout.log", "stderr.log", "run.json", "summary", "report.html"],
)
def test_a_disk_that_fills_costs_the_command_nothing(board, home, file):
    env = {"FAKE_FULL": file, "FAKE_FULL_IF": str(home / "full")}
    done = board.run(*around(f"sleep 1; touch {home}/full"), env=env, code=125)
    assert file in done.stderr and NO_SPACE in done.stderr and done.stdout == "done\n"
    summary = report(board.out)
    assert is_true(summary.phase("before"))
    assert summary["complete"] == (file in ("summary", "report.html"))


def test_a_soak_on_a_disk_that_fills(board, home):
    env = {"FAKE_FULL": "events.jsonl", "FAKE_FULL_IF": str(home / "full")}
    worker = f"(sleep 1.2; touch {home}/full) & exec {PYTHON} {TESTS}/fakes/worker.py"
    summary = board.soak("--duration", "10m", "--", "sh", "-c", worker, env=env, code=1)
    assert NO_SPACE in board.done.stderr
    assert summary["soak"]["requests"] > 0 and not summary["complete"]


OTHER_WRITES = {
    "page": "report old -f html -o page",
    "table": "compare old old2 -f csv -o table",
    "new/samples": "import log.csv -o new",
    "new/run.json": "import log.csv -o new",
    "new/summary": "import log.csv -o new",
    "new/sweep.json": "sweep -L a 1 --rounds 1 -o new run --sysroot root -- true {a}",
}


@pytest.mark.parametrize("file", OTHER_WRITES)
def test_a_full_disk_fails_every_other_write(board, home, file):
    Recording(home / "old").write()
    Recording(home / "old2").write()
    (home / "log.csv").write_text("time_s,power_w\n0,10\n1,20\n")
    env = {**board.env, "FAKE_FULL": file}
    assert NO_SPACE in infermeter(*OTHER_WRITES[file].split(), env=env, cwd=home, code=1).stderr
    assert not (home / "new/run.json").exists()


@needs_root
def test_a_real_full_disk(board, home):
    (home / "disk").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=256k", "none", home / "disk"]
    ).returncode:
        pytest.skip("cannot mount a small disk")
    try:
        script = "sleep 0.2; head -c 1000000 /dev/zero; sleep 0.2"
        done = board.run("-o", home / "disk/r", "--", "sh", "-c", script, code=125)
        assert len(done.stdout) == 1000000 and NO_SPACE in done.stderr
        assert report(home / "disk/r")["total"]["duration_s"] > 0.2
    finally:
        subprocess.run(["umount", home / "disk"], check=True)


def test_a_read_only_folder(board, home):
    folder = Recording(home / "old").phase("decode", 1, 3, 8).write()
    folder.chmod(0o555)
    as_user = board.as_user()
    done = board.run("-o", folder / "new", "--", "echo", "ran", code=125, **as_user)
    assert f"{folder}/new: permission denied" in done.stderr and not done.stdout
    printed = json.loads(infermeter("report", folder, "-f", "json", **as_user).stdout)
    assert printed["phases"][0]["tokens_per_s"] == 4 and not (folder / "summary.json").exists()
    folder.chmod(0o755)


HOLDER = """
import time
held = b"x" * (64 << 20)
while time.process_time() < 0.1: pass
time.sleep(0.25)
"""


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizers need descriptors of their own")
def test_too_few_descriptors(board):
    """At each limit, a figure is right or missing."""
    script = f"ulimit -Sn 99; '{PYTHON}' -Sc '{HOLDER}'; echo done"
    codes = set()
    for limit in range(4, 80, 3):

        def set_limit(limit=limit):
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, 99))

        done = board.run("--lock-clocks", "--", "sh", "-c", script, preexec_fn=set_limit, code=None)
        codes.add(done.returncode)
        if done.returncode:
            assert "too many open files" in done.stderr.lower(), (limit, done.stderr)
            continue
        total = report(board.out)["total"]
        assert total["power_w"] == approx(10, rel=0.1) and total["cpu_s"] >= 0.1, limit
        assert total["peak_rss_anon_bytes"] >= 64 * MIB, limit
        if limit > 60:
            break
    assert codes == {0, 125}


@pytest.mark.parametrize("state", ["=fail", "=slow 1000 0"], ids=["vanishes", "blocks"])
def test_a_counter_that_is_lost_halfway(board, state):
    summary = board.measure(*around(f"echo '{state}' > {board.sys / COUNTER}"))
    assert is_true(summary.phase("before")) and summary["complete"]
    assert summary.phase("after")["energy_j"] is None and summary.phase("after")["tokens"] == 3
    assert summary["total"]["energy_j"] is None and "package-0.energy_uj" in summary.subjects("gap")


def test_a_suspended_recorder_says_which_phases_it_missed(board):
    missed = "echo @infermeter begin missed tokens=9 >&2; sleep 1.3; echo @infermeter begin cut >&2"
    fault = f"kill -STOP $PPID; sleep 0.1; {missed}; kill -CONT $PPID; sleep 0.3"
    summary = board.measure(*around(fault))
    assert is_true(summary.phase("before")) and is_true(summary.phase("after"))
    assert summary["total"]["power_w"] == approx(10, rel=0.05)
    assert "stopped" in summary.message("gap") and summary.subjects("inferred") == ["missed", "cut"]
    assert summary.phase("missed")["tokens_per_s"] is None


def test_a_short_stop_shows_at_any_interval(board):
    mark = "echo @infermeter begin cut >&2"
    script = (
        f"sleep 0.1; kill -STOP $PPID; sleep 0.1; {mark}; sleep 0.4; kill -CONT $PPID; sleep 0.3"
    )
    summary = board.measure("-i", "5s", "--", "sh", "-c", script)
    assert "stopped" in summary.message("gap") and summary.subjects("inferred") == ["cut"]


@pytest.mark.parametrize("seconds", [0.05, 0.4])
def test_a_phase_that_was_stopped_has_no_rates(board, seconds):
    stop = f"kill -STOP $PPID; sleep {seconds}; kill -CONT $PPID"
    phase = f"echo @infermeter begin held tokens=9 >&2; sleep 0.3; {stop}; sleep 0.3"
    summary = board.measure(*around(phase))
    held = summary.phase("held")
    assert (held["tokens"], held["tokens_per_s"], held["j_per_token"]) == (9, None, None)
    assert "held" in summary.subjects("paused") and summary.phase("before")["tokens_per_s"] > 0


@pytest.mark.parametrize("state", ["=fail", "=slow 1000 0"], ids=["vanishes", "blocks"])
def test_a_temperature_that_is_lost(board, state):
    board.add(hwmon(9, "coretemp", temp1_input=50000))
    fault = f"echo '{state}' > {board.sys}/class/hwmon/hwmon9/temp1_input"
    summary = board.measure("--", "sh", "-c", f"sleep 0.3; {fault}; sleep 2.3")
    assert "highest temperature may have been missed" in summary.message("gap")


@pytest.mark.parametrize("options", ["--check {}", "--cooldown 60s --meter {}"])
def test_a_signal_before_the_command_ends_what_the_helpers_started(board, home, options):
    helper = f"echo 1; sh -c 'touch {home}/started; while sleep 0.1; do :; done'; :"
    words = [word.format(helper) for word in options.split()]
    with board.start(*words, "--", "true") as process:
        wait_until((home / "started").exists)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == -signal.SIGTERM  # the fixture looks for what is left


def test_a_sweep_stops_on_a_full_disk_and_can_be_resumed(board, home):
    words = (
        f"-L a 1,2 --rounds 1 -o s run --sysroot root --idle 0 -- touch {home}/full {{a}}".split()
    )
    env = {**board.env, "FAKE_FULL": "events.jsonl", "FAKE_FULL_IF": str(home / "full")}
    said = infermeter("sweep", *words, env=env, cwd=home, code=1).stderr
    assert NO_SPACE in said and "--resume" in said and len(list(home.glob("[12]"))) == 1
    infermeter("sweep", "--resume", *words, env=board.env, cwd=home)
    assert len(list(home.glob("[12]"))) == 2


def test_a_step_of_the_wall_clock_changes_no_figure(board, home):
    summary = board.measure(*around(f"touch {home}/step"), env={"FAKE_STEP_IF": str(home / "step")})
    assert is_true(summary.phase("before")) and is_true(summary.phase("after"))
    assert 0.8 < summary["total"]["duration_s"] < 30


@pytest.mark.slow
def test_a_thousand_short_lived_children(board):
    """Half are orphans. The shell's own `times` has the CPU time of the others."""
    script = "for i in $(seq 500); do /bin/true; (/bin/true &); done; sleep 0.2; times"
    summary = board.measure("-i", "10ms", "--", "bash", "-c", f"unset LD_PRELOAD; {script}")
    waited_s = sum(float(word[2:-1]) for word in board.done.stdout.split())
    assert waited_s < summary["total"]["cpu_s"] < 3 * waited_s
    assert summary["total"]["channels"]["process.count"]["max"] < 500


@pytest.mark.slow
def test_a_locale_with_decimal_commas(board, home):
    if subprocess.run(["sh", "-c", f"localedef -i de_DE -f UTF-8 {home}/de_DE"]).returncode:
        pytest.skip("needs the package locales")
    # glibc's newlocale() never frees its own copy of LOCPATH.
    (home / "leaks").write_text("leak:argz_add_sep\n")
    env = {"LOCPATH": str(home), "LC_ALL": "de_DE", "LSAN_OPTIONS": f"suppressions={home}/leaks"}
    timing = "llama_perf_context_print:        eval time = %10.2f ms /    10 runs"
    script = f"sleep 0.5; /usr/bin/printf '{timing}\\n' $(/usr/bin/printf %.1f 312,5) >&2"
    meter = "while /usr/bin/printf '%.1f\\n' 12,5; do sleep 0.1; done"
    summary = board.measure("--meter", meter, "--", "sh", "-c", script, env=env)
    assert "312,50 ms" in board.done.stderr
    assert summary.phase("decode")["tokens_per_s"] == approx(32)
    assert summary["total"]["channels"]["wall.power_w"]["median"] == 12.5
    for kind in "text", "json", "csv", "html", "openmetrics":
        in_german = infermeter("report", board.out, "-f", kind, env=env).stdout
        assert in_german == infermeter("report", board.out, "-f", kind).stdout
