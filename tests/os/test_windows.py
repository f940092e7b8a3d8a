"""The Windows program under Wine, which .ci/wine builds and sets up."""

import json
import os
import pty
import select
import shutil
import subprocess
import time

import pytest
from fakes.server import Server
from pytest import approx
from support.program import MIB, TESTS, Summary, alone, infermeter, run_json, wait_until, words
from support.soaks import throttling_soak, write_set

BUILD = TESTS.parent / os.environ.get("INFERMETER_WINDOWS_BUILD", "")
FAKES = BUILD / "tests/fakes/windows"
ENGINE = "Z:" + str(FAKES / "engine.exe").replace("/", "\\")
RUN = ("run", "--idle", 0, "-o", "out")
SOAK = ("soak", "--idle", 0, "--warmup", 1, "-o", "out")

pytestmark = pytest.mark.skipif(
    "INFERMETER_WINDOWS_BUILD" not in os.environ, reason="runs under Wine, in .ci/wine"
)


class Windows:
    def __init__(self, home):
        self.home, self.program = home, BUILD / "infermeter.exe"
        self.env = {**os.environ, "LC_ALL": "C.UTF-8", "FAKE_LOAD": f"Z:{home}/load"}
        (home / "load").write_text("0 10\n")

    def install(self, *libraries):
        """Beside the program, where Windows looks first."""
        self.program = shutil.copy(self.program, self.home)
        for name in libraries:
            shutil.copy(FAKES / name, self.home)
        self.env["WINEDLLOVERRIDES"] += ";pdh=n,b"

    def start(self, *args, **streams):
        command = ["wine", self.program, *map(str, args)]
        return subprocess.Popen(command, cwd=self.home, env=self.env, **streams)

    def __call__(self, *args, code=0, input=b""):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with self.start(*args, **pipes) as process:
            try:
                stdout, stderr = process.communicate(input, timeout=60)
            finally:
                process.kill()
        assert process.returncode == code, stderr.decode()
        return subprocess.CompletedProcess(args, code, stdout, words(stderr.decode()))

    def summary(self, folder="out"):
        return Summary(json.loads((self.home / folder / "summary.json").read_text()))

    def holder(self, folder="out"):
        """The id of the process that `engine hold` announced."""
        log = self.home / folder / "stdout.log"
        wait_until(lambda: log.exists() and "holding" in log.read_text())
        return log.read_text().split()[-1]

    def is_running(self, pid):
        tasks = subprocess.check_output(["wine", "wmic", "process", "get", "processid"])
        return pid in tasks.replace(b"\0", b"").decode(errors="replace").split()


@pytest.fixture
def windows(home):
    return Windows(home)


def test_a_run_measures_its_phases_through_the_performance_counters(windows):
    windows.install("pdh.dll")
    done = windows("run", "--idle", "0.3s", "-i", "20ms", "-o", "out", "--", ENGINE, "phases")
    summary = windows.summary()
    assert summary["energy_scope"] == ["package-0"] and "@infermeter" not in done.stderr
    assert summary["idle_power_w"] == approx(10, rel=0.2)
    assert summary.phase("prefill")["power_w"] == approx(120, rel=0.15)
    assert summary.phase("decode")["power_w"] == approx(40, rel=0.15)
    assert summary.phase("decode")["tokens"] == 20
    channels = summary["total"]["channels"]
    assert channels["tz00.temperature_c"]["median"] == 61.5 and "tz01.temperature_c" not in channels
    assert channels["cpu.clock_mhz"]["min"] == channels["cpu.clock_mhz"]["max"] == 3600


def test_an_nvidia_gpu_is_read_through_its_library(windows):
    windows.install("nvml.dll")
    windows(*RUN, "--", ENGINE, "phases")
    summary = windows.summary()
    assert summary["energy_scope"] == ["gpu0"] and "CPU energy" in summary.message("partial_scope")
    assert summary.phase("prefill")["power_w"] == approx(120, rel=0.25)


