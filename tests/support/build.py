"""Where the build's files are, and how to run them."""

import json
import os
import platform
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD_FOLDER", "build")
PROGRAMS = BUILD / "testbin"
TOOLKIT = json.loads((PROGRAMS / "toolkit.json").read_text())
CUDA_VERSION = (TOOLKIT["major"], TOOLKIT["minor"])
# What only the toolkit's own nvcc can build, when it has none.
NOT_BUILT = TOOLKIT["not_built"].split()

SONAME = f"libcupti.so.{TOOLKIT['major']}"
LIBRARY = BUILD / "lib" / SONAME
RECORDER = BUILD / "lib/libtracecup_recorder.so"
TRACECUP = BUILD / "bin/tracecup"
DEMO = BUILD / "bin/tracecup_demo"
NVIDIA_LIBRARY = Path(os.environ.get("NVIDIA_CUPTI", TOOLKIT["cupti"]))

native_only = pytest.mark.skipif(
    TOOLKIT["processor"] != platform.machine(),
    reason="it needs this machine's own programs or seccomp",
)


def inherited_environment():
    return {k: v for k, v in os.environ.items() if not k.startswith("TRACECUP_")}


def run(command, *, simulated=True, timeout=60, **variables):
    """Runs a program with extra environment variables, on the simulated driver or the real one."""
    environment = inherited_environment()
    if simulated:
        environment["LD_LIBRARY_PATH"] = str(BUILD / "sim")
        environment.pop("CUDA_VISIBLE_DEVICES", None)
    environment |= {name: str(value) for name, value in variables.items()}
    words = [str(word) for word in command]
    for name in NOT_BUILT:
        if any(word.startswith(str(BUILD)) and word.endswith(f"/{name}") for word in words):
            pytest.skip("it needs a program that only the toolkit's own nvcc can build")
    return subprocess.run(words, env=environment, capture_output=True, text=True, timeout=timeout)


def succeed(command, **options):
    result = run(command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result
