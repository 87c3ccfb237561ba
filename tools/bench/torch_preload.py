"""Measures what a preload with nothing enabled adds to a PyTorch step, before and after a profile.

Such a process has no time before the library to be held against, and any two processes differ by
more than the target allows. So several of each kind take turns.
"""

import random
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median

from results import OURS, Sample, Setup
from torch_worker import CORE, Worker

# Those that the host alone holds back.
WORKLOADS = ("adds", "gpt2_forward")
TURNS = 16
PROFILED_TURNS = 3


def take_turns(workers: list[Worker], plain: list[Worker]) -> Iterator[tuple[Worker, str, float]]:
    """How much longer each worker's steps of each workload take than those of the plain ones."""
    for workload in WORKLOADS:
        for worker in workers:
            worker.ask("warm_up", workload)
        orders = [random.sample(workers, len(workers)) for _ in range(TURNS)]
        turns = [{w: w.ask("time", workload, CORE) for w in order} for order in orders]
        for worker in workers:
            ratio = median(turn[worker] / median(turn[w] for w in plain) for turn in turns)
            yield worker, workload, ratio - 1


def profile(worker: Worker) -> None:
    worker.ask("start")
    for workload in PROFILED_TURNS * WORKLOADS:
        worker.ask("warm_up", workload)
    if not worker.ask("stop"):
        raise RuntimeError("a profile of PyTorch has no kernels")


def measure_preload(setup: Setup) -> Iterator[Sample]:
    settings = {"plain": {}, "preloaded": {"LD_PRELOAD": str(setup.library)}}
    with ExitStack() as cleanup:
        kinds = {
            Worker(cleanup, setup.environment | settings[kind], WORKLOADS): kind
            for kind in setup.rounds * list(settings)
        }
        plain = [worker for worker, kind in kinds.items() if kind == "plain"]
        if any(worker.ask("has_tracecup") == (worker in plain) for worker in kinds):
            raise RuntimeError("a PyTorch process has another library than was asked for")
        for worker, workload, change in take_turns(list(kinds), plain):
            yield OURS, f"{kinds[worker]} {workload}", change
        preloaded = [worker for worker in kinds if worker not in plain]
        for worker in preloaded:
            profile(worker)
        for worker, workload, change in take_turns(list(kinds), plain):
            if worker in preloaded:
                yield OURS, f"profiled {workload}", change