def run_llama_bench(windows):
    windows.install("pdh.dll")
    shutil.copy(FAKES / "engine.exe", windows.home / "Llama-Bench.exe")
    return windows(*RUN, "--", ".\\Llama-Bench.exe", "-m", "m.gguf")


def test_llama_bench_is_known_by_its_windows_name(windows):
    assert "generation run" not in run_llama_bench(windows).stderr
    case = windows.summary().phase("tg8")
    assert case["tokens_per_s"] == approx(16) and case["j_per_token"] == approx(10 / 16, rel=0.2)


def registry(*args):
    subprocess.run(["wine", "reg", *args, "/f"], check=True, stdout=subprocess.DEVNULL)


@pytest.fixture
def radeon():
    display = "{4d36e968-e325-11ce-bfc1-08002be10318}"
    vendor = "HKLM\\System\\CurrentControlSet\\Enum\\PCI\\VEN_1002&DEV_744C"
    driver = f"HKLM\\System\\CurrentControlSet\\Control\\Class\\{display}\\0077"
    facts = {"ClassGUID": display, "DeviceDesc": "Radeon RX", "Driver": f"{display}\\0077"}
    for name, value in facts.items():
        registry("add", f"{vendor}\\0", "/v", name, "/d", value)
    size = ("/t", "REG_BINARY", "/d", (24 << 30).to_bytes(8, "little").hex())
    registry("add", driver, "/v", "HardwareInformation.qwMemorySize", *size)
    yield
    registry("delete", vendor)
    registry("delete", driver)


@alone
def test_work_on_a_card_that_nothing_measures_has_no_joules_per_token(windows, radeon):
    run_llama_bench(windows)
    summary = windows.summary()
    assert summary.phase("tg8")["j_per_token"] is None
    assert "Radeon RX" in summary.message("partial_scope")


def test_what_is_not_measured_is_null_and_has_a_reason(windows):
    (windows.home / "m.gguf").write_bytes(bytes(MIB))
    windows(*RUN, "--model", ".\\m.gguf", "--", ENGINE, "phases")
    summary = windows.summary()
    for figure in "energy_j", "read_bytes", "peak_rss_file_bytes", "model_resident_bytes":
        assert summary["total"][figure] is None
    assert summary["total"]["cpu_s"] != 0  # Wine's jobs keep no accounts
    assert "Energy Meter" in summary.message("no_energy")
    missing = {absence["subject"] for absence in run_json(windows.home / "out")["missing"]}
    assert {"CPU energy", "thermal zones", "NVIDIA GPU", ".\\m.gguf"} <= missing


def test_sensors_lists_the_counters(windows):
    windows.install("pdh.dll")
    text = windows("sensors").stdout.decode()
    assert "package-0" in text and "61.5" in text and "nvml.dll" in text and "sudo" not in text


@pytest.mark.parametrize(
    "option", ["--lock-clocks", "--evict", "--penguinburner", "--powermetrics=x"]
)
def test_what_windows_cannot_do_is_refused_by_name(windows, option):
    (windows.home / "m.gguf").write_bytes(b"weights")
    done = windows(*RUN, option, "--model", "m.gguf", "--", ENGINE, code=125)
    assert "on Windows" in done.stderr and not (windows.home / "out").exists()


def test_arguments_arrive_as_they_were_given(windows):
    given = ["", "a b", 'say "hi"', "C:\\a b\\", '\\"', "\\\\", "*", "%PATH%", "a\tb\n", "é日本🙂"]
    done = windows(*RUN, "--", ENGINE, "arguments", *given)
    assert done.stdout.decode().split("\0")[:-1] == given
    assert run_json(windows.home / "out")["command"][2:] == given


