"""Measures what tracecup run costs beside nsys, and what call sites and libraries' ranges add.

It needs a GPU, PyTorch and NSYS. Exits with 1 if a target is missed.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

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


def measure() -> Iterator[Verdict]:
    launchers = {
        "plain": [],
        "run": under_run("run"),
        "no stacks": under_run("bare", "--python-backtrace=none"),
        "no libraries": under_run("few", "-t", "cuda,nvtx"),
        "libraries": under_run("all", "-t", "cuda,nvtx,cudnn,cublas,cusparse,cusolver"),
        "nsys": under_nsys("-o", "nsys.%p"),
    }
    with ExitStack() as cleanup:
        contest = Contest(cleanup, launchers, ["deep_adds", *HOST_BOUND], copies=2)
        step, ratios = contest.ratios("deep_adds", "no stacks")
        ns = (median(ratios["run"]) - 1) * step / LAUNCHES_IN_STEP
        yield (
            f"Call sites, for a launch {DEPTH} frames deep",
            f"{ns:.0f} ns",
            "500 ns",
            ns <= MOST_NS,
        )
        for workload in HOST_BOUND:
            _, ratios = contest.ratios(workload, "plain")
            ours, theirs = (median(ratios[each]) - 1 for each in ("run", "nsys"))
            yield (
                f"run beside nsys: {WORKLOADS[workload]}",
                f"{ours:+.1%} and {theirs:+.1%}, or {ours / theirs:.2f}",
                f"{MOST_OF_NSYS}",
                ours <= MOST_OF_NSYS * theirs,
            )
            added = median(ratios["libraries"]) - median(ratios["no libraries"])
            yield "Libraries' ranges add to that", f"{added:+.1%}", "2%", added < MOST_FOR_LIBRARIES

    stacks = stats_of(str(next(Path().glob("run.*"))), "-r", "stacks")["stacks"]
    if not any(row["name"].count(" > ") >= DEPTH - 1 for row in stacks):
        raise RuntimeError("no launch was traced at that depth")
    if not any(row["work"] for row in stats_of(str(next(Path().glob("all.*"))))["libraries"]):
        raise RuntimeError("no library's call was traced")


if __name__ == "__main__":
    sys.exit(print_verdicts(describe_machine(device_name()), [measure]))
