"""Check that installing gallae needs no compiler on any platform that the README names.

    python tools/check_wheels.py [PLATFORM ...] [--python 3.11 3.13]

An installer takes the newest version of each package, even if that has only a source archive. So
uv, which can judge markers for another platform, picks the versions, and pip then has to find a
wheel of each.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).parent.parent / "pyproject.toml"
EXTRAS = ["serve", "onnx", "cluster"]
# This one holds only data and Python, so its source archive installs without a compiler.
PURE = "kiwipiepy-model"


def manylinux(machine):
    return [f"manylinux_2_{n}_{machine}" for n in range(17, 29)] + [f"manylinux2014_{machine}"]


# Each with uv's name for it and the tags of its wheels.
PLATFORMS = {
    "linux": ("x86_64-manylinux_2_28", manylinux("x86_64")),
    "linux-arm": ("aarch64-manylinux_2_28", manylinux("aarch64")),
    "mac": ("aarch64-apple-darwin", ["macosx_14_0_arm64"]),
    "mac-intel": ("x86_64-apple-darwin", ["macosx_14_0_x86_64"]),
    "windows": ("x86_64-pc-windows-msvc", ["win_amd64"]),
}


def fault(platform, python, folder):
    target, tags = PLATFORMS[platform]
    pins = Path(folder, "pins.txt")
    pins.unlink(missing_ok=True)
    resolve = ["uv", "pip", "compile", PROJECT, "-o", pins, "--python-platform", target]
    resolve += ["--no-emit-package", PURE, *(f"--extra={extra}" for extra in EXTRAS)]
    fetch = ["pip", "download", "-r", pins, "-d", folder, "--no-deps", "--only-binary=:all:"]
    for words in (resolve, [*fetch, *(f"--platform={tag}" for tag in tags)]):
        command = [sys.executable, "-m", *words, "--python-version", python, "--quiet"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            return done.stderr.strip().splitlines()[-1]
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("platforms", nargs="*", default=list(PLATFORMS))
    parser.add_argument("--python", nargs="+", default=["3.11", "3.12", "3.13", "3.14"])
    given = parser.parse_args()
    faults = []
    for platform in given.platforms:
        with tempfile.TemporaryDirectory() as folder:
            for python in given.python:
                faults.append(fault(platform, python, folder))
                print(f"{platform}, Python {python}: {faults[-1] or 'wheels only'}", flush=True)
    return any(faults)


if __name__ == "__main__":
    sys.exit(main())