def test_paths_may_be_in_any_script(windows):
    (windows.home / "prógram 日本").mkdir()
    shutil.copy(FAKES / "engine.exe", windows.home / "prógram 日本/двигатель.exe")
    (windows.home / "prógram 日本/notes é.txt").write_text("kept")
    windows(
        *("run", "-o", "résultats\\深い\\🙂", "--attach", "prógram 日本\\notes é.txt"),
        *("--env", "path=prógram 日本", "--", "двигатель"),
    )
    assert (windows.home / "résultats/深い/🙂/raw/notes é.txt").read_text() == "kept"


def test_a_variable_has_one_value_whatever_its_case(windows):
    windows.env |= {"Kept": "old", "Dropped": "old"}
    done = windows(*RUN, "--env", "KEPT=né", "--unset", "DROPPED", "--", ENGINE, "environment")
    pairs = done.stdout.decode().lower().split("\0")
    assert [pair for pair in pairs if pair.startswith(("kept=", "dropped="))] == ["kept=né"]


def test_every_byte_and_the_exit_code_pass_through(windows):
    data = bytes(range(256)) * 1000 + b"\r\n\n\x1a"
    assert windows(*RUN, "--", ENGINE, "copy", 42, input=data, code=42).stdout == data
    assert (windows.home / "out/stdout.log").read_bytes() == data


def test_a_crash_keeps_its_status(windows):
    windows(*RUN, "--", ENGINE, "copy", "0xC0000005", code=5)  # Linux sees its last byte
    assert windows.summary()["exit_code"] == 0xC0000005 - (1 << 32)


def test_what_cannot_be_run_says_why(windows):
    (windows.home / "script.py").write_text("print()")
    assert "write .\\ before" in windows(*RUN, "--", "absent", code=127).stderr
    assert "its interpreter" in windows(*RUN, "--", ".\\script.py", code=126).stderr


def test_a_batch_file_gets_its_arguments_or_is_refused(windows):
    (windows.home / "my run.bat").write_bytes(f'@"{ENGINE}" arguments %*\r\n'.encode())
    assert windows(*RUN, "--", "./my run", "a b", "c&d").stdout == b"a b\0c&d\0"
    assert "batch file" in windows("run", "--", "./my run", "%PATH%", code=126).stderr


def test_a_check_and_a_meter_run_in_the_shell(windows):
    (windows.home / "meter.bat").write_bytes(f'@echo 55\r\n@"{ENGINE}" hold >&2\r\n'.encode())
    check = ("--check", f'"{ENGINE}" copy 3', "--", ENGINE)
    assert "3" in windows(*RUN, *check, code=125).stderr
    windows(*RUN, "--meter", ".\\meter.bat", "--check", "echo fine", "--", ENGINE, "phases")
    assert (windows.home / "out/samples/meter.csv").read_text().splitlines()[1].endswith(",55")
    meter = (windows.home / "out/raw/meter.log").read_text().split("holding")[1].split()[0]
    assert not windows.is_running(meter)


def test_a_grandchild_is_counted_and_ends_at_the_timeout(windows):
    windows(*RUN, "--timeout", "4s", "--", ENGINE, "parent", code=143)
    total = windows.summary()["total"]
    assert total["peak_rss_bytes"] > 64 * MIB and total["channels"]["process.count"]["max"] == 2
    assert not windows.is_running(windows.holder())


def in_console(windows, *args, once):
    """Types Ctrl-C once the condition holds, and returns the exit code."""
    master, slave = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
    with windows.start(*args, **streams, start_new_session=True, preexec_fn=take_terminal) as run:
        try:
            deadline, has_typed = time.monotonic() + 60, False
            while run.poll() is None and time.monotonic() < deadline:
                if select.select([master], [], [], 0.05)[0]:
                    os.read(master, 1 << 16)
                if not has_typed and (has_typed := once()):
                    os.write(master, b"\x03")
        finally:
            run.kill()
            os.close(master)
            os.close(slave)
    return run.returncode


def take_terminal():
    os.close(os.open(os.ttyname(0), os.O_RDWR))


