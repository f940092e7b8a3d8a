"""sweep, around real commands."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest
from pytest import approx
from support.board import NOBODY, rapl, workload
from support.clock_board import ClockBoard
from support.comparisons import Comparison, compare
from support.program import (
    MIB,
    PYTHON,
    argv,
    as_sudo_would,
    infermeter,
    needs_root,
    owners,
    report,
    run_json,
    wait_until,
    write_script,
)

pytestmark = pytest.mark.native


def arguments(board, options, *command, run=()):
    return [
        *("sweep", *options.split(), "-o", "s"),
        *("run", "--sysroot", board.root, "--idle", "0", *run, "--", *command),
    ]


def sweep(board, options, *command, run=(), env=None, **more):
    env = {**board.env, **(env or {})}
    return infermeter(
        *arguments(board, options, *command, run=run), cwd=board.home, env=env, **more
    )


def ledger(home):
    return json.loads((home / "s/sweep.json").read_text())


def saved(home):
    return Comparison(json.loads((home / "s/comparison.json").read_text()))


def test_each_round_holds_every_combination_in_a_seeded_order(board, home):
    def order(options, name):
        done = sweep(
            board, f"-L x a,b -L y 1,2 --rounds 3 {options}", "sh", "-c", "echo {x}{y} >>o"
        )
        (home / "s").rename(home / name)
        ran = (home / "o").read_text().split()
        (home / "o").unlink()
        return [ran[:4], ran[4:8], ran[8:]], done.stderr

    rounds, progress = order("", "first")
    assert all(sorted(arms) == ["a1", "a2", "b1", "b2"] for arms in rounds)
    assert rounds[1] == rounds[0][::-1] and rounds[2] != rounds[0]
    assert re.search(r"Run 5 of 12, about \d+ s left: round 2, x=[ab] y=[12]\n", progress)
    assert order("-q", "second") == (rounds, "")
    assert order("--seed 5", "third")[0] != rounds
    assert run_json(home / "first/3-x-b-y-1/round-2")["labels"] == {"x": "b", "y": "1"}


def test_it_ends_with_the_comparison(board, home):
    board.add(rapl("intel-rapl:0", "package-0"))
    done = sweep(board, "-L watts 20,80 --rounds 2", *workload("decode:{watts}:0.1:30"))
    assert done.stdout == infermeter("compare", "s", cwd=home).stdout
    runs = [report(home / run["folder"]) for run in saved(home).arm("watts=80")["runs"]]
    joules = [run.phase("decode")["j_per_token"] for run in runs]
    assert saved(home).figure("watts=80", metric="j_per_token")["by_run"] == approx(joules)
    assert len(joules) == 2 and min(joules) > 0
    assert "Speed against energy" in (home / "s/comparison.html").read_text()
    assert "s/comparison.html" in done.stderr


def test_values_are_text_and_make_safe_folders(board, home):
    values = [
        "../../up",
        "a b; touch owned",
        "$(id)",
        "{v}",
        "",
        "x,y\\",
        "A B",
        "é" * 200,
        "\x1b[2J",
    ]
    typed = ",".join(value.replace("\\", "\\\\").replace(",", "\\,") for value in values)
    script = 'printf "%s|%s|%s" "$1" "$V" "${v}{other}"'
    command = arguments(
        board, "--rounds 1", "sh", "-c", script, "sh", "{v}", run=["--env", "V={v}", "--unset", "v"]
    )
    done = infermeter(command[0], "-L", "v", typed, *command[1:], cwd=home)
    assert "\x1b" not in done.stdout + done.stderr
    assert {path.name for path in home.iterdir()} == {"s", "root", "load", "liblive_sysfs.so"}
    for run in ledger(home)["runs"]:
        assert re.fullmatch(r"\d-[a-z0-9-]{1,80}/round-1", run["folder"])
        value = values[run["arm"]]
        assert (
            home / "s" / run["folder"] / "stdout.log"
        ).read_text() == f"{value}|{value}|{{other}}"
    assert len(ledger(home)["runs"]) == len(values)


def test_a_small_command_after_a_large_one_has_its_own_peak(board, home):
    sweep(board, "-L mib 500,1 --rounds 2", PYTHON, "-S", "-c", "b'x' * ({mib} << 20)")
    assert saved(home).figure("mib=500", "total", "peak_rss_bytes")["min"] > 500 * MIB
    assert saved(home).figure("mib=1", "total", "peak_rss_bytes")["max"] < 50 * MIB


def test_conditions_are_set_before_each_run_and_undone_after(home):
    board = ClockBoard(home)
    before = board.state()
    (home / "model").write_bytes(os.urandom(MIB))
    options = ["--model", "model", "--evict", "--cooldown", "50ms", "--lock-clocks=cpu={clock}"]
    sweep(board, "-L clock min,max --rounds 2", "cksum", "model", run=options)
    runs = [run_json(home / "s" / run["folder"]) for run in ledger(home)["runs"]]
    assert [run["models"][0]["action"] for run in runs] == ["evict"] * 4
    assert all(run["cooldown"]["waited_s"] >= 0.05 for run in runs)
    assert "clocks" in saved(home).unfair and board.state() == before


def test_a_failed_run_stays_listed_and_the_sweep_goes_on(board, home):
    done = sweep(board, "-L c 0,3 --rounds 2", "sh", "-c", "echo oops {c} >&2; exit {c}", code=1)
    assert "exit code 3, after this output:\n  oops 3" in done.stderr
    assert "2 of 4 runs failed" in done.stderr and "No run of c=3 can be used" in done.stdout
    assert [len(saved(home).arm(arm)["runs"]) for arm in ("c=0", "c=3")] == [2, 0]
    assert report(home / saved(home).arm("c=3")["left_out"][0]["folder"])["exit_code"] == 3
    runs = ledger(home)["runs"]
    sweep(board, "-L c 0,3 --rounds 2 --resume", "sh", "-c", "echo oops {c} >&2; exit {c}", code=1)
    assert ledger(home)["runs"] == runs


def test_runs_that_could_not_start_are_made_on_resuming(board, home):
    options = "-L p ./a,./b --rounds 2"
    assert "no run of the first round could start" in sweep(board, options, "{p}", code=1).stderr
    assert len(ledger(home)["runs"]) == 2
    (home / "a").symlink_to("/bin/true")
    assert "did not start" in sweep(board, f"{options} --resume", "{p}", code=1).stdout
    (home / "b").symlink_to("/bin/true")
    sweep(board, f"{options} --resume", "{p}")
    assert [run["state"] for run in ledger(home)["runs"]] == ["done"] * 4


# The third run waits for a file.
HELD = """echo {n} >>order; [ $(wc -l <order) = 3 ] || exit 0
    : >held; until [ -e go ]; do sleep 0.02; done"""
PLAN = "-L n a,b --rounds 3"


def start(board, options):
    command = argv(*arguments(board, options, "sh", "-c", HELD))
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=board.home, text=True, **pipes)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_resuming_repeats_only_the_interrupted_run(board, home, number):
    with start(board, PLAN) as first:
        wait_until((home / "held").exists)
        first.send_signal(number)
        said = first.communicate()[1]
    assert number == signal.SIGKILL or "stopped after 2 of 6 runs" in said
    assert "unfinished" in [warning["code"] for warning in compare(home / "s")["warnings"]]
    sweep(board, f"{PLAN} --resume", "sh", "-c", HELD)
    ran = (home / "order").read_text().split()
    assert len(ran) == 7 and ran[2] == ran[3]
    assert [len(arm["runs"]) for arm in saved(home)["arms"]] == [3, 3]
    (kept,) = saved(home).arm(f"n={ran[2]}")["left_out"]
    assert run_json(home / kept["folder"])["labels"] == {"n": ran[2]}


@pytest.mark.slow
def test_a_long_sweep_that_is_killed_loses_no_run(board, home):
    """Past 32 runs and arms, the latest changes are lines in a second file."""
    options = f"-L n {','.join(map(str, range(70)))} --rounds 1"
    with start(board, options) as first:
        wait_until((home / "held").exists)
        first.kill()
        first.communicate()
    with (home / "s/sweep-changes.jsonl").open("a") as changes:
        changes.write('{"round":1,"arm":')
    arms = compare(home / "s")["arms"]
    assert [sum(len(arm[key]) for arm in arms) for key in ("runs", "left_out")] == [2, 1]

    sweep(board, f"{options} --resume", "sh", "-c", HELD)
    assert len((home / "order").read_text().split()) == 71
    assert [run["state"] for run in ledger(home)["runs"]].count("done") == 70
    assert not (home / "s/sweep-changes.jsonl").exists()


def test_resuming_waits_for_a_sweep_that_still_runs(board, home):
    with start(board, PLAN) as first:
        wait_until((home / "held").exists)
        with start(board, f"{PLAN} --resume") as second:
            said = second.stderr.readline()
            (home / "go").touch()
            first.communicate(), second.communicate()
    assert "waiting for" in said and (first.returncode, second.returncode) == (0, 0)
    assert len((home / "order").read_text().split()) == 6


def test_a_folder_is_never_mixed_with_another_sweep(board, home):
    sweep(board, "-L n a,b --rounds 1", "echo", "{n}")
    before = ledger(home)
    for options, word, said in [
        ("-L n a,b --rounds 1", "{n}", "add --resume"),
        ("-L n a,c --rounds 1 --resume", "{n}", 'the lists {"n": ["a", "b"]}'),
        ("-L n a,b --rounds 2 --resume", "{n}", "the rounds 1, not 2"),
        ("-L n a,b --rounds 1 --resume", "{n}!", "the command"),
    ]:
        assert said in sweep(board, options, "echo", word, code=1).stderr
    assert ledger(home) == before
    (home / "s/sweep.json").unlink()
    assert "not empty" in sweep(board, "-L n a,b --resume", "echo", "{n}", code=1).stderr


def test_a_soak_that_fails_says_why(board, home):
    script = "seq 30 >&2; exit {code}"
    options = f"-L code 3 --rounds 1 -o s soak --sysroot {board.root} --max-failures 1".split()
    done = infermeter("sweep", *options, "--", "sh", "-c", script, code=1, cwd=home)
    assert "the soak ended early" in done.stderr
    assert "worker" in saved(home).arm("code=3")["left_out"][0]["reason"]


def test_a_sweep_as_a_gate(board):
    command = PYTHON, "-S", "-c", "b'x' * ({mib} << 20)"
    options = "-L mib 20,200 --rounds 3 --only memory,total --fail-if-worse 10%"
    assert "more memory in total" in sweep(board, options, *command, code=1).stdout
    sweep(board, f"{options} --resume --baseline mib=200", *command)


def test_no_secret_is_saved_or_shown(board, home):
    options = "-L key keyvalue1,keyvalue2 --rounds 1"
    done = sweep(board, options, "true", "--api-key", "{key}", run=["--env", "HF_TOKEN=keyvalue3"])
    paths = list((home / "s").rglob("*"))
    written = "".join(f"{path}{path.read_text() if path.is_file() else ''}" for path in paths)
    assert "keyvalue" not in written + done.stdout + done.stderr
    assert len(saved(home)["arms"]) == 2


@needs_root
def test_under_sudo_each_run_opens_its_sensors_and_the_files_are_the_users(board, home):
    home.chmod(0o777)
    board.add(rapl("intel-rapl:0", "package-0"))
    (board.sys / "class/powercap/intel-rapl:0/energy_uj").chmod(0o400)
    sweep(board, "-L s 0.1,0.2 --rounds 1", "sleep", "{s}", env=as_sudo_would(NOBODY))
    assert [arm["energy_scope"] for arm in saved(home)["arms"]] == [["package-0"]] * 2
    assert owners(home / "s") == {NOBODY}


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ("", "takes `run`, `soak` or `bench`"),
        ("-L n 1,2 -o s -- echo {n}", "takes `run`, `soak` or `bench`"),
        ("--resume -o s", "whole command again"),
        ("-L n 1,2 run -- echo {n}", "give -o DIR before `run`"),
        ("-L n", "needs a value"),
        ("-L n=1,2 -o s run -- echo {n}", "-L threads 1,4"),
        ("-L n 1,1 -o s run -- echo {n}", "repeats its value"),
        ("-L n 1 -L n 2 -o s run -- echo {n}", "given twice"),
        ("-L threads 1,2 -o s run -- echo {thread}", "has {thread}, but no {threads}"),
        ("-L threads 1,2 -o s run -- echo", "write {threads} in the command"),
        ("-L n 1,2 --rounds 0 -o s run -- echo {n}", "above 0"),
        ("-L n 1,2 --rounds 99999 -o s run -- echo {n}", "at most 10000"),
        ("-L n 1,2 --evict -o s run -- echo {n}", "go after that word"),
        ("-L i 1s,1 -o s run -i {i} -- true", "run with i=1: --interval takes"),
        ("-L n 1,2 -o s run -o {n} -- true", "drop this -o"),
        ("-L n 1,2 -o s run --label n={n}", "needs a command"),
        ("-L n 1,2 --baseline n=3 -o s run -- echo {n}", "none of: n=1, n=2"),
        ("-L n 1,2 --rounds 1 --fail-if-worse 5% -o s run -- echo {n}", "two rounds"),
    ],
)
def test_a_slip_is_refused_before_anything_runs(home, args, said):
    assert said in infermeter("sweep", *args.split(), code=2, cwd=home).stderr
    assert not list(home.iterdir())


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_on_a_terminal_progress_is_one_line_and_ctrl_c_stops(terminal, board, home):  # noqa: F811
    command = argv(*arguments(board, PLAN, "sh", "-c", HELD))
    write_script(home / "start", f"cd {home}; exec {shlex.join(command)}")
    terminal.type(f"clear; {home}/start")
    wait_until((home / "held").exists)
    assert terminal.expect("Run 3 of 6 for ").count("Run ") == 1
    terminal.tmux("send-keys", "C-c")
    terminal.expect("stopped after")
    terminal.type("echo exit=$?")
    screen = terminal.expect("exit=130")
    assert "stopped after 2 of 6 runs" in screen and "Run 3" not in screen
