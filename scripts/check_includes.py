#!/usr/bin/env python3
"""Checks that includes go one way, as docs/architecture.md describes."""

import pathlib
import re
import sys
from collections.abc import Iterator

SRC = pathlib.Path(__file__).resolve().parents[1] / "src"

# A folder may include those before it in its own row, and the rows that it builds on.
BOTH = ["base", "os", "recording", "devices"]
LIVE = ["subject", "sources", "control", "recorder", "client"]
OFFLINE = ["engines", "import", "redact", "analysis", "draw", "report", "compare", "interop"]
TOP = ["session", "soak", "bench", "sweep", "tune", "watch", "selftest", "cli"]
ORDERS = [BOTH + LIVE + TOP, BOTH + OFFLINE + TOP]

SYSTEMS = {"posix", "linux", "not_linux", "macos", "windows"}
# A folder is to fit on one screen.
MOST_ENTRIES = 40


def may_include(file: pathlib.PurePath, header: pathlib.PurePath) -> bool:
    folder, other = file.parts[0], header.parts[0]

    # The analysis does no I/O. Spreading it over the cores changes no result.
    if folder == "analysis" and other == "os":
        return header.name == "parallel.h"

    if SYSTEMS & set(header.parts) and not SYSTEMS & set(file.parts):
        return False

    return any(other in order[: order.index(folder) + 1] for order in ORDERS if folder in order)


def faults() -> Iterator[str]:
    for path in sorted(SRC.rglob("*.[ch]")):
        file = path.relative_to(SRC)
        for header in re.findall(r'^#include "(.+\.h)"', path.read_text("utf-8"), re.MULTILINE):
            if not may_include(file, pathlib.PurePath(header)):
                yield f"src/{file} may not include {header}."

    for path in sorted(SRC.parent.glob("tests/**/*.py")):
        if re.search(r"^(from|import) (\w+\.)?test_", path.read_text("utf-8"), re.MULTILINE):
            yield f"{path.name} imports a test file. Move what they share to tests/support."

    for root in (SRC, SRC.parent / "tests"):
        for folder in (root, *root.rglob("*/")):
            if folder.name != "__pycache__" and len(list(folder.glob("*"))) > MOST_ENTRIES:
                yield f"{folder.relative_to(SRC.parent)} has more than {MOST_ENTRIES} entries."


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
