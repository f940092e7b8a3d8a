"""The recording of a watch: starting again, faults of the machine, and its reports."""

import csv
import resource
import signal
import time

import pytest
from fakes.counting import Counting
from pytest import approx
from support.board import rapl
from support.program import BUILD, PRELOAD, TESTS, infermeter, wait_until, words
from support.watches import Watch, days_of

RECORDED = TESTS / "recordings/format-2-watch"


@pytest.fixture
def package(board):
    board.add(rapl("intel-rapl:0", "package-0"))


def refusal(board, *options, code=1):
    arguments = "watch", "--sysroot", board.root, "-o", board.home / "watch", *options
    return words(infermeter(*arguments, env=board.env, code=code).stderr)


def test_the_machine_alone_has_energy_and_nothing_that_needs_a_server(board, package):
    with Watch(board, "--price", "0.5") as watch:
        watch.pass_rows(25)
        assert "another watch" in refusal(board)
        assert days_of(watch.folder)["total"]["energy_j"] > 0

    total = watch.total
    assert total["energy_j"] == approx(10 * total["duration_s"], rel=0.1)
    assert total["cost"] == approx(0.5 * total["energy_j"] / 3.6e6)
    assert {total[key] for key in ("tokens", "j_per_token", "busy_s", "idle_share_pct")} == {None}


def test_a_counter_that_never_moves_gives_null(board):
    board.add(rapl("intel-rapl:0", "package-0", counter="0"))
    with Watch(board, "--scope", "package-0") as watch:
        watch.pass_rows(2)
    assert watch.total["energy_j"] is None and watch.total["duration_s"] > 0


def test_the_next_start_goes_on_and_keeps_to_its_rails(board, package):
    with Watch(board, "--price", "0.5", env={"TZ": "AAA+12"}) as first:
        first.pass_rows(2)

    board.add(rapl("intel-rapl:1", "package-1"))
    with Watch(board, env={"TZ": "BBB-12"}) as second:
        second.pass_rows(2)
    assert second.summary["days"][0] == first.summary["days"][0]
    assert second.total["energy_j"] == approx(sum(d["energy_j"] for d in second.summary["days"]))
    assert second.total["energy_j"] > first.total["energy_j"]
    assert "on, of package-0, package-1" in words(second.said)

    (board.sys / "class/powercap/intel-rapl:1/energy_uj").unlink()
    assert "package-1, which cannot be read now" in refusal(board)


