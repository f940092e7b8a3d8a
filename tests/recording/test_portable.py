"""A recording gives the same report on every processor. `.ci/arm` runs these."""

import shutil
import subprocess

import pytest
from support import gallery
from support.board import rapl
from support.program import BUILD, TESTS, infermeter
from support.soaks import throttling_soak

NATIVE = TESTS.parent / "build/infermeter"
pytestmark = pytest.mark.skipif(BUILD.name != "emulated", reason="needs qemu; .ci/arm runs these")


def same_everywhere(folder):
    for kind in "json", "text", "csv":
        native = subprocess.check_output([NATIVE, "report", folder, "--format", kind], text=True)
        assert infermeter("report", folder, "--format", kind).stdout == native


@pytest.mark.parametrize("kept", sorted((TESTS / "recordings").iterdir()), ids=lambda p: p.name)
def test_kept_recordings(home, kept):
    same_everywhere(shutil.copytree(kept, home / "r"))


@pytest.mark.parametrize("make", [gallery.benchmark, throttling_soak])
def test_synthetic_recordings(home, make):
    make(home / "r").write()
    same_everywhere(home / "r")


def test_a_recording_made_under_qemu(board):
    board.add(rapl("intel-rapl:0", "package-0"))
    board.measure_steps("prefill:120:0.1:512", "decode:40:0.3:16")
    same_everywhere(board.out)
