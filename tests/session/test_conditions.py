"""What happens before the run, the timeout, and provenance."""

import json
import os
import struct
import subprocess
import threading

import pytest
from pytest import approx
from support.board import folder_of, hwmon, rapl
from support.clock_board import is_gone, policy
from support.program import PYTHON, alone, run_json, words, write_script
from support.synthetic import Recording, times

ENV_FILE = """# a comment

export A=1
B = two words  # and a comment
C="quoted # \\"text\\" ${A}"
D='$A as it is'
E=$A:$OUTER/lib
F=é#x
A=last
"""


@pytest.mark.parametrize(
    "resave",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n")[:-2],
        lambda text: text.replace("\n", "\r"),
    ],
    ids=["LF", "BOM and CRLF", "CR"],
)
def test_an_env_file(board, home, resave):
    (home / "vars").write_text(resave(ENV_FILE), newline="")
    show = "import json, os; print(json.dumps({k: os.environ.get(k) for k in 'ABCDEFG'}))"
    done = board.run(
        "--env",
        "B=wins",
        "--env-file",
        home / "vars",
        "--unset",
        "G",
        "--",
        PYTHON,
        "-c",
        show,
        env={"OUTER": "/o", "G": "x"},
    )
    wanted = {
        "A": "last",
        "B": "wins",
        "C": 'quoted # "text" 1',
        "D": "$A as it is",
        "E": "1:/o/lib",
        "F": "é#x",
        "G": None,
    }
    assert json.loads(done.stdout) == wanted
    assert wanted.items() <= run_json(board.out)["environment"].items()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("no value", "NAME=value"),
        ("# note\rA=1", "stray CR"),
        ("A='open", "not closed"),
        ("A=$(id)", "single quotes"),
    ],
)
def test_a_bad_env_file_is_named_by_line(board, home, line, cause):
    (home / "vars").write_text(f"OK=1\n{line}\n")
    error = board.run("--env-file", home / "vars", "--", "true", code=125).stderr
    assert "vars, line 2" in error and cause in error


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_an_env_file_in_utf_16_is_refused(board, home, encoding):
    (home / "vars").write_text(ENV_FILE, encoding=encoding)
    error = board.run("--env-file", home / "vars", "--", "true", code=125).stderr
    assert "vars, line 1" in error and "UTF-8" in error


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (
            [
                "--check",
                "echo $MODE; echo Usage: >&2; exit 1",
                "--expect",
                "^fast$",
                "--expect",
                "^Usage",
            ],
            None,
        ),
        (["--check", "true"], None),
        (
            ["--check", "echo no such build", "--expect", "mtp"],
            "matches 'mtp'. Its output: no such build",
        ),
        (["--check", "echo broken; exit 3"], "exited with 3. Its output: broken"),
        (
            ["--check", "echo mtp; sleep 60", "--expect", "mtp", "--check-timeout", "200ms"],
            "within 200 ms",
        ),
        (["--check", "seq 400000; echo mtp", "--expect", "^mtp$"], None),
        (["--check", "seq 9000; echo no device; exit 1"], "8999 9000 no device"),
        (["--check", "yes", "--expect", "y"], "more than 16 MiB"),
        (["--expect", "x"], "needs --check"),
    ],
)
def test_a_check(board, options, said):
    done = board.run("--env", "MODE=fast", *options, "--", "echo", "ran", code=125 if said else 0)
    assert done.stdout == ("" if said else "ran\n")
    assert not said or (said in words(done.stderr) and not board.out.exists())


def test_cooling_for_a_time(board):
    assert "s left" in board.run("--cooldown", "300ms", "--", "true").stderr
    assert run_json(board.out)["cooldown"]["waited_s"] >= 0.3


def test_cooling_to_a_temperature(board):
    board.add(hwmon(0, "k10temp", temp1_input=70000))

    def cool():
        with open(board.sys / "class/hwmon/hwmon0/temp1_input", "r+") as file:
            file.write("49500\n")

    with board.start(
        "--cooldown", "50C", "--", "true", stderr=subprocess.PIPE, text=True
    ) as recorder:
        assert "70.0 °C" in recorder.stderr.readline()
        threading.Timer(0.3, cool).start()
        recorder.communicate()
    run = run_json(board.out)
    assert (run["cooldown"]["reached"], run["machine"]["start_temperature_c"]) == (True, 49.5)


def test_cooling_until_steady(board):
    summary = board.add(hwmon(0, "k10temp", temp1_input=70000)).measure(
        "--cooldown", "steady", "--", "true"
    )
    assert run_json(board.out)["cooldown"]["waited_s"] >= 10 and "not_cooled" not in summary.codes


def test_cooling_has_a_limit_and_needs_a_sensor(board):
    assert (
        "needs a temperature sensor"
        in board.run("--cooldown", "50C", "--", "true", code=125).stderr
    )
    board.add(hwmon(0, "k10temp", temp1_input=70000))
    assert "70.0 °C" in board.measure(
        "--cooldown", "50C", "--cooldown-limit", "300ms", "--", "true"
    ).message("not_cooled")
    assert "55C" in board.run("--cooldown", "50", "--", "true", code=125).stderr


@pytest.mark.parametrize(("counter", "code"), [(None, 0), (5000, 125), ("=fail", 125)])
def test_requiring_energy_takes_a_rail_that_works(board, counter, code):
    board.add(rapl("intel-rapl:0", "package-0", counter=counter))
    assert "package-0" in board.run("--require", "energy", "--", "true", code=code).stderr


