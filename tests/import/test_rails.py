"""Logs of several devices or rails, and the advice that a refusal gives."""

import bz2
import gzip
import io
import lzma
import random
import zipfile

import pytest
from pytest import approx
from support.imports import NOON, channels, imported, refusal
from support.program import infermeter, run_json, samples

SECONDS = range(21)
WATTS = (300, 200, 100, 50)
UUIDS = [f"GPU-{digit * 8}-1c2d" for digit in "9a3f"]


def stamp(t):
    return f"2024-03-01T12:{int(t // 60):02}:{t % 60:06.3f}Z"


def rows_of(names, apart_s=0.0, watts=WATTS, clock=stamp):
    return [
        f"{clock(t + apart_s * n)},{name},{watts[n]}"
        for t in SECONDS
        for n, name in enumerate(names)
    ]


def log_of(header, rows):
    return "\n".join([header, *rows]) + "\n"


def grouped(rows, count=4):
    return [row for first in range(count) for row in rows[first::count]]


def whole_seconds(t):
    return f"12:00:{int(t):02}"


def past_midnight(t):
    return f"23:59:{50 + t:02.0f}" if t < 10 else f"00:00:{t - 10:02.0f}"


GPUS = ["gpu0", "gpu1", "gpu2", "gpu3"]
ROWS = {
    "index": ("timestamp,gpu_index,power_W", rows_of("0123")),
    "staggered": ("time,gpu,power_w", rows_of("0123", 0.25)),
    "uuid": ("time,id,watts", rows_of(UUIDS, 0.003)),
    "bus": ("time,pci.bus_id,W", rows_of([f"00000000:{n}1:00.0" for n in "048C"], 0.003)),
    "names": ("time,name,W", rows_of(["NVIDIA H100", "Tesla V100", "RTX 3090", "Radeon VII"])),
    "one model": ("time,name,W", rows_of(["NVIDIA A100"] * 4, 0.003)),
    "nvidia-smi": ("timestamp, name, power.draw [W]", rows_of(["NVIDIA A100"] * 4, 0.003)),
    "xpu-smi": ("Timestamp, DeviceId, GPU Power (W)", rows_of("0123")),
    "cards": ("time,device,power (W)", rows_of([f"card{n}" for n in range(4)])),
    "told by its cells": ("time,Karte,W", rows_of(GPUS, 0.25)),
    "grouped": ("time,gpu,W", grouped(rows_of("0123"))),
    "grouped from 0": ("t_s,gpu,W", grouped(rows_of("0123", clock=str))),
    "grouped nvidia-smi": ("timestamp, index, power.draw [W]", grouped(rows_of("0123", 0.003))),
    "grouped at midnight": ("time,gpu,W", grouped(rows_of("0123", clock=past_midnight))),
    "newest first": ("time,gpu_id,W", rows_of("0123")[::-1]),
    "hosts": ("time,node,gpu,W", rows_of(["a,0", "a,1", "b,0", "b,1"])),
    "model and index": ("time,name,index,W", rows_of([f"NVIDIA A100,{n}" for n in range(4)])),
    "coarse clock": (
        "time,gpu,W",
        [f"{whole_seconds(t / 2)},{n},{WATTS[n]}" for t in range(41) for n in range(4)],
    ),
    "total row": ("time,gpu,W", rows_of([*"0123", "total"], watts=(*WATTS, 650))),
}


@pytest.mark.parametrize("name", ROWS)
def test_a_row_for_each_gpu(home, name):
    summary = imported(home, log_of(*ROWS[name]))
    assert summary["total"]["power_w"] == approx(650)
    assert summary["total"]["duration_s"] == approx(20, abs=0.8)
    assert set(GPUS) <= set(summary["total"]["rails"])
    assert summary["energy_scope_label"] == "GPU only" and summary["idle_power_w"] is None


@pytest.mark.parametrize("seed", range(8))
def test_devices_in_any_order_with_rows_missing(home, seed):
    chance = random.Random(seed)
    watts = [chance.randint(20, 400) for _ in range(chance.randint(2, 9))]
    jitter_s, rows = chance.choice([0, 0.01, 0.5]), []
    for t in range(40):
        for n in chance.sample(range(len(watts)), len(watts)):
            if t % 3 == 0 or chance.random() > 0.2:
                rows.append((t + chance.uniform(0, jitter_s), n))
    rows.sort(key=chance.choice([lambda row: row[0], lambda row: row[1]]))
    log = log_of("time,gpu_id,W", [f"{stamp(t)},{n},{watts[n]}" for t, n in rows])
    summary = imported(home, log)
    total, rails = summary["total"], summary["total"]["rails"]
    assert summary["idle_power_w"] is None
    assert rails == approx({f"gpu{n}": w * total["duration_s"] for n, w in enumerate(watts)})
    assert total["power_w"] == approx(sum(watts))


