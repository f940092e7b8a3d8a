"""On a terminal: tmux, with bash as the shell, so that what is checked is what a user sees."""

import re
import shutil

import pytest
from support.board import hwmon, rapl
from support.program import BUILD, report, wait_until

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")


def test_the_command_sees_a_terminal_and_its_prompt_works(terminal, board):
    # The prompt goes to stderr, and only each stream's own order is kept.
    terminal.run(
        "print([os.isatty(fd) for fd in (0, 1, 2)]); input(); print('hello', input('name? '))"
    )
    terminal.expect("True]")
    terminal.type("")
    terminal.expect("name?")
    terminal.type("world")
    assert "[True, True, True]\n\nname? world\nhello world\n" in terminal.expect("Saved")
    assert b"True]\n" in (board.out / "stdout.log").read_bytes()


def test_the_status_line_comes_and_goes_without_a_trace(terminal, board):
    board.add(rapl("intel-rapl:0", "package-0"), hwmon(0, "k10temp", temp1_input=61000))
    terminal.run(
        "print('@infermeter begin decode'); print('one'); input()\n"
        "tty = os.open('/dev/tty', os.O_WRONLY); os.write(tty, b'sure? '); input()\n"
        "for word in 'a b c'.split(): print(word, end=' ', flush=True); time.sleep(0.2)\n"
        "print('d'); time.sleep(0.3)"
    )
    status = terminal.expect(" W  61 °C").split("[infermeter]")[1]
    assert "decode" in status and "MiB" in status
    terminal.type("typed")
    terminal.expect("sure?\n[infermeter]")
    terminal.type("yes")
    screen = terminal.expect("Saved")
    assert screen.startswith("one\ntyped\nsure? yes\na b c d\n\nCommand")
    assert "[infermeter]" not in screen


def test_the_status_line_counts_the_gpus_in_use(terminal, board):
    pid = board.home / "pid"
    env = {"NVML_GPUS": "3", "NVML_PID_FILE": pid, "NVML_PID_GPU": "1"}
    script = f"input(); print(os.getpid(), file=open('{pid}', 'w'), flush=True); input()"
    terminal.run(script, "--nvml", BUILD / "tests/libfake_nvml.so", env=env)
    terminal.expect("W with 3 of 3 GPUs")
    terminal.type("")
    watts = re.search(r"([\d.]+) W with", terminal.expect("W with 1 of 3 GPUs"))[1]
    assert float(watts) < 40
    terminal.type("")
    terminal.expect("Saved")


def test_ctrl_c_arrives_once(terminal, board):
    terminal.run(
        "signal.pthread_sigmask(signal.SIG_BLOCK, [2]); print('ready'); signal.sigwait([2])\n"
        "sys.exit(4 if signal.sigtimedwait([2], 0.3) else 3)"
    )
    terminal.expect("ready")
    terminal.tmux("send-keys", "C-c")
    terminal.expect("Saved")
    assert report(board.out)["exit_code"] == 3


def test_ctrl_z_and_fg(terminal):
    terminal.run("print('ready'); print('got', input())")
    terminal.expect("ready")
    terminal.tmux("send-keys", "C-z")
    assert "[infermeter]" not in terminal.expect("Stopped")
    terminal.type("fg; echo exit $?")
    wait_until(lambda: terminal.screen().count("/go") == 2)
    terminal.type("on")
    assert "got on" in terminal.expect("exit 0")


def test_a_resize_reaches_the_command(terminal):
    terminal.run(
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])\n"
        "while os.get_terminal_size(1).columns != 100:\n"
        "    print('width', os.get_terminal_size(1).columns); signal.sigwait([signal.SIGWINCH])"
    )
    terminal.expect("width 80")
    terminal.tmux("resize-window", "-x", "100")
    assert "total" in terminal.expect("Saved")


def test_keys_reach_a_program_that_sets_modes_on_its_output(terminal):
    terminal.run("import tty; tty.setcbreak(1); print('press'); print('key', os.read(0, 1))")
    terminal.expect("press")
    terminal.tmux("send-keys", "q")
    assert "key b'q'" in terminal.expect("Saved")


def test_a_hangup_still_leaves_a_report(terminal, board):
    terminal.run("print('ready'); time.sleep(100)")
    terminal.expect("ready")
    terminal.tmux("respawn-pane", "-k", "cat")
    wait_until((board.out / "summary.json").exists)
    assert report(board.out)["exit_code"] == 129


def test_only_the_stream_on_a_terminal_is_one(terminal, board):
    terminal.run("print(os.isatty(1), os.isatty(2))", after=f" > {board.home}/out")
    terminal.expect("Saved")
    assert (board.home / "out").read_text() == "False True\n"


@pytest.mark.parametrize(("env", "has_colour"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour(terminal, env, has_colour):
    terminal.run("pass", env=env)
    terminal.expect("Saved")
    assert ("\x1b[" in terminal.screen("-e")) == has_colour


def test_a_soak_shows_its_progress_and_reports_after_ctrl_c(terminal, board):
    board.add(hwmon(0, "cpu_thermal", temp1_input=61000))
    worker = """for line in sys.stdin:
        time.sleep(0.01); print('{"output": "yes", "tokens": 4}', flush=True)"""
    terminal.run(worker, "--warmup", "1", subcommand="soak")
    terminal.expect("tokens/s")
    assert re.search(
        r"pass \d+, \d/8  (9|10):\d\d left  [\d.]+ tokens/s  61 °C", terminal.expect("left")
    )
    terminal.tmux("send-keys", "C-c")
    terminal.expect("the soak ended early: it was interrupted")
    soak = report(board.out)["soak"]
    assert soak["requests"] > 0 and soak["failed"] == 0
