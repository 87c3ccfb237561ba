"""Measures what tracecup run costs beside nsys, and what call sites and libraries' ranges add.

The arguments may name some of cost, depth and libraries. It needs a GPU,
 PyTorch and NSYS. Exits with 1 if a target is missed.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

from compare import describe_machine, device_name
from results import WORKLOADS
from torch_launchers import TOOL, Contest, under_nsys
from torch_watch import stats_of
from verdicts import Verdict, print_verdicts

HOST_BOUND = ["adds", "gpt2_forward", "resnet_training"]
LAUNCHES_IN_STEP, DEPTH = 1000, 40
MOST_NS, MOST_OF_NSYS, MOST_FOR_LIBRARIES = 500, 0.75, 0.02


def under_run(name: str, *options: str) -> list[str]:
    return [str(TOOL), "run", "--stats=false", "-o", f"{name}.%p", *options]


def measure_cost() -> Iterator[Verdict]:
    launchers = {"plain": [], "run": under_run("run"), "nsys": under_nsys("-o", "nsys.%p")}
    with ExitStack() as cleanup:
        contest = Contest(cleanup, launchers, HOST_BOUND, copies=4)
        for workload in HOST_BOUND:
            _, ratios = contest.ratios(workload, "plain")
            ours, theirs = (median(ratios[each]) - 1 for each in ("run", "nsys"))
            yield (
                f"run beside nsys: {WORKLOADS[workload]}",
                f"{ours:+.1%} and {theirs:+.1%}, or {ours / theirs:.2f}",
                f"{MOST_OF_NSYS}",
                ours <= MOST_OF_NSYS * theirs,
            )
        if not all(each.ask("has_tracecup") for each in contest.workers["run"]):
            raise RuntimeError("tracecup was not loaded")


def measure_depth() -> Iterator[Verdict]:
    launchers = {"with": under_run("deep"), "without": under_run("bare", "--python-backtrace=none")}
    with ExitStack() as cleanup:
        contest = Contest(cleanup, launchers, ["deep_adds"], copies=6)
        step, ratios = contest.ratios("deep_adds", "without")
    stacks = report_on("deep", "stacks")
    if not any(row["name"].count(" > ") >= DEPTH - 1 for row in stacks):
        raise RuntimeError("no launch was traced at that depth")
    ns = (median(ratios["with"]) - 1) * step / LAUNCHES_IN_STEP
    yield f"Call sites, for a launch {DEPTH} frames deep", f"{ns:.0f} ns", "500 ns", ns <= MOST_NS


def measure_libraries() -> Iterator[Verdict]:
    """Without CUDA's records, whose cost varies by more than this one is."""
    launchers = {
        "with": under_run("libraries", "-t", "cudnn,cublas,cusparse,cusolver"),
        "without": under_run("ranges", "-t", "nvtx"),
    }
    with ExitStack() as cleanup:
        contest = Contest(cleanup, launchers, HOST_BOUND[1:], copies=6)
        for workload in HOST_BOUND[1:]:
            added = median(contest.ratios(workload, "without")[1]["with"]) - 1
            label = f"Libraries' ranges: {WORKLOADS[workload]}"
            yield label, f"{added:+.1%}", "2%, to be on by default", added < MOST_FOR_LIBRARIES
    if not report_on("libraries", "libraries"):
        raise RuntimeError("no library's call was traced")


def report_on(name: str, report: str) -> Any:
    return stats_of(str(next(Path().glob(f"{name}.*"))), "-r", report)[report]


MEASURES = {"cost": measure_cost, "depth": measure_depth, "libraries": measure_libraries}

if __name__ == "__main__":
    sys.exit(
        print_verdicts(
            describe_machine(device_name()), [MEASURES[name] for name in sys.argv[1:] or MEASURES]
        )
    )
