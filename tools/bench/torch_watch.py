"""The measures of black_box.py that need PyTorch and a GPU."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median, stdev
from typing import Any

from results import WORKLOADS
from torch_launchers import TOOL, Contest, under_nsys
from torch_worker import Worker
from verdicts import Verdict

WATCH = [str(TOOL), "watch"]
MOST_ADDED = {"gpt2_training": 0.003, "resnet_replay": 0.02, "adds": 0.1, "gpt2_forward": 0.1}
CAPTURES, LONGEST_STALL = 100, 0.05
MOST_SIZE_RATIO = 1.5


def stats_of(path: str, *options: str) -> Any:
    command = [str(TOOL), "stats", "--format=json", *options, path]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def kernels_in(path: str) -> int:
    return sum(row["count"] for row in stats_of(path)["kernels"])


def measure_steps() -> Iterator[Verdict]:
    # One process for each tool is all that fits with GPT-2's training.
    for workloads, copies in (["gpt2_training"], 1), ([*MOST_ADDED][1:], 3):
        with ExitStack() as cleanup:
            contest = Contest(cleanup, {"plain": [], "watch": WATCH}, workloads, copies)
            for workload in workloads:
                added = median(contest.ratios(workload, "plain")[1]["watch"]) - 1
                most = MOST_ADDED[workload]
                yield (
                    f"watch: {WORKLOADS[workload]}",
                    f"{added:+.1%}",
                    f"{most:+.1%}",
                    added <= most,
                )
            pid = contest.workers["watch"][0].process.pid
            snapshot = [str(TOOL), "snapshot", "-f", "-o", "steps", str(pid)]
            subprocess.run(snapshot, check=True, capture_output=True)
            if contest.workers["plain"][0].ask("has_tracecup") or not kernels_in("steps"):
                raise RuntimeError("the processes are not some plain and some watched")


def measure_waiting() -> Iterator[Verdict]:
    launchers = {"preloaded": [str(TOOL), "exec", "--"], "waiting": [*WATCH, "--history=0"]}
    with ExitStack() as cleanup:
        _, ratios = Contest(cleanup, launchers, ["adds"], copies=7).ratios("adds", "preloaded")
    added, noise = median(ratios["waiting"]) - 1, 2 * stdev(ratios["preloaded"])
    label = "watch --history 0, over an idle preload"
    yield label, f"{added:+.1%}", f"{noise:.1%}, the noise", added <= noise


def take_captures(pid: int) -> int:
    """Returns how many were complete: with no error, and with a kernel for each launch."""
    complete = 0
    for _ in range(CAPTURES):
        command = [str(TOOL), "capture", str(pid), "-d", "0.1", "-f", "-o", "capture"]
        if subprocess.run(command, capture_output=True).returncode == 0:
            report = stats_of("capture")
            launches = sum(row["count"] for row in report["api"] if "LaunchKernel" in row["name"])
            kernels = sum(row["count"] - row["untimed"] for row in report["kernels"])
            complete += kernels == launches != 0
    return complete


def judge_captures(subject: str, complete: int, longest_step: float) -> Iterator[Verdict]:
    yield (
        f"Complete captures of {subject}, of {CAPTURES}",
        f"{complete}",
        "All",
        complete == CAPTURES,
    )
    yield (
        "Its longest step meanwhile",
        f"{longest_step * 1e3:.1f} ms",
        "50 ms",
        longest_step <= LONGEST_STALL,
    )


def measure_server() -> Iterator[Verdict]:
    for history in ("10", "0"):
        with ExitStack() as cleanup:
            launcher = [*WATCH, f"--history={history}"]
            server = Worker(cleanup, dict(os.environ), ["gpt2_forward"], launcher=launcher)
            server.ask("start_serving")
            complete = take_captures(server.process.pid)
            longest, outputs = server.ask("stop_serving")
        yield from judge_captures(f"a PyTorch server with --history {history}", complete, longest)
        yield "Its different outputs", f"{outputs}", "1", outputs == 1


def measure_size() -> Iterator[Verdict]:
    """NSYS names an nsys that can write its report."""
    launchers = {
        "ours": [str(TOOL), "run", "-o", "ours"],
        "theirs": under_nsys("-s", "none", "--cpuctxsw=none", "-o", "theirs"),
    }
    with ExitStack() as cleanup:
        Contest(cleanup, launchers, ["resnet_training"], copies=1).ratios("resnet_training", "ours")
    ratio = os.path.getsize("ours") / os.path.getsize("theirs.nsys-rep")
    label = f"A trace of {kernels_in('ours'):,} kernels of training, over nsys's report"
    yield label, f"{ratio:.2f}", f"{MOST_SIZE_RATIO}", ratio <= MOST_SIZE_RATIO
