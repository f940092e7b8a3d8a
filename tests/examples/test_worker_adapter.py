"""examples/worker.py, driven through pipes as a soak drives it."""

import json
import os
import select
import subprocess

import pytest
from support.program import PYTHON, TESTS

ADAPTER = TESTS.parent / "examples/worker.py"
READY = {"ready": True, "info": {}}


class Worker:
    def __init__(self, folder, args, env):
        self.log = folder / "stderr"
        env = {**os.environ, **env}
        env.pop("PYTHONUNBUFFERED", None)  # would hide a missing flush
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [PYTHON, *args],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                cwd=folder,
                env=env,
            )

    def read(self):
        assert select.select([self.process.stdout], [], [], 30)[0], "no answer"
        return json.loads(self.process.stdout.readline().decode("utf-8"))

    def send(self, line):
        self.process.stdin.write(line + b"\n")
        return self.read()

    def ask(self, text):
        return self.send(json.dumps({"text": text}, ensure_ascii=False).encode())

    def finish(self, code=0):
        """Ends the input, checks that nothing more is on stdout, and returns stderr."""
        rest, _ = self.process.communicate(timeout=30)
        assert (rest, self.process.returncode) == (b"", code)
        return self.log.read_text("utf-8")


@pytest.fixture
def start(tmp_path):
    workers = []

    def start(source, args=(ADAPTER, "model:predict"), **env):
        (tmp_path / "model.py").write_text(source, "utf-8")
        workers.append(Worker(tmp_path, args, env))
        return workers[-1]

    yield start
    for worker in workers:
        worker.process.kill()
        worker.process.wait()


def test_each_request_is_answered_before_the_next(start):
    worker = start("predict = str.upper")
    assert worker.read() == READY
    for text in ("one", "", 'two\n"lines"', "long " * 20000):
        assert worker.ask(text) == {"output": text.upper()}
    assert worker.finish() == ""


def test_tokens_and_info(start):
    worker = start("""
import pathlib
INFO = {"params": 3, "path": pathlib.Path("weights")}
def predict(text): return text, len(text)
""")
    assert worker.read() == {"ready": True, "info": {"params": 3, "path": "weights"}}
    assert worker.ask("abc") == {"output": "abc", "tokens": 3}
    assert worker.ask("") == {"output": "", "tokens": 0}


def test_a_failure_costs_one_request(start):
    worker = start("""
def predict(text):
    if text == "raise":
        raise ValueError("no\\nluck")
    return {"none": None, "count": ("a", "many")}.get(text, text)
""")
    assert worker.read() == READY
    assert worker.ask("raise") == {"error": "ValueError: no\nluck"}
    assert worker.ask("none") == {"error": "TypeError: predict returned NoneType, not str"}
    assert list(worker.ask("count")) == ["error"]
    for line in (b"", b"nonsense", b"{}", b"[]", b'{"text": "\xff"}'):
        assert list(worker.send(line)) == ["error"]
    assert worker.ask("fine") == {"output": "fine"}


def test_utf8_in_any_locale(start):
    source = "def predict(text): print(text); return text + '\\ud83d', len(text)"
    worker = start(source, LC_ALL="C", PYTHONUTF8="0", PYTHONIOENCODING="ascii")
    assert worker.read() == READY
    assert worker.ask("é灯\u2028💡") == {"output": "é灯\u2028💡?", "tokens": 4}


def test_the_model_cannot_touch_the_protocol(start):
    worker = start("""
import ctypes, os, sys
def chatter(when):
    print(when, "python")
    os.write(1, f"{when} descriptor".encode())
    ctypes.CDLL(None).puts(f"{when} stdio".encode())
    os.system(f"echo {when} child")
    return sys.stdin.read()
chatter("load")
predict = chatter
""")
    assert worker.read() == READY
    assert worker.ask("request") == {"output": ""}
    log = worker.finish()
    for when in ("load", "request"):
        for way in ("python", "descriptor", "stdio", "child"):
            assert f"{when} {way}" in log


@pytest.mark.parametrize(
    "load", ["print('loading')", "worker.reserve_streams(); os.write(1, b'loading')"]
)
def test_as_a_library(start, load):
    source = f"import os, worker; {load}; worker.serve(str.upper, dict(model='upper'))"
    worker = start(source, ["model.py"], PYTHONPATH=str(ADAPTER.parent))
    assert worker.read() == {"ready": True, "info": {"model": "upper"}}
    assert worker.ask("a") == {"output": "A"}
    assert "loading" in worker.finish()


@pytest.mark.parametrize(
    "source, args, message",
    [
        ("", [], "usage:"),
        ("", ["model"], "usage:"),
        ("", ["absent:predict"], "absent"),
        ("", ["model:absent"], "absent"),
        ("raise OSError('no weights')", ["model:predict"], "no weights"),
    ],
)
def test_never_ready_without_a_model(start, source, args, message):
    assert message in start(source, [ADAPTER, *args]).finish(code=1)