def test_a_full_disk_loses_nothing_once_there_is_room(board, package):
    unlimited = resource.RLIM_INFINITY
    with Counting("vllm") as server, Watch(board, "--url", server.url, "-q") as watch:
        limit = (watch.folder / "seconds.csv").stat().st_size + 1000
        resource.prlimit(watch.process.pid, resource.RLIMIT_FSIZE, (limit, unlimited))
        assert "counting goes on" in watch.process.stderr.readline()
        server.serve(55)
        assert days_of(watch.folder)["total"]["tokens"] == 0

        resource.prlimit(watch.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        watch.await_tokens(55)

    rows = list(csv.DictReader((watch.folder / "seconds.csv").open()))
    assert [int(row["row"]) for row in rows] == list(range(1, len(rows) + 1))


def test_a_clock_that_is_set_back_over_midnight_changes_no_duration(board, package):
    step = board.home / "step"
    env = {PRELOAD: f"{board.env[PRELOAD]} {BUILD}/tests/libfaults.so", "FAKE_STEP_IF": str(step)}
    hours, minutes = divmod((int(time.time()) // 60 - 30) % (24 * 60), 60)
    env["TZ"] = f"AAA+{hours}:{minutes:02}"  # where it is half past midnight
    with Watch(board, env=env) as watch:
        watch.pass_rows(2)
        began_ms = watch["unix_ms"]
        step.touch()
        wait_until(lambda: watch["unix_ms"] < began_ms)
        watch.pass_rows(25)
    assert [0 < day["duration_s"] < 60 for day in watch.summary["days"]] == [True, True]
    assert watch.total["power_w"] == approx(10, rel=0.1)


def test_a_duration_ends_it_and_bad_usage_is_refused(board, package):
    options = "--duration", "50ms", "--idle", "0", "--sysroot", board.root
    done = infermeter("watch", *options, cwd=board.home, env=board.env)
    assert "infermeter-watch" in done.stderr
    assert days_of(board.home / "infermeter-watch")["total"]["duration_s"] >= 0.05

    assert "10ms to 10s" in refusal(board, "-i", "1m", code=2)
    assert "no process" in refusal(board, "--pid", 2**31 - 1, code=2)
    assert "no rail 'gpu9'" in refusal(board, "--scope", "gpu9")
    (board.home / "watch").mkdir()  # a refused start has left none
    (board.home / "watch/notes.txt").write_text("mine")
    assert "not empty" in refusal(board)


def test_time_in_which_it_was_stopped_is_not_watched(board, package):
    with Counting("vllm") as server, Watch(board, "--url", server.url) as watch:
        watch.process.send_signal(signal.SIGTSTP)
        status = f"/proc/{watch.process.pid}/stat"
        wait_until(lambda: ") T " in open(status).read())  # noqa: SIM115
        server.serve(5)
        stopped_at = watch["row"]
        watch.process.send_signal(signal.SIGCONT)
        watch.await_tokens(5)

    rows = list(csv.DictReader((watch.folder / "seconds.csv").open()))
    before, after = rows[int(stopped_at) - 1 :][:2]
    assert (before["watched_ms"], before["energy_mj"]) == (after["watched_ms"], after["energy_mj"])


@pytest.fixture
def recorded(home):
    folder = home / "recorded"
    folder.mkdir()
    for file in RECORDED.iterdir():
        (folder / file.name).write_bytes(file.read_bytes())
    return folder


def test_the_days_of_a_recording_in_every_format(recorded):
    summary = days_of(recorded)
    first, second = summary["days"]
    assert (first["date"], first["kwh"], first["tokens"]) == ("2026-03-01", 2.4, 432000)
    assert (first["j_per_token"], first["busy_j_per_token"], first["idle_share_pct"]) == (20, 5, 75)
    assert (first["cost"], days_of(recorded, "--price", 1)["days"][0]["cost"]) == approx((0.6, 2.4))
    assert second["may_lack_energy"] and second["kwh"] == 0.5

    text = infermeter("report", recorded).stdout
    assert "2026-03-01 24.0 h 2.00 h 2.40 0.600 432000 20.0 75%" in words(text)
    assert "≥0.500" in text and max(map(len, text.splitlines())) <= 80
    rows = list(csv.DictReader(infermeter("report", recorded, "-f", "csv").stdout.splitlines()))
    assert [(row["date"], row["kwh"]) for row in rows] == [
        ("2026-03-01", "2.4"),
        ("2026-03-02", "0.5"),
    ]

    for options in ("-f", "md"), ("-f", "html"), ("-f", "json", "--redact"):
        shown = infermeter("report", recorded, *options).stdout
        assert "432000" in shown and "private" not in shown
    whole = infermeter("report", recorded, "-f", "html", "--no-redact").stdout
    assert "private" in whole and "<script>" not in whole


def test_what_a_watch_cannot_give_is_refused(recorded):
    assert "text, json" in infermeter("report", recorded, "-f", "perfetto", code=1).stderr
    assert "only --price" in infermeter("report", recorded, "--scope", "psys", code=1).stderr
    assert "is a watch" in infermeter("compare", recorded, RECORDED, code=1).stdout


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text + b"9,1772",
        lambda text: text + bytes(300),
        lambda text: text.rstrip(),
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b"\r\n",
    ],
    ids=["torn", "power cut", "no last line end", "saved on Windows"],
)
def test_files_that_were_cut_or_saved_again_give_the_same_days(board, recorded, change):
    whole = days_of(recorded)
    for file in recorded.glob("*.csv"):
        file.write_bytes(change(file.read_bytes()))
    assert days_of(recorded) == whole

    board.add(rapl("intel-rapl:0", "package-0"))
    with Watch(board, "--scope", "package-0", folder=recorded) as watch:
        wait_until(lambda: watch["row"] > 129602)
    assert watch.summary["days"][:2] == whole["days"] and len(watch.summary["days"]) == 3


def test_damage_is_an_error_and_never_another_figure(recorded):
    days = recorded / "days.csv"
    days.write_text(days.read_text().replace(",432000,", ",4x2000,", 1))
    assert "days.csv is damaged" in infermeter("report", recorded, code=1).stderr
    days.write_text("")
    assert "do not fit together" in infermeter("report", recorded, code=1).stderr
    days.unlink()
    assert "days.csv" in infermeter("report", recorded, code=1).stderr
