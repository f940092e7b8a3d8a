"""Each example of docs/extending.md works, with its one file and its one line."""

import json
import re
import shutil
import subprocess

import pytest
from pytest import approx
from support.program import BUILD, IS_SANITIZED, TESTS, report, write_script

pytestmark = [pytest.mark.native, pytest.mark.skipif(IS_SANITIZED, reason="links a plain build")]

PAGE = (TESTS.parent / "docs/extending.md").read_text()
EXAMPLE = r"```c\n(.*?)```\n\nAdd `(X\(\w+\))` to the list in `(.*?)`"


@pytest.fixture
def extended(home):
    """Builds the program with the example under a heading, and runs it."""

    def run(heading, *args, change=("", ""), env=None):
        code, line, list_path = re.search(f"## {heading}\n.*?{EXAMPLE}", PAGE, re.S).groups()
        (home / "new.c").write_text(code.replace(*change))
        old_list = (TESTS.parent / list_path).read_text()
        (home / "list.c").write_text(re.sub(r"(#define EACH_\w+\(X\))", rf"\1 {line}", old_list))

        # Our list comes first, so the linker has no need of the library's.
        src = TESTS.parent / "src"
        files = [src / "cli/main.c", "new.c", "list.c", BUILD / "libcore.a"]
        flags = ["-Wall", "-Werror", "-D_GNU_SOURCE", '-DINFERMETER_VERSION=""', f"-I{src}"]
        libraries = ["-luv", "-ljansson", "-lcsv", "-lm", "-pthread", "-s"]
        libraries += list(BUILD.glob("libllhttp.a")) or ["-lllhttp"]
        subprocess.run(["cc", *flags, *files, *libraries], cwd=home, check=True)
        return subprocess.check_output(["./a.out", *map(str, args)], cwd=home, text=True, env=env)

    return run


def test_a_sensor(board, extended):
    board.add({"class/acme/npu0/power_mw": 2500})
    extended("A sensor", *board.arguments("--", "sleep", "0.3"))
    assert report(board.out)["total"]["power_w"] == approx(2.5, rel=0.01)


def test_a_sensor_in_joules_is_a_counter(board, extended):
    board.add({"class/acme/npu0/power_mw": "=energy 0.001 0 1e15 0.001"})
    words = board.arguments("--", "sleep", "0.3")
    extended("A sensor", *words, change=('"power_w"', '"energy_j"'), env=board.env)
    assert report(board.out)["total"]["power_w"] == approx(10, rel=0.05)


def test_an_engine(board, extended):
    acme = write_script(board.home / "acme", "sleep 0.3; echo 'acme: made 50 tokens in 0.25 s'")
    extended("An engine", *board.arguments("--", acme))
    phases = json.loads((board.out / "summary.json").read_text())["phases"]
    (decode,) = (phase for phase in phases if phase["name"] == "decode")
    assert decode["tokens_per_s"] == approx(200, rel=0.03)


def test_a_server(board, server, extended):
    server.models = 200, {"data": [{"id": "mock", "owned_by": "acme"}]}
    options = board.arguments("--url", server.url, "--requests", 1, "--warmup", 0)[1:]
    extended("A server", "soak", *options)
    body, _, _ = server.requests[-1]
    assert "cache_salt" in body


def test_a_kind_of_log(home, extended):
    (home / "log").write_text("tick_s,acme_mw\n0,2000\n1,2000\n2,2000\n")
    extended("A kind of log", "import", "log", "-o", "r")
    assert report(home / "r")["total"]["energy_j"] == approx(4)


def test_a_report_format(home, extended):
    recording = shutil.copytree(TESTS / "recordings/format-1", home / "r")
    rows = extended("A report format", "report", recording, "--format", "tsv").splitlines()
    assert [row.split("\t")[0] for row in rows] == report(recording).names
