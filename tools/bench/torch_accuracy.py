"""Measures the kernel times that each library reports for PyTorch, also when CPU time is scarce.

The processes start together, and then take turns on the GPU.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack

import cpu_limits
from results import NVIDIAS, OURS, WORKLOADS, Sample, Setup
from torch_worker import LARGE, Worker, ask_together, warm_up_together

LIBRARIES = (NVIDIAS, OURS)
FREE = "free"
CONDITIONS = {
    "busy": "Four busy threads for each core",
    "affinity": "Two cores, by affinity",
    "quota": "Two cores, by a cgroup's quota",
}
# In each round.
STEPS = {
    "adds": 5,
    "gpt2_forward": 15,
    "resnet_training": 5,
    "resnet_replay": 15,
    "gpt2_training": 2,
    "two_streams": 3,
    "generation": 2,
}
# Those that run under each condition, for one round of twice the steps.
STARVED_WORKLOADS = ("gpt2_forward", "resnet_training")
PROBING_THREADS = 8

Pair = dict[str, Worker]


def open_clients(setup: Setup, pairs: list[Pair]) -> None:
    workers = [worker for pair in pairs for worker in pair.values()]
    expected = [name == OURS for pair in pairs for name in pair]
    if ask_together(workers, "open_client", str(setup.binding)) != expected:
        raise RuntimeError("a PyTorch process has another library than was asked for")


def start_pairs(cleanup: ExitStack, setup: Setup) -> dict[str, Pair]:
    """A process for each library, by condition. A limit must be there from a process's start."""
    pairs: dict[str, Pair] = {}
    conditions = setup.chosen(CONDITIONS)
    workloads = [*setup.chosen(WORKLOADS), *(STARVED_WORKLOADS if "busy" in conditions else ())]
    pairs[FREE] = {n: Worker(cleanup, setup.environment_of(n), workloads) for n in LIBRARIES}
    limits = {}
    if "affinity" in conditions:
        limits["affinity"] = [cpu_limits.by_affinity(i) for i in range(len(LIBRARIES))]
    if "quota" in conditions:
        try:
            limits["quota"] = [cpu_limits.by_quota(cleanup) for _ in LIBRARIES]
        except OSError as error:
            print(f"A quota is not measured: {error}", file=sys.stderr)
    for condition, confinements in limits.items():
        pairs[condition] = {
            name: Worker(cleanup, setup.environment_of(name), STARVED_WORKLOADS, confine)
            for name, confine in zip(LIBRARIES, confinements, strict=True)
        }
    warm_up_together([worker for pair in pairs.values() for worker in pair.values()])
    open_clients(setup, [*pairs.values()])
    return pairs


def record(
    pair: Pair, condition: str, workload: str, steps: int, by_grid: bool = False
) -> Iterator[Sample]:
    busy_threads = 4 * len(os.sched_getaffinity(0)) if condition == "busy" else 0
    for library, worker in pair.items():
        figures = worker.ask("record", workload, steps, busy_threads, by_grid)
        if workload == LARGE:
            worker.ask("release_memory")
        kernels = figures.pop("kernels")
        if not kernels:
            raise RuntimeError(f"{library} recorded no kernels of {workload}")
        for name, value in figures.items():
            yield library, f"{condition}/{name}/{workload}", value
        for kernel, statistics in kernels.items():
            for name, value in statistics.items():
                yield library, f"{condition}/{name}/{workload}/{kernel}", value


def measure_accuracy(setup: Setup) -> Iterator[Sample]:
    with ExitStack() as cleanup:
        pairs = start_pairs(cleanup, setup)
        free = pairs[FREE]
        for workload in setup.chosen(WORKLOADS):
            for _ in range(setup.rounds):
                yield from record(free, FREE, workload, STEPS[workload])
        for condition in setup.chosen(CONDITIONS):
            pair = free if condition == "busy" else pairs.get(condition, {})
            for workload in STARVED_WORKLOADS:
                yield from record(pair, condition, workload, 2 * STEPS[workload])
            if pair is not free:
                cores = ask_together([*pair.values()], "usable_cores", PROBING_THREADS)
                yield from ((n, f"{condition}/cores", c) for n, c in zip(pair, cores, strict=True))
        for workload in free[OURS].workloads[:1]:
            share = free[OURS].ask("idle_poller", workload)
            if share is None:
                raise RuntimeError("no thread named tracecup-poll has run")
            yield OURS, "idle poller", share
