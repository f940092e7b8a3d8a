"""Makes wheels whose command is the native program itself, so that no Python starts with it.

pip and uv call the two build_ functions, as pyproject.toml tells them to (PEP 517).
packaging/build runs this file, to pack a program that is already built.

usage: wheels.py PREFIX PLATFORM FOLDER      PREFIX holds bin/ and share/
"""

from __future__ import annotations

import base64
import hashlib
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VERSION = re.findall(r"project\(infermeter VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
NAME = f"infermeter-{VERSION}"
METADATA = (
    f"""\
Metadata-Version: 2.1
Name: infermeter
Version: {VERSION}
Summary: Meter for the speed, energy and memory of local LLM inference
License: MIT
Description-Content-Type: text/markdown

""".encode()
    + (ROOT / "README.md").read_bytes()
)


def contents(prefix: Path, platform: str) -> dict[str, tuple[bytes, int]]:
    """The bytes and the mode of each file in the wheel, by name."""
    files = {}
    for path in sorted(filter(Path.is_file, prefix.rglob("*"))):
        name = path.relative_to(prefix).as_posix()
        place = f"scripts/{path.name}" if name.startswith("bin/") else f"data/{name}"
        files[f"{NAME}.data/{place}"] = path.read_bytes(), path.stat().st_mode

    wheel = "Wheel-Version: 1.0\nGenerator: infermeter\nRoot-Is-Purelib: false\n"
    wheel += "".join(f"Tag: py3-none-{tag}\n" for tag in platform.split("."))
    files[f"{NAME}.dist-info/METADATA"] = METADATA, 0o100644
    files[f"{NAME}.dist-info/WHEEL"] = wheel.encode(), 0o100644

    record = ""
    for name, (data, _) in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        record += f"{name},sha256={digest},{len(data)}\n"
    record += f"{NAME}.dist-info/RECORD,,\n"
    files[f"{NAME}.dist-info/RECORD"] = record.encode(), 0o100644
    return files


def pack(prefix: Path, platform: str, folder: Path) -> str:
    wheel_name = f"{NAME}-py3-none-{platform}.whl"
    date = time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", time.time())))[:6]
    with zipfile.ZipFile(folder / wheel_name, "w") as wheel:
        for name, (data, mode) in contents(prefix, platform).items():
            entry = zipfile.ZipInfo(name, max(date, (1980, 1, 1, 0, 0, 0)))  # zip's earliest
            entry.external_attr = mode << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel_name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    """Builds against this system's libraries, so the wheel is for this system alone."""
    if subprocess.run([ROOT / "scripts/deps", "--check", "build"]).returncode:
        sys.exit("Without a checkout, install those packages yourself, and try again.")

    with tempfile.TemporaryDirectory() as work:
        places = [f"BUILD={work}/build", f"PREFIX={work}/prefix", "DESTDIR="]
        subprocess.run(["make", "-C", str(ROOT), "install", *places], check=True)
        platform = re.sub(r"[-.]", "_", sysconfig.get_platform())
        return pack(Path(work, "prefix"), platform, Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    archive = Path(sdist_directory, f"{NAME}.tar.gz").resolve()
    info = f"--add-virtual-file={NAME}/PKG-INFO:{METADATA.decode()}"
    command = ["git", "archive", info, f"--prefix={NAME}/", f"--output={archive}", "HEAD"]
    subprocess.run(command, cwd=ROOT, check=True)
    return archive.name


if __name__ == "__main__":
    pack(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
