from __future__ import annotations

import ctypes
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tracecup._tool import Error, FilePath, output_of

_NVTX = "NVTX_INJECTION64_PATH"
# By CUptiResult.
_CAUSES = {
    1: "the file cannot be written",
    7: "another recording is under way",
    999: "see standard error",
}


@cache
def _library() -> tuple[ctypes.CDLL, Path | None]:
    """With its path, unless it was preloaded."""
    if hasattr(process := ctypes.CDLL(None), "tracecupStartRecording"):
        return process, None
    words = shlex.split(os.fsdecode(output_of("env")))
    (folder,) = (each.partition("=")[2] for each in words if each.startswith("TRITON_CUPTI_LIB"))
    path = min(Path(folder).glob("libcupti.so.*"))
    return ctypes.CDLL(str(path)), path


def _check(result: int, action: str) -> None:
    if result != 0:
        raise Error(f"cannot {action}: {_CAUSES.get(result, f'CUPTI error {result}')}")


@contextmanager
def record(path: FilePath) -> Iterator[None]:
    """Traces this process while the block runs. The path takes the patterns of `tracecup run -o`.

    A file that exists is replaced. The end waits up to 2 s for the work that was submitted.
    """
    library, library_path = _library()
    _check(library.tracecupStartRecording(os.fsencode(path)), f"record into {path}")
    takes_nvtx = library_path is not None and _NVTX not in os.environ
    if takes_nvtx:
        os.environ[_NVTX] = str(library_path)
    owner = os.getpid()
    try:
        yield
    finally:
        if takes_nvtx:
            os.environ.pop(_NVTX, None)
        if os.getpid() == owner:
            _check(library.tracecupStopRecording(), f"complete {path}")
