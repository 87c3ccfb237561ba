"""The measures of black_box.py that need PyTorch and a GPU."""

import json
import os
import random
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median, stdev
from typing import Any

from compare import BUILD
from results import WORKLOADS
from torch_worker import CORE, PYTHON, Worker

# The measure, its result, the target, and whether that is met.
Verdict = tuple[str, str, str, bool]

TOOL = BUILD / "bin/tracecup"
WATCH = [str(TOOL), "watch"]
MOST_ADDED = {"gpt2_training": 0.003, "resnet_replay": 0.02, "adds": 0.1, "gpt2_forward": 0.1}
TURNS, IDLE_PROCESSES = 16, 4
CAPTURES, LONGEST_STALL = 100, 0.05
MOST_SIZE_RATIO = 1.5


def stats_of(path: str) -> Any:
    command = [str(TOOL), "stats", "--format=json", path]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def kernels_in(path: str) -> int:
    return sum(row["count"] for row in stats_of(path)["kernels"])


def time_in_turns(workers: list[Worker], workload: str) -> list[dict[Worker, float]]:
    for worker in workers:
        worker.ask("warm_up", workload)
    orders = [random.sample(workers, len(workers)) for _ in range(TURNS)]
    return [{worker: worker.ask("time", workload, CORE) for worker in order} for order in orders]


def measure_steps() -> Iterator[Verdict]:
    for workload, most in MOST_ADDED.items():
        with ExitStack() as cleanup:
            plain = Worker(cleanup, dict(os.environ), [workload])
            watched = Worker(cleanup, dict(os.environ), [workload], launcher=WATCH)
            turns = time_in_turns([plain, watched], workload)
            snapshot = [str(TOOL), "snapshot", "-f", "-o", "steps", str(watched.process.pid)]
            subprocess.run(snapshot, check=True, capture_output=True)
            if plain.ask("has_tracecup") or not kernels_in("steps"):
                raise RuntimeError("the processes are not one plain and one watched")
        added = median(turn[watched] / turn[plain] for turn in turns) - 1
        yield f"watch: {WORKLOADS[workload]}", f"{added:+.1%}", f"{most:+.1%}", added <= most

    with ExitStack() as cleanup:
        preloaded, waiting = (
            [
                Worker(cleanup, dict(os.environ), ["adds"], launcher=each)
                for _ in range(IDLE_PROCESSES)
            ]
            for each in ([str(TOOL), "exec", "--"], [*WATCH, "--history=0"])
        )
        turns = time_in_turns(preloaded + waiting, "adds")
    ratios = {
        w: median(t[w] / median(t[each] for each in preloaded) for t in turns) for w in turns[0]
    }
    added = median(ratios[worker] for worker in waiting) - 1
    noise = 2 * stdev(ratios[worker] for worker in preloaded)
    yield (
        "watch --history 0, over an idle preload",
        f"{added:+.1%}",
        f"{noise:.1%}, the noise",
        added <= noise,
    )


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
    training = [PYTHON, "-B", str(Path(__file__).with_name("torch_steps.py")), "resnet_training"]
    steps = b'["warm_up", "resnet_training"]\n' * 20
    nsys = [
        os.environ.get("NSYS", "nsys"),
        "profile",
        "-t",
        "cuda,nvtx",
        "-s",
        "none",
        "-o",
        "theirs",
    ]
    for tool in ([str(TOOL), "run", "-o", "ours"], nsys):
        subprocess.run([*tool, *training], input=steps, check=True, capture_output=True)
    ratio = os.path.getsize("ours") / os.path.getsize("theirs.nsys-rep")
    label = f"A trace of {kernels_in('ours'):,} kernels of training, over nsys's report"
    yield label, f"{ratio:.2f}", f"{MOST_SIZE_RATIO}", ratio <= MOST_SIZE_RATIO
