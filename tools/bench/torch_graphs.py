"""Measures PyTorch's graphs: their replays under a profile, and their updates without one."""

from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median

from results import GRAPH_WORKLOADS, NVIDIAS, OURS, Sample, Setup
from torch_accuracy import FREE, open_clients, record
from torch_turns import CONTROL, PROFILED, Turns
from torch_worker import CORE, Worker, ask_together

# Turns are in each block, and replays in each round.
TURNS, REPLAYS = 3, 15
# The value says whether the graph is edited in place.
UPDATES = {"edited": True, "fresh": False}
# In the name of the record that stands for all of a graph's nodes.
WHOLE = "timed as a whole"


def measure_graph_replay(setup: Setup) -> Iterator[Sample]:
    with ExitStack() as cleanup:
        turns = Turns(cleanup, setup, (CONTROL, *PROFILED), dict.fromkeys(GRAPH_WORKLOADS, TURNS))
        pair = {name: turns.workers[name] for name in PROFILED}
        open_clients(setup, [pair])
        for workload in turns.workloads:
            yield OURS, f"bare {workload}", median(turns.before[workload][CONTROL])
            for worker in pair.values():
                worker.ask("start_client", workload)
            yield from turns.changes(workload, PROFILED, "traced")
            for name, counts in zip(
                pair, ask_together([*pair.values()], "stop_client"), strict=True
            ):
                if not counts:
                    raise RuntimeError(f"{name} recorded no kernels of {workload}")
                yield name, "whole", sum(n for kernel, n in counts.items() if WHOLE in kernel)
            for _ in range(setup.rounds):
                yield from record(pair, FREE, workload, REPLAYS, by_grid=True)


def time_updates(workers: dict[str, Worker], way: str) -> Iterator[Sample]:
    """One block. Only the control takes snapshots, so that they are all that it adds."""

    def turn(name: str, takes_snapshots: bool) -> dict[str, float]:
        return dict(workers[name].ask("time_tokens", UPDATES[way], takes_snapshots, CORE))

    variants = [(CONTROL, False), (CONTROL, True), (NVIDIAS, False), (OURS, False)]
    turns = [[turn(*variant) for variant in variants] for _ in range(TURNS)]
    cloning, theirs, ours = (
        median(each[i]["token"] - each[0]["token"] for each in turns) for i in (1, 2, 3)
    )
    yield OURS, f"bare {way}", median(each[0]["token"] for each in turns)
    yield OURS, f"cloning {way}", cloning
    yield NVIDIAS, f"loaded {way}", theirs
    yield OURS, f"loaded {way}", ours
    yield NVIDIAS, "changed", turns[0][2]["changed"]
    yield OURS, "changed", turns[0][3]["changed"]


def measure_graph_updates(setup: Setup) -> Iterator[Sample]:
    with ExitStack() as cleanup:
        workers = {n: Worker(cleanup, setup.environment_of(n), []) for n in (CONTROL, *PROFILED)}
        ask_together([*workers.values()], "open_token_loop", str(setup.binding))
        if ask_together([*workers.values()], "has_tracecup") != [n == OURS for n in workers]:
            raise RuntimeError("a PyTorch process has another library than was asked for")
        for way in setup.rounds * [*UPDATES]:
            yield from time_updates(workers, way)
