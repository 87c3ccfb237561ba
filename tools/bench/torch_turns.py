"""Measures what a profile adds to PyTorch's step time, and what a library adds without one.

A machine's speed drifts by more than the targets allow, and NVIDIA's library cannot be turned off
again. So live processes take short turns, and each is held against a control that is never
profiled. That ratio is then divided by what it was at the start.
"""

import subprocess
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from statistics import median
from typing import Any

from results import NVIDIAS, OURS, Sample, Setup
from torch_worker import (
    CORE,
    LARGE,
    PYTHON,
    SECONDS_TO_START,
    Worker,
    ask_together,
    warm_up_together,
)

# The first is given tracecup when its steps have been timed, and is never profiled either.
LATE, CONTROL = "late", "control"
PROFILED = (NVIDIAS, OURS)
# In each block. The blocks give the spread.
TURNS = {
    "adds": 10,
    "gpt2_forward": 10,
    "resnet_training": 6,
    "resnet_replay": 3,
    "gpt2_training": 2,
}


class Turns:
    """Starts the processes, and times them before any has been profiled."""

    def __init__(
        self, cleanup: ExitStack, setup: Setup, names: Iterable[str], turns: dict[str, int]
    ) -> None:
        self.blocks = setup.rounds
        self.turns = turns
        self.workloads = setup.chosen(turns)
        self.workers = {n: Worker(cleanup, setup.environment_of(n), self.workloads) for n in names}
        warm_up_together([*self.workers.values()])
        self.check_libraries(OURS)
        self.before = {workload: self.take(workload) for workload in self.workloads}

    def check_libraries(self, *with_tracecup: str) -> None:
        if any(w.ask("has_tracecup") != (n in with_tracecup) for n, w in self.workers.items()):
            raise RuntimeError("a PyTorch process has another library than was asked for")

    def turn(self, name: str, command: str, workload: str, *arguments: object) -> Any:
        answer = self.workers[name].ask(command, workload, *arguments)
        if workload == LARGE:
            self.workers[name].ask("release_memory")
        return answer

    def take(self, workload: str) -> dict[str, list[float]]:
        """For each block: the control's step time, and the others' as ratios to it."""
        names = [name for name in self.workers if name != LATE or workload != LARGE]
        found: dict[str, list[float]] = {name: [] for name in names}
        for _ in range(self.blocks):
            turns = [
                {name: self.turn(name, "time", workload, CORE) for name in names}
                for _ in range(self.turns[workload])
            ]
            for name in names:
                found[name].append(
                    median(turn[name] / (1 if name == CONTROL else turn[CONTROL]) for turn in turns)
                )
        return found

    def changes(self, workload: str, names: Iterable[str], state: str) -> Iterator[Sample]:
        now = self.take(workload)
        for name in now.keys() & names:
            for ratio in now[name]:
                change = ratio / median(self.before[workload][name]) - 1
                yield NVIDIAS if name == NVIDIAS else OURS, f"{state} {workload}", change

    def under_profile(self, workload: str, names: Iterable[str], state: str) -> Iterator[Sample]:
        for name in PROFILED:
            yield name, f"first {workload}", self.turn(name, "start_with_steps", workload)
        yield from self.changes(workload, names, state)
        if not all(ask_together([self.workers[name] for name in PROFILED], "stop")):
            raise RuntimeError(f"a profile of {workload} has no kernels")


def measure_steps(setup: Setup) -> Iterator[Sample]:
    with ExitStack() as cleanup:
        turns = Turns(cleanup, setup, (CONTROL, *PROFILED), TURNS)
        for workload in turns.workloads:
            yield OURS, f"bare {workload}", median(turns.before[workload][CONTROL])
            yield from turns.under_profile(workload, PROFILED, "traced")


def load_time(setup: Setup) -> float:
    script = (
        "import ctypes, sys, time, torch; start = time.perf_counter_ns();"
        "ctypes.CDLL(sys.argv[1]); print(time.perf_counter_ns() - start)"
    )
    command = [PYTHON, "-c", script, str(setup.library)]
    return float(subprocess.check_output(command, env=setup.environment, timeout=SECONDS_TO_START))


def measure_dormant(setup: Setup) -> Iterator[Sample]:
    with ExitStack() as cleanup:
        turns = Turns(cleanup, setup, (CONTROL, LATE, *PROFILED), TURNS)
        yield OURS, "late load", turns.workers[LATE].ask("load", str(setup.library))
        turns.check_libraries(OURS, LATE)
        for workload in turns.workloads:
            yield from turns.under_profile(workload, [LATE], "loaded")
        del turns.workers[LATE]
        for workload in turns.workloads:
            yield from turns.changes(workload, PROFILED, "after")
        # One sample is too few, as a load may have to wait for the disk.
        for name in (CONTROL, NVIDIAS):
            yield OURS, "late load", turns.workers[name].ask("load", str(setup.library))
    for _ in range(setup.rounds):
        yield OURS, "load", load_time(setup)