def has_logged(path, word):
    return lambda: path.exists() and word in path.read_text()


def test_ctrl_c_ends_the_command_and_keeps_the_recording(windows):
    started = has_logged(windows.home / "out/stdout.log", "holding")
    code = in_console(windows, *RUN, "--", ENGINE, "hold", once=started)
    summary = windows.summary()
    assert summary["complete"] and summary["exit_code"] == code
    assert has_logged(windows.home / "out/events.jsonl", '"signal"')()


def test_ctrl_c_ends_a_soak_and_its_worker(windows):
    asked = has_logged(windows.home / "out/events.jsonl", '"pass"')
    assert in_console(windows, *SOAK, "--", ENGINE, "worker", once=asked) == 1
    soak = windows.summary()["soak"]
    assert soak["requests"] > 0 and soak["failed"] == 0


def test_a_soak_restarts_a_worker_that_hangs_or_crashes(windows):
    write_set(windows.home / "sets/mixed.jsonl", ["é", "hang", "long " * 60000, "crash"])
    options = ("--data", "sets\\mixed.jsonl", "--duration", 0, "--request-timeout", "3s")
    windows(*SOAK, *options, "--", ENGINE, "worker")
    soak = windows.summary()["soak"]
    assert (soak["requests"], soak["failed"]) == (4, 2)
    assert soak["accuracy"]["mixed"]["exact"] == 50
    assert "exited with code 7" in (windows.home / "out/events.jsonl").read_text()


def test_a_soak_starts_a_server_and_streams_from_it(windows, port):
    url = f"http://127.0.0.1:{port}/v1"
    windows(*SOAK, "--duration", "1s", "--url", url, "--", ENGINE, "server", port)
    soak = windows.summary()["soak"]
    assert soak["failed"] == 0 and soak["output_tokens"] == 2 * soak["requests"] > 0


def test_a_soak_watches_a_tree_that_is_not_its_own(windows):
    with subprocess.Popen(["wine", ENGINE, "parent"], stdout=subprocess.PIPE) as parent:
        parent_id, child_id = (
            parent.stdout.readline().split()[1],
            parent.stdout.readline().split()[1],
        )
        try:
            with Server().start() as server:
                windows(*SOAK, "--duration", "1s", "--url", server.url, "--pid", int(parent_id))
                server.shutdown()
            assert windows.summary()["total"]["peak_rss_bytes"] > 64 * MIB
            assert windows.is_running(child_id.decode())
        finally:
            subprocess.run(["wine", "taskkill", "/f", "/pid", parent_id, "/pid", child_id])


def test_a_sweep_runs_each_value_and_compares_them(windows):
    run = ("run", "--idle", 0, "--tokens", "{n}", "--", ENGINE, "arguments", "{n} é")
    done = windows("sweep", "-L", "n", "10,20", "--rounds", 2, "-o", "a\\b", *run)
    logs = sorted(path.read_text() for path in windows.home.glob("a/b/*/round-*/stdout.log"))
    assert logs == ["10 é\0"] * 2 + ["20 é\0"] * 2
    assert b"n=20" in done.stdout and not (windows.home / "a/b/running.log").exists()
    ours = windows("compare", "a/b", "--format", "json").stdout.decode()
    assert ours == infermeter("compare", "a/b", "--format", "json", cwd=windows.home).stdout


def test_ctrl_c_stops_a_sweep_that_can_then_be_resumed(windows):
    (windows.home / "job.bat").write_bytes(f'@if not exist go "{ENGINE}" hold\r\n'.encode())
    sweep = ("sweep", "-L", "n", "a,b", "--rounds", 1, "-o", "s")
    run = ("run", "--idle", 0, "--", ".\\job", "{n}")

    def is_holding():
        return any("holding" in log.read_text() for log in windows.home.glob("s/*/*/stdout.log"))

    assert in_console(windows, *sweep, *run, once=is_holding) == 1
    (windows.home / "go").touch()
    windows(*sweep, "--resume", *run)
    assert len(list(windows.home.glob("s/[12]-*/round-1/summary.json"))) == 2
    assert len(list(windows.home.glob("s/interrupted/*"))) == 1


