"""Phases from marks and from the user's patterns."""

import pytest
from pytest import approx
from support.program import PYTHON, infermeter, report
from support.synthetic import Recording


def durations(summary):
    return {phase["name"]: approx(phase["duration_s"]) for phase in summary["phases"]}


def test_begin_ends_the_open_phase_and_the_rest_is_other(home):
    summary = (
        Recording(home)
        .lines(
            (1, "@infermeter begin load"),
            (2, "@infermeter begin decode colour=red"),
            (4, "@infermeter end decode tokens=100 note=x"),
            (5, "\x1b[0m@infermeter begin decode"),
            (6, "@infermeter end tokens=100"),
            (7, "see @infermeter begin nothing"),
            (9, "@infermeter begin shut down"),
        )
        .report()
    )
    assert durations(summary) == {"load": 1, "decode": 3, "shut down": 1, "other": 5}
    decode = summary.phase("decode")
    assert decode["tokens_per_s"] == approx(200 / 3)
    assert decode["tokens_per_s_stddev"] == approx(35.355339)
    assert [(s["start_s"], s["duration_s"], s["tokens"]) for s in decode["spans"]] == [
        (2, 2, 100),
        (5, 1, 100),
    ]
    assert summary["total"]["tokens"] == 200


def test_a_bad_count_is_named_and_not_guessed(home):
    summary = (
        Recording(home)
        .lines((1, "@infermeter begin decode"), (2, "@infermeter end tokens=12x"))
        .report()
    )
    assert summary.phase("decode")["tokens"] is None
    assert "tokens=12x" in summary.message("bad_mark")


def test_prompt_tokens_are_not_the_total(home):
    assert Recording(home).phase("prefill", 1, 2, 512).report()["total"]["tokens"] is None


def test_marks_are_logged_but_not_shown(board):
    script = r"""
        printf 'a\n@infermeter begin one\r\nb\n@infer'; sleep 0.1
        printf 'meter begin two\n@inference\n'
        printf '@infermeter what\n@infermeter end tokens=3'"""
    summary = board.measure("-q", "--", "sh", "-c", script, text=False)
    assert board.done.stdout == b"a\nb\n@inference\n@infermeter what\n"
    assert b"@infermeter begin one\r\n" in (board.out / "stdout.log").read_bytes()
    assert summary.names == ["one", "two", "other"]
    assert summary.phase("two")["tokens"] == 3


def test_patterns_stand_in_for_marks(home):
    recording = Recording(home).lines(
        (1, "Reading the prompt"),
        (3, "Generating, after 1,024 tokens"),
        (4, "Generating"),
        (7, "done"),
        (8, "made 80 tokens"),
    )
    options = [
        "--phase",
        "prefill=^Reading",
        "--phase",
        "decode=^Generating",
        "--phase",
        "other=^done",
    ]
    summary = recording.report(*options, "--tokens-from", r"([\d,]+) tokens")
    assert durations(summary) == {"prefill": 2, "decode": 4, "other": 4}
    assert (summary.phase("prefill")["tokens"], summary.phase("decode")["tokens"]) == (1024, 80)
    assert summary["total"]["tokens"] == 80


def test_a_count_without_phases_is_the_total(board):
    summary = board.measure("--tokens-from", "n=([0-9]+)", "--", "printf", r"7 n=12\nn=30")
    assert summary["total"]["tokens"] == 42


def test_a_pattern_that_never_matches_is_pointed_out(board):
    summary = board.measure("--phase", "decode=^Generating", "--", "echo", "generating")
    assert summary.subjects("no_match") == ["decode"]
    assert "decode" in report(board.out, "--phase", "decode=^gen").names
    assert "decode" not in (board.out / "summary.json").read_text().split('"warnings"')[0]


def test_marks_and_patterns_survive_a_flood(board):
    script = "print('noise\\n' * 500000 + '@infermeter begin a\\n' + 'noise\\n' * 500000 + 'GO')"
    assert board.measure("--", PYTHON, "-c", script).names == ["a", "other"]
    assert board.done.stdout.count("\n") == 1000001
    assert board.measure("--phase", "b=^GO", "--", PYTHON, "-c", script).names == [
        "a",
        "b",
        "other",
    ]
    assert (board.out / "events.jsonl").stat().st_size < 2_000_000


