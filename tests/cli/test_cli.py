"""Help, usage errors and the text report."""

import json
import re
import subprocess

import pytest
from support.program import BUILD, infermeter, words
from support.synthetic import Recording, counter, microjoules, times

SUBCOMMANDS = re.findall(r"^  (\w+)  ", infermeter("--help").stdout, re.MULTILINE)


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_help_has_examples_and_fits(name):
    text = infermeter(name, "--help").stdout
    assert f" infermeter {name}" in text.split("Examples:")[1]
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    ("args", "code", "said"),
    [
        ("", 2, "no subcommand was given"),
        ("reprot", 2, "did you mean 'report'"),
        ("run", 125, "needs a command"),
        ("run --intervall 1s -- true", 125, "did you mean '--interval'"),
        ("run --inter 1s -- true", 125, "did you mean '--interval'"),
        ("run --qui -- true", 125, "did you mean '--quiet'"),
        ("run --quiet=1 -- true", 125, "takes no value"),
        ("run -x -- true", 125, "unknown option '-x'"),
        ("run -i 100 -- true", 125, "with its unit"),
        ("run -i 0 -- true", 125, "at least 1ms"),
        ("run --idle -1s -- true", 125, "with its unit"),
        ("run -o -- true", 125, "needs a value"),
        ("run --tokens 1.5 -- true", 125, "whole number"),
        ("run --price 0 -- true", 125, "plain number above 0"),
        ("run --price -1 -- true", 125, "plain number above 0"),
        ("run --price 0,30 -- true", 125, "plain number above 0"),
        ("run --price 0x10 -- true", 125, "plain number above 0"),
        ("soak --price inf -- true", 2, "plain number above 0"),
        ("report . --price 1e999", 2, "plain number above 0"),
        ("report . --no-redact --redact", 2, "--redact and --no-redact undo each other"),
        ("run --label x -- true", 125, "NAME=value"),
        ("run --phase decode -- true", 125, "NAME=REGEX"),
        ("run --phase a=( -- true", 125, "regular expression"),
        ("run --engine vllm -- true", 125, "llama-bench"),
        ("run --evict --warm -- true", 125, "give one"),
        ("run --sysroot absent -- true", 125, "not a folder"),
        ("run --sysroot . --scope gpu -- true", 125, "no rail 'gpu'"),
        ("report", 2, "one recording"),
        ("report . --format xml", 2, "text, json"),
        ("report . --format", 2, "needs a value"),
        ("report . --fromat json", 2, "did you mean '--format'"),
        ("sensors extra", 2, "takes only options"),
        ("cache", 2, "at least one file"),
    ],
)
def test_bad_usage_names_its_cause_and_leaves_nothing(home, args, code, said):
    assert said in infermeter(*args.split(), code=code, cwd=home).stderr
    assert not list(home.iterdir())


def test_the_commands_options_are_its_own(board):
    assert board.run("echo", "--quiet", "-o", "--help").stdout == "--quiet -o --help\n"


def test_a_recording_keeps_its_price_and_a_report_does_not_change_it(home):
    run = ("run", "-qo", "out", "--idle=0", "--sysroot", ".", "--price", "0.285", "true")
    infermeter(*run, cwd=home)
    saved = {path: path.read_bytes() for path in (home / "out").glob("*.*")}

    stored = json.loads(saved[home / "out/run.json"])
    assert stored["settings"]["price_per_kwh"] == 0.285
    assert stored["command_line"] == ["run", "-q", *run[3:]]

    infermeter("report", home / "out", "--price", "2")
    assert {path: path.read_bytes() for path in saved} == saved


def test_the_table(home):
    load = microjoules([(0, 10), (2, 120), (2.5, 50), (6.5, 10)])
    recording = Recording(home, 2, 6.5).table("rapl", times(7), [(counter("package-0"), load)])
    recording.table("t", times(7), [({"name": "k10temp.tctl_c"}, lambda t: 50 + 2 * t)])
    recording.phase("prefill", 2, 2.5, 512).phase("decode", 2.5, 6.5, 128)
    lines = infermeter("report", recording.write()).stdout.splitlines()
    assert lines[2:6] == [
        "phase      time  tokens/s  J/token  watts  °C",
        "prefill  500 ms      1024    0.117    120  55",
        "decode   4.00 s      32.0     1.56   50.0  63",
        "total    4.50 s      28.4     2.03   57.8  63",
    ]
    assert lines[7].startswith("Energy   260 J ± ") and lines[7].endswith("package-0; idle 10.0 W")


def test_a_wide_table_continues_below_itself(home):
    recording = Recording(home).table("rapl", times(11), [(counter("cpu"), microjoules([(0, 9)]))])
    columns = [
        ({"name": "process.rss_bytes"}, lambda t: 2**33),
        ({"name": "process.read_bytes"}, lambda t: t * 1e9),
    ]
    recording.table("process", times(10), columns).phase("x" * 39, 1, 2, 10).phase(
        "y" * 70, 2, 3, 10
    )
    text = infermeter("report", recording.write()).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert text.count("phase") == 2 and "8.00 GiB" in text and "y" * 70 in text


def test_a_failed_write_to_stdout_fails(home):
    with open("/dev/full", "w") as full:
        assert (
            "no space" in infermeter("report", Recording(home).write(), stdout=full, code=1).stderr
        )


def test_the_stand_in_engine(board, home):
    subprocess.run([BUILD / "standin-engine", "--create", home / "weights", "4"], check=True)
    summary = board.measure("--", BUILD / "standin-engine", home / "weights", "20", "30")
    assert summary.names == ["load", "prefill", "decode", "other"]
    assert (summary.phase("prefill")["tokens"], summary["total"]["tokens"]) == (20, 30)
    assert "No energy was measured" in words(board.done.stderr)
