"""Runs programs of self-timing kernels through tests/programs/differential/scripted.cpp.

Times are in microseconds. An operation's `start` and `end` are its own account. `shown` is its
record's duration, `error` is how far that record is from the truth, and `delay` is how long the
kernel waited once nothing in its stream held it back.
"""

import json
import subprocess
from contextlib import contextmanager
from statistics import median
from types import SimpleNamespace

import pytest

from support.build import LIBRARY, PROGRAMS, inherited_environment

KIB, MIB = 1 << 10, 1 << 20
KERNEL = {"us": 0, "blocks": 1, "threads": 32, "shared": 0, "quorum": 0}
DEFAULTS = {"stream": 0, "due": 0, "size": 0, "pageable": 0} | KERNEL


def operation(kind="plain", **fields):
    """A kernel with a `quorum` waits for that many blocks. A first `gate` holds its stream."""
    assert fields.keys() <= DEFAULTS.keys()
    return " ".join([kind, *(f"{name}={value:d}" for name, value in (DEFAULTS | fields).items())])


class Session:
    def __init__(self, process, library):
        self.process = process
        assert vars(self._read()) == {"is tracecup": [library == LIBRARY]}
        self.device = self._read()

    def _read(self):
        line = self.process.stdout.readline()
        assert line, f"it ended with status {self.process.wait()}; -14 means that it hung"
        return json.loads(line, object_hook=lambda fields: SimpleNamespace(**fields))

    def needs_hopper(self):
        if not self.device.is_hopper:
            pytest.skip("it needs compute capability 9.0")

    def run(self, operations, turns=9):
        """Fails if the program deadlocks or a record is missing."""
        assert self.process.poll() is None, "an earlier test ended the session"
        print(*operations, f"run turns={turns}", sep="\n", file=self.process.stdin, flush=True)
        outcome = self._read()
        for side in ("untraced", "traced"):
            stuck = [turn for turn, run in enumerate(getattr(outcome, side)) if run.timed_out]
            assert not stuck, f"deadlocked {side}"
        assert {run.mismatch for run in outcome.traced} == {""}
        return outcome


@contextmanager
def session(library=LIBRARY, connections=8):
    environment = inherited_environment() | {"CUDA_DEVICE_MAX_CONNECTIONS": str(connections)}
    command = [PROGRAMS / "scripted", library]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        try:
            yield Session(process, library)
        finally:
            process.kill()


def middle(runs, index, field):
    """The median over the runs, of one field of one operation."""
    return median(getattr(run.operations[index], field) for run in runs)


def finishes(outcome):
    """The median times to finish, untraced and traced."""
    return [median(run.finish for run in runs) for runs in (outcome.untraced, outcome.traced)]
