"""Measures what a preload with nothing enabled adds to PyTorch's step time.

Such a process has no time before the library to be held against, and any two processes differ by
more than the target allows. So several of each kind take turns.
"""

import random
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from results import OURS, Sample
from torch_worker import CORE, Worker

# Those that the host alone holds back.
WORKLOADS = ("adds", "gpt2_forward")
TURNS = 16


def measure_preload(library: Path, environment: dict[str, str], pairs: int) -> Iterator[Sample]:
    settings = {"plain": {}, "preloaded": {"LD_PRELOAD": str(library)}}
    with ExitStack() as cleanup:
        kinds = {
            Worker(cleanup, environment | settings[kind], WORKLOADS): kind
            for kind in pairs * list(settings)
        }
        plain = [worker for worker, kind in kinds.items() if kind == "plain"]
        if any(worker.ask("has_tracecup") == (worker in plain) for worker in kinds):
            raise RuntimeError("a PyTorch process has another library than was asked for")
        for workload in WORKLOADS:
            for worker in kinds:
                worker.ask("warm_up", workload)
            orders = [random.sample(list(kinds), len(kinds)) for _ in range(TURNS)]
            turns = [{w: w.ask("time", workload, CORE) for w in order} for order in orders]
            for worker, kind in kinds.items():
                ratio = median(turn[worker] / median(turn[w] for w in plain) for turn in turns)
                yield OURS, f"{kind} {workload}", ratio - 1
