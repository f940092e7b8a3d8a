"""A recording reports however it ended, and as whatever its owner's tools made of it."""

import json
import random
import shutil

import pytest
from pytest import approx
from support.board import rapl, workload
from support.program import TESTS, infermeter, report, run_json, wait_until

APPENDED = ["events.jsonl", "samples/rapl.csv", "samples/process.csv", "samples/system.csv"]


@pytest.fixture
def recording(home):
    """Made by the first release: three rounds of prefill at 120 W and decode at 40 W."""
    return shutil.copytree(TESTS / "recordings/format-1", home / "copy")


def test_a_format_1_recording_keeps_its_figures(recording):
    saved, summary = json.loads((recording / "summary.json").read_text()), report(recording)
    assert summary["complete"] and summary["warnings"] == []
    for then, now in zip(saved["phases"], summary["phases"], strict=True):
        for key in "name", "tokens", "duration_s", "j_per_token", "cpu_s", "peak_rss_anon_bytes":
            assert now[key] == approx(then[key], rel=0.01)
        assert then.keys() <= now.keys()
    assert saved.keys() <= summary.keys()


def test_a_format_1_soak_keeps_its_figures(home):
    """Of a mock server, which one of the three prompts kills."""
    folder = shutil.copytree(TESTS / "recordings/format-1-soak", home / "copy")
    then, now = json.loads((folder / "summary.json").read_text())["soak"], report(folder)["soak"]
    assert then.keys() <= now.keys() and now["accuracy"]["set"]["exact"] == approx(100 / 3)
    for key in (
        "requests",
        "failed",
        "restarts",
        "output_tokens",
        "j_per_token",
        "ttft_ms",
        "itl_ms",
    ):
        assert now[key] == approx(then[key], rel=0.01)


def test_a_killed_recorder_loses_at_most_a_second(board):
    board.add(rapl("intel-rapl:0", "package-0"))
    with board.start("--tokens", 5, "--", *workload("decode:10:0.2:4", "late:10:20:1")) as recorder:
        path = board.out / "samples/rapl.csv"
        wait_until(lambda: path.exists() and len(path.read_text().splitlines()) > 12)
        recorder.kill()
    summary = report(board.out)
    assert (summary["complete"], summary["exit_code"], summary["total"]["tokens"]) == (
        False,
        None,
        None,
    )
    assert summary["total"]["power_w"] == approx(10, rel=0.02)
    assert summary.phase("decode")["tokens"] == 4
    assert summary.codes == {"incomplete"}
    assert json.loads((board.out / "summary.json").read_text())["total"] == summary["total"]


@pytest.mark.parametrize("name", ["run.json", *APPENDED])
def test_a_file_cut_anywhere_still_reports_and_never_lies(recording, name):
    whole = (recording / name).read_bytes()
    cuts = [
        0,
        1,
        2,
        len(whole) - 2,
        len(whole) - 3,
        *random.Random(1).sample(range(len(whole) - 1), 40),
    ]
    for length in cuts:
        (recording / name).write_bytes(whole[:length])
        summary = report(recording)
        assert not summary["complete"] and name in summary.subjects("incomplete"), length
        for phase in summary["phases"]:
            truth = {"prefill": 120 * 0.05 / 512, "decode": 40 * 0.2 / 16}.get(phase["name"])
            assert phase["j_per_token"] in (None, approx(truth, rel=0.04)), length


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data[:-1],
        lambda data: data + b"\n\n",
        lambda data: data.replace(b"\n", b"\r\n")[:-2],
    ],
    ids=["CRLF", "BOM", "no last newline", "blank lines", "CRLF without the last"],
)
def test_files_as_editors_save_them(recording, resave):
    clean = report(recording)
    for name in "run.json", *APPENDED:
        (recording / name).write_bytes(resave((recording / name).read_bytes()))
    assert report(recording) == clean


def test_a_table_as_a_spreadsheet_saves_it(recording):
    clean, path = report(recording), recording / "samples/rapl.csv"
    rows = [line.split(",")[::-1] for line in path.read_text().splitlines()]
    path.write_text("".join(",".join(f'"{cell}"' for cell in row) + "\r\n" for row in rows))
    assert report(recording) == clean


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("samples/rapl.csv", "5,oops", "'oops' is not a number"),
        ("samples/rapl.csv", "5", "expected 2 cells"),
        ("samples/rapl.csv", "5,5", "t_ns goes backwards"),
        ("events.jsonl", "{]", "expected"),
        ("run.json", "]", "expected"),
    ],
)
def test_damage_is_named_with_file_and_line(recording, name, line, cause):
    lines = (recording / name).read_text().splitlines()
    (recording / name).write_text("\n".join([*lines[:2], line, *lines[2:], ""]))
    error = infermeter("report", recording, code=1).stderr
    assert f"{name}, line 3" in error and cause in error


def test_a_newer_format_is_refused_with_both_versions(recording):
    (recording / "run.json").write_text(json.dumps({**run_json(recording), "format": 99}))
    error = infermeter("report", recording, code=1).stderr
    assert "format 99" in error and "format 1" in error


def test_folders_that_are_no_recording(home):
    assert "no run.json" in infermeter("report", home, code=1).stderr
    assert "no recording at" in infermeter("report", home / "absent", code=1).stderr


def test_run_writes_what_report_makes_again(board):
    done = board.run("--label", "quant=Q4", "--", "echo", "\udcff", text=False)
    saved = (board.out / "summary.json").read_text()
    assert infermeter("report", board.out, "--format", "json").stdout == saved
    assert infermeter("report", board.out).stdout in done.stderr.decode()
    assert report(board.out)["labels"] == {"quant": "Q4"}
