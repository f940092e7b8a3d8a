"""Importing small logs of our own."""

import json
import resource
import subprocess

import pytest
from pytest import approx
from support.imports import NOON, attempt, channels, imported, refusal
from support.program import Summary, argv, infermeter, report, run_json, samples
from support.synthetic import Recording, times

# 10, 20.5, 30 and 40.25 W, a second apart.
JOULES = 75.625
PLAIN = "time_s,power_w\n0,10.00\n1,20.50\n2,30.00\n3,40.25\n"
TEN_MINUTES = range(-300, 300)


def timed(*stamps, header="time,watts"):
    rows = [f"{stamp},{watts:.2f}" for stamp, watts in zip(stamps, (10, 20.5, 30, 40.25))]
    return "\n".join([header, *rows]) + "\n"


def test_a_csv_is_a_wall_meter_and_total_is_all_of_it(home):
    summary = imported(home, PLAIN, "--tokens", 25)
    assert summary == report(home / "r")
    assert summary.stdout == infermeter("report", home / "r").stdout and not summary.stderr
    assert summary["energy_scope"] == ["wall"] and summary["complete"]
    assert summary["total"]["duration_s"] == 3 and summary["exit_code"] is None
    assert summary["total"]["energy_j"] == approx(JOULES, rel=0.25)
    assert summary["total"]["j_per_token"] == approx(summary["total"]["energy_j"] / 25)
    assert channels(home / "r")["wall.power_w"]["component"] == "system"


LEAP = [("29 Feb", f"23:59:5{i}") for i in (8, 9)] + [("01 Mar", f"00:00:0{i}") for i in (0, 1)]
SAME = {
    "Macintosh CSV": [PLAIN.replace("\n", "\r")],
    "windows": ["\ufeff" + PLAIN.replace("\n", "\r\n")],
    "decimal commas": [PLAIN.replace(",", ";").replace(".", ",")],
    "tabs": [PLAIN.replace(",", "\t")],
    "quoted commas": ['"t (s)","P (W)"\n"0","10,0"\n"1","20,5"\n"2","30,0"\n"3","40,25"\n'],
    "title": ["Time, power and heat\nMeter,7\n\n" + PLAIN],
    "numpy": ["# " + PLAIN],
    "restarted": ["Log\n" + PLAIN.replace("2,30", "Log\ntime_s,power_w\n,\n# again\n2,30")],
    "footer": [PLAIN + "Total,100.75\n"],
    "fenced": ["```csv\n" + PLAIN + "```\n"],
    "fenced in prose": ["Here it is:\n\n```\n" + PLAIN + "```\nIt has 4 rows, in all.\n"],
    "markdown": ["| s | W |\n|--:|---|\n| 0 | 10 |\n| 1 | 20.5 |\n| 2 | 30 |\n| 3 | 40.25 |\n"],
    "quoted line ends": [
        '"time\n(s)","power\n(W)",note\n0,10,"a\n\n# b\n1,2,3"\n'
        '1,20.5,"5"" fan"\n2,30,\n3,40.25,"x,\n"\n'
    ],
    "stray quote": ['s,W,note\n0,10,5" fan\n1,20.5,\n2,30,a "b"\n3,40.25,\n'],
    "newest first": ["s,W\n3,40.25\n2,30\n1,20.5\n0,10\n"],
    "whole last row": ["W,s\n10,0\n20.5,1\n30,2\n40.25,3"],
    "month names": [timed(*(f"{day} 2024 {t}" for day, t in LEAP))],
    "the date command": [timed(*(f"Thu {day[3:]} {day[:2]} {t} CET 2024" for day, t in LEAP))],
    "spaced thousands": ["s;mW\n0;10\xa0000\n1;20\u202f500\n2;30\xa0000,0\n3;40\xa0250\n"],
    "compact dates": [timed(*(f"20240301{t}" for t in (125958, 125959, 130000, 130001)))],
    "spreadsheet dates": [timed(*(f"{46095.5 + i / 86400:.10f}" for i in range(4)))],
    "dates told as seconds": [
        timed(*(f"{46095.5 + i / 86400:.10f}" for i in range(4))),
        "--time-unit=s",
    ],
    "day fractions": [timed(*(f"{(i - 2) % 86400 / 86400:.9f}" for i in range(4)))],
    "seconds since boot": [timed(*(46095.5 + i for i in range(4))), "--time-unit=s"],
    "power cut": [PLAIN + "\0" * 9],
    "units row": ["time,power,note\nms,mW,-\n0,10000,\n1000,20500,\n2000,30000,\n3000,40250,\n"],
    "parted prefix": [
        "time_m_s,Power (milli watts)\n0,10000\n1000,20500\n2000,30000\n3000,40250\n"
    ],
    "no final newline": [PLAIN.rstrip()],
    "torn number": [PLAIN + "4,5"],
    "torn fraction": [PLAIN + "4,50.1"],
    "torn remark": [PLAIN + "4,[N/"],
    "torn row": [PLAIN + "4"],
    "torn quote": [PLAIN + '4,"50.125'],
    "units in cells": ["time,power\n0 s,10 W\n1000 ms,20500mW\n2 s,0.03 kW\n3 s,40.25 W\n"],
    "thousands": ['t_ms,mW\n0,"10,000.0"\n1000,"20,500.0"\n2000,"30,000.0"\n3000,"40,250.0"\n'],
    "told decimal": ["s;mW\n0;10.000\n1;20.500\n2;30.000\n3;40.250\n", "--decimal", "comma"],
    "exponents": ["s,W\n0,1e1\n1,2.05E+01\n2,3e1\n3,4025e-2\n"],
    "limit beside": ["s,power limit (W),W\n0,1,10\n1,1,20.5\n2,1,30\n3,1,40.25\n"],
    "unix ms": [timed(*((NOON + i) * 1000 for i in range(4)))],
    "unix ns": [timed(*((NOON + i) * 10**9 for i in range(4)))],
    "told unit": [timed(0, 1000, 2000, 3000), "--time-unit", "ms"],
    "midnight": [timed("23:59:58", "23:59:59", "00:00:00", "00:00:01")],
    "noon": [timed("11:59:58 AM", "11:59:59 AM", "12:00:00 PM", "12:00:01 PM")],
    "one unclear day": [timed(*(f"01/02/2024 10:00:0{i}" for i in range(4)))],
    "leap day": [
        timed(
            *(f"29.02.2024,23:59:5{i}" for i in (8, 9)),
            *(f"01.03.2024,00:00:0{i}" for i in (0, 1)),
            header="Date,Time,Watts",
        )
    ],
    "summer time": [
        timed(
            *(f"2024-03-31T01:59:5{i}+01:00" for i in (8, 9)),
            *(f"2024-03-31T03:00:0{i}+02:00" for i in (0, 1)),
        )
    ],
    "no header": [
        PLAIN[15:],
        *"--time-column 1 --power-column 2 --time-unit s --power-unit W".split(),
    ],
    "no times": ["watts\n10\n20.5\n30\n40.25\n", "--interval", "1s"],
    "named": [timed(0, 1, 2, 3, header="Zeit (s),Leistung (W)"), "--time-column", "zeit (s)"],
}