def test_each_gpus_own_total_is_summed(home):
    log = log_of("time,gpu,total_power_w", rows_of("01", watts=(90, 90)))
    assert imported(home, log)["total"]["power_w"] == approx(180)


def test_one_gpu_is_not_the_whole_system(home):
    summary = imported(home, log_of("time,gpu_index,power_w", rows_of("2")))
    assert summary["total"]["rails"] == approx({"gpu2": 6000})


def test_a_gpu_that_leaves_the_log_gives_no_total(home):
    rows = [row for n, row in enumerate(rows_of("01")) if n < 20 or n % 2 == 0]
    summary = imported(home, log_of("time,gpu,W", rows), "--tokens", 100)
    assert summary["total"]["duration_s"] == 20 and "gpu1 has no reading" in summary.stderr
    assert summary["total"]["energy_j"] is None and summary["total"]["j_per_token"] is None


@pytest.mark.parametrize(
    ("names", "watts", "total_w"),
    [
        (["desk", "rack"], (100, 50), 150),
        (["package-0", "core", "dram", "package-1"], (40, 30, 5, 20), 65),
        (["VDD_IN", "VDD_CPU_GPU_CV", "VDD_SOC"], (9, 4, 2), 9),
        (["cpu", "gpu0", "gpu1"], (40, 200, 100), 340),
        (["plug_power", "plug_voltage", "plug_energy"], (80, 230, 3), 80),
    ],
)
def test_a_row_for_each_sensor(home, names, watts, total_w):
    summary = imported(home, log_of("time,sensor,watts", rows_of(names, watts=watts)))
    assert summary["total"]["power_w"] == approx(total_w)


@pytest.mark.parametrize(
    ("column", "total_w"), [("cpu_w", 1200), ("total_w", 700), ("wall_w", 500)]
)
def test_a_reading_that_each_gpus_row_repeats_counts_once(home, column, total_w):
    log = log_of(f"time,gpu,gpu_w,{column}", [f"{row},700" for row in rows_of("01")])
    assert imported(home, log)["total"]["power_w"] == approx(total_w)


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("index", str),
        ("gpu", lambda t: t * t % 7 % 3),
        ("name", lambda t: "decode" if t % 5 else "prefill"),
        ("device", lambda t: "cpu" if t < 10 else "cuda"),
    ],
)
def test_a_column_that_only_sounds_like_a_device(home, column, cell):
    log = log_of(f"s,{column},W", [f"{t},{cell(t)},100" for t in SECONDS])
    assert imported(home, log)["total"]["rails"] == approx({"wall": 2000})


def test_one_gpus_runs_of_equal_length_are_not_taken_for_gpus(home):
    rows = [f"{stamp(60 * run + t)},NVIDIA A100,100" for run in range(4) for t in range(5)]
    assert "--interval" in refusal(home, log_of("timestamp, name, power.draw [W]", rows))


def test_runs_that_each_start_at_zero_are_not_summed(home):
    log = log_of("t_s,name,W", grouped(rows_of(["q4", "q8"], clock=str), 2))
    assert "split the log" in refusal(home, log)


