"""Measures what a profile adds to PyTorch's step time.

A machine's speed drifts by more than the targets allow, and NVIDIA's library cannot be turned off
again. So live processes take short turns, and each is held against a control that is never
profiled. That ratio is then divided by what it was at the start.
"""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

from results import NVIDIAS, OURS, Sample
from torch_worker import CORE, PYTHON, Worker

# The first is given tracecup when its steps have been timed, and is never profiled either.
LATE, CONTROL = "late", "control"
# In each block. The blocks give the spread.
TURNS = {
    "adds": 12,
    "gpt2_forward": 12,
    "resnet_training": 10,
    "resnet_replay": 3,
    "gpt2_training": 3,
}
# Three processes cannot all hold its memory on a card of 80 GB.
LARGE = "gpt2_training"


def take_turns(workers: dict[str, Worker], workload: str, blocks: int) -> dict[str, list[float]]:
    """For each block: the control's step time, and the others' as ratios to it."""

    def turn_of(worker: Worker, *command: object) -> Any:
        answer = worker.ask(*command)
        if workload == LARGE:
            worker.ask("release_memory")
        return answer

    names = [name for name in workers if name != LATE or workload != LARGE]
    for name in names:
        turn_of(workers[name], "warm_up", workload)
    found: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(blocks):
        turns = [
            {n: turn_of(workers[n], "time", workload, CORE) for n in names}
            for _ in range(TURNS[workload])
        ]
        for name in names:
            found[name].append(
                median(turn[name] / (1 if name == CONTROL else turn[CONTROL]) for turn in turns)
            )
    return found


def load_time(library: Path, environment: dict[str, str]) -> float:
    script = (
        "import ctypes, sys, time, torch; start = time.perf_counter_ns();"
        "ctypes.CDLL(sys.argv[1]); print(time.perf_counter_ns() - start)"
    )
    return float(subprocess.check_output([PYTHON, "-c", script, library], env=environment))


def measure_pytorch(library: Path, environment: dict[str, str], blocks: int) -> Iterator[Sample]:
    with ExitStack() as cleanup:
        # Without a preload, PyTorch uses the copy of NVIDIA's library that it came with.
        workers = {name: Worker(cleanup, environment, TURNS) for name in (CONTROL, NVIDIAS, LATE)}
        workers[OURS] = Worker(cleanup, environment | {"LD_PRELOAD": str(library)}, TURNS)
        before = {workload: take_turns(workers, workload, blocks) for workload in TURNS}

        def changes(
            workload: str, among: dict[str, Worker], states: dict[str, str]
        ) -> Iterator[Sample]:
            now = take_turns(among, workload, blocks)
            for name in now.keys() & states.keys():
                for ratio in now[name]:
                    change = ratio / median(before[workload][name]) - 1
                    yield NVIDIAS if name == NVIDIAS else OURS, f"{states[name]} {workload}", change

        yield OURS, "late load", workers[LATE].ask("load", str(library))
        if any(w.ask("has_tracecup") != (n in (OURS, LATE)) for n, w in workers.items()):
            raise RuntimeError("a PyTorch process has another library than was asked for")
        profiled = {NVIDIAS: "traced", OURS: "traced"}
        for workload in TURNS:
            yield OURS, f"bare {workload}", median(before[workload][CONTROL])
            for name in profiled:
                workers[name].ask("start")
            yield from changes(workload, workers, profiled | {LATE: "loaded"})
            for name in profiled:
                for kernel, duration in workers[name].ask("stop").items():
                    yield name, f"kernel {workload} {kernel}", duration
        others = {name: worker for name, worker in workers.items() if name != LATE}
        for workload in TURNS:
            yield from changes(workload, others, {NVIDIAS: "after", OURS: "after"})
        # One sample is too few, as a load may have to wait for the disk.
        for name in (CONTROL, NVIDIAS):
            yield OURS, "late load", workers[name].ask("load", str(library))
    for _ in range(blocks):
        yield OURS, "load", load_time(library, environment)
