"""A real terminal: tmux, with bash as the shell."""

import os
import shlex
import subprocess

from support.program import PYTHON, argv, wait_until


class Terminal:
    def __init__(self, board):
        self.board = board
        self.tmux(
            "new-session", "-d", "-x", "80", "-y", "50", "env PS1='$ ' bash --norc --noprofile"
        )
        self.expect("$")

    def tmux(self, *args):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.board.home / "tmux", *args]
        env = {**os.environ, "HISTFILE": "/dev/null", "LC_ALL": "C.UTF-8"}
        return subprocess.run(command, check=True, capture_output=True, text=True, env=env).stdout

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def expect(self, text):
        wait_until(lambda: text in self.screen())
        return self.screen()

    def type(self, text):
        self.tmux("send-keys", text, "Enter")

    def run(self, script, *options, env=None, after="", subcommand="run"):
        (self.board.home / "script.py").write_text("import os, signal, sys, time\n" + script)
        variables = [f"{k}={v}" for k, v in {**self.board.env, **(env or {})}.items()]
        words = self.board.arguments(*options, "--", PYTHON, self.board.home / "script.py")
        command = argv(subcommand, *words[1:])
        (self.board.home / "go").write_text(
            f"exec {shlex.join(['env', *variables, *command])}{after}"
        )
        self.type(f"clear; sh {self.board.home}/go")