COLUMNS = {
    "gpu0_w,gpu1_w": ("100,50", ["gpu0", "gpu1"], 150),
    "POM_5V_IN (mW),POM_5V_GPU (mW),POM_5V_CPU (mW)": ("5000,2000,500", ["pom-5v-in"], 5),
    "vdd_cpu_gpu_cv_mw,vdd_in_mw,vdd_in_avg_mw": ("2000,5000,4000", ["vdd-in"], 5),
    "Power VDD_SOC (W),Power TOT (W)": ("2,5", ["total"], 5),
    "VDD_GPU_SOC W,VIN_SYS_5V0 W,VDDQ_VDD2_1V8AO W": ("4,3,1", ["vdd-gpu-soc", "vin-sys-5v0"], 7),
    "GPU W,SOC W,SYS5V W": ("4,3,1", ["gpu", "soc", "sys5v"], 8),
    "total_w,cpu_w,gpu_w,fan_w": ("200,40,100,5", ["total"], 200),
    "total_w,gpu0_w,gpu1_w": ("40,100,100", ["gpu0", "gpu1"], 200),
    "gpu_total_w,gpu0_w,gpu1_w,cpu_w": ("150,100,50,9", ["gpu-total", "cpu"], 159),
    "PkgWatt,CorWatt,GFXWatt,RAMWatt": ("30,20,4,5", ["cpu", "dram"], 35),
    "package_0_w,package_1_w,core_0_w,gpu_w": ("30,20,9,90", ["cpu0", "cpu1", "gpu0"], 140),
    "CPU W,GPU W,ANE W,Package W": ("5,10,1,18", ["package"], 18),
    "CPU W,GPU W,Combined (CPU + GPU) W": ("5,10,15", ["total"], 15),
    "GPU Power [W],GPU Core Power [W],GPU Power [%]": ("200,150,60", ["gpu0"], 200),
    "input_w,cpu_w,gpu_w": ("200,40,100", ["total"], 200),
    "CPU Package [W],System Agent [W]": ("30,3", ["cpu"], 30),
    "psu1_w,psu2_w,gpu_w": ("200,150,300", ["supply1", "supply2"], 350),
    "wall_w,cpu_w,gpu_w": ("200,40,100", ["cpu", "gpu0"], 140),
}


def wide_log(header, cells):
    return log_of(f"s,{header}", [f"{t},{cells}" for t in SECONDS])


@pytest.mark.parametrize("header", COLUMNS)
def test_a_rail_that_contains_others_counts_once(home, header):
    cells, scope, total_w = COLUMNS[header]
    summary = imported(home, wide_log(header, cells))
    assert (summary["energy_scope"], summary["total"]["power_w"]) == (scope, approx(total_w))


@pytest.mark.parametrize(
    ("header", "rails", "total_w"),
    [
        ("a_w,b_w", ["left", "right"], 130),
        ("a_w,b_w", ["board", "gpu0"], 100),
        ("a_w,b_w", ["cpu", "cpu-cores"], 100),
        ("package_w,cores_w", ["cpu0", "cpu1"], 100),
        ("VDD_IN W,VDD_GPU W", ["in", "gpu0"], 100),
    ],
)
def test_rails_that_the_user_names(home, header, rails, total_w):
    options = [f"--power-column={n}" for n in (2, 3)] + [f"--rail={rail}" for rail in rails]
    summary = imported(home, wide_log(header, "100,30"), *options)
    assert summary["total"]["rails"] == approx(dict(zip(rails, (2000, 600))))
    assert summary["total"]["power_w"] == approx(total_w)


def test_a_power_limit_is_a_channel_of_its_gpu(home):
    rows = [f"{row},{350 + n % 2},Active" for n, row in enumerate(rows_of("01"))]
    imported(home, log_of("time,gpu,power_w,power_limit_w,sw_power_cap", rows))
    assert samples(home / "r", "meter-gpu1")["gpu1.power_limit_w"][0] == "351"
    assert not channels(home / "r")["gpu1.power_limit_w"].get("rail")


UNNAMED = rows_of("wxyz", 0.002)


@pytest.mark.parametrize(
    ("header", "rows", "options", "total_w"),
    [
        ("time,which,W", UNNAMED, "--device-column which", 650),
        ("time,which,W", grouped(UNNAMED), "--device-column 2", 650),
        ("time,which,W", UNNAMED, "--interval 1s", 650),
        ("time,which,W", rows_of("wxyz", clock=whole_seconds), "--interval 1s", 650),
        ("timestamp, pstate, power.draw [W]", UNNAMED, "--interval 1s", 650),
        ("time,which,W", rows_of("xxxx", 0, [80] * 4, whole_seconds), "--interval 250ms", 80),
        ("gpu,W", [row.split(",", 1)[1] for row in rows_of("0123")], "--interval 1s", 650),
    ],
)
def test_the_advice_for_crowded_rows_gives_the_right_power(home, header, rows, options, total_w):
    assert options.split()[0] in refusal(home, log_of(header, rows))
    total = imported(home, log_of(header, rows), *options.split())["total"]
    assert (total["power_w"], total["duration_s"]) == approx((total_w, 20), rel=0.04)


@pytest.mark.parametrize("options", [[], ["--interval", "1s"]])
def test_unnamed_devices_with_rows_missing_are_not_averaged(home, options):
    rows = [row for n, row in enumerate(UNNAMED) if n not in (5, 42)]
    assert "--device-column" in refusal(home, log_of("time,which,W", rows), *options)