@pytest.mark.parametrize("name", SAME)
def test_files_as_people_save_them(home, name):
    imported(home, *SAME[name])
    assert samples(home / "r", "meter") == {
        "t_ns": ("0", "1000000000", "2000000000", "3000000000"),
        "wall.power_w": ("10", "20.5", "30", "40.25"),
    }


def test_the_names_above_a_row_of_units_still_name_the_rail(home):
    summary = imported(home, "Time,GPU power\n(s),(mW)\n0,5000\n1,5000\n2,5000\n")
    assert summary["total"]["rails"] == {"gpu0": approx(10)}


REFUSED = {
    "line 2: the unit of column 'time' is unknown": timed(0, 1, 2, 3),
    "line 2: the unit of column 'power' is unknown": "s,power\n0,5\n1,6\n",
    "line 2: the ',' in '1,234' may mark": "s;mW\n0;1,234\n1;987\n",
    "line 2: the '.' in '1.234' may mark": "s;mW\n0;1.234\n1;987\n",
    "line 3: the ',' in '1,234' may mark": 's,W\n0,999.5\n1,"1,234"\n',
    "line 3: its dates may have": timed("01/02/2024 23:59:59", "02/02/2024 00:00:00"),
    "line 2: there is no date": timed("2023-02-29 10:00:00", "2023-02-29 10:00:01"),
    "line 2: '12:34' in column": timed("12:34", "12:35"),
    "line 3: the time goes back": timed("10:00:05", "10:00:04"),
    "line 3: the time '0' repeats": "s,what,W\n0,a,5\n0,b,50\n1,a,5\n1,b,50\n",
    "line 3: expected 2 cells, and found 3": "s,W\n0,10\n1,20,5\n2,30\n",
    "line 3: 'oops' in column 'W' is not a number": "s,W\n0,10\n1,oops\n2,30\n",
    "line 2: '230 V' in column 'W' is not a number of W": "s,W\n0,230 V\n1,230 V\n",
    "line 1: several columns may hold the power": "s,in_w,out_w\n0,1,2\n1,1,2\n",
    "line 1: several columns may hold the time": "time,elapsed_s,W\n0,0,2\n1,1,2\n",
    "line 1: no column is known to hold the power": "time,kWh\n0,1\n1,2\n",
    "holds no power reading": "s,W\n0,[N/A]\n1,[N/A]\n",
    "line 3: the rows come 2 at a time": "s,W\n0,5\n0.01,50\n1,5\n1.01,50\n2,5\n2.01,50\n",
    "line 2: '#REF!' in column 's'": "s,W\n#REF!,5\n1,5\n2,5\n",
    "line 3: it holds a NUL byte": "s,W\n0,15\n1,1\x005\n2,15\n",
    "line 2: 's' in column 's'": "s,W\ns,kW\n0,15\n1,15\n",
    "line 1: this is not a line of tegrastats": "RAM\xa01/2MB (lfb 1x4MB) VDD_IN 5/5\n"
    + "RAM 1/2MB (lfb 1x4MB) VDD_IN 5/5\n" * 3,
    "line 3: a quote opens a cell": 's,W,note\n0,5,\n1,5,"a\n2,5,\n3,5,\n',
    "covers no time": "s,W\n0,5\n",
    "has no rows": "s,W\n",
    "is empty": "",
    "is no log that infermeter knows": "Dear diary\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_unclear_is_refused(home, message):
    said = refusal(home, REFUSED[message])
    assert message in said and str(home / "log") in said


@pytest.mark.parametrize(
    "options",
    [
        "--into x",
        "--offset 5",
        "--zone Paris",
        "--decimal .",
        "--rail A,B",
        "--rail a --rail b",
        "--time-unit W",
        "--power-unit s",
        "--date-order ymd",
        "second-log",
    ],
)
def test_bad_usage(home, options):
    refusal(home, PLAIN, *options.split(), code=2)


def test_a_late_failure_leaves_nothing(home):
    assert "no rail 'gpu0'" in refusal(home, PLAIN, "--scope", "gpu0")
    (home / "empty").mkdir()
    attempt(home, PLAIN, "-o", home / "empty", "--scope", "gpu0", code=1)
    assert not list((home / "empty").iterdir())


def test_a_folder_in_use_is_left_alone(home):
    assert "not empty" in attempt(home, PLAIN, "-o", home, code=1).stderr
    assert [path.name for path in home.iterdir()] == ["log"]


def test_failed_reads_are_absent_and_total_starts_at_the_first_reading(home):
    summary = imported(home, "s,W\n0,[N/A]\n1,8\n2,\n3,8\n4,8\n")
    assert samples(home / "r", "meter")["wall.power_w"] == ("", "8", "", "8", "8")
    assert summary["total"]["energy_j"] == approx(24) and "1.00 s" in summary.stderr


def test_a_failed_formula_is_a_failed_read(home):
    imported(home, "s,W\n0,8\n1,#DIV/0!\n2,8\n3,inf\n4,8\n")
    assert samples(home / "r", "meter")["wall.power_w"] == ("8", "", "8", "", "8")


def test_columns_name_their_rails(home):
    log = "s,CPU Power (W),gpu1_mw,plug\n0,10,100000,150\n1,10,100000,150\n"
    summary = imported(home, log, "--power-column", "2", "--power-column", "gpu1_mw")
    assert summary["total"]["rails"] == approx({"cpu": 10, "gpu1": 100})
    assert summary["total"]["energy_j"] == approx(110)


NVIDIA = (
    "timestamp, index, power.draw [W], memory.used [MiB], clocks_throttle_reasons.active\n"
    + "".join(
        f"2024/03/01 12:00:0{t}.00{3 * gpu}, {gpu}, {watts}.00 W, 2 MiB, 0x0000000000000024\n"
        for t in range(5)
        for gpu, watts in ((0, 100), (2, 50))
    )
)


def test_gpus_are_summed(home):
    summary = imported(home, NVIDIA)
    assert summary["energy_scope"] == ["gpu0", "gpu2"]
    assert summary["total"]["power_w"] == approx(150)
    columns = samples(home / "r", "nvidia-smi-gpu2")
    assert columns["gpu2.memory_used_bytes"][0] == "2097152"
    assert columns["gpu2.throttle_mask"][0] == "36"
    assert channels(home / "r")["gpu2.throttle_mask"]["bits"] == "nvidia"


def test_gpus_that_cannot_be_told_apart_are_not_averaged(home):
    log = NVIDIA.replace(" index,", "").replace(", 0,", ",").replace(", 2,", ",")
    assert "as from 2 GPUs" in refusal(home, log)


def test_a_gpu_without_power_is_listed_as_missing(home):
    imported(home, NVIDIA.replace("50.00 W", "[N/A]"))
    assert [absence["subject"] for absence in run_json(home / "r")["missing"]] == ["gpu2"]


def tegrastats(stamp="", rails="VDD_IN 5000mW/1mW VDD_CPU_GPU_CV 0mW/1mW"):
    fields = "RAM 1/8MB (lfb 2x4MB) CPU [9%@700,off] GR3D_FREQ 7%@[305,0] PMIC@100C gpu@40.125C"
    return f"{stamp} {fields} {rails}\n".lstrip()


def test_tegrastats_faster_than_its_clock(home):
    seconds = [0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3]
    log = "".join(tegrastats(f"03-01-2024 12:00:0{second}") for second in seconds)
    summary = imported(home, log + tegrastats("03-01-2024 12:00:03")[:-30], "--zone", "UTC")
    assert samples(home / "r", "tegrastats")["t_ns"] == tuple(
        str(quarter * 250000000) for quarter in range(3, 14)
    )
    assert summary["energy_scope"] == ["vdd-in"] and summary["total"]["power_w"] == approx(5)
    assert summary["total"]["peak_temperature_c"] == 40.125 and "line 12" in summary.stderr
    assert run_json(home / "r")["start_utc"] == "2024-03-01T12:00:00.000000Z"


def test_tegrastats_without_an_input_rail(home):
    log = 3 * tegrastats(rails="VDD_CPU_CV 1000/1 VIN_SYS_5V0 3000/1 VDDQ_VDD2_1V8AO 500/1 NC 0/0")
    assert "--interval" in refusal(home, log)
    assert imported(home, log, "--interval", "500ms")["total"]["energy_j"] == approx(4)


def test_ptdaemon(home):
    log = "".join(
        f"Time,03-01-2024 12:00:0{t}.500,Watts,{watts},Volts,230.0,Amps,1.0,Mark,x\n"
        for t, watts in enumerate(["4.500", "-1.000", "4.500", "4.500"])
    )
    summary = imported(home, log + "Time,03-01-2024 12:00:04.500,Watts,4", "--zone", "+01:00")
    assert summary["total"]["energy_j"] == approx(13.5)
    assert run_json(home / "r")["start_utc"] == "2024-03-01T11:00:00.500000Z"


def penguinburner(folder, results):
    folder.mkdir()
    rows = [f"{t},{NOON * 10**9 + round(t * 1e9)},3.5,2800,200.5" for t in times(6, start_s=0.1)]
    header = "elapsed_s,unix_ns,request_ms,graphics_mhz,power_w"
    (folder / "telemetry.csv").write_text("\n".join([header, *rows]) + "\n")
    steps = {1: "starting", 2: "generation run 1/1"}
    events = [
        {"elapsed_s": t, "line": f"llama-bench: benchmark 1/1: {s}"} for t, s in steps.items()
    ]
    (folder / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    (folder / "run.json").write_text('{"command": ["llama-bench", "--hf-token", "hunter2"]}')
    (folder / "results.json").write_text(results)
    (folder / "status-before.json").write_text("{}")
    return folder


RESULT = {"build_commit": "0", "n_prompt": 0, "n_gen": 100, "avg_ns": 3e9, "samples_ns": [3e9]}


@pytest.mark.parametrize("end", ["\n]\n", ',\n{"build_com'])
def test_a_penguinburner_folder(home, end):
    folder = penguinburner(home / "old", "[\n" + json.dumps(RESULT, indent=2) + end)
    infermeter("import", folder, "-o", home / "r")
    case = report(home / "r").phase("tg100")
    assert (case["spans"][0]["start_s"], case["j_per_token"]) == approx((2, 6.015))
    assert run_json(home / "r")["start_utc"] == "2024-03-01T12:00:00.000000Z"
    assert (home / "r/raw/status-before.json").read_text() == "{}"
    assert not [name for name, data in contents(home / "r").items() if b"hunter2" in (data or b"")]


def test_without_its_events_no_case_is_placed(home):
    folder = penguinburner(home / "old", json.dumps([RESULT]))
    (folder / "events.jsonl").unlink()
    assert "no events.jsonl" in infermeter("import", folder, "-o", home / "r").stderr
    assert report(home / "r").phase("tg100")["energy_j"] is None


def contents(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


@pytest.fixture
def run(home):
    """A run from 2 s to 22 s after noon, with a CPU rail."""
    recording = Recording(home / "run", 2, 22).phase("decode", 12, 20, 10)
    cpu = {"name": "package-0.power_w", "rail": "package-0", "component": "CPU"}
    recording.table("rapl", times(23), [(cpu, lambda t: 10)])
    recording.run["start_utc"] = "2024-03-01T12:00:00.000000Z"
    return recording.write()


def wall_log(stamp=lambda t: NOON + t, seconds=TEN_MINUTES):
    """80 W from 10 s after noon."""
    return "time,W\n" + "".join(f"{stamp(t)},{80 if t >= 10 else 20}\n" for t in seconds)


def decode_rails(run):
    return Summary(json.loads((run / "summary.json").read_text())).phase("decode")["rails"]


@pytest.mark.parametrize(("ahead_s", "offset"), [(0, "0"), (90, "-1m30s"), (-7.5, "7.5s")])
def test_into_aligns_by_wall_clock(home, run, ahead_s, offset):
    attempt(home, wall_log(lambda t: NOON + t + ahead_s), "--into", run, "--offset", offset)
    assert decode_rails(run) == approx({"package-0": 80, "wall": 640}, rel=0.002)
    columns = samples(run, "meter")
    assert columns["t_ns"][columns["wall.power_w"].index("80")] == "10000000000"
    assert len(columns["t_ns"]) < 150
    assert channels(run)["wall.power_w"]["other_clock"]
    summary = report(run)
    assert summary["complete"] and summary["energy_scope"] == ["package-0"]
    assert summary["total"]["duration_s"] == 20 and not list(run.glob("import*"))


def test_into_needs_the_zone_and_the_date_order(home, run):
    log = wall_log(lambda t: f"01/03/2024 13:00:{t:02}", range(30))
    assert "--date-order" in attempt(home, log, "--into", run, code=1).stderr
    options = ["--into", run, "--date-order", "dmy"]
    assert "--zone" in attempt(home, log, *options, code=1).stderr
    attempt(home, log, *options, "--zone", "local", env={"TZ": "CET-1"})
    assert decode_rails(run)["wall"] == approx(640, rel=0.002)


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (wall_log(seconds=range(22, 40)), [], "does not overlap"),
        (wall_log(), ["--offset", "-1h"], "does not overlap"),
        (PLAIN, [], "no date"),
        (wall_log(), ["--scope", "gpu0"], "no rail"),
        (wall_log(), ["--rail", "package-0"], "already has"),
    ],
    ids=["after", "before", "undated", "scope", "rail"],
)
def test_a_refused_log_changes_nothing(home, run, log, options, message):
    before = contents(run)
    assert message in attempt(home, log, "--into", run, *options, code=1).stderr
    assert contents(run) == before


@pytest.mark.parametrize("limit", [100, 900])
def test_a_failed_write_changes_nothing(home, run, limit):
    described = {**run_json(run), "labels": {"long": "x" * 1000}}
    (run / "run.json").write_text(json.dumps(described))
    before = contents(run)

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    attempt(home, wall_log(seconds=range(30)), "--into", run, code=1, preexec_fn=limit_files)
    assert contents(run) == before


def test_a_log_of_part_of_the_run_gives_no_total(home, run):
    assert "misses 8.00 s" in attempt(home, wall_log(seconds=range(10, 40)), "--into", run).stderr
    assert report(run)["total"]["rails"]["wall"] is None


def test_a_second_view_of_the_cpu_is_not_added_to_the_first(home, run):
    assert "--scope" in attempt(home, wall_log(), "--into", run, "--rail", "cpu").stderr
    assert report(run)["energy_scope"] == ["package-0"]


def test_into_keeps_its_settings(home, run):
    attempt(home, wall_log(), "--into", run, "--scope", "wall", "--tokens", 7)
    assert report(run)["energy_scope"] == ["wall"] and report(run)["total"]["tokens"] == 7


def test_imports_at_once_all_arrive(home, run):
    (home / "log").write_text(wall_log())
    names = [f"plug{i}" for i in range(4)]
    commands = [argv("import", home / "log", "--into", run, "--rail", name) for name in names]
    imports = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert [process.wait() for process in imports] == [0] * 4
    assert set(decode_rails(run)) == {"package-0", *names}
