"""The live view, in a real terminal."""

import shlex

from fakes.counting import Counting
from support.board import hwmon, rapl
from support.program import argv, wait_until


def test_it_fits_resizes_and_gives_the_terminal_back(board, terminal):
    board.add(rapl("intel-rapl:0", "package-0"), hwmon(0, "coretemp", temp1_input=61000))
    with Counting("vllm") as server:
        server.model = "evil\x1b[2J" + "模型" * 60
        options = "--url", server.url, "--sysroot", board.root, "-i", "50ms", "--price", "0.3"
        command = argv("watch", *options, "-o", board.home / "w")
        variables = [f"{name}={value}" for name, value in board.env.items()]
        (board.home / "go").write_text(f"exec {shlex.join(['env', *variables, *command])}")
        terminal.type(f"clear; echo before-$((1+1)); sh {board.home}/go")

        terminal.expect("Ctrl-C ends")
        server.serve(4321)
        screen = terminal.expect("4321")
        for part in "vllm", "tokens/s", "J/token", "package-0", "61.0 °C", "kWh", "cost", "idle":
            assert part in screen
        assert "before-2" not in screen and screen.startswith("infermeter")

        terminal.tmux("resize-window", "-x", "30")
        wait_until(lambda: terminal.screen().splitlines()[2].startswith("Speed"))
        assert terminal.screen("-J").count("\n") == terminal.screen().count("\n")  # none wraps
        terminal.tmux("resize-window", "-x", "80")

        terminal.tmux("send-keys", "C-z")
        assert "before-2" in terminal.expect("Stopped")
        terminal.type("fg")
        terminal.expect("Ctrl-C ends")
        terminal.tmux("send-keys", "C-c")
        screen = terminal.expect("Saved")

    assert "before-2" in screen and "Ctrl-C ends" not in screen
    assert terminal.tmux("display", "-p", "#{alternate_on} #{cursor_flag}").split() == ["0", "1"]