@pytest.mark.parametrize("column", ["Energy (kWh)", "voltage", "Power (%)"])
def test_no_advice_makes_watts_of_another_quantity(home, column):
    log = wide_log(column, "5")
    assert "--power-column" not in refusal(home, log)
    assert "--power-unit" not in refusal(home, log, "--power-column", column)


@pytest.mark.parametrize("step_s", [0.1, 2, 60, 900])
def test_spreadsheet_dates_keep_their_length_and_date(home, step_s):
    days = [25569 + (NOON + 3600 + t * step_s) / 86400 for t in SECONDS]
    log = log_of("Time;W", [f"{day:.10f};100".replace(".", ",") for day in days])
    assert imported(home, log, "--zone", "+01:00")["total"]["duration_s"] == approx(20 * step_s)
    assert run_json(home / "r")["start_utc"] == "2024-03-01T12:00:00.000000Z"


@pytest.mark.parametrize(("first", "step"), [(46095.5, 0.1), (46095.5, 0.0002), (0, 0.0103)])
def test_seconds_are_not_taken_for_days(home, first, step):
    log = log_of("time,W", [f"{first + t * step:.4f},100" for t in SECONDS])
    assert "--time-unit" in refusal(home, log)


def zipped(member):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(member, "s,W\n")
    return out.getvalue()


PACKED = {
    "gzip": gzip.compress(b"s,W\n"),
    "xz": lzma.compress(b"s,W\n"),
    "bzip2": bz2.compress(b"s,W\n"),
    "Zstandard": b"\x28\xb5\x2f\xfd\x04\x58",
    "zip archive; unpack": zipped("log.csv"),
    "workbook": zipped("[Content_Types].xml"),
    "Parquet": b"PAR1\x15\x04",
    "UTF-16, as": "s,W\n0,1\n".encode("utf-16"),
    "UTF-16": "s,W\n0,1\n".encode("utf-16-be"),
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
}
BENCH = {
    "md": "| model | size | test | t/s |\n| --- | --: | --: | --: |\n| q | 1 GiB | tg32 | 8.5 |\n",
    "csv": 'build_commit,n_gen,test_time,avg_ts\n"0","32","2024-03-01T12:00:00Z","8.5"\n',
    "json": '[\n  {\n    "build_commit": "0",\n    "avg_ts": 8.5\n  }\n]\n',
    "jsonl": '{"build_commit": "0", "cpu_info": "Power 9, 15 W", "avg_ts": 8.5}\n',
    "sql": "CREATE TABLE IF NOT EXISTS llama_bench (\n  build_commit TEXT,\n  avg_ts REAL\n);\n",
}
NO_LOGS = [
    *PACKED.items(),
    *(("llama-bench's output", text.encode()) for text in BENCH.values()),
    ("is JSON", b'[\n  {"time": 0, "power": 5},\n  {"time": 1, "power": 5}\n]\n'),
    ("--query-gpu=timestamp", b"# gpu   pwr  gtemp\n# Idx     W      C\n    0   165     44\n"),
]


@pytest.mark.parametrize(("cause", "content"), NO_LOGS, ids=range(len(NO_LOGS)))
def test_a_file_that_is_no_log_is_called_what_it_is(home, cause, content):
    (home / "log").write_bytes(content)
    assert cause in infermeter("import", home / "log", "-o", home / "r", code=1).stderr


@pytest.mark.parametrize("watts", [(300,), (300, 60), (300, 280, 250, 290), (60, 60, 300)])
@pytest.mark.parametrize(("name", "cell"), [("name, ", "NVIDIA A100, "), ("", "")])
def test_gpus_of_one_model_without_times_or_indexes_are_summed(home, watts, name, cell):
    rows = [f"{cell}{each + t % 2} W" for t in SECONDS for each in watts]
    summary = imported(home, log_of(f"{name}power.draw [W]", rows), "--interval", "1s")
    assert summary["total"]["duration_s"] == 20
    assert summary["total"]["power_w"] == approx(sum(watts), rel=0.01)


def test_a_row_that_mentions_power_is_no_header(home):
    rows = [f"sensor.plug_power,100,{stamp(t)}" for t in SECONDS]
    said = refusal(home, log_of("entity_id,state,last_changed", rows))
    assert "'state'" in said and "--power-column" in said