def test_a_timeout_ends_the_whole_tree(board, home):
    script = f"""
        setsid sh -c 'trap "" TERM; echo $$ > {home}/stubborn; while :; do sleep 0.05; done' &
        sh -c 'trap "echo term > {home}/polite; exit" TERM; while :; do sleep 0.05; done' &
        wait"""
    summary = board.measure(
        "--timeout",
        "700ms",
        "--kill-after",
        "500ms",
        "--tokens",
        5,
        "--",
        "sh",
        "-c",
        script,
        code=143,
    )
    assert "timed_out" in summary.codes and summary["total"]["tokens"] is None
    assert (home / "polite").exists() and is_gone(int((home / "stubborn").read_text()))


def test_a_command_that_ignores_term_is_killed(board):
    board.run(
        "--timeout",
        "300ms",
        "--kill-after",
        "100ms",
        "--",
        "sh",
        "-c",
        "trap '' TERM; sleep 60",
        code=137,
    )
    assert "timed_out" not in board.measure("--timeout", "1m", "--", "true").codes


@pytest.mark.parametrize(
    ("others", "command", "subjects"),
    [
        (lambda t: 0.1 * t, "engine", []),
        (lambda t: min(t, 2), "engine", ["idle"]),
        (lambda t: max(0, t - 2), "engine", ["total"]),
        (lambda t: min(max(0, t - 4), 2), "engine", ["decode"]),
        (lambda t: max(0, t - 2), "ollama", []),
    ],
)
def test_other_load(home, others, command, subjects):
    recording = Recording(home, 2, 12, [command]).phase("decode", 4, 6, 10)
    recording.table(
        "process",
        times(12, start_s=2.1),
        [({"name": "process.cpu_s", "kind": "counter"}, lambda t: 2 * (t - 2))],
    )
    recording.table(
        "system",
        times(12),
        [({"name": "system.cpu_s", "kind": "counter"}, lambda t: 2 * max(0, t - 2) + others(t))],
    )
    assert [warning["subject"] for warning in recording.report().busy] == subjects


@alone
def test_a_real_neighbour_is_noticed(board):
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as neighbour:
        busy = board.measure("--", "sleep", "1").busy
        neighbour.kill()
    assert [warning["subject"] for warning in busy] == ["total"]


def gguf(*pairs):
    def text(value):
        return struct.pack("<Q", len(value.encode())) + value.encode()

    def typed(value):
        if isinstance(value, list):
            return struct.pack("<IIQ", 9, 8, len(value)) + b"".join(map(text, value))
        return (
            struct.pack("<I", 8) + text(value)
            if isinstance(value, str)
            else struct.pack("<II", 4, value)
        )

    return (
        b"GGUF"
        + struct.pack("<IQQ", 3, 0, len(pairs))
        + b"".join(text(k) + typed(v) for k, v in pairs)
    )


HEADER = gguf(
    ("general.architecture", "qwen3"),
    ("general.name", "Qwen3 8B"),
    ("tokenizer.ggml.tokens", ["word"] * 9000),
    ("general.file_type", 15),
)


@pytest.mark.parametrize(
    ("content", "fields"),
    [
        (HEADER, ["qwen3", "Qwen3 8B", "Q4_K_M"]),
        (HEADER[:5000], ["qwen3", "Qwen3 8B", None]),
        (HEADER.replace(struct.pack("<Q", 9000), b"\xff" * 8), ["qwen3", "Qwen3 8B", None]),
        (HEADER[:24] + b"\xff" * 99, [None] * 3),
        (b"not a model", [None] * 3),
    ],
    ids=["whole", "cut", "endless array", "endless key", "other"],
)
def test_a_models_header(board, home, content, fields):
    (home / "m.gguf").write_bytes(content)
    board.run("--model", home / "m.gguf", "--", "true")
    (model,) = run_json(board.out)["models"]
    assert [model[key] for key in ("architecture", "name", "quantization")] == fields
    assert model["size_bytes"] == len(content)


def test_provenance(board, home):
    board.add(
        {"firmware/devicetree/base/model": "Orange Pi 5\0"},
        policy(0, "schedutil"),
        policy(4, "ondemand"),
        policy(6, "ondemand"),
        folder_of("class/power_supply/BAT0", type="Battery", status="Discharging"),
    )
    engine = write_script(home / "build-7", '[ "$1" != --version ] || echo "version: 7 (abc)" >&2')
    (home / "llama-cli").symlink_to(engine)
    board.run("--", "nice", "llama-cli", env={"PATH": f"{home}:{os.environ['PATH']}"})
    run = run_json(board.out)
    assert run["program"] == {"path": str(engine.resolve()), "version": "7 (abc)"}
    machine = {
        "board": "Orange Pi 5",
        "governors": "cpu: schedutil; cpu: ondemand",
        "power_source": "battery",
        "kernel": os.uname().release,
    }
    assert machine.items() <= run["machine"].items()
    assert run["machine"]["memory_bytes"] == approx(
        os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), rel=0.01
    )


def test_attachments_replace_nothing(board, home):
    (home / "other").mkdir()
    paths = [home / "notes", home / "other/notes", home / "run-at-start.json"]
    for number, path in enumerate(paths):
        path.write_bytes(bytes([number, 255]))
    board.run(*(f"--attach={path}" for path in paths), "--", "true")
    assert [
        (board.out / "raw" / name).read_bytes()[0] for name in run_json(board.out)["attachments"]
    ] == [0, 1, 2]
    assert json.loads((board.out / "raw/run-at-start.json").read_text())["format"] == 1
    assert "absent" in board.run("--attach", home / "absent", "--", "true", code=125).stderr
