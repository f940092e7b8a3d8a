"""--yardstick and --format yardstick."""

import json
import re

import pytest
from pytest import approx
from support.mac import Mac, import_log, log, utc
from support.program import capture, infermeter, report
from support.soaks import Soak, questions
from support.synthetic import Recording, counter, microjoules, times

ENERGY = {
    "energyJoules": 204,
    "averagePackagePowerW": 20.4,
    "averageANEPowerW": 0,
    "averageGPUPowerW": 18.4,
    "averageCPUPowerW": 2,
    "energyMeasurementWindowSeconds": 10,
    "energyJoulesPerToken": 2.04,
    "averagePackagePowerWDecode": 24,
    "energyJoulesDecode": 192,
    "energyJoulesPerTokenDecode": 1.92,
    "energySource": "powermetrics",
    "energyScope": ["cpu", "gpu", "ane"],
    "energyWarnings": ["inferred"],
}


def record(at_s=10, load_s=2, generation_s=8, **more):
    metrics = {"loadTimeSeconds": load_s, "totalGenerationTimeSeconds": generation_s}
    return {"timestamp": utc(at_s), "metrics": {**metrics, "generatedTokenCount": 100, **more}}


def gpu_watts(t):
    """A load, the generation, and half a minute of crash report."""
    return 4 if t < 2 else 22 if t < 10 else 0.5


def patched(home, text, code=0):
    """Returns the file's text afterwards, and what was said."""
    path = home / "results.jsonl"
    path.write_bytes(text.encode())
    said = infermeter("report", home / "r", "--yardstick", path, code=code).stderr
    return path.read_bytes().decode(), said


def without_energy(text):
    return re.sub(rf',\s*"({"|".join(ENERGY)})"\s*:\s*(\[[^]]*\]|"\w*"|[\d.]+)', "", text)


@pytest.fixture
def recorded(home):
    import_log(home, log(40, gpu_watts))
    return home


LINE = json.dumps(record())
ODD = '{"n": 1.10, "e":1E+2, "big": 123456789012345678901234567890, "s": "a\\/b \\ud83d é } \\" {",'


@pytest.mark.parametrize(
    "text",
    [
        LINE,
        f"{json.dumps(record(-900))}\n\n{LINE}\n\n",
        f"\ufeff{json.dumps(record(-900))}\r\n{LINE}\r\n",
        json.dumps(record(), indent=2) + "\n",
        json.dumps(record(-900), indent="\t") + json.dumps(record(), separators=(",", " : ")),
        f'{ODD} "x": NaN, "model": {{"metrics": {{}}}}, {LINE[1:]}\n',
        f'{{"cut": "short\n{LINE}\n',
    ],
)
def test_only_the_energy_keys_are_added(recorded, text):
    after, _ = patched(recorded, text)
    assert without_energy(after) == text
    last = after[after.rindex('"loadTimeSeconds"') :]
    metrics = json.JSONDecoder().raw_decode("{" + last)[0]
    assert metrics == {**record()["metrics"], **ENERGY}
    assert patched(recorded, after)[0] == after


def test_published_files_keep_every_other_byte(recorded):
    for path in capture("yardstick").glob("*.jsonl"):
        text = re.sub(r'("timestamp"\s*:\s*)"[^"]*"', rf'\1"{utc(10)}"', path.read_text())
        text = re.sub(r'("(load|totalGeneration)TimeSeconds"\s*:\s*)[\d.]+', r"\g<1>5.0", text)
        after, _ = patched(recorded, text)
        assert '"energyScope"' in after and without_energy(after) == without_energy(text), path


def test_a_stalled_rail_is_left_out_with_its_old_key(home):
    import_log(home, log(12, gpu_watts, cpu=lambda t: 0))
    after, _ = patched(home, json.dumps(record(averageCPUPowerW=16.8, energyJoules=1)))
    metrics = json.loads(after)["metrics"]
    assert (metrics["energyJoules"], metrics["energyScope"]) == (184, ["gpu"])
    assert "averageCPUPowerW" not in metrics and "stalled" in metrics["energyWarnings"]


def test_the_last_of_several_runs_is_placed_by_its_timestamp(home):
    import_log(home, log(40, lambda t: 10 if t < 20 else 30 if t < 30.5 else 0))
    path = home / "results.jsonl"
    path.write_text("".join(f"{json.dumps(record(at, 0, 10))}\n" for at in (-1, 10, 20, 30)))
    summary = report(home / "r", "--yardstick", path)
    assert summary.phase("generation")["j_per_token"] == approx(3.2, rel=0.01)
    assert summary["total"]["tokens"] == 300 and path.read_text().count("energyScope") == 1
    assert report(home / "r").names == ["other"]


@pytest.mark.parametrize(
    "text, said",
    [
        (json.dumps(record(0, 0.1, 0.3)), "holds 3 power samples"),
        (json.dumps(record(-3600)), "does not fit into the command's time"),
        (json.dumps({"metrics": {"totalGenerationTimeSeconds": 50}}), "took 50.0 s"),
        (json.dumps({"metrics": {}}), "no metrics.totalGenerationTimeSeconds"),
        (f"{LINE}\n{LINE[:-9]}", "line 2 is not a whole JSON record"),
        (f"[{LINE}]", "line 1 is not a whole JSON record"),
        (LINE.encode("utf-16-le").decode(), "UTF-8"),
        (json.dumps(record(load_s="2")), "loadTimeSeconds in its last record is not a number"),
        ("", "no record"),
    ],
)
def test_a_file_is_left_alone_with_the_reason(recorded, text, said):
    after, stderr = patched(recorded, text, code=1)
    assert after == text and said in stderr