def test_names_cannot_steer_the_terminal(home):
    recording = (
        Recording(home, command=["e\x1b[2J"]).phase("a\x07\u009bb", 1, 2).phase("解码" * 30, 2, 3)
    )
    text = infermeter("report", recording.write()).stdout
    assert "a\\x07\\x9bb" in text and "e\\x1b[2J" in text and "解码" * 30 in text
    assert not {"\x1b", "\x07", "\u009b"} & set(text)


def test_a_pattern_counts_from_when_it_appears_not_from_the_end_of_its_line(board):
    script = "printf 'Answer: '; sleep 0.4; echo words"
    summary = board.measure("--phase", "decode=^Answer", "--", "sh", "-c", script)
    assert summary.phase("decode")["duration_s"] > 0.3


def test_a_mark_in_the_middle_of_a_line_is_pointed_out(board):
    summary = board.measure("--", "printf", "Hello@infermeter begin decode\\n")
    assert summary.names == ["other"] and "newline" in summary.message("bad_mark")


@pytest.mark.parametrize("between", ["", "print('x' * 9000); time.sleep(0.01)"])
def test_marks_held_in_a_buffer_are_pointed_out(board, between):
    script = f"""import time
print("@infermeter begin decode"); print("y" * 5000); time.sleep(0.3)
{between}
print("@infermeter end tokens=9")"""
    summary = board.measure("--unset", "PYTHONUNBUFFERED", "--", PYTHON, "-c", script)
    assert "flush" in summary.message("inferred")


def test_a_failed_command_is_not_credited_with_promised_tokens(board):
    script = "echo @infermeter begin work tokens=50; exit 1"
    summary = board.measure("--tokens", 50, "--", "sh", "-c", script, code=1)
    assert summary["total"]["tokens"] is summary.phase("work")["tokens"] is None
    assert "command_failed" in summary.codes
    assert report(board.out, "--tokens", 50)["total"]["tokens"] == 50


def workers(home, *marks, count=3, apart_s=0.4):
    """Each of them prints these (seconds, mark), a little after the one before."""
    lines = [(t + n * apart_s, f"@infermeter {mark}") for n in range(count) for t, mark in marks]
    return Recording(home).lines(*sorted(lines)).report()


@pytest.mark.parametrize("begin, end", [("", " tokens=90"), (" tokens=90", "")])
def test_parallel_workers_share_one_phase(home, begin, end):
    turn = [(0, f"begin decode{begin}"), (2.2, f"end{end}")]
    summary = workers(home, *((t + at_s, mark) for at_s in (1, 5) for t, mark in turn))
    decode = summary.phase("decode")
    assert (decode["duration_s"], decode["tokens_per_s"]) == approx((6, 90))
    assert summary["total"]["tokens"] == 540 and summary.codes == {"inferred", "no_energy"}


@pytest.mark.parametrize(
    "prefill_end, decode_end, tokens",
    [
        (None, "end tokens=90", 270),
        ("end", "end tokens=90", 270),
        ("end prefill tokens=500", "end decode tokens=90", 270),
        ("end tokens=500", "end tokens=90", None),
        ("end tokens=500", "end", None),
    ],
)
def test_parallel_phases_of_two_kinds_are_one(home, prefill_end, decode_end, tokens):
    marks = [(1, "begin prefill"), (1.5, prefill_end), (1.55, "begin decode"), (5, decode_end)]
    summary = workers(home, *(mark for mark in marks if mark[1]))
    joint = summary.phase("prefill+decode")
    assert (joint["duration_s"], joint["tokens"]) == (approx(4.8), tokens)
    assert summary["total"]["tokens"] == tokens and "decode" not in summary.names


@pytest.mark.parametrize(
    "marks",
    [
        ["begin all", "begin decode", "end tokens=5", "begin decode", "end tokens=5", "end"],
        ["begin prefill", "begin decode", "end tokens=5"] * 2 + ["end"],
    ],
    ids=["nested", "an end too many"],
)
def test_one_programs_marks_are_not_taken_for_parallel_ones(home, marks):
    summary = workers(home, *enumerate(marks, 1), count=1)
    assert summary.phase("decode")["tokens_per_s"] == approx(5) and "inferred" not in summary.codes