def test_a_second_sweep_waits_for_the_folder(windows):
    sweep = ("sweep", "-L", "n", "a,b", "--rounds", 1, "-o", "s", "--resume")
    run = ("run", "--idle", 0, "--check", "echo {n}>>order", "--", ENGINE, "phases")
    with windows.start(*sweep, *run, stderr=subprocess.DEVNULL) as first:
        wait_until((windows.home / "order").exists)
        windows(*sweep, *run)
    assert first.returncode == 0
    assert sorted((windows.home / "order").read_text().split()) == ["a", "b"]


def test_a_worker_does_not_outlive_a_killed_soak(windows):
    with windows.start(*SOAK, "--", ENGINE, "hold", stderr=subprocess.DEVNULL) as soak:
        try:
            holder = windows.holder()
            assert windows.is_running(holder)
        finally:
            soak.kill()
    wait_until(lambda: not windows.is_running(holder))


def test_a_sweep_says_why_a_run_was_refused(windows):
    done = windows("sweep", "-L", "n", "a,b", "--rounds", 1, "-o", "s", "run", "--", "{n}", code=1)
    assert "command not found" in done.stderr


def test_a_log_is_imported_and_added(windows):
    rows = "".join(f"2025-03-01T10:00:{second:02}Z,50\r\n" for second in range(11))
    (windows.home / "plug é.csv").write_bytes(f"time,power_w\r\n{rows}".encode())
    windows("import", "plug é.csv", "-o", "new\\out", "--tokens", 100)
    assert windows.summary("new/out")["total"]["j_per_token"] == approx(5)
    windows("import", ".\\plug é.csv", "--into", "new\\out", "--rail", "gpu0")
    assert windows.summary("new/out")["energy_scope"] == ["gpu0"]
    assert not (windows.home / "new/out/.lock").exists()


def assert_same_reports(windows, folder, *options):
    for form in "json", "text", "csv", "html":
        command = ("report", folder, "--format", form, *options)
        assert windows(*command).stdout == infermeter(*command, cwd=windows.home, text=False).stdout


@pytest.mark.parametrize("name", sorted(os.listdir(TESTS / "recordings")))
def test_a_recording_from_linux_gives_the_same_reports(windows, name):
    shutil.copytree(TESTS / "recordings" / name, windows.home / "copy")
    assert_same_reports(windows, "copy")


def test_a_long_soak_gives_the_same_reports(windows):
    throttling_soak(windows.home / "soak").write()
    assert_same_reports(windows, "soak")


def test_a_recording_from_windows_gives_the_same_reports_on_linux(windows):
    windows.install("pdh.dll")
    windows(*RUN, "--label", "model=C:\\Users\\annabel\\m.gguf", "--", ENGINE, "phases")
    assert_same_reports(windows, "out")
    assert b"annabel" not in windows("report", "out", "--format", "json", "--redact").stdout


def test_a_grandchild_does_not_outlive_a_killed_run(windows):
    with windows.start(*RUN, "--", ENGINE, "parent", stdout=subprocess.DEVNULL) as run:
        try:
            holder = windows.holder()
        finally:
            run.kill()
    wait_until(lambda: not windows.is_running(holder))


def test_what_a_batch_file_leaves_running_is_named_and_ended(windows):
    (windows.home / "job.bat").write_bytes(f'@start /b "" "{ENGINE}" hold\r\n'.encode())
    windows(*RUN, "--", ".\\job")
    said = [w["message"] for w in windows.summary()["warnings"] if "left_running" in w["code"]]
    assert "engine.exe" in said[0] and not windows.is_running(windows.holder())
