"""Runs the command, which has the only implementation of each analysis."""

from __future__ import annotations

import os
import subprocess
import warnings
from collections.abc import Iterable
from functools import cache
from pathlib import Path

FilePath = str | os.PathLike[str]
Paths = FilePath | Iterable[FilePath]

_DAMAGED = 1


class Error(Exception):
    """What tracecup could not do, and why."""


@cache
def tool() -> Path:
    """It is installed under the same prefix as this package."""
    for prefix in Path(__file__).absolute().parents:
        if (prefix / "bin/tracecup").is_file():
            return prefix / "bin/tracecup"
    raise Error("the command tracecup is missing from this installation")


def arguments(paths: Paths) -> list[str]:
    """Absolute, so that none is taken for an option."""
    several = [paths] if isinstance(paths, (str, os.PathLike)) else list(paths)
    if not several:
        raise Error("no trace was given")
    return [str(Path(each).absolute()) for each in several]


def check(status: int, errors: bytes) -> None:
    message = errors.decode(errors="replace").strip().replace("tracecup: error: ", "")
    if status not in (0, _DAMAGED):
        raise Error(message or f"tracecup ended with status {status}")
    if status == _DAMAGED:
        warnings.warn(message, RuntimeWarning, stacklevel=2)


def output_of(*words: str) -> bytes:
    result = subprocess.run([tool(), *words], stdin=subprocess.DEVNULL, capture_output=True)
    check(result.returncode, result.stderr)
    return result.stdout