def test_a_link_and_the_permissions_stay(recorded):
    (recorded / "real").write_text(LINE)
    (recorded / "real").chmod(0o640)
    (recorded / "results.jsonl").symlink_to("real")
    assert "energyJoules" in patched(recorded, LINE)[0]
    assert (recorded / "results.jsonl").is_symlink() and not list(recorded.glob("*.tmp"))
    assert (recorded / "real").stat().st_mode & 0o777 == 0o640


@pytest.mark.threaded
def test_a_crash_at_exit_neither_dilutes_nor_stops_the_patch(home):
    mac, path = Mac(home), home / "results.jsonl"
    command = "yardstick", "run", "--output", path
    summary = mac.measure(
        "--yardstick", path, "--", *command, env={"FAKE_CRASH_S": "0.4"}, code=134
    )
    text = path.read_text()
    metrics, generation = json.loads(text)["metrics"], summary.phase("generation")
    lengths = metrics["loadTimeSeconds"], metrics["totalGenerationTimeSeconds"]
    assert metrics["energyMeasurementWindowSeconds"] == approx(sum(lengths), abs=1e-3)
    assert metrics["energyJoulesDecode"] == approx(generation["energy_j"], abs=1e-3)
    assert 12 < metrics["averagePackagePowerWDecode"] < 50 < summary.phase("other")["power_w"]
    assert summary.subjects("inferred") == ["load", "generation"]

    infermeter("report", mac.out, "--yardstick", path)
    assert "added no record" in mac.run("--yardstick", path, "--", "true").stderr
    assert path.read_text() == text


@pytest.mark.threaded
def test_a_damaged_record_fails_the_run(board, home):
    path = home / "results.jsonl"
    done = board.run("--yardstick", path, "--", "sh", "-c", f"echo '{{' >{path}", code=125)
    assert "line 1 is not a whole" in done.stderr and path.read_text() == "{\n"
    assert "not a file" in board.run("--yardstick", home, "--", "true", code=125).stderr


def any_command(home):
    recording = Recording(home / "r", command=("./bench", "-g", "50"))
    recording.run |= {"start_utc": utc(0), "machine": {"system": "Darwin"}}
    recording.run["labels"] = {"task": "sustained", "model": "gemma", "quant": "int4"}
    power = counter("package"), microjoules([(0, 5), (4, 20)])
    return recording.table("rapl", times(11), [power])


def as_record(recording, *options, code=0):
    done = infermeter("report", recording.write(), "--format", "yardstick", *options, code=code)
    assert code or done.stdout.count("\n") == 1
    return done.stderr if code else json.loads(done.stdout)


def test_a_record_for_any_command(home):
    made = as_record(any_command(home), "--tokens", 50)
    metrics = made.pop("metrics")
    assert made == {
        "schemaVersion": 1,
        "timestamp": utc(10),
        "runtime": "bench",
        "engineVersion": "unknown",
        "task": "sustained",
        "device": {"buildConfiguration": "unknown", "systemName": "macOS"},
        "model": {"id": "gemma", "quantization": "int4", "hfRepoId": ""},
        "parameters": {"wrappedCommand": "./bench -g 50"},
    }
    assert (metrics["generatedTokenCount"], metrics["totalGenerationTimeSeconds"]) == (50, 10)
    assert metrics["energyJoulesPerTokenDecode"] == metrics["energyJoulesPerToken"] == approx(2.8)
    assert (metrics["energySource"], metrics["energyScope"]) == ("rapl", ["package"])


def test_a_commands_own_phases_set_the_decode_keys(home):
    metrics = as_record(any_command(home).phase("prefill", 4, 5).phase("decode", 5, 9, 50))[
        "metrics"
    ]
    assert (metrics["loadTimeSeconds"], metrics["totalGenerationTimeSeconds"]) == (4, 5)
    assert (metrics["energyJoules"], metrics["energyJoulesDecode"]) == approx((120, 100), rel=1e-3)


@pytest.mark.parametrize("stream", [{}, {"first_token_ns": 0.5, "last_token_ns": 2, "chunks": 100}])
def test_a_soaks_tokens_and_joules_cover_the_same_requests(home, stream):
    soak = Soak(home / "r", questions(2)).load(3).ask(2, tokens=100, **stream).end_warm_up()
    soak.ask(2, tokens=100, **stream).ask(2, tokens=100, **stream)
    soak.table("rapl", times(12), [(counter("package"), microjoules([(0, 10)]))])
    metrics = as_record(soak.finish())["metrics"]
    assert (metrics["loadTimeSeconds"], metrics["totalGenerationTimeSeconds"]) == (3, 6)
    assert metrics["generatedTokenCount"] == 300
    assert metrics["energyJoulesPerTokenDecode"] == approx(0.2)


def test_a_record_needs_tokens_and_says_when_it_has_no_energy(home):
    recording = Recording(home / "r")
    assert "--tokens" in as_record(recording, code=1)
    metrics = as_record(recording, "--tokens", 5)["metrics"]
    assert "energyJoules" not in metrics and "no energy" in metrics["energyMissingReason"]
    recording.run["settings"]["tokens"], recording.events[1]["code"] = 5, 1
    assert "did not finish" in as_record(recording, code=1)
