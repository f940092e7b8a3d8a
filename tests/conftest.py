import json
import os
import pathlib
import shutil
import signal
import sys
import tempfile
import threading

import pytest
from fakes.penguinburner import Daemon
from fakes.server import Server
from support.board import Board
from support.program import TESTS, processes_naming, wait_until
from support.soaks import write_set
from support.terminal import Terminal
from support.watching import held_port

# The fake sensors are preloaded ahead of the sanitizer's own library. Its usual exit code is 1,
# which a test of a failure would take for ours.
os.environ.setdefault("ASAN_OPTIONS", "verify_asan_link_order=0:exitcode=99")
os.environ.setdefault(
    "LSAN_OPTIONS", f"suppressions={TESTS}/support/leaks.supp:print_suppressions=0"
)
for variable in ("SUDO_UID", "NO_COLOR"):
    os.environ.pop(variable, None)
# A background job starts with these ignored, and infermeter leaves an ignored signal ignored.
for name in ("SIGINT", "SIGQUIT", "SIGHUP", "SIGTSTP"):
    if signal.getsignal(getattr(signal, name)) == signal.SIG_IGN:
        signal.signal(getattr(signal, name), lambda *_: None)  # exec resets a handler

HUNG_AFTER_S = 300


@pytest.fixture(autouse=True)
def time_limit():
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"hung for {HUNG_AFTER_S} s"))
    signal.alarm(HUNG_AFTER_S)
    yield
    signal.alarm(0)


@pytest.fixture
def home():
    """A folder that other users can enter, on a disk where there is one: /tmp is often memory."""
    path = pathlib.Path(tempfile.mkdtemp(prefix="infermeter-test-", dir="/var/tmp"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def board(home):
    if sys.platform != "linux":
        pytest.skip("the simulated machine needs Linux")
    return Board(home)


@pytest.fixture
def port():
    with held_port() as number:
        yield number


@pytest.fixture
def server(board):
    """A fake server, whose `soak` asks it `texts`."""
    with Server().start() as server:
        server.soak = lambda *args, texts=("hi",), **options: board.soak(
            "--url",
            server.url,
            "--data",
            write_set(board.home / "s.jsonl", texts),
            *args,
            **options,
        )
        yield server
        server.shutdown()


@pytest.fixture
def terminal(board):
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    terminal = Terminal(board)
    yield terminal
    terminal.tmux("kill-server")
    wait_until(lambda: not processes_naming(board.home))  # the recorder may still be writing


@pytest.fixture
def daemon(board, home):
    profiles = home / ".config/PenguinBurner/auto-uv-profiles"
    profiles.mkdir(parents=True)
    for name, tier in ("fast", "performance"), ("calm", "efficiency"):
        (profiles / f"auto-uv-profile-{name}.json").write_text(
            json.dumps({"generated_profile_tier": tier})
        )
    board.env["HOME"] = str(home)
    (board.root / "run").mkdir()
    with Daemon(board.root / "run/penguin-burnerd.sock") as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "board" in item.fixturenames:
            item.add_marker(pytest.mark.threaded)

        # Each worker would make a module's fixture anew, so its users go to one worker.
        definitions = item._fixtureinfo.name2fixturedefs.values()
        if any(fixtures[-1].scope == "module" for fixtures in definitions):
            item.add_marker(pytest.mark.xdist_group(item.module.__name__))
